//! A dense layer.
//!
//! ```text
//! y [outputs] = f(x [inputs] · W + b)        stored as [inputs + 1, outputs]: W, then b
//! ```

use talweg_kernels::{Activation, Cpu};
use talweg_nn::PackedDense;
use talweg_nn::random::Generator;

use super::{Blocks, Call, LEAST_WEIGHTS_IN_INT8, Layer, LayerGradients, PackedLayer};
use crate::contexts::Contexts;

#[derive(Clone)]
pub(crate) struct Dense {
    /// The width of each part of `x`: the places of a window, or the one layer below.
    pub inputs: Vec<usize>,
    /// The width of each part of `y`. There are several if hidden layers lie side by side.
    pub outputs: Vec<usize>,
    pub activation: Activation,
    /// Whether `x` loses little when scoring rounds it to int8.
    pub allows_int8: bool,
}

impl Dense {
    pub fn with_weights<'a>(&self, weights: &'a [f32]) -> talweg_nn::Dense<'a> {
        talweg_nn::Dense { weights, outputs: self.outputs(), activation: self.activation }
    }

    pub fn packed(&self, cpu: Cpu, weights: &[f32]) -> PackedDense {
        let in_int8 = self.allows_int8 && weights.len() >= LEAST_WEIGHTS_IN_INT8;
        self.with_weights(weights).pack(cpu, in_int8)
    }

    pub fn layout(&self) -> Blocks {
        Blocks { rows: [&self.inputs[..], &[1]].concat(), columns: self.outputs.clone() }
    }
}

impl Layer for Dense {
    fn outputs(&self) -> usize {
        self.outputs.iter().sum()
    }

    fn blocks(&self) -> Option<Blocks> {
        Some(self.layout())
    }

    fn initial_weights(&self, random: &mut Generator) -> Vec<f32> {
        self.layout().scaled_by_fan_in(random)
    }

    fn multiply_adds(&self) -> usize {
        self.layout().weights()
    }

    fn forward(&self, call: Call, x: &[f32], y: &mut Vec<f32>) {
        self.with_weights(call.weights).forward(call.cpu, x, y);
    }

    fn backward(&self, call: Call, x: &[f32], y: &[f32], gradients: LayerGradients) {
        let layer = self.with_weights(call.weights);
        layer.backward(call.cpu, (x, y), gradients.y, gradients.weights, gradients.x);
    }

    fn reads_its_output(&self) -> bool {
        true
    }

    fn pack(&self, cpu: Cpu, weights: &[f32]) -> Option<Box<dyn PackedLayer>> {
        Some(Box::new(self.packed(cpu, weights)))
    }

    #[cfg(test)]
    fn twin(&self, _: &Contexts, x: &super::Tensor, weights: &super::Tensor) -> super::TwinResult {
        talweg_nn::twin::dense(x, weights, self.activation)
    }
}

impl PackedLayer for PackedDense {
    fn forward(&self, cpu: Cpu, _: &Contexts, x: &[f32], y: &mut Vec<f32>) {
        PackedDense::forward(self, cpu, x, y);
    }
}
