//! The losses and dev measures of labelling and of cutting.

use std::ops::Range;

use candle_core::Tensor;
use talweg_kernels::Cpu;
use talweg_metrics::Detection;
use talweg_nn::graph::{Pass, Result, cross_entropy, log_softmax};
use talweg_text::words::Token;
use talweg_train::Task;

use crate::ensemble::Ensemble;
use crate::network::{Batch, Encoded, Segmenter};
use crate::windows::{Reach, Run};

const OTHERS_FOR_A_CORRECTION: usize = 4;

/// Items with the class of each, where it has one.
pub(super) struct Marked<T> {
    pub run: Run<T>,
    pub classes: Vec<Option<usize>>,
}

impl<T: Clone> Marked<T> {
    /// Every `stride`-th stretch of this `length`. All of it, if those have no class.
    pub fn sample(&self, length: usize, stride: usize) -> Self {
        let mut sample = Self { run: Run::default(), classes: Vec::new() };
        for at in (0..self.classes.len()).filter(|at| (at / length).is_multiple_of(stride)) {
            let starts = self.run.places[at] == 0 || stride > 1 && at.is_multiple_of(length);
            sample.run.push(self.run.items[at].clone(), starts);
            sample.classes.push(self.classes[at]);
        }
        let is_useless = stride > 1 && sample.classes.iter().all(Option::is_none);
        if is_useless { self.sample(length, 1) } else { sample }
    }
}

/// The windows of the training data that have something to learn from.
pub(super) struct Examples {
    pub ranges: Vec<Range<usize>>,
    pub items: usize,
    /// If not, each epoch moves them a little.
    pub is_fixed: bool,
}

impl Examples {
    pub fn new<T>(run: &Run<T>, size: usize, has_target: impl Fn(usize) -> bool) -> Self {
        let ranges = run.windows(Reach { size, margin: 0 }).into_iter().map(|window| window.kept);
        Self::of(ranges.filter(|range| range.clone().any(&has_target)).collect())
    }

    fn of(ranges: Vec<Range<usize>>) -> Self {
        Self { items: ranges.iter().map(Range::len).sum(), ranges, is_fixed: false }
    }

    /// The windows that have a corrected clause, and enough of the others to hold the model in place.
    pub fn of_corrections<T>(Marked { run, classes }: &Marked<T>, size: usize) -> Self {
        let (corrected, others): (Vec<_>, Vec<_>) =
            (Self::new(run, size, |_| true).ranges.into_iter())
                .partition(|range| classes[range.clone()].iter().any(Option::is_some));
        let stride = others.len().div_ceil(OTHERS_FOR_A_CORRECTION * corrected.len()).max(1);
        Self::of(corrected.into_iter().chain(others.into_iter().step_by(stride)).collect())
    }

    pub fn mean_size(&self) -> f64 {
        self.items as f64 / self.ranges.len() as f64
    }

    fn draw<T>(&self, pass: &mut Pass, run: &Run<T>, examples: &[usize]) -> Vec<Range<usize>> {
        let one = |&example: &usize| {
            let range = self.ranges[example].clone();
            let random = pass.random().filter(|_| !self.is_fixed);
            random.map_or(range.clone(), |random| run.shifted(range, random))
        };
        examples.iter().map(one).collect()
    }
}

/// A dev check goes by the error rate. This much of the log loss breaks the ties of a small dev set.
fn dev_loss((fraction_right, log_loss): (f64, f64)) -> f64 {
    1.0 - fraction_right + 1e-5 * log_loss
}

/// With the mean log loss.
pub(super) fn accuracy(cpu: Cpu, ensemble: Ensemble, dev: &Marked<Encoded>) -> Result<(f64, f64)> {
    let predictions = ensemble.predict_all(cpu, &dev.run)?;
    let (mut scored, mut right, mut loss) = (0.0, 0.0, 0.0);
    for (prediction, class) in predictions.iter().zip(&dev.classes) {
        let Some(class) = *class else { continue };
        scored += 1.0;
        right += f64::from(prediction.class() == class);
        loss -= f64::from(prediction.probabilities[class]).ln();
    }
    Ok((right / scored, loss / scored))
}

