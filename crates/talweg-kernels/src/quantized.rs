//! Rows of a table in one byte a number: `value = scale · byte`, with a scale for each row.

use crate::cpu::vectorize;
use crate::{Cpu, lanes};

/// The sums of a dot product. So many keep each vector unit busy, whatever its width.
const PARTIAL_SUMS: usize = 32;

#[derive(Clone, Copy)]
pub struct ByteRows<'a> {
    pub bytes: &'a [i8],
    pub scales: &'a [f32],
    pub width: usize,
}

impl<'a> ByteRows<'a> {
    #[inline]
    pub fn row(self, index: usize) -> (f32, &'a [i8]) {
        (self.scales[index], &self.bytes[index * self.width..][..self.width])
    }

    /// Appends the first `count` values of a row.
    pub fn append(self, index: usize, count: usize, values: &mut Vec<f32>) {
        let (scale, bytes) = self.row(index);
        values.extend(bytes[..count].iter().map(|&byte| scale * f32::from(byte)));
    }
}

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
