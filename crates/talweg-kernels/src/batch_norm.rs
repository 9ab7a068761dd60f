//! What follows a convolution's matmul: batch normalisation, ReLU and max pooling, in one pass.

use std::ops::Range;

use crate::Cpu;
use crate::cpu::vectorize;

pub const BATCH_NORM_EPSILON: f32 = 1e-5;

/// Sums are kept in f32 for this many frames, and then added up in f64.
const FRAMES_AT_ONCE: usize = 256;

/// `relu(gain · (z - mean) / √(variance + ε) + bias)`, with a number of each for each channel.
#[derive(Clone, Copy)]
pub struct BatchNorm<'a> {
    pub means: &'a [f32],
    pub variances: &'a [f32],
    pub gains: &'a [f32],
    pub biases: &'a [f32],
}

/// The maximum over each `size` frames. A sequence's last window may be shorter.
#[derive(Clone, Copy)]
pub struct Pooling<'a> {
    pub size: usize,
    /// The frames of each sequence, before and after.
    pub from: &'a [Range<usize>],
    pub to: &'a [Range<usize>],
}

impl BatchNorm<'_> {
    fn inverse_spreads(&self) -> Vec<f32> {
        self.variances.iter().map(|variance| 1.0 / (variance + BATCH_NORM_EPSILON).sqrt()).collect()
    }

    /// As `scale · z + shift`.
    fn line(&self) -> (Vec<f32>, Vec<f32>) {
        let inverses = self.inverse_spreads();
        let line = |c: usize| {
            let scale = self.gains[c] * inverses[c];
            (scale, self.biases[c] - scale * self.means[c])
        };
        (0..self.means.len()).map(line).unzip()
    }
}

impl Pooling<'_> {
    /// Each window's frames, and the frame that it becomes.
    #[inline(always)]
    fn windows(&self) -> impl Iterator<Item = (Range<usize>, usize)> {
        self.from.iter().zip(self.to).flat_map(|(from, to)| {
            let starts = from.clone().step_by(self.size);
            starts.map(|start| start..from.end.min(start + self.size)).zip(to.clone())
        })
    }
}

impl Cpu {
    /// The means, then the variances, of `z [frames, channels]` over the frames in `spans`.
    pub fn channel_moments(self, z: &[f32], channels: usize, spans: &[Range<usize>]) -> Vec<f32> {
        // Measured from the first frame, the squares do not drown a small variance.
        let origin = &z[spans[0].start * channels..][..channels];
        let (mut totals, mut part) = (vec![0.0; 2 * channels], vec![0.0; 2 * channels]);
        vectorize!(self, |_| {
            for span in spans {
                let own = &z[span.start * channels..span.end * channels];
                for frames in own.chunks(FRAMES_AT_ONCE * channels) {
                    let (sums, squares) = part.split_at_mut(channels);
                    for frame in frames.chunks_exact(channels) {
                        add_moments(frame, origin, sums, squares);
                    }
                    for (total, part) in totals.iter_mut().zip(&mut part) {
                        *total += f64::from(std::mem::take(part));
                    }
                }
            }
        });
        let frames = spans.iter().map(Range::len).sum::<usize>() as f64;
        let mean = |c: usize| totals[c] / frames;
        let variances = (0..channels).map(|c| (mean(channels + c) - mean(c).powi(2)).abs() as f32);
        (0..channels).map(|c| origin[c] + mean(c) as f32).chain(variances).collect()
    }

    /// Writes the frames `pooling.to` of `y`, which must hold zeros.
    pub fn normalize_and_pool(self, norm: BatchNorm, pooling: Pooling, z: &[f32], y: &mut [f32]) {
        let (channels, (scales, shifts)) = (norm.means.len(), norm.line());
        vectorize!(self, |_| {
            for (window, out) in pooling.windows() {
                for frame in window {
                    let y = &mut y[out * channels..][..channels];
                    raise(y, &z[frame * channels..], &scales, &shifts);
                }
            }
        });
    }

