//! The Gaussian error linear unit, `x Φ(x)`, in its exact form.

use pulp::Simd;

use crate::Cpu;
use crate::cpu::vectorize;
use crate::lanes::{exp, mul_add};

impl Cpu {
    pub fn gelu(self, inputs: &[f32], outputs: &mut [f32]) {
        vectorize!(self, |simd| for (y, &x) in outputs.iter_mut().zip(inputs) {
            *y = x * normal(simd, x).0;
        });
    }

    /// Turns the `gradient` at the outputs into that at the `inputs`.
    pub fn gelu_backward(self, inputs: &[f32], gradient: &mut [f32]) {
        vectorize!(self, |simd| for (slope, &x) in gradient.iter_mut().zip(inputs) {
            let (below, density) = normal(simd, x);
            *slope *= mul_add(simd, x, density, below);
        });
    }
}

/// `Φ(x)` within 1e-7 (Abramowitz and Stegun, 26.2.17), and the density `φ(x)`.
#[inline(always)]
fn normal<S: Simd>(simd: S, x: f32) -> (f32, f32) {
    let density = 0.398_942_3 * exp(simd, -0.5 * x * x);
    let t = 1.0 / mul_add(simd, x.abs(), 0.231_641_9, 1.0);
    let series = mul_add(simd, t, mul_add(simd, t, 1.330_274_4, -1.821_256), 1.781_478);
    let series = mul_add(simd, t, mul_add(simd, t, series, -0.356_563_78), 0.319_381_53);
    let tail = density * t * series;
    (if x < 0.0 { tail } else { 1.0 - tail }, density)
}
