//! What follows a text convolution's product: the mean of each filter's highest values over time.

use crate::Cpu;
use crate::cpu::vectorize;
use pulp::Simd;

/// How many of a filter's values are kept.
pub const TOP: usize = 4;
/// Enough filters at once to fill a register of any instruction set.
const LANES: usize = 16;

/// The windows that gave a filter its highest values, or `NONE` where the ReLU gave zero.
#[derive(Clone, Copy, Default)]
pub struct Winners([u32; TOP]);

const NONE: u32 = u32::MAX;

impl Cpu {
    /// For one sequence's `z [windows, filters]`: `y [filters]` is the mean of the [`TOP`] highest
    /// of `relu(z + bias)`. Missing windows count as zeros.
    pub fn top_mean(self, z: &[f32], bias: &[f32], y: &mut [f32], winners: &mut [Winners]) {
        vectorize!(self, |_| {
            for first in (0..bias.len()).step_by(LANES) {
                let lanes = LANES.min(bias.len() - first);
                let floor = padded(&bias[first..]).map(|bias| -bias);
                let (mut values, mut places) = ([floor; TOP], [[NONE; LANES]; TOP]);
                for (window, row) in z.chunks_exact(bias.len()).enumerate() {
                    let (mut value, mut place) = (padded(&row[first..]), [window as u32; LANES]);
                    for (kept, kept_place) in values.iter_mut().zip(&mut places) {
                        for lane in 0..LANES {
                            let (old, new) =
                                ((kept[lane], kept_place[lane]), (value[lane], place[lane]));
                            let (high, low) = if new.0 > old.0 { (new, old) } else { (old, new) };
                            (kept[lane], kept_place[lane]) = high;
                            (value[lane], place[lane]) = low;
                        }
                    }
                }
                for lane in 0..lanes {
                    y[first + lane] =
                        values.iter().map(|kept| kept[lane] - floor[lane]).sum::<f32>()
                            / TOP as f32;
                    winners[first + lane] = Winners(places.map(|kept| kept[lane]));
                }
            }
        });
    }

    /// The backward pass of a product and [`Cpu::top_mean`], for one sequence `x [frames, channels]`.
    /// Only the winning windows have a gradient. It is added to those of `x`, of the
    /// `filters [filters, window]` and of the bias.
    pub fn top_mean_backward(
        self,
        (x, channels, filters): (&[f32], usize, &[f32]),
        (winners, y_gradient): (&[Winners], &[f32]),
        [x_gradient, filter_gradients, bias_gradient]: [&mut [f32]; 3],
    ) {
        let size = filters.len() / winners.len();
        vectorize!(self, |simd| {
            let filters = filters.chunks_exact(size).zip(filter_gradients.chunks_exact_mut(size));
            for (index, (filter, filter_gradient)) in filters.enumerate() {
                let slope = y_gradient[index] / TOP as f32;
                for &window in winners[index].0.iter().take_while(|&&window| window != NONE) {
                    let window = window as usize * channels..window as usize * channels + size;
                    add_both(
                        simd,
                        slope,
                        (filter_gradient, &x[window.clone()]),
                        (&mut x_gradient[window], filter),
                    );
                    bias_gradient[index] += slope;
                }
            }
        });
    }
}

#[inline(always)]
fn add_both<S: Simd>(
    simd: S,
    slope: f32,
    first: (&mut [f32], &[f32]),
    second: (&mut [f32], &[f32]),
) {
    for (total, values) in [first, second] {
        crate::lanes::blend(simd, (1.0, total), (slope, values));
    }
}

#[inline(always)]
fn padded(values: &[f32]) -> [f32; LANES] {
    values
        .first_chunk()
        .copied()
        .unwrap_or_else(|| std::array::from_fn(|lane| values.get(lane).copied().unwrap_or(0.0)))
}
