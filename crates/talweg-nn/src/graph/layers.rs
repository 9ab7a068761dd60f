//! Dense layers, embeddings and the losses on them.

use candle_core::{Device, Tensor, Var};
use talweg_kernels::{Activation, Cpu, Matrix};

use super::fused::{Fused, Point, apply, change, with_slices};
use super::weights::{Role, Weight};
use super::{Builder, Pass, Result};
use crate::{Dense, Rows, gather_windows};

/// [`Dense`], on the graph.
pub struct Linear {
    weight: Weight,
    activation: Activation,
}

/// A vector for each id. Its gradient is only ever as large as the rows in use.
pub struct Embedding(Weight);

/// How an [`Embedding`] starts and learns.
#[derive(Clone, Copy)]
pub struct Table {
    /// The root mean square of its first numbers.
    pub spread: f32,
    /// A row that is seldom used takes steps of about this size.
    pub rate: f32,
}

impl Default for Table {
    fn default() -> Self {
        Self { spread: Embedding::SPREAD, rate: 0.03 }
    }
}

impl Builder<'_> {
    pub fn linear(
        &mut self,
        name: &str,
        shape: [usize; 2],
        activation: Activation,
    ) -> Result<Linear> {
        // An output layer starts near zero, so that a head starts from its own bias.
        let gain = if activation == Activation::Identity { 0.05 } else { 2.0 };
        self.dense(name, shape, activation, gain)
    }

    /// A linear map inside a network, which starts by keeping the size of its input.
    pub fn projection(&mut self, name: &str, shape: [usize; 2]) -> Result<Linear> {
        self.dense(name, shape, Activation::Identity, 1.0)
    }

    fn dense(
        &mut self,
        name: &str,
        [inputs, outputs]: [usize; 2],
        activation: Activation,
        gain: f32,
    ) -> Result<Linear> {
        let spread = (gain / inputs as f32).sqrt();
        let initial = |[row, _]: [usize; 2], noise| if row < inputs { spread * noise } else { 0.0 };
        let weight = self.weight((name, Role::Dense), [inputs + 1, outputs], initial)?;
        Ok(Linear { weight, activation })
    }

    pub fn embedding(&mut self, name: &str, shape: [usize; 2]) -> Result<Embedding> {
        self.table(name, shape, Table::default())
    }

    pub fn table(&mut self, name: &str, shape: [usize; 2], table: Table) -> Result<Embedding> {
        let role = Role::Table(table.rate);
        Ok(Embedding(self.weight((name, role), shape, |_, noise| table.spread * noise)?))
    }
}

impl Linear {
    /// `[n, inputs]` to `[n, outputs]`
    pub fn forward(&self, pass: &Pass, x: &Tensor) -> Result<Tensor> {
        let outputs = self.weight.tensor.dim(1)?;
        let layer = FusedDense { cpu: pass.cpu, outputs, activation: self.activation };
        apply(layer, x, &self.weight.tensor, pass.is_training())
    }
}

struct FusedDense {
    cpu: Cpu,
    outputs: usize,
    activation: Activation,
}

impl FusedDense {
    fn with<'a>(&self, weights: &'a [f32]) -> Dense<'a> {
        Dense { weights, outputs: self.outputs, activation: self.activation }
    }
}

impl Fused for FusedDense {
    const NAME: &str = "dense";
    type Saved = ();

    fn outputs(&self) -> usize {
        self.outputs
    }

    fn forward(&self, x: &[f32], weights: &[f32]) -> (Vec<f32>, ()) {
        let mut y = Vec::new();
        self.with(weights).forward(self.cpu, x, &mut y);
        (y, ())
    }

    fn backward(&self, (): (), at: Point) -> (Option<Vec<f32>>, Vec<f32>) {
        let (mut x_gradient, mut weight_gradient) = (Vec::new(), Vec::new());
        let (layer, y_gradient) = (self.with(at.weights), &mut at.y_gradient.to_vec());
        layer.backward(self.cpu, (at.x, at.y), y_gradient, &mut weight_gradient, &mut x_gradient);
        (Some(x_gradient), weight_gradient)
    }
}

impl Embedding {
    /// The root mean square of a new table's numbers.
    pub const SPREAD: f32 = 0.3;

    /// `[ids, width]`
    pub fn forward(&self, pass: &mut Pass, ids: Vec<u32>) -> Result<Tensor> {
        let (width, mut rows) = (self.0.tensor.dim(1)?, Vec::new());
        with_slices(&[&self.0.tensor], |table| {
            gather_windows(Rows::Floats(table[0]), &[width], &ids, &mut rows)
        })?;
        if !pass.is_training() {
            return Ok(Tensor::from_vec(rows, (ids.len(), width), &Device::Cpu)?);
        }
        let rows = Var::from_vec(rows, (ids.len(), width), &Device::Cpu)?.into_inner();
        pass.lookups.push((self.0.index, ids, rows.clone()));
        Ok(rows)
    }

    /// `[n, ids]`: the dot product of each row of `x [n, width]` with the vector of each id. It has no
    /// gradient.
    pub fn logits(&self, cpu: Cpu, x: &Tensor) -> Result<Vec<f32>> {
        let (ids, width) = self.0.tensor.dims2()?;
        let mut logits = vec![0.0; x.dim(0)? * ids];
        with_slices(&[&x.contiguous()?, &self.0.tensor], |both| {
            let [x, table] = [0, 1].map(|at| Matrix::new(both[at], width));
            cpu.matmul(&mut logits, x, table.transpose());
        })?;
        Ok(logits)
    }

    pub(super) fn set_rows<'a>(
        &self,
        mut rows: impl Iterator<Item = (u32, &'a [f32])>,
    ) -> Result<()> {
        change(&self.0.tensor, |table| {
            for (id, row) in &mut rows {
                table[id as usize * row.len()..][..row.len()].copy_from_slice(row);
            }
        })
    }
}

/// Over each row.
pub fn softmax(logits: &Tensor) -> Result<Tensor> {
    Ok(log_softmax(logits)?.exp()?)
}

/// Summed over the rows that have a class.
pub fn cross_entropy(
    logits: &Tensor,
    classes: impl IntoIterator<Item = Option<usize>>,
) -> Result<Tensor> {
    let mut chosen = vec![0.0f32; logits.elem_count()];
    for (row, class) in chosen.chunks_mut(logits.dim(1)?).zip(classes) {
        if let Some(class) = class {
            row[class] = -1.0;
        }
    }
    Ok((log_softmax(logits)? * Tensor::from_vec(chosen, logits.shape(), logits.device())?)?
        .sum_all()?)
}

/// Over each row.
pub fn log_softmax(logits: &Tensor) -> Result<Tensor> {
    let lowered = logits.broadcast_sub(&logits.detach().max_keepdim(1)?)?;
    Ok(lowered.broadcast_sub(&lowered.exp()?.sum_keepdim(1)?.log()?)?)
}
