//! What follows a text convolution's product: the mean of each filter's highest values over time.

use pulp::Simd;

use crate::Cpu;
use crate::cpu::vectorize;
use crate::lanes::blend;

/// The most of a filter's values that can be kept.
pub const TOP: usize = 4;

/// The windows that gave a filter its highest values, or `NONE` where the ReLU gave zero.
#[derive(Clone, Copy, Default)]
pub struct Winners([u32; TOP]);

const NONE: u32 = u32::MAX;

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

    /// The backward pass of a product and [`Cpu::top_mean`], for one sequence `x [frames, channels]`.
    /// Only the winning windows have a gradient. It is added to those of `x`, of the
    /// `filters [filters, window]` and of the bias.
    pub fn top_mean_backward(
        self,
        (x, channels, filters): (&[f32], usize, &[f32]),
        (top, winners, y_gradient): (usize, &[Winners], &[f32]),
        [x_gradient, filter_gradients, bias_gradient]: [&mut [f32]; 3],
    ) {
        let size = filters.len() / winners.len();
        vectorize!(self, |simd| {
            let filters = filters.chunks_exact(size).zip(filter_gradients.chunks_exact_mut(size));
            for (index, (filter, filter_gradient)) in filters.enumerate() {
                let slope = y_gradient[index] / top as f32;
                let windows = winners[index]
                    .0
                    .map(|window| (window != NONE).then(|| window as usize * channels));
                add_windows(simd, slope, filter_gradient, x, windows);
                // Windows overlap, so each needs its own pass.
                for start in windows.into_iter().flatten() {
                    blend(simd, (1.0, &mut x_gradient[start..start + size]), (slope, filter));
                    bias_gradient[index] += slope;
                }
            }
        });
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
                (*kept, value) = (
                    simd.select_f32s(is_higher, value, *kept),
                    simd.select_f32s(is_higher, *kept, value),
                );
                (*kept_place, place) = (
                    simd.select_u32s(is_higher, place, *kept_place),
                    simd.select_u32s(is_higher, *kept_place, place),
                );
            }
        }
        let (values, places): (&[f32], &[u32]) =
            (bytemuck::cast_slice(&values), bytemuck::cast_slice(&places));
        for (lane, filter) in own.enumerate() {
            let ranks: [usize; TOP] = std::array::from_fn(|rank| rank * S::F32_LANES + lane);
            y[filter] =
                ranks[..top].iter().map(|&at| values[at] + bias[filter]).sum::<f32>() / top as f32;
            winners[filter] =
                Winners(std::array::from_fn(
                    |rank| if rank < top { places[ranks[rank]] } else { NONE },
                ));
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

/// Adds `slope` times each window of `x` that starts at one of `starts`, in one pass over `total`.
#[inline(always)]
fn add_windows<S: Simd>(
    simd: S,
    slope: f32,
    total: &mut [f32],
    x: &[f32],
    starts: [Option<usize>; TOP],
) {
    let [Some(a), Some(b), Some(c), Some(d)] = starts else {
        for start in starts.into_iter().flatten() {
            blend(simd, (1.0, total), (slope, &x[start..]));
        }
        return;
    };
    let size = total.len();
    let [a, b, c, d] = [&x[a..a + size], &x[b..b + size], &x[c..c + size], &x[d..d + size]];
    for index in 0..size {
        total[index] += slope * ((a[index] + b[index]) + (c[index] + d[index]));
    }
}
