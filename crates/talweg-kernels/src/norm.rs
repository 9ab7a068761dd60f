//! RMS normalisation, without a learnt gain: the next layer's weights can hold one.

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
}
