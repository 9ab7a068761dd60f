//! A linear-chain conditional random field (Lafferty et al. 2001).

use std::ops::Range;

use candle_core::Tensor;

use super::fused::{Fused, Point, apply, spans, with_slices};
use super::weights::{Role, Weight};
use super::{Builder, Pass, Result};

/// A score that rules a class out.
const BARRED: f32 = -1e4;

/// `[classes + 1, classes]`: the score of each class after each other, then at the start.
pub struct Crf(Weight);

impl Builder<'_> {
    pub fn crf(&mut self, name: &str, classes: usize) -> Result<Crf> {
        Ok(Crf(self.weight((name, Role::Dense), [classes + 1, classes], |_, _| 0.0)?))
    }
}

/// `scores [rows, classes]` holds sequences of the given `lengths`, one after another.
impl Crf {
    /// The negative log-likelihood, summed. A row with no class may have any.
    pub fn loss(
        &self,
        pass: &Pass,
        scores: &Tensor,
        lengths: &[usize],
        classes: impl IntoIterator<Item = Option<usize>>,
    ) -> Result<Tensor> {
        let count = scores.dim(1)?;
        let bars = classes.into_iter().flat_map(|class| {
            (0..count)
                .map(move |other| if class.is_some_and(|own| own != other) { BARRED } else { 0.0 })
        });
        let barred =
            (scores + Tensor::from_iter(bars, scores.device())?.reshape(scores.shape())?)?;
        let total = |scores| {
            let chains = Chains { classes: count, spans: spans(lengths) };
            apply(chains, scores, &self.0.tensor, pass.is_training())
        };
        Ok((total(scores)? - total(&barred)?)?.sum_all()?)
    }

    /// The probability of each class at each row.
    pub fn marginals(&self, scores: &Tensor, lengths: &[usize]) -> Result<Tensor> {
        let chains = Chains { classes: scores.dim(1)?, spans: spans(lengths) };
        let marginals = with_slices(&[&scores.contiguous()?, &self.0.tensor], |all| {
            chains.forward(all[0], all[1]).1.into_iter().flat_map(|sums| sums.of_rows).collect()
        })?;
        Ok(Tensor::from_vec::<_, f32>(marginals, scores.shape(), scores.device())?)
    }
}

/// Gives the log of the sum over all paths, for each sequence.
struct Chains {
    classes: usize,
    spans: Vec<Range<usize>>,
}

/// The expected counts in one sequence, which are that log's gradients.
struct Counts {
    of_rows: Vec<f32>,
    of_transitions: Vec<f32>,
}

impl Chains {
    /// The forward-backward algorithm, with each step's values scaled to sum to 1.
    fn expect(&self, scores: &[f32], transitions: &[f64]) -> (f32, Counts) {
        let (k, mut log_total) = (self.classes, 0.0);
        // State `k` is the start.
        let mut alphas = vec![(0..=k).map(|state| f64::from(state == k)).collect::<Vec<_>>()];
        let mut factors = Vec::new();
        for (step, row) in scores.chunks(k).enumerate() {
            let highest = row.iter().copied().fold(f32::MIN, f32::max);
            let own: Vec<_> = row.iter().map(|&score| f64::from(score - highest).exp()).collect();
            let arriving = |to: usize| {
                let ways = alphas[step].iter().zip(transitions[to..].iter().step_by(k));
                own[to] * ways.map(|(alpha, transition)| alpha * transition).sum::<f64>()
            };
            let alpha: Vec<_> = (0..k).map(arriving).collect();
            let total: f64 = alpha.iter().sum();
            log_total += f64::from(highest) + total.ln();
            alphas.push(alpha.iter().map(|value| value / total).collect());
            factors.push(own.iter().map(|value| value / total).collect::<Vec<_>>());
        }
        let [of_rows, of_transitions] = [scores.len(), transitions.len()].map(|n| vec![0.0; n]);
        let mut counts = Counts { of_rows, of_transitions };
        let mut beta = vec![1.0; k];
        for (step, factors) in factors.iter().enumerate().rev() {
            let mut earlier = vec![0.0; k + 1];
            for (from, alpha) in alphas[step].iter().enumerate() {
                for to in 0..k {
                    let onwards = transitions[from * k + to] * factors[to] * beta[to];
                    earlier[from] += onwards;
                    counts.of_transitions[from * k + to] += (alpha * onwards) as f32;
                    counts.of_rows[step * k + to] += (alpha * onwards) as f32;
                }
            }
            beta = earlier;
        }
        (log_total as f32, counts)
    }
}

impl Fused for Chains {
    const NAME: &str = "crf";
    type Saved = Vec<Counts>;

    fn outputs(&self) -> usize {
        1
    }

    fn forward(&self, x: &[f32], weights: &[f32]) -> (Vec<f32>, Vec<Counts>) {
        let transitions: Vec<_> = weights.iter().map(|&weight| f64::from(weight).exp()).collect();
        let own = |span: &Range<usize>| &x[span.start * self.classes..span.end * self.classes];
        self.spans.iter().map(|span| self.expect(own(span), &transitions)).unzip()
    }

    fn backward(&self, saved: Vec<Counts>, at: Point) -> (Option<Vec<f32>>, Vec<f32>) {
        let (mut x_gradient, mut weight_gradient) = (Vec::new(), vec![0.0; at.weights.len()]);
        for (counts, slope) in saved.iter().zip(at.y_gradient) {
            x_gradient.extend(counts.of_rows.iter().map(|count| slope * count));
            let transitions = weight_gradient.iter_mut().zip(&counts.of_transitions);
            transitions.for_each(|(total, count)| *total += slope * count);
        }
        (Some(x_gradient), weight_gradient)
    }
}
