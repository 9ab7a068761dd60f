//! Convolution over time, with batch normalisation, ReLU and max pooling.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use candle_core::{Device, Tensor};
use talweg_kernels::{BatchNorm, Cpu, Matrix, Pooling};

use super::fused::{Fused, Point, apply};
use super::weights::{Role, Weight};
use super::{Builder, Pass, Result};

/// Sequences of any lengths, one after another in `values [frames, channels]`.
///
/// Frames of zeros lie around each. They are the convolution's padding, so that one matmul serves
/// the whole batch and no sequence sees another.
pub struct Frames {
    pub values: Tensor,
    pub spans: Vec<Range<usize>>,
}

impl Frames {
    /// No sequence may be empty. `gap` must be half the width of the convolution that comes next.
    pub fn pack(sequences: &[impl AsRef<[f32]>], channels: usize, gap: usize) -> Result<Self> {
        let (spans, frames) =
            spans_of(sequences.iter().map(|values| values.as_ref().len() / channels), gap);
        let mut values = vec![0.0; frames * channels];
        for (span, sequence) in spans.iter().zip(sequences) {
            values[span.start * channels..span.end * channels].copy_from_slice(sequence.as_ref());
        }
        Ok(Self { values: Tensor::from_vec(values, (frames, channels), &Device::Cpu)?, spans })
    }

    /// `[sequences, channels]`: the mean over time.
    pub fn means(&self) -> Result<Tensor> {
        let (mut owners, mut shares) = (vec![0u32; self.values.dim(0)?], Vec::new());
        for (span, index) in self.spans.iter().zip(0..) {
            owners[span.clone()].fill(index);
            shares.push(1.0 / span.len() as f32);
        }
        let sums =
            Tensor::zeros((shares.len(), self.values.dim(1)?), self.values.dtype(), &Device::Cpu)?;
        let sums = sums.index_add(&Tensor::new(owners, &Device::Cpu)?, &self.values, 0)?;
        Ok(sums.broadcast_mul(&Tensor::new(shares, &Device::Cpu)?.unsqueeze(1)?)?)
    }
}

/// Also the number of frames.
fn spans_of(lengths: impl Iterator<Item = usize>, gap: usize) -> (Vec<Range<usize>>, usize) {
    let mut next = gap;
    let span = |length| {
        next += length + gap;
        next - length - gap..next - gap
    };
    (lengths.map(span).collect(), next)
}

/// `max_pool(relu(batch_norm(conv(x))))`. The convolution keeps the length, and has no bias.
pub struct ConvBlock {
    /// `[width · inputs + 2, outputs]`: the filters, then the gains and the biases.
    weight: Weight,
    /// `[2, outputs]`: running means and variances, which stand in for a batch's outside training.
    moments: Weight,
    width: usize,
    pool: usize,
}

impl Builder<'_> {
    /// Only a network's first block may be wider than 3.
    pub fn conv_block(
        &mut self,
        name: &str,
        [inputs, outputs]: [usize; 2],
        width: usize,
        pool: usize,
    ) -> Result<ConvBlock> {
        let size = width * inputs;
        let initial = |[row, _]: [usize; 2], noise: f32| match row.checked_sub(size) {
            None => noise / (size as f32).sqrt(),
            Some(0) => 1.0,
            Some(_) => 0.0,
        };
        let weight = self.weight((name, Role::Dense), [size + 2, outputs], initial)?;
        let name = format!("{name}.moments");
        let moments =
            self.weight((&name, Role::Statistic), [2, outputs], |[row, _], _| row as f32)?;
        Ok(ConvBlock { weight, moments, width, pool })
    }
}

impl ConvBlock {
    pub fn forward(&self, pass: &mut Pass, x: &Frames) -> Result<Frames> {
        let moments = Arc::new(OnceLock::new());
        if pass.is_training() {
            pass.statistics.push((self.moments.index, moments.clone()));
        } else {
            let running = self.moments.tensor.flatten_all()?.to_vec1()?;
            moments.get_or_init(|| running);
        }
        let (spans, frames) =
            spans_of(x.spans.iter().map(|span| span.len().div_ceil(self.pool)), 1);
        let layer = FusedConv {
            cpu: pass.cpu,
            channels: [x.values.dim(1)?, self.weight.tensor.dim(1)?],
            width: self.width,
            pool: self.pool,
            spans: [x.spans.clone(), spans.clone()],
            pooled_frames: frames,
            moments,
        };
        let values = apply(layer, &x.values, &self.weight.tensor, pass.is_training())?;
        Ok(Frames { values, spans })
    }
}

