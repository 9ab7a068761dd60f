//! From the rows of each sequence to one row. `x [rows, width]` holds sequences of the given
//! `lengths`, one after another, and each result is `[sequences, width]`.

use std::ops::Range;

use candle_core::Tensor;
use talweg_kernels::Cpu;

use super::fused::{Fused, Point, apply, no_weights, spans};
use super::{Pass, Result};

impl Pass {
    pub fn sum(&self, x: &Tensor, lengths: &[usize]) -> Result<Tensor> {
        let layer = self.weighted_sum(x, lengths, vec![1.0; x.dim(0)?])?;
        apply(layer, x, &no_weights()?, self.is_training())
    }

    /// No sequence may be empty.
    pub fn max(&self, x: &Tensor, lengths: &[usize]) -> Result<Tensor> {
        let layer = Max { cpu: self.cpu, width: x.dim(1)?, spans: spans(lengths) };
        apply(layer, x, &no_weights()?, self.is_training())
    }

    /// The sum weighted by the softmax of each sequence's `scores [rows, 1]`, and those weights. No
    /// sequence may be empty.
    pub fn attend(
        &self,
        x: &Tensor,
        scores: &Tensor,
        lengths: &[usize],
    ) -> Result<(Tensor, Vec<f32>)> {
        let mut shares = scores.flatten_all()?.to_vec1()?;
        spans(lengths).into_iter().for_each(|span| _ = self.cpu.softmax(&mut shares[span], 0));
        let layer =
            WeightedSum { has_scores: true, ..self.weighted_sum(x, lengths, shares.clone())? };
        Ok((apply(layer, x, scores, self.is_training())?, shares))
    }

    fn weighted_sum(&self, x: &Tensor, lengths: &[usize], shares: Vec<f32>) -> Result<WeightedSum> {
        let (width, spans) = (x.dim(1)?, spans(lengths));
        Ok(WeightedSum { cpu: self.cpu, width, spans, shares, has_scores: false })
    }
}

/// These rows of `x`, in this order.
pub fn rows(x: &Tensor, indices: impl IntoIterator<Item = usize>) -> Result<Tensor> {
    let indices = Tensor::from_iter(indices.into_iter().map(|index| index as u32), x.device())?;
    Ok(x.contiguous()?.index_select(&indices, 0)?)
}

/// No sequence may be empty.
pub fn last_rows(x: &Tensor, lengths: &[usize]) -> Result<Tensor> {
    rows(x, spans(lengths).iter().map(|span| span.end - 1))
}

/// Row `i` of `x`, `counts[i]` times.
pub fn repeat_rows(x: &Tensor, counts: &[usize]) -> Result<Tensor> {
    rows(x, counts.iter().enumerate().flat_map(|(row, &count)| std::iter::repeat_n(row, count)))
}

struct WeightedSum {
    cpu: Cpu,
    width: usize,
    spans: Vec<Range<usize>>,
    shares: Vec<f32>,
    /// Whether the shares are a softmax of the second input.
    has_scores: bool,
}

impl Fused for WeightedSum {
    const NAME: &str = "weighted-sum";
    type Saved = ();

    fn outputs(&self) -> usize {
        self.width
    }

    fn forward(&self, x: &[f32], _: &[f32]) -> (Vec<f32>, ()) {
        let mut y = vec![0.0; self.spans.len() * self.width];
        for (y, span) in y.chunks_mut(self.width).zip(&self.spans) {
            for row in span.clone() {
                self.cpu.add_scaled(y, self.shares[row], &x[row * self.width..]);
            }
        }
        (y, ())
    }

    fn backward(&self, (): (), at: Point) -> (Option<Vec<f32>>, Vec<f32>) {
        let &Self { cpu, width, .. } = self;
        let (mut x_gradient, mut score_gradient) =
            (vec![0.0; at.x.len()], vec![0.0; at.weights.len()]);
        let outputs = at.y.chunks(width).zip(at.y_gradient.chunks(width));
        for ((y, gradient), span) in outputs.zip(&self.spans) {
            let mean = cpu.dot(y, gradient);
            for row in span.clone() {
                let (share, own) = (self.shares[row], row * width..(row + 1) * width);
                cpu.add_scaled(&mut x_gradient[own.clone()], share, gradient);
                if self.has_scores {
                    score_gradient[row] = share * (cpu.dot(&at.x[own], gradient) - mean);
                }
            }
        }
        (Some(x_gradient), score_gradient)
    }
}

struct Max {
    cpu: Cpu,
    width: usize,
    spans: Vec<Range<usize>>,
}

impl Fused for Max {
    const NAME: &str = "max";
    type Saved = Vec<u32>;

    fn outputs(&self) -> usize {
        self.width
    }

    fn forward(&self, x: &[f32], _: &[f32]) -> (Vec<f32>, Vec<u32>) {
        let (width, size) = (self.width, self.spans.len() * self.width);
        let (mut y, mut winners) = (vec![0.0; size], vec![0; size]);
        let outputs = y.chunks_mut(width).zip(winners.chunks_mut(width));
        for ((y, winners), span) in outputs.zip(&self.spans) {
            self.cpu.column_max(&x[span.start * width..span.end * width], y, winners);
        }
        (y, winners)
    }

    fn backward(&self, winners: Vec<u32>, at: Point) -> (Option<Vec<f32>>, Vec<f32>) {
        let (width, mut x_gradient) = (self.width, vec![0.0; at.x.len()]);
        let outputs = winners.chunks(width).zip(at.y_gradient.chunks(width));
        for ((winners, gradient), span) in outputs.zip(&self.spans) {
            for (column, (&winner, &slope)) in winners.iter().zip(gradient).enumerate() {
                x_gradient[(span.start + winner as usize) * width + column] = slope;
            }
        }
        (Some(x_gradient), vec![0.0])
    }
}
