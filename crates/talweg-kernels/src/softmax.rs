//! Softmax, and the thin matmuls of the small softmaxes below a class tree's root.

use std::f32::consts::LOG2_E;

use crate::cpu::vectorize;
use crate::{Cpu, lanes};

impl Cpu {
    /// Turns `logits` into probabilities, and returns the natural log of the one at `target`.
    pub fn softmax(self, logits: &mut [f32], target: usize) -> f32 {
        vectorize!(self, |simd| {
            let highest = lanes::max(simd, logits);
            let target_logit = logits[target] - highest;
            for logit in logits.iter_mut() {
                *logit = lanes::exp(simd, *logit - highest);
            }
            let total = lanes::sum(simd, logits);
            let scale = 1.0 / total;
            for logit in logits.iter_mut() {
                *logit *= scale;
            }
            target_logit - total.ln()
        })
    }

    /// Replaces each row of `values [n, width]` with the softmax of `scale` times it.
    pub fn softmax_rows(self, values: &mut [f32], width: usize, scale: f32) {
        vectorize!(self, |simd| {
            for row in values.chunks_exact_mut(width) {
                let highest = lanes::max(simd, row);
                for value in row {
                    *value -= highest;
                }
            }
            // One long loop, since short rows would leave most of the work to scalar code.
            for value in values.iter_mut() {
                *value = lanes::exp(simd, scale * *value);
            }
            for row in values.chunks_exact_mut(width) {
                let factor = 1.0 / lanes::sum(simd, row);
                for value in row {
                    *value *= factor;
                }
            }
        });
    }

    /// Turns the `gradient` at the `shares` of [`Cpu::softmax_rows`] into that at its inputs.
    pub fn softmax_rows_backward(
        self,
        shares: &[f32],
        width: usize,
        scale: f32,
        gradient: &mut [f32],
    ) {
        vectorize!(self, |simd| {
            for (row, shares) in gradient.chunks_exact_mut(width).zip(shares.chunks_exact(width)) {
                let mean = lanes::dot(simd, row, shares);
                for (value, share) in row.iter_mut().zip(shares) {
                    *value = scale * share * (*value - mean);
                }
            }
        });
    }

    /// `log Σ exp(logits)`, in two passes that store nothing.
    pub fn log_normalizer(self, logits: &[f32]) -> f32 {
        const PARTIAL_SUMS: usize = 32;
        let (whole, rest) = logits.as_chunks::<PARTIAL_SUMS>();
        vectorize!(self, |simd| {
            let (highest, mut sums) = (lanes::max(simd, logits), [0.0; PARTIAL_SUMS]);
            for logits in whole {
                for at in 0..PARTIAL_SUMS {
                    sums[at] += lanes::rough_exp2(simd, (logits[at] - highest) * LOG2_E);
                }
            }
            for (sum, logit) in sums.iter_mut().zip(rest) {
                *sum += lanes::rough_exp2(simd, (logit - highest) * LOG2_E);
            }
            highest + lanes::sum(simd, &sums).ln()
        })
    }

    /// The index of the first greatest value.
    pub fn arg_max(self, values: &[f32]) -> usize {
        let highest = vectorize!(self, |simd| lanes::max(simd, values));
        values.iter().position(|&value| value == highest).unwrap_or(0)
    }

    /// `logits [k] = rows [k, width] · state [width] + biases [k]`
    ///
    /// A class sees too few examples of a batch to repay the packing of a matmul.
    pub fn class_logits(self, rows: &[f32], biases: &[f32], state: &[f32], logits: &mut [f32]) {
        assert!(rows.len() == biases.len() * state.len() && logits.len() == biases.len());
        vectorize!(self, |simd| {
            let rows = rows.chunks_exact(state.len());
            for ((logit, row), bias) in logits.iter_mut().zip(rows).zip(biases) {
                *logit = lanes::dot(simd, row, state) + bias;
            }
        });
    }

    /// The backward pass of [`Cpu::class_logits`]: adds to the gradients of the state and the rows.
    pub fn class_logits_backward(
        self,
        rows: &[f32],
        state: &[f32],
        logit_gradient: &[f32],
        state_gradient: &mut [f32],
        row_gradients: &mut [f32],
    ) {
        let width = state.len();
        assert!(rows.len() == logit_gradient.len() * width && row_gradients.len() == rows.len());
        vectorize!(self, |simd| {
            let rows = rows.chunks_exact(width).zip(row_gradients.chunks_exact_mut(width));
            for ((row, row_gradient), &slope) in rows.zip(logit_gradient) {
                lanes::blend(simd, (1.0, &mut *state_gradient), (slope, row));
                lanes::blend(simd, (1.0, row_gradient), (slope, state));
            }
        });
    }
}
