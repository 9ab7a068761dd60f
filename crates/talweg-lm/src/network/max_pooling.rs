//! A first layer that shows which word of the window it uses (chapter 5 of Le's thesis).
//!
//! ```text
//! y [outputs] = f(maxₚ (xₚ · Wₚ) + b)    unit by unit, over the places p of the window
//! ```

use talweg_kernels::{Cpu, Matrix};
use talweg_nn::Dense;
use talweg_nn::graph::spans;

/// The weights are those of a dense `layer`, whose inputs are places of these `widths`.
pub(crate) struct MaxPooling<'a> {
    pub layer: Dense<'a>,
    pub widths: &'a [usize],
}

impl MaxPooling<'_> {
    /// `winners` is laid out as `y` is, and gets the place that gave each maximum.
    pub fn forward(&self, cpu: Cpu, x: &[f32], y: &mut Vec<f32>, winners: &mut Vec<u8>) {
        let (Dense { weights, outputs, activation }, inputs) = (self.layer, self.layer.inputs());
        let mut part = vec![0.0; x.len() / inputs * outputs];
        (*y, *winners) = (vec![f32::NEG_INFINITY; part.len()], vec![0; part.len()]);
        for (columns, place) in spans(self.widths).into_iter().zip(0..=u8::MAX) {
            let own =
                Matrix::new(&weights[columns.start * outputs..columns.end * outputs], outputs);
            cpu.matmul(&mut part, Matrix::new(x, inputs).columns(columns), own);
            for ((high, winner), &value) in y.iter_mut().zip(&mut *winners).zip(&part) {
                *winner = if value > *high { place } else { *winner };
                *high = if value > *high { value } else { *high };
            }
        }
        cpu.activate(activation, y, &weights[inputs * outputs..]);
    }

    /// As [`Dense::backward`].
    pub fn backward(
        &self,
        cpu: Cpu,
        (x, y, winners): (&[f32], &[f32], &[u8]),
        y_gradient: &mut [f32],
        weight_gradient: &mut Vec<f32>,
        x_gradient: &mut Vec<f32>,
    ) {
        let (Dense { weights, outputs, activation }, inputs) = (self.layer, self.layer.inputs());
        weight_gradient.resize(weights.len(), 0.0);
        x_gradient.resize(x.len(), 0.0);
        cpu.activate_backward(activation, y, y_gradient, &mut weight_gradient[inputs * outputs..]);
        let (mut won, mut part) = (vec![0.0; y.len()], Vec::new());
        for (columns, place) in spans(self.widths).into_iter().zip(0..=u8::MAX) {
            for ((won, &gradient), &winner) in won.iter_mut().zip(&*y_gradient).zip(winners) {
                *won = if winner == place { gradient } else { 0.0 };
            }
            let (own, won) =
                (columns.start * outputs..columns.end * outputs, Matrix::new(&won, outputs));
            let read = Matrix::new(x, inputs).columns(columns.clone());
            cpu.matmul(&mut weight_gradient[own.clone()], read.transpose(), won);
            part.resize(x.len() / inputs * columns.len(), 0.0);
            cpu.matmul(&mut part, won, Matrix::new(&weights[own], outputs).transpose());
            for (row, part) in x_gradient.chunks_mut(inputs).zip(part.chunks(columns.len())) {
                row[columns.clone()].copy_from_slice(part);
            }
        }
    }
}
