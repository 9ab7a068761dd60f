//! A first layer that shows which word of the window it uses (chapter 5 of Le's thesis).
//!
//! ```text
//! y [outputs] = f(maxₚ (xₚ · Wₚ) + b)    unit by unit, over the places p of the window
//! ```

use talweg_kernels::{Cpu, Matrix};
use talweg_nn::graph::spans;
use talweg_nn::random::Generator;

use super::{Blocks, Call, Dense, Layer, LayerGradients};
#[cfg(test)]
use super::{Contexts, Tensor, TwinResult};

/// It has the weights of a dense layer, and takes the maximum where that takes the sum.
pub(crate) struct MaxPooling(pub Dense);

impl MaxPooling {
    /// `winners` is laid out as `y` is, and gets the place that gave each maximum.
    pub fn pool(
        &self,
        cpu: Cpu,
        weights: &[f32],
        x: &[f32],
        y: &mut Vec<f32>,
        winners: &mut Vec<u8>,
    ) {
        let (inputs, outputs) = (self.0.inputs.iter().sum(), self.outputs());
        let mut of_place = vec![0.0; x.len() / inputs * outputs];
        *y = vec![f32::NEG_INFINITY; of_place.len()];
        *winners = vec![0; of_place.len()];

        for (columns, place) in spans(&self.0.inputs).into_iter().zip(0..=u8::MAX) {
            let own =
                Matrix::new(&weights[columns.start * outputs..columns.end * outputs], outputs);
            cpu.matmul(&mut of_place, Matrix::new(x, inputs).columns(columns), own);

            for ((high, winner), &value) in y.iter_mut().zip(&mut *winners).zip(&of_place) {
                *winner = if value > *high { place } else { *winner };
                *high = if value > *high { value } else { *high };
            }
        }

        cpu.activate(self.0.activation, y, &weights[inputs * outputs..]);
    }
}

impl Layer for MaxPooling {
    fn outputs(&self) -> usize {
        self.0.outputs()
    }

    fn blocks(&self) -> Option<Blocks> {
        self.0.blocks()
    }

    fn initial_weights(&self, random: &mut Generator) -> Vec<f32> {
        self.0.initial_weights(random)
    }

    fn multiply_adds(&self) -> usize {
        self.0.multiply_adds()
    }

    fn forward(&self, call: Call, x: &[f32], y: &mut Vec<f32>) {
        self.pool(call.cpu, call.weights, x, y, call.saved.get());
    }

    fn backward(&self, call: Call, x: &[f32], y: &[f32], gradients: LayerGradients) {
        let Call { cpu, weights, saved, .. } = call;
        let winners: &Vec<u8> = saved.get();
        let (inputs, outputs) = (self.0.inputs.iter().sum(), self.outputs());
        gradients.weights.resize(weights.len(), 0.0);
        gradients.x.resize(x.len(), 0.0);

        let bias_gradient = &mut gradients.weights[inputs * outputs..];
        cpu.activate_backward(self.0.activation, y, gradients.y, bias_gradient);

        let mut won = vec![0.0; y.len()];
        let mut of_place = Vec::new();
        for (columns, place) in spans(&self.0.inputs).into_iter().zip(0..=u8::MAX) {
            for ((won, &gradient), &winner) in won.iter_mut().zip(&*gradients.y).zip(winners) {
                *won = if winner == place { gradient } else { 0.0 };
            }
            let won = Matrix::new(&won, outputs);

            let own = columns.start * outputs..columns.end * outputs;
            let read = Matrix::new(x, inputs).columns(columns.clone());
            cpu.matmul(&mut gradients.weights[own.clone()], read.transpose(), won);

            of_place.resize(x.len() / inputs * columns.len(), 0.0);
            cpu.matmul(&mut of_place, won, Matrix::new(&weights[own], outputs).transpose());
            for (row, part) in gradients.x.chunks_mut(inputs).zip(of_place.chunks(columns.len())) {
                row[columns.clone()].copy_from_slice(part);
            }
        }
    }

    fn reads_its_output(&self) -> bool {
        true
    }

    #[cfg(test)]
    fn twin(&self, _: &Contexts, x: &Tensor, weights: &Tensor) -> TwinResult {
        let mut places = Vec::new();
        for columns in spans(&self.0.inputs) {
            let read = x.narrow(1, columns.start, columns.len())?.contiguous()?;
            places.push(read.matmul(&weights.narrow(0, columns.start, columns.len())?)?);
        }

        let highest = Tensor::stack(&places, 0)?.max(0)?;
        let bias = weights.get(x.dim(1)?)?;
        talweg_nn::twin::activate(highest.broadcast_add(&bias)?, self.0.activation)
    }
}
