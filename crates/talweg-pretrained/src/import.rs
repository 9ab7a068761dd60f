//! From the tensors of the `transformers` library to the weights of our layers.

use std::path::Path;

use candle_core::safetensors::BufferedSafetensors;
use candle_core::{DType, Device, Tensor};
use talweg_nn::graph::Values;

use crate::PretrainedError;
use crate::block::Shape;

/// A model with a head has its encoder under one of these.
const ROOTS: [&str; 5] = ["", "bert.", "roberta.", "distilbert.", "model."];

type Result<T> = std::result::Result<T, PretrainedError>;

pub(crate) struct Import {
    name: String,
    tensors: BufferedSafetensors,
    /// What has been converted, under our names.
    values: Values,
}

/// The library's names for the parts of a block.
pub(crate) struct BlockNames {
    /// The maps of queries, keys, values and the output, and the normalisation.
    pub attention: &'static [[&'static str; 5]],
    /// The two maps, and the normalisation.
    pub feed_forward: [&'static str; 3],
}

impl Import {
    pub fn open(name: &str, path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).map_err(candle_core::Error::from);
        let tensors = bytes.and_then(BufferedSafetensors::new).map_err(|_| {
            let reason =
                format!("{} is cut off or damaged. Delete it, or fetch it again", path.display());
            PretrainedError::Unusable { name: name.into(), reason }
        })?;
        Ok(Self { name: name.into(), tensors, values: Values::default() })
    }

    pub fn into_values(self) -> Values {
        self.values
    }

    fn find(&self, name: &str) -> Option<String> {
        // The first BERT models had other names for a normalisation's weights.
        let old = name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta");
        let spellings =
            ROOTS.iter().flat_map(|root| [name, &old].map(|own| format!("{root}{own}")));
        spellings.into_iter().find(|own| self.tensors.get(own).is_ok())
    }

    pub fn tensor(&self, name: &str, shape: &[usize]) -> Result<Tensor> {
        let found = self.find(name).and_then(|own| self.tensors.load(&own, &Device::Cpu).ok());
        let found = found.filter(|own| own.dims() == shape && own.dtype().is_float());
        let reason =
            format!("its weights have no {name} of the shape {shape:?}, as config.json says");
        let found = found.ok_or(PretrainedError::Unusable { name: self.name.clone(), reason })?;
        Ok(found.to_dtype(DType::F32)?)
    }

    pub fn push(&mut self, ours: &str, tensor: &Tensor) -> Result<()> {
        self.values.push(ours.into(), tensor.dims2()?.into(), tensor.flatten_all()?.to_vec1()?);
        Ok(())
    }

    pub fn table(&mut self, ours: &str, theirs: &str, shape: [usize; 2]) -> Result<()> {
        self.push(ours, &self.tensor(&format!("{theirs}.weight"), &shape)?)
    }

    pub fn norm(&mut self, ours: &str, theirs: &str, width: usize) -> Result<()> {
        let [gain, bias] =
            ["weight", "bias"].map(|part| self.tensor(&format!("{theirs}.{part}"), &[width]));
        self.push(ours, &Tensor::stack(&[gain?, bias?], 0)?)
    }

    /// `[inputs + 1, outputs]`, from a weight `[outputs, inputs]`. Whisper's keys have no bias.
    fn with_bias(&self, theirs: &str, weight: &Tensor) -> Result<Tensor> {
        let (name, outputs) = (format!("{theirs}.bias"), weight.dim(0)?);
        let bias = match theirs.ends_with("k_proj") {
            true => Tensor::zeros(outputs, DType::F32, &Device::Cpu)?,
            false => self.tensor(&name, &[outputs])?,
        };
        Ok(Tensor::cat(&[weight.t()?.contiguous()?, bias.unsqueeze(0)?], 0)?)
    }

    /// Several maps of one input become one, with their outputs side by side.
    fn linear(&mut self, ours: &str, theirs: &[String], [from, to]: [usize; 2]) -> Result<()> {
        let one = |own: &String| {
            self.with_bias(own, &self.tensor(&format!("{own}.weight"), &[to, from])?)
        };
        self.push(ours, &Tensor::cat(&theirs.iter().map(one).collect::<Result<Vec<_>>>()?, 1)?)
    }

    /// A convolution over 3 frames becomes a map of those frames, side by side.
    pub fn convolution(&mut self, ours: &str, theirs: &str, [from, to]: [usize; 2]) -> Result<()> {
        let weight = self.tensor(&format!("{theirs}.weight"), &[to, from, 3])?;
        self.push(ours, &self.with_bias(theirs, &weight.transpose(1, 2)?.reshape((to, 3 * from))?)?)
    }

    /// For [`crate::block::Block::new`].
    pub fn block(
        &mut self,
        ours: &str,
        theirs: &str,
        names: &BlockNames,
        shape: Shape,
    ) -> Result<()> {
        let (Shape { width, inner, .. }, full) = (shape, |part| format!("{theirs}.{part}"));
        for (index, parts) in names.attention.iter().enumerate() {
            let (ours, parts) = (format!("{ours}.attention.{index}"), parts.map(full));
            self.linear(&format!("{ours}.queries"), &parts[..1], [width; 2])?;
            self.linear(&format!("{ours}.memory"), &parts[1..3], [width; 2])?;
            self.linear(&format!("{ours}.joined"), &parts[3..4], [width; 2])?;
            self.norm(&format!("{ours}.norm"), &parts[4], width)?;
        }
        let parts = names.feed_forward.map(full);
        self.linear(&format!("{ours}.up"), &parts[..1], [width, inner])?;
        self.linear(&format!("{ours}.down"), &parts[1..2], [inner, width])?;
        self.norm(&format!("{ours}.norm"), &parts[2], width)
    }
}

impl From<candle_core::Error> for PretrainedError {
    fn from(error: candle_core::Error) -> Self {
        Self::Graph(error.into())
    }
}
