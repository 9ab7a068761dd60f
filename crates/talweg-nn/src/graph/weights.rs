//! A network's tensors: making them, copying them and storing them.

use candle_core::{Device, Tensor, Var};
use rand::RngExt;

use super::GraphError;
use super::fused::{change, with_slices};
use crate::file::{ModelFile, ModelWriter};
use crate::random::Generator;

/// How training changes a tensor.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Dense,
    /// Only the rows in use, at this rate.
    Table(f32),
    /// A running mean of what batches show.
    Statistic,
}

/// A layer's hold on one of the [`Weights`].
#[derive(Clone)]
pub struct Weight {
    pub index: usize,
    pub tensor: Tensor,
    pub role: Role,
    /// A factor on its learning rate.
    pub pace: f32,
    name: String,
}

/// All the tensors of a network. Its layers share them, and so see each change.
#[derive(Default)]
pub struct Weights(pub Vec<Weight>);

/// A copy of some tensors, each with its name and shape.
#[derive(Clone, Default)]
pub struct Values(pub(super) Vec<(String, Vec<usize>, Vec<f32>)>);

impl Weights {
    pub fn tensors(&self) -> impl Iterator<Item = &Tensor> {
        self.0.iter().map(|weight| &weight.tensor)
    }

    pub fn parameters(&self) -> usize {
        self.tensors().map(Tensor::elem_count).sum()
    }

    pub fn values(&self) -> Result<Values, GraphError> {
        let copy = |Weight { name, tensor, .. }: &Weight| {
            with_slices(&[tensor], |values| {
                (name.clone(), tensor.dims().to_vec(), values[0].to_vec())
            })
        };
        Ok(Values(self.0.iter().map(copy).collect::<Result<_, _>>()?))
    }

    /// Takes each tensor of `values` whose name and shape are those of one here.
    pub fn set(&self, values: &Values) -> Result<(), GraphError> {
        for Weight { name, tensor, .. } in &self.0 {
            if let Some(own) = values.0.iter().find(|own| own.0 == *name && own.1 == tensor.dims())
            {
                change(tensor, |old| old.copy_from_slice(&own.2))?;
            }
        }
        Ok(())
    }
}

impl Values {
    pub fn iter(&self) -> impl Iterator<Item = (&str, &[f32])> {
        self.0.iter().map(|(name, _, values)| (name.as_str(), values.as_slice()))
    }

    pub fn push(&mut self, name: String, shape: [usize; 2], values: Vec<f32>) {
        assert_eq!(values.len(), shape[0] * shape[1]);
        self.0.push((name, shape.into(), values));
    }

    /// Keeps the tensors whose names are `wanted`.
    pub fn retain(&mut self, wanted: impl Fn(&str) -> bool) {
        self.0.retain(|own| wanted(&own.0));
    }

    pub fn write<'a>(&'a self, prefix: &str, writer: &mut ModelWriter<'a>) {
        self.0.iter().for_each(|(name, shape, values)| {
            writer.floats(&format!("{prefix}{name}"), shape, values)
        });
    }

    /// Replaces each tensor with the one that [`Values::write`] stored.
    pub fn read(&mut self, prefix: &str, file: &ModelFile) -> Result<(), GraphError> {
        for (name, shape, values) in &mut self.0 {
            values.copy_from_slice(&file.floats(&format!("{prefix}{name}"), shape)?);
        }
        Ok(())
    }
}

pub struct Builder<'a> {
    source: Source<'a>,
    pace: f32,
    weights: Weights,
}

enum Source<'a> {
    Random(Generator),
    File(&'a ModelFile, String),
}

impl<'a> Builder<'a> {
    pub fn random(random: Generator) -> Self {
        Self { source: Source::Random(random), pace: 1.0, weights: Weights::default() }
    }

    pub fn from_file(file: &'a ModelFile, prefix: &str) -> Self {
        Self { source: Source::File(file, prefix.into()), pace: 1.0, weights: Weights::default() }
    }

    /// The layers that `build` makes learn `pace` times as fast as the others.
    pub fn at_pace<R>(&mut self, pace: f32, build: impl FnOnce(&mut Self) -> R) -> R {
        let usual = std::mem::replace(&mut self.pace, pace);
        let layers = build(self);
        self.pace = usual;
        layers
    }

    pub fn finish(self) -> Weights {
        self.weights
    }

    /// `initial` gives a new value from its place and a random number of variance 1.
    pub(super) fn weight(
        &mut self,
        (name, role): (&str, Role),
        shape: [usize; 2],
        initial: impl Fn([usize; 2], f32) -> f32,
    ) -> Result<Weight, GraphError> {
        let values: Vec<f32> = match &mut self.source {
            Source::Random(random) => {
                let places = (0..shape[0] * shape[1]).map(|at| [at / shape[1], at % shape[1]]);
                places.map(|at| initial(at, 3f32.sqrt() * random.random_range(-1.0..1.0))).collect()
            }
            Source::File(file, prefix) => file.stored(&format!("{prefix}{name}"), &shape)?.to_vec(),
        };
        let tensor = Var::from_vec(values, &shape[..], &Device::Cpu)?.into_inner();
        let (index, pace) = (self.weights.0.len(), self.pace);
        let weight = Weight { index, tensor, role, pace, name: name.into() };
        self.weights.0.push(weight.clone());
        Ok(weight)
    }
}
