//! What follows a dense layer's matmul: bias, activation and dropout.

use crate::Cpu;
use crate::cpu::vectorize;
use crate::lanes::{self, relu};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    Identity,
    Relu,
    /// `max(x, 0)²`
    SquaredRelu,
    Tanh,
}

/// Zeroes a share of the values and scales up the rest. The mask is a function of the seed and
/// the index, so the backward pass is the same call on the gradient, and no mask is stored.
#[derive(Clone, Copy, Debug)]
pub struct Dropout {
    pub rate: f32,
    pub seed: u32,
}

impl Cpu {
    /// `values [n, width] = activation(values + bias [width])`
    pub fn activate(self, activation: Activation, values: &mut [f32], bias: &[f32]) {
        match activation {
            Activation::Identity => self.map_with_bias(values, bias, |x| x),
            Activation::Relu => self.map_with_bias(values, bias, relu),
            Activation::SquaredRelu => self.map_with_bias(values, bias, |x| relu(x) * relu(x)),
            Activation::Tanh => {
                self.map_with_bias(values, bias, |x| x);
                vectorize!(self, |simd| for value in values {
                    *value = lanes::tanh(simd, *value);
                })
            }
        }
    }

    /// Turns `gradient [n, width]`, taken at the `outputs` of [`Cpu::activate`], into the gradient
    /// at its inputs, and writes the bias's gradient. The identity does not read `outputs`.
    pub fn activate_backward(
        self,
        activation: Activation,
        outputs: &[f32],
        gradient: &mut [f32],
        bias_gradient: &mut [f32],
    ) {
        bias_gradient.fill(0.0);
        let width = bias_gradient.len();
        let buffers = (outputs, &mut *gradient, &mut *bias_gradient);
        match activation {
            Activation::Identity => gradient.chunks(width).for_each(|g| self.add(bias_gradient, g)),
            Activation::Relu => self.scale_by_slope(buffers, |y| if y > 0.0 { 1.0 } else { 0.0 }),
            Activation::SquaredRelu => self.scale_by_slope(buffers, |y| 2.0 * y.sqrt()),
            Activation::Tanh => self.scale_by_slope(buffers, |y| 1.0 - y * y),
        }
    }

    pub fn dropout(self, Dropout { rate, seed }: Dropout, values: &mut [f32]) {
        if rate == 0.0 {
            return;
        }
        let threshold = (f64::from(rate) * f64::from(u32::MAX)) as u32;
        let scale = 1.0 / (1.0 - rate);
        vectorize!(self, |_| drop_out(values, (seed, threshold), scale));
    }

    /// Restores the values that [`Cpu::dropout`] kept. The others stay zero.
    pub fn undo_dropout_scale(self, Dropout { rate, .. }: Dropout, values: &mut [f32]) {
        if rate > 0.0 {
            self.scale(values, 1.0 - rate);
        }
    }

    pub fn scale(self, values: &mut [f32], factor: f32) {
        vectorize!(self, |_| for value in values {
            *value *= factor;
        });
    }

    /// `total += values`
    pub fn add(self, total: &mut [f32], values: &[f32]) {
        vectorize!(self, |simd| lanes::blend(simd, (1.0, total), (1.0, values)));
    }

    fn map_with_bias(self, values: &mut [f32], bias: &[f32], function: impl Fn(f32) -> f32) {
        vectorize!(self, |_| {
            for row in values.chunks_exact_mut(bias.len()) {
                for (value, bias) in row.iter_mut().zip(bias) {
                    *value = function(*value + bias);
                }
            }
        });
    }

    fn scale_by_slope(
        self,
        (outputs, gradient, bias_gradient): (&[f32], &mut [f32], &mut [f32]),
        slope_at_output: impl Fn(f32) -> f32,
    ) {
        assert_eq!(outputs.len(), gradient.len());
        let width = bias_gradient.len();
        vectorize!(self, |_| {
            for (row, outputs) in gradient.chunks_exact_mut(width).zip(outputs.chunks(width)) {
                let values = row.iter_mut().zip(outputs);
                for ((value, &output), total) in values.zip(&mut *bias_gradient) {
                    *value *= slope_at_output(output);
                    *total += *value;
                }
            }
        });
    }
}

/// Its numbers are arguments, since the compiler will not vectorise a loop that may overwrite them.
#[inline(always)]
fn drop_out(values: &mut [f32], (seed, threshold): (u32, u32), scale: f32) {
    for (index, value) in values.iter_mut().enumerate() {
        let is_kept = mix((index as u32).wrapping_add(seed)) >= threshold;
        *value *= f32::from_bits(scale.to_bits() & 0u32.wrapping_sub(is_kept.into()));
    }
}

/// A hash of shifts and odd multipliers, in which each input bit reaches each output bit.
#[inline(always)]
fn mix(x: u32) -> u32 {
    let x = (x ^ (x >> 16)).wrapping_mul(0x85eb_ca6b);
    (x ^ (x >> 13)).wrapping_mul(0xc2b2_ae35)
}
