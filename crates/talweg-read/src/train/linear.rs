//! Fitting the linear model. Its loss is convex, so it needs no dev checks on the way: it is
//! fitted by SGD at a few strengths of its penalty, and the dev data chooses among those.

mod features;

use std::collections::BTreeMap;

use rand::seq::SliceRandom;
use rayon::prelude::*;
use talweg_kernels::Cpu;
use talweg_nn::random::generator;
use talweg_train::Run;

use self::features::Bundle;
use super::data::Data;
use crate::batch::{Batch, Query};
use crate::calibration::{Opinions, blend};
use crate::encoded::Encoded;
use crate::linear::{Linear, Vector, add_rows};

/// The inverse of the penalty, as scikit-learn's C.
const FREEDOMS: [f32; 4] = [0.4, 1.5, 5.0, 30.0];
const AMPLE_DEV: usize = 300;
const FOLDS: usize = 5;
const FIRST_RATE: f32 = 0.7;
/// The multiply-adds of one fit, within these numbers of epochs.
const WORK: f64 = 6e8;
const EPOCHS: [f64; 2] = [2.0, 60.0];
/// Of a time limit: where the search ends, and where the last fit does.
const TIME_SHARES: [f64; 2] = [0.35, 0.5];

pub(super) struct FittedLinear {
    pub model: Linear,
    pub on_dev: HeldOut,
    /// Of all the questions, where those of the dev data are too few to choose and calibrate by.
    pub cross_validated: Option<HeldOut>,
}

/// By a question's place in the corpus: the log probabilities of a model that has not learnt from it.
pub(super) type HeldOut = BTreeMap<usize, Vec<f32>>;

pub(super) fn opinions(data: &Encoded, held_out: &HeldOut) -> Vec<Opinions> {
    let one = |(&question, linear): (&usize, &Vec<f32>)| Opinions {
        networks: Vec::new(),
        linear: linear.clone(),
        truth: data.truth(question),
    };
    held_out.iter().map(one).collect()
}

pub(super) struct LinearTraining<'a> {
    pub run: &'a Run<'a>,
    pub data: &'a Encoded<'a>,
    /// That of the model to fine-tune, and its number of answers. New weights are added to its own.
    pub base: Option<(&'a Linear, usize)>,
}

