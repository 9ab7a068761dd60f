//! Rows of a table in int8: `value = scale · level`, with a scale for each row.

use crate::cpu::vectorize;
use crate::{Cpu, lanes};

/// The sums of a dot product. So many keep each vector unit busy, whatever its width.
const PARTIAL_SUMS: usize = 32;

#[derive(Clone, Copy)]
pub struct Int8Rows<'a> {
    pub levels: &'a [i8],
    pub scales: &'a [f32],
    pub width: usize,
}

impl<'a> Int8Rows<'a> {
    #[inline]
    pub fn row(self, index: usize) -> (f32, &'a [i8]) {
        (self.scales[index], &self.levels[index * self.width..][..self.width])
    }

    /// Appends the first `count` values of a row.
    pub fn append(self, index: usize, count: usize, values: &mut Vec<f32>) {
        let (scale, levels) = self.row(index);
        values.extend(levels[..count].iter().map(|&level| scale * f32::from(level)));
    }
}

impl Cpu {
    /// Rounds `values` to 255 levels, and returns their scale.
    pub fn quantize(self, values: &[f32], levels: &mut [i8]) -> f32 {
        vectorize!(self, |simd| {
            let scale = lanes::step_of(lanes::max_abs(simd, values), 127);
            let per_step = scale.recip();
            for (level, value) in levels.iter_mut().zip(values) {
                *level = lanes::round(value * per_step) as i8;
            }
            scale
        })
    }

    /// [`Cpu::class_logits`] for the rows of a table from `first` on. `logits` come with the biases.
    pub fn add_quantized_logits(
        self,
        (table, first): (Int8Rows, usize),
        state: &[f32],
        logits: &mut [f32],
    ) {
        let (values, rest) = state.as_chunks::<PARTIAL_SUMS>();
        vectorize!(self, |simd| for (logit, row) in logits.iter_mut().zip(first..) {
            let (scale, levels) = table.row(row);
            let (levels, level_rest) = levels.as_chunks::<PARTIAL_SUMS>();
            let mut sums = [0.0; PARTIAL_SUMS];
            for (values, levels) in values.iter().zip(levels) {
                for at in 0..PARTIAL_SUMS {
                    sums[at] = lanes::mul_add(simd, values[at], f32::from(levels[at]), sums[at]);
                }
            }
            let rest = rest.iter().zip(level_rest).map(|(value, &level)| value * f32::from(level));
            *logit += scale * (lanes::sum(simd, &sums) + rest.sum::<f32>());
        })
    }
}
