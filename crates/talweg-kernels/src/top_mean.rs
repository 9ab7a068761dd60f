//! What follows a text convolution's matmul: the mean of each filter's highest values over time.

mod backward;

use pulp::Simd;

pub use self::backward::Convolved;
use crate::Cpu;
use crate::cpu::vectorize;

/// The most of a filter's values that can be kept.
pub const TOP: usize = 4;

/// The windows that gave a filter its highest values, or `NONE` where the ReLU gave zero.
#[derive(Clone, Copy, Default)]
pub struct Winners([u32; TOP]);

const NONE: u32 = u32::MAX;

impl Winners {
    fn count(self) -> usize {
        self.0.into_iter().filter(|&window| window != NONE).count()
    }
}

impl Cpu {
    /// For one sequence's `z [windows, filters]`: `y [filters]` is the mean of the `top` highest
    /// of `relu(z + bias)`. Missing windows count as zeros.
    pub fn top_mean(
        self,
        (z, bias): (&[f32], &[f32]),
        top: usize,
        y: &mut [f32],
        winners: &mut [Winners],
    ) {
        vectorize!(self, |simd| top_mean(simd, (z, bias), top, y, winners));
    }
}

/// A register of filters at a time, by insertion into a sorted list that has no branches.
#[inline(always)]
fn top_mean<S: Simd>(
    simd: S,
    (z, bias): (&[f32], &[f32]),
    top: usize,
    y: &mut [f32],
    winners: &mut [Winners],
) {
    for first in (0..bias.len()).step_by(S::F32_LANES) {
        let own = first..bias.len().min(first + S::F32_LANES);
        let floor = simd.neg_f32s(load(simd, &bias[own.clone()]));
        let (mut values, mut places) = ([floor; TOP], [simd.splat_u32s(NONE); TOP]);
        for (row, window) in z.chunks_exact(bias.len()).zip(0..) {
            let (mut value, mut place) = (load(simd, &row[own.clone()]), simd.splat_u32s(window));
            for (kept, kept_place) in values.iter_mut().zip(&mut places) {
                let is_higher = simd.greater_than_f32s(value, *kept);
                let higher = simd.select_f32s(is_higher, value, *kept);
                (*kept, value) = (higher, simd.select_f32s(is_higher, *kept, value));
                let its_place = simd.select_u32s(is_higher, place, *kept_place);
                (*kept_place, place) = (its_place, simd.select_u32s(is_higher, *kept_place, place));
            }
        }
        let (values, places): (&[f32], &[u32]) =
            (bytemuck::cast_slice(&values), bytemuck::cast_slice(&places));
        for (lane, filter) in own.enumerate() {
            let ranks: [usize; TOP] = std::array::from_fn(|rank| rank * S::F32_LANES + lane);
            y[filter] =
                ranks[..top].iter().map(|&at| values[at] + bias[filter]).sum::<f32>() / top as f32;
            let place = |rank: usize| if rank < top { places[ranks[rank]] } else { NONE };
            winners[filter] = Winners(std::array::from_fn(place));
        }
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, values: &[f32]) -> S::f32s {
    match S::as_simd_f32s(values).0.first() {
        Some(&whole) => whole,
        None => simd.partial_load_f32s(values),
    }
}
