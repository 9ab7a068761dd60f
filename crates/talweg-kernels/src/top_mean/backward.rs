//! The backward pass of a text convolution. Only the winning windows have a gradient.
//!
//! Windows overlap and straddle cache lines, which makes adding to them in place several times as slow
//! as the arithmetic. So a strip of columns at a time is copied to aligned rows, and added back after.

use std::ops::Range;

use pulp::Simd;

use super::Winners;
use crate::Cpu;
use crate::cpu::vectorize;

const VECTORS: usize = 4;

/// The inputs of a text convolution.
#[derive(Clone, Copy)]
pub struct Convolved<'a> {
    /// `[frames, channels]`
    pub x: &'a [f32],
    pub channels: usize,
    /// The first frames of each sequence's windows.
    pub starts: &'a [Range<usize>],
    /// `[filters, window]`
    pub filters: &'a [f32],
}

/// Some columns of a filter or a window.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Strip<V>([V; VECTORS]);

impl Cpu {
    /// For a matmul and [`Cpu::top_mean`], whose `winners` and `y_gradient` are `[sequences, filters]`.
    /// Adds to the gradients of `x`, of the filters and of the bias.
    pub fn top_mean_backward(
        self,
        inputs: Convolved,
        (top, winners, y_gradient): (usize, &[Winners], &[f32]),
        [x_gradient, filter_gradients, bias_gradient]: [&mut [f32]; 3],
    ) {
        let (count, slopes): (_, Vec<_>) =
            (bias_gradient.len(), y_gradient.iter().map(|own| own / top as f32).collect());
        for (winners, slopes) in winners.chunks(count).zip(slopes.chunks(count)) {
            for ((total, winners), slope) in bias_gradient.iter_mut().zip(winners).zip(slopes) {
                *total += slope * winners.count() as f32;
            }
        }
        let gradients = [x_gradient, filter_gradients];
        vectorize!(self, |simd| by_strips(simd, inputs, (count, winners, &slopes), gradients));
    }
}

#[inline(always)]
fn by_strips<S: Simd>(
    simd: S,
    Convolved { x, channels, starts, filters }: Convolved,
    (count, winners, slopes): (usize, &[Winners], &[f32]),
    [x_gradient, filter_gradients]: [&mut [f32]; 2],
) {
    let (size, zeros) = (filters.len() / count, Strip([simd.splat_f32s(0.0); VECTORS]));
    // Each row has its values and their gradient. The last window stands in for a missing winner.
    let spare = starts.iter().map(Range::len).max().unwrap_or(0);
    let (mut windows, mut own_filters) = (vec![[zeros; 2]; spare + 1], vec![[zeros; 2]; count]);
    for first in (0..size).step_by(VECTORS * S::F32_LANES) {
        let columns =
            |start: usize| start + first..start + size.min(first + VECTORS * S::F32_LANES);
        for (index, filter) in own_filters.iter_mut().enumerate() {
            *filter = [load(simd, &filters[columns(index * size)]), zeros];
        }
        let sequences = winners.chunks(count).zip(slopes.chunks(count));
        for (starts, (winners, slopes)) in starts.iter().zip(sequences) {
            for (window, start) in windows.iter_mut().zip(starts.clone()) {
                *window = [load(simd, &x[columns(start * channels)]), zeros];
            }
            let each = own_filters.iter_mut().zip(winners).zip(slopes);
            for (([filter, gradient], winners), &slope) in each {
                let (slope, filter, mut sums) = (simd.splat_f32s(slope), filter.0, gradient.0);
                for winner in winners.0 {
                    let [window, gradient] = &mut windows[spare.min(winner as usize)];
                    for at in 0..VECTORS {
                        sums[at] = simd.mul_add_e_f32s(slope, window.0[at], sums[at]);
                        gradient.0[at] = simd.mul_add_e_f32s(slope, filter[at], gradient.0[at]);
                    }
                }
                gradient.0 = sums;
            }
            for ([_, gradient], start) in windows.iter().zip(starts.clone()) {
                add(simd, &mut x_gradient[columns(start * channels)], gradient);
            }
        }
        for (index, [_, gradient]) in own_filters.iter().enumerate() {
            add(simd, &mut filter_gradients[columns(index * size)], gradient);
        }
    }
}

/// Zeros fill what `values` lacks.
#[inline(always)]
fn load<S: Simd>(simd: S, values: &[f32]) -> Strip<S::f32s> {
    if let Some(whole) = S::as_simd_f32s(values).0.first_chunk() {
        return Strip(*whole);
    }
    let mut strip = [simd.splat_f32s(0.0); VECTORS];
    for (vector, values) in strip.iter_mut().zip(values.chunks(S::F32_LANES)) {
        *vector = super::load(simd, values);
    }
    Strip(strip)
}

#[inline(always)]
fn add<S: Simd>(simd: S, total: &mut [f32], Strip(strip): &Strip<S::f32s>) {
    let (whole, rest) = S::as_mut_simd_f32s(total);
    for (total, &vector) in whole.iter_mut().zip(strip) {
        *total = simd.add_f32s(*total, vector);
    }
    if !rest.is_empty() {
        let sum = simd.add_f32s(simd.partial_load_f32s(rest), strip[whole.len()]);
        simd.partial_store_f32s(rest, sum);
    }
}
