//! Normalising rows. The RMS kind has no learnt gain, since the next layer's weights can hold one.

use crate::cpu::vectorize;
use crate::{Cpu, lanes};

pub const NORM_EPSILON: f32 = 1e-6;

impl Cpu {
    /// Scales each row of `values [n, width]` to a mean square of 1, and keeps the `scales [n]`.
    pub fn normalize(self, values: &mut [f32], width: usize, scales: &mut Vec<f32>) {
        scales.resize(values.len() / width, 0.0);
        vectorize!(self, |simd| {
            for (row, scale) in values.chunks_exact_mut(width).zip(scales) {
                *scale = 1.0 / (lanes::dot(simd, row, row) / width as f32 + NORM_EPSILON).sqrt();
                for value in row {
                    *value *= *scale;
                }
            }
        });
    }

    /// With `y = s x`, the gradient `g` at `y` becomes `s (g - y mean(g y))` at `x`.
    pub fn normalize_backward(self, outputs: &[f32], scales: &[f32], gradient: &mut [f32]) {
        let width = outputs.len() / scales.len();
        vectorize!(self, |simd| {
            let rows = gradient.chunks_exact_mut(width).zip(outputs.chunks_exact(width));
            for ((row, outputs), scale) in rows.zip(scales) {
                let along = lanes::dot(simd, row, outputs) / width as f32;
                for (value, output) in row.iter_mut().zip(outputs) {
                    *value = scale * (*value - output * along);
                }
            }
        });
    }

    /// Layer normalisation of `values [n, width]`, with `weights [2, width]`: the gain, then the
    /// bias. Returns each row's mean and the inverse of its standard deviation.
    pub fn layer_norm(self, values: &mut [f32], weights: &[f32], epsilon: f32) -> Vec<[f32; 2]> {
        let (gains, biases) = weights.split_at(weights.len() / 2);
        let (width, mut moments) = (gains.len() as f32, vec![[0.0; 2]; values.len() / gains.len()]);
        vectorize!(self, |simd| {
            for (row, moments) in values.chunks_exact_mut(gains.len()).zip(&mut moments) {
                let mean = lanes::sum(simd, row) / width;
                for value in row.iter_mut() {
                    *value -= mean;
                }
                let scale = 1.0 / (lanes::dot(simd, row, row) / width + epsilon).sqrt();
                for ((value, gain), bias) in row.iter_mut().zip(gains).zip(biases) {
                    *value = *value * scale * gain + bias;
                }
                *moments = [mean, scale];
            }
        });
        moments
    }

    /// Turns the `gradient` at the outputs into that at the `inputs`, and returns the weights'.
    pub fn layer_norm_backward(
        self,
        (inputs, moments): (&[f32], &[[f32; 2]]),
        weights: &[f32],
        gradient: &mut [f32],
    ) -> Vec<f32> {
        let width = weights.len() / 2;
        let (mut of_weights, standard) = (vec![0.0; 2 * width], &mut vec![0.0; width][..]);
        let (of_gains, of_biases) = of_weights.split_at_mut(width);
        vectorize!(self, |simd| {
            let rows = gradient.chunks_exact_mut(width).zip(inputs.chunks_exact(width));
            for ((row, inputs), &[mean, scale]) in rows.zip(moments) {
                for at in 0..width {
                    standard[at] = (inputs[at] - mean) * scale;
                    of_gains[at] += row[at] * standard[at];
                    of_biases[at] += row[at];
                    row[at] *= weights[at];
                }
                let level = lanes::sum(simd, row) / width as f32;
                let along = lanes::dot(simd, row, standard) / width as f32;
                for (value, standard) in row.iter_mut().zip(&*standard) {
                    *value = scale * (*value - level - standard * along);
                }
            }
        });
        of_weights
    }
}
