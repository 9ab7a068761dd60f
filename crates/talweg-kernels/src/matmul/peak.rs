//! The most that a core can multiply, for benchmarks: each matmul's instructions on registers alone.

use std::hint::black_box;

use pulp::Simd;

use crate::Cpu;
use crate::cpu::vectorize;

pub(super) const TURNS: usize = 20_000;
/// Enough independent sums to hide the latency, and few enough for 16 registers.
pub(super) const SUMS: usize = 12;

impl Cpu {
    /// Keeps the unit of [`Cpu::matmul`] busy for a moment, and returns how many operations it did.
    pub fn spin_floats(self) -> usize {
        match (self.bf16, self.int16) {
            (Some(unit), _) => unit.spin(),
            (_, Some(unit)) => unit.spin(),
            _ => vectorize!(self, |simd| spin(simd)),
        }
    }

    /// The same for a matmul that [`Cpu::prepare_quantized`] gives.
    pub fn spin_int8(self) -> usize {
        self.int8.map_or_else(|| self.spin_floats(), |unit| unit.spin())
    }
}

#[inline(always)]
fn spin<S: Simd>(simd: S) -> usize {
    let (half, mut sums) = black_box((simd.splat_f32s(0.5), [simd.splat_f32s(1.0); SUMS]));
    for _ in 0..TURNS {
        for sum in &mut sums {
            *sum = simd.mul_add_e_f32s(*sum, half, half);
        }
    }
    black_box(sums);
    TURNS * SUMS * 2 * S::F32_LANES
}