struct FusedConv {
    cpu: Cpu,
    /// These two are before and after.
    channels: [usize; 2],
    spans: [Vec<Range<usize>>; 2],
    width: usize,
    pool: usize,
    pooled_frames: usize,
    moments: Arc<OnceLock<Vec<f32>>>,
}

impl FusedConv {
    /// What follows the matmul `z`.
    fn parts<'a>(&'a self, weights: &'a [f32], z: &[f32]) -> (BatchNorm<'a>, Pooling<'a>) {
        let (outputs, [from, to]) = (self.outputs(), &self.spans);
        let moments = self.moments.get_or_init(|| self.cpu.channel_moments(z, outputs, from));
        let (means, variances) = moments.split_at(outputs);
        let (gains, biases) = weights[self.filters().end..].split_at(outputs);
        (BatchNorm { means, variances, gains, biases }, Pooling { size: self.pool, from, to })
    }

    fn filters(&self) -> Range<usize> {
        0..self.width * self.channels[0] * self.channels[1]
    }

    /// Of `frames` with `channels` each, the values of those that a whole window is centred on.
    fn centres(&self, frames: usize, channels: usize) -> Range<usize> {
        self.width / 2 * channels..(frames - (self.width - 1) / 2) * channels
    }
}

impl Fused for FusedConv {
    const NAME: &str = "conv-block";
    /// The matmul.
    type Saved = Vec<f32>;

    fn outputs(&self) -> usize {
        self.channels[1]
    }

    fn forward(&self, x: &[f32], weights: &[f32]) -> (Vec<f32>, Vec<f32>) {
        let ([inputs, outputs], frames) = (self.channels, x.len() / self.channels[0]);
        let (mut z, mut y) = (vec![0.0; frames * outputs], vec![0.0; self.pooled_frames * outputs]);
        let filters = Matrix::new(&weights[self.filters()], outputs);
        let windows = Matrix::windows(x, inputs, self.width);
        self.cpu.matmul(&mut z[self.centres(frames, outputs)], windows, filters);
        let (norm, pooling) = self.parts(weights, &z);
        self.cpu.normalize_and_pool(norm, pooling, &z, &mut y);
        (y, z)
    }

    fn backward(&self, mut z: Vec<f32>, at: Point) -> (Option<Vec<f32>>, Vec<f32>) {
        let ([inputs, outputs], frames) = (self.channels, at.x.len() / self.channels[0]);
        let mut weight_gradient = vec![0.0; at.weights.len()];
        let (filter_gradient, norm_gradient) = weight_gradient.split_at_mut(self.filters().end);
        let parts = self.parts(at.weights, &z);
        self.cpu.normalize_and_pool_backward(parts, (at.y, at.y_gradient), &mut z, norm_gradient);
        let ends = self.spans[0].iter().map(|span| span.end);
        let starts = self.spans[0].iter().map(|span| span.start);
        for (start, end) in [0].into_iter().chain(ends).zip(starts.chain([frames])) {
            z[start * outputs..end * outputs].fill(0.0);
        }
        let delta = Matrix::new(&z[self.centres(frames, outputs)], outputs);
        let windows = Matrix::windows(at.x, inputs, self.width);
        self.cpu.matmul(filter_gradient, windows.transpose(), delta);

        // The gradient of `x` is a convolution too, with the filters reversed in time.
        let x_gradient = (!at.x_is_constant).then(|| {
            let mut reversed = Vec::with_capacity(self.filters().end);
            for input in 0..inputs {
                for row in (0..self.width).rev().map(|tap| tap * inputs + input) {
                    reversed.extend_from_slice(&at.weights[row * outputs..][..outputs]);
                }
            }
            let mut x_gradient = vec![0.0; at.x.len()];
            let reversed = Matrix::new(&reversed, self.width * outputs).transpose();
            let centres =
                &mut x_gradient[(self.width - 1) / 2 * inputs..(frames - self.width / 2) * inputs];
            self.cpu.matmul(centres, Matrix::windows(&z, outputs, self.width), reversed);
            x_gradient
        });
        (x_gradient, weight_gradient)
    }
}
