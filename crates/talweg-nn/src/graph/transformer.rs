//! A transformer's layers that work on each row alone: layer normalisation and GELU.

use candle_core::Tensor;
use talweg_kernels::Cpu;

use super::fused::{Fused, Point, apply, no_weights};
use super::weights::{Role, Weight};
use super::{Builder, Pass, Result};

/// Its weights are `[2, width]`: the gain, then the bias.
pub struct LayerNorm {
    weight: Weight,
    epsilon: f32,
}

impl Builder<'_> {
    pub fn layer_norm(&mut self, name: &str, width: usize, epsilon: f32) -> Result<LayerNorm> {
        let initial = |[row, _]: [usize; 2], _| f32::from(row == 0);
        Ok(LayerNorm { weight: self.weight((name, Role::Dense), [2, width], initial)?, epsilon })
    }
}

impl LayerNorm {
    pub fn forward(&self, pass: &Pass, x: &Tensor) -> Result<Tensor> {
        let layer = Standardise { cpu: pass.cpu, width: x.dim(1)?, epsilon: self.epsilon };
        apply(layer, x, &self.weight.tensor, pass.is_training())
    }
}

impl Pass {
    pub fn gelu(&self, x: &Tensor) -> Result<Tensor> {
        apply(Gelu { cpu: self.cpu, width: x.dim(1)? }, x, &no_weights()?, self.is_training())
    }
}

struct Standardise {
    cpu: Cpu,
    width: usize,
    epsilon: f32,
}

impl Fused for Standardise {
    const NAME: &str = "layer-norm";
    type Saved = Vec<[f32; 2]>;

    fn outputs(&self) -> usize {
        self.width
    }

    fn forward(&self, x: &[f32], weights: &[f32]) -> (Vec<f32>, Self::Saved) {
        let mut y = x.to_vec();
        let moments = self.cpu.layer_norm(&mut y, weights, self.epsilon);
        (y, moments)
    }

    fn backward(&self, moments: Self::Saved, at: Point) -> (Option<Vec<f32>>, Vec<f32>) {
        let mut gradient = at.y_gradient.to_vec();
        let of_weights = self.cpu.layer_norm_backward((at.x, &moments), at.weights, &mut gradient);
        (Some(gradient), of_weights)
    }
}

struct Gelu {
    cpu: Cpu,
    width: usize,
}

impl Fused for Gelu {
    const NAME: &str = "gelu";
    type Saved = ();

    fn outputs(&self) -> usize {
        self.width
    }

    fn forward(&self, x: &[f32], _: &[f32]) -> (Vec<f32>, ()) {
        let mut y = vec![0.0; x.len()];
        self.cpu.gelu(x, &mut y);
        (y, ())
    }

    fn backward(&self, (): (), at: Point) -> (Option<Vec<f32>>, Vec<f32>) {
        let mut gradient = at.y_gradient.to_vec();
        self.cpu.gelu_backward(at.x, &mut gradient);
        (Some(gradient), vec![0.0])
    }
}
