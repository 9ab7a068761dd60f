//! Rows of a table in one byte a number: `value = scale · byte`, with a scale for each row.

use crate::cpu::vectorize;
use crate::{Cpu, lanes};

/// The sums of a dot product. So many keep each vector unit busy, whatever its width.
const PARTIAL_SUMS: usize = 32;

impl Cpu {
    /// Rounds `values` to 255 levels, and returns their scale.
    pub fn quantize(self, values: &[f32], bytes: &mut [i8]) -> f32 {
        vectorize!(self, |simd| {
            let scale = lanes::step_of(lanes::max_abs(simd, values), 127);
            let per_step = scale.recip();
            for (byte, value) in bytes.iter_mut().zip(values) {
                *byte = lanes::round(value * per_step) as i8;
            }
            scale
        })
    }

    /// `total += scale · bytes`
    pub fn add_quantized(self, total: &mut [f32], (scale, bytes): (f32, &[i8])) {
        vectorize!(self, |simd| for (total, &byte) in total.iter_mut().zip(bytes) {
            *total = lanes::mul_add(simd, scale, f32::from(byte), *total);
        });
    }

    /// `values · (scale · bytes)`
    pub fn dot_quantized(self, values: &[f32], (scale, bytes): (f32, &[i8])) -> f32 {
        let ((values, rest), (bytes, byte_rest)) =
            (values.as_chunks::<PARTIAL_SUMS>(), bytes.as_chunks::<PARTIAL_SUMS>());
        vectorize!(self, |simd| {
            let mut sums = [0.0; PARTIAL_SUMS];
            for (values, bytes) in values.iter().zip(bytes) {
                for at in 0..PARTIAL_SUMS {
                    sums[at] = lanes::mul_add(simd, values[at], f32::from(bytes[at]), sums[at]);
                }
            }
            let rest = rest.iter().zip(byte_rest).map(|(value, &byte)| value * f32::from(byte));
            scale * (lanes::sum(simd, &sums) + rest.sum::<f32>())
        })
    }
}

/// Asks for `values` to be brought into the cache, and does not wait for them. Only x86-64 does so.
#[inline]
pub fn prefetch<T>(_values: &[T]) {
    #[cfg(target_arch = "x86_64")]
    for offset in (0..size_of_val(_values)).step_by(64) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        #[allow(unsafe_code)]
        // SAFETY: every x86-64 processor has this instruction, which is only a hint.
        unsafe {
            _mm_prefetch::<_MM_HINT_T0>(_values.as_ptr().cast::<i8>().wrapping_add(offset));
        }
    }
}