    /// The backward pass of [`Cpu::channel_moments`] and [`Cpu::normalize_and_pool`] together. Turns
    /// the frames `pooling.from` of `z` into their gradient, and writes `norm_gradient`: that of the
    /// gains, then of the biases.
    ///
    /// With `g` the gradient at a window's winner, and `ẑ` normalised:
    /// `dz = scale · (g - mean(g) - ẑ · mean(g ẑ))`.
    pub fn normalize_and_pool_backward(
        self,
        (norm, pooling): (BatchNorm, Pooling),
        (y, y_gradient): (&[f32], &[f32]),
        z: &mut [f32],
        norm_gradient: &mut [f32],
    ) {
        let (channels, (scales, shifts)) = (norm.means.len(), norm.line());
        let at = |frame: usize| frame * channels..(frame + 1) * channels;
        norm_gradient.fill(0.0);
        let (gain_gradient, bias_gradient) = norm_gradient.split_at_mut(channels);
        vectorize!(self, |_| {
            for frame in pooling.to.iter().flat_map(Range::clone) {
                add_slopes(&y[at(frame)], &y_gradient[at(frame)], gain_gradient, bias_gradient);
            }
        });
        // A winner's `ẑ` is `(y - bias) / gain`, so these sums never read `z`.
        let frames = pooling.from.iter().map(Range::len).sum::<usize>() as f32;
        let (mut slopes, mut offsets) = (norm.inverse_spreads(), vec![0.0; channels]);
        for c in 0..channels {
            let along = gain_gradient[c] - norm.biases[c] * bias_gradient[c];
            gain_gradient[c] = if norm.gains[c] == 0.0 { 0.0 } else { along / norm.gains[c] };
            slopes[c] *= -scales[c] * gain_gradient[c] / frames;
            offsets[c] = -scales[c] * bias_gradient[c] / frames - slopes[c] * norm.means[c];
        }
        let mut unclaimed = vec![0.0; channels];
        vectorize!(self, |_| {
            for (window, out) in pooling.windows() {
                open_claims(&mut unclaimed, &y[at(out)], &y_gradient[at(out)], &scales);
                for frame in window {
                    let lines = [&scales[..], &shifts, &slopes, &offsets];
                    claim(&mut z[at(frame)], &mut unclaimed, &y[at(out)], lines);
                }
            }
        });
    }
}

// These loops are functions so that the compiler knows that their slices do not overlap.

#[inline(always)]
fn add_moments(frame: &[f32], origin: &[f32], sums: &mut [f32], squares: &mut [f32]) {
    for ((z, origin), (sum, square)) in frame.iter().zip(origin).zip(sums.iter_mut().zip(squares)) {
        *sum += z - origin;
        *square += (z - origin) * (z - origin);
    }
}

#[inline(always)]
fn raise(y: &mut [f32], z: &[f32], scales: &[f32], shifts: &[f32]) {
    for ((y, z), (scale, shift)) in y.iter_mut().zip(z).zip(scales.iter().zip(shifts)) {
        let value = scale * z + shift;
        // This way round, NaN passes on, so that divergence shows.
        *y = if *y > value { *y } else { value };
    }
}

#[inline(always)]
fn add_slopes(y: &[f32], gradient: &[f32], weighted: &mut [f32], plain: &mut [f32]) {
    for ((&y, &g), (weighted, plain)) in y.iter().zip(gradient).zip(weighted.iter_mut().zip(plain))
    {
        *weighted += g * y;
        *plain += if y > 0.0 { g } else { 0.0 };
    }
}

#[inline(always)]
fn open_claims(unclaimed: &mut [f32], y: &[f32], gradient: &[f32], scales: &[f32]) {
    let slopes = gradient.iter().zip(scales);
    for ((unclaimed, &y), (g, scale)) in unclaimed.iter_mut().zip(y).zip(slopes) {
        *unclaimed = if y > 0.0 { g * scale } else { 0.0 };
    }
}

/// The first frame whose value is the window's takes the gradient.
#[inline(always)]
fn claim(z: &mut [f32], unclaimed: &mut [f32], y: &[f32], lines: [&[f32]; 4]) {
    let [scales, shifts, slopes, offsets] = lines;
    let lines = scales.iter().zip(shifts).zip(slopes.iter().zip(offsets));
    let values = z.iter_mut().zip(unclaimed).zip(y);
    for (((z, unclaimed), &y), ((scale, shift), (slope, offset))) in values.zip(lines) {
        let taken = if scale * *z + shift == y { *unclaimed } else { 0.0 };
        *unclaimed -= taken;
        *z = taken + slope * *z + offset;
    }
}