impl LinearTraining<'_> {
    /// Runs on the current pool.
    pub fn fit(&self, split: &Data) -> FittedLinear {
        let is_dev_small = split.is_dev_held_out && split.dev.len() < AMPLE_DEV;
        let cross_validated = is_dev_small.then(|| self.cross_validate(split));
        let freedoms = cross_validated.as_ref().map_or(FREEDOMS.to_vec(), |own| vec![own.0]);
        let (mut models, mut on_dev) = self.trials(&split.train, &split.dev, &freedoms, WORK);
        let best = self.best(&on_dev);

        let mut model = models.swap_remove(best);
        if split.is_dev_held_out && !self.run.clock.has_used(TIME_SHARES[0]) {
            let (start, bundles) = self.problem(&[&split.train[..], &split.dev].concat());
            model = self.descend(&start, &bundles, (freedoms[best], WORK, TIME_SHARES[1]));
        }
        FittedLinear {
            model,
            on_dev: on_dev.swap_remove(best),
            cross_validated: cross_validated.map(|own| own.1),
        }
    }

    /// The best freedom, and what it gives on all the questions.
    fn cross_validate(&self, split: &Data) -> (f32, HeldOut) {
        let mut all = vec![HeldOut::new(); FREEDOMS.len()];
        for (train, dev) in split.folds(FOLDS, self.run.options.seed()) {
            let found = self.trials(&train, &dev, &FREEDOMS, WORK / FOLDS as f64).1;
            all.iter_mut().zip(found).for_each(|(all, own)| all.extend(own));
        }
        let best = self.best(&all);
        (FREEDOMS[best], all.swap_remove(best))
    }

    /// A model for each of the `freedoms`, and what it gives on the `dev` questions.
    fn trials(
        &self,
        train: &[usize],
        dev: &[usize],
        freedoms: &[f32],
        work: f64,
    ) -> (Vec<Linear>, Vec<HeldOut>) {
        let (start, bundles) = self.problem(train);
        let (cpu, queries) =
            (self.run.session.engine.cpu, Vec::from_iter(dev.iter().copied().map(Query::clean)));
        let trial = |&freedom: &f32| {
            let model = self.descend(&start, &bundles, (freedom, work, TIME_SHARES[0]));
            let found = model.log_probabilities(cpu, &Batch::new(self.data, &queries));
            (model, dev.iter().copied().zip(found).collect::<HeldOut>())
        };
        freedoms.par_iter().map(trial).unzip()
    }

    fn best(&self, trials: &[HeldOut]) -> usize {
        let losses: Vec<_> = trials.iter().map(|own| blend(&opinions(self.data, own)).1).collect();
        (0..losses.len()).min_by(|&a, &b| losses[a].total_cmp(&losses[b])).unwrap_or(0)
    }

    /// Its rate falls to nothing by its last step, or by this share of the time limit.
    fn descend(
        &self,
        start: &Linear,
        bundles: &[Bundle],
        (freedom, work, time_share): (f32, f64, f64),
    ) -> Linear {
        let (clock, answers) = (self.run.clock, self.data.settings.answers.len());
        let questions = bundles.iter().map(|own| own.questions.len()).sum::<usize>();
        let values: usize = bundles
            .iter()
            .map(|own| {
                own.document.len() + own.questions.iter().map(|own| own.0.len()).sum::<usize>()
            })
            .sum();
        let epochs = (work / (values * answers.max(4)) as f64).clamp(EPOCHS[0], EPOCHS[1]) as usize;

        let mut descent = Descent {
            cpu: self.run.session.engine.cpu,
            change: vec![0.0; start.weights.len()],
            scale: 1.0,
        };
        let (mut order, random) =
            (Vec::from_iter(bundles), &mut generator(self.run.options.seed(), &[4]));
        let first_weights = self.base.map(|_| &start.weights[..]);
        for epoch in 0..epochs {
            let is_last = clock.has_used(time_share) || clock.is_stopped();
            order.shuffle(random);
            for (at, bundle) in order.iter().enumerate() {
                let done = (epoch as f32 + at as f32 / order.len() as f32) / epochs as f32;
                let hurry = if is_last { 1.0 - at as f32 / order.len() as f32 } else { 1.0 };
                let rate = FIRST_RATE * (1.0 - done) * hurry
                    / (bundle.questions.len().max(1) as f32).sqrt();
                descent.step(
                    bundle,
                    (first_weights, answers),
                    rate,
                    1.0 / (freedom * questions as f32),
                );
            }
            descent.rescale();
            if is_last {
                break;
            }
        }
        let mut model = start.clone();
        descent.cpu.add(&mut model.weights, &descent.change);
        model
    }
}

/// How far the weights have moved: `change`, times a `scale` that the penalty shrinks in one step.
struct Descent {
    cpu: Cpu,
    change: Vec<f32>,
    scale: f32,
}

impl Descent {
    fn step(
        &mut self,
        bundle: &Bundle,
        (first_weights, answers): (Option<&[f32]>, usize),
        rate: f32,
        penalty: f32,
    ) {
        self.scale /= 1.0 + rate * penalty * bundle.questions.len() as f32;
        let logits_of = |own: &Self, vector: &Vector| {
            let mut logits = add_rows(vec![0.0; answers], &own.change, vector);
            logits.iter_mut().for_each(|logit| *logit *= own.scale);
            match first_weights {
                Some(weights) => add_rows(logits, weights, vector),
                None => logits,
            }
        };

        let (of_document, mut total) = (logits_of(self, &bundle.document), vec![0.0; answers]);
        for (vector, truth) in &bundle.questions {
            let mut gradient = logits_of(self, vector);
            self.cpu.add(&mut gradient, &of_document);
            self.cpu.softmax(&mut gradient, 0);
            gradient[*truth] -= 1.0;
            self.cpu.add(&mut total, &gradient);
            self.update(vector, &gradient, rate);
        }
        self.update(&bundle.document, &total, rate);
    }

    fn update(&mut self, vector: &Vector, gradient: &[f32], rate: f32) {
        for &(row, value) in vector {
            let (weights, step) =
                (&mut self.change[row as usize * gradient.len()..], rate * value / self.scale);
            weights.iter_mut().zip(gradient).for_each(|(weight, slope)| *weight -= step * slope);
        }
    }

    fn rescale(&mut self) {
        let scale = std::mem::replace(&mut self.scale, 1.0);
        self.change.iter_mut().for_each(|weight| *weight *= scale);
    }
}