/// With the mean log loss.
pub(super) fn boundary_f1(
    cpu: Cpu,
    segmenter: &Segmenter,
    dev: &Marked<Token>,
) -> Result<(f64, f64)> {
    let odds = segmenter.odds(cpu, &dev.run, &dev.run.windows(Segmenter::REACH))?;
    let (mut scored, mut right, mut truths, mut found, mut loss) = (0, 0, 0, 0, 0.0);
    for (&odds, class) in odds.iter().zip(&dev.classes) {
        let Some(starts) = class.map(|class| class == 1) else { continue };
        scored += 1;
        right += usize::from(odds > 0.0 && starts);
        truths += usize::from(starts);
        found += usize::from(odds > 0.0);
        loss += f64::from(if starts { -odds } else { odds }).exp().ln_1p();
    }
    Ok((Detection::new(right, truths, found).f1, loss / f64::from(scored.max(1))))
}

/// A network, or the chain above one.
pub(super) struct Labelling<'a> {
    pub ensemble: Ensemble<'a>,
    pub data: [&'a Marked<Encoded>; 2],
    /// See [`super::data::Data::soft_targets`]. They count so much, where a class counts 1.
    pub soft_targets: (&'a [Option<Vec<f32>>], f32),
    pub labels: usize,
    pub examples: Examples,
}

impl Task for Labelling<'_> {
    fn examples(&self) -> usize {
        self.examples.ranges.len()
    }

    fn least_shard(&self) -> usize {
        (8.0 / self.examples.mean_size()).ceil() as usize
    }

    fn work(&self, example: usize) -> Option<usize> {
        let clauses = &self.data[0].run.items[self.examples.ranges[example].clone()];
        Some(clauses.iter().map(|clause| clause.pieces.ids.len()).sum()).filter(|&all| all > 0)
    }

    fn loss(&self, pass: &mut Pass, examples: &[usize]) -> Result<Tensor> {
        let (Marked { run, classes }, network) = (self.data[0], &self.ensemble.networks[0]);
        let batch = &Batch { run, passages: self.examples.draw(pass, run, examples) };
        let truths = batch.indices().map(|index| classes[index]);
        let loss = if let Some(chain) = self.ensemble.chain {
            let scores = chain.forward(pass, network, batch)?.logits;
            chain.crf.loss(pass, &scores, &batch.sizes(), truths)?
        } else {
            let gold = |index: usize| {
                let share = |label| {
                    classes[index].map_or(1.0 / self.labels as f32, |own| f32::from(own == label))
                };
                (0..self.labels).map(share).collect()
            };
            let mut logits = network.forward(pass, batch)?.logits;
            if let Some(more) = network.of_earlier_labels(pass, batch, gold)? {
                logits = (logits + more)?;
            }
            let (soft_targets, weight) = self.soft_targets;
            let target = |index: usize| -> Vec<f32> {
                match (classes[index], &soft_targets[index]) {
                    (Some(_), _) => gold(index),
                    (None, Some(shares)) => shares.iter().map(|share| weight * share).collect(),
                    (None, None) => vec![0.0; self.labels],
                }
            };
            let targets = Tensor::from_vec(
                batch.indices().flat_map(target).collect(),
                logits.shape(),
                logits.device(),
            )?;
            (log_softmax(&logits)? * targets)?.sum_all()?.neg()?
        };
        Ok((loss / self.examples.mean_size())?)
    }

    fn dev_loss(&self, cpu: Cpu) -> Result<f64> {
        accuracy(cpu, self.ensemble, self.data[1]).map(dev_loss)
    }
}

pub(super) struct Cutting<'a> {
    pub segmenter: &'a Segmenter,
    pub data: [&'a Marked<Token>; 2],
    pub examples: Examples,
}

impl Task for Cutting<'_> {
    fn examples(&self) -> usize {
        self.examples.ranges.len()
    }

    fn least_shard(&self) -> usize {
        2
    }

    fn loss(&self, pass: &mut Pass, examples: &[usize]) -> Result<Tensor> {
        let Marked { run, classes } = self.data[0];
        let stretches = self.examples.draw(pass, run, examples);
        let logits = self.segmenter.forward(pass, run, &stretches)?;
        let truths = stretches.into_iter().flatten().map(|index| classes[index]);
        Ok((cross_entropy(&logits, truths)? / self.examples.mean_size())?)
    }

    fn dev_loss(&self, cpu: Cpu) -> Result<f64> {
        boundary_f1(cpu, self.segmenter, self.data[1]).map(dev_loss)
    }
}
