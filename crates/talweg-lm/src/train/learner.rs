//! The language model as the training loop sees it: pre-training, the change of tree,
//! re-initialisation and dev checks.

use std::f64::consts::LOG10_E;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use talweg_kernels::Cpu;
use talweg_nn::file::ModelWriter;
use talweg_train::{Batch, Checkpoint, Learner, RunState};

use super::batch::Sampler;
use super::classes::{learnt_tree, shortlist_size};
use super::gates::fit_gates;
use super::snapshot::Snapshot;
use super::step::{OptimizerState, Rates, Stepper};
use crate::hybrid::NgramIndex;
use crate::neural::backed_off;
use crate::ngram::Backoff;
use crate::parameters::{Parameters, TABLES};
use crate::precomputed::Precomputed;
use crate::settings::{Header, LearnerState, ScorerSettings, Settings};
use crate::{Container, EmbeddedSettings, Initialization, LmError, Reach, Result};

/// The share of a run that trains the root alone, before the tree is learnt. At most one epoch.
const PRE_TRAINING: f64 = 0.05;
/// The share of a run whose prediction vectors re-initialise the rest.
const FIRST_PART: f64 = 0.25;
/// 32 MB.
const MOST_SAVED_FLOATS: usize = 8_000_000;

pub(super) struct LmLearner<'a> {
    pub cpu: Cpu,
    pub container: &'a dyn Container,
    pub backoff: Option<&'a Backoff>,
    /// Of a hybrid, until it is saved.
    pub index: Option<NgramIndex>,
    pub settings: Settings,
    pub sampler: Sampler<'a>,
    pub stepper: Stepper,
    pub snapshot: Snapshot,
    /// The dev tokens of the checks along the way.
    pub dev_sample: Vec<usize>,
    pub checkpoint_path: PathBuf,
    pub has_time_limit: bool,
    pub stop: &'a AtomicBool,
}

impl LmLearner<'_> {
    /// Of the dev text at `positions`.
    fn dev_scores(&self, parameters: &Parameters, positions: &[usize]) -> Vec<f32> {
        let how = (&parameters.packed(self.cpu), Reach::Document);
        backed_off((parameters, self.backoff), how, &self.sampler.corpus.dev.ids, positions)
    }

    /// Measures the best weights at these `positions` of the dev text, and saves them with the summary.
    /// A hybrid's gates are fitted there first.
    pub fn save_model(&mut self, path: &Path, positions: &[usize]) -> Result<()> {
        let (best, corpus) = (self.snapshot.best(), self.sampler.corpus);
        let (dev, recipe) = ((&corpus.dev, positions), &self.settings.recipe);
        let fitted = self.index.take().map(|index| fit_gates(self.cpu, (best, index), dev, recipe));
        let (hybrid, scores) = fitted.transpose()?.unzip();
        let scores = scores.unwrap_or_else(|| self.dev_scores(best, positions));

        let tables = Precomputed::new(self.cpu, best);
        let summary = &mut self.settings.training;
        summary.dev_perplexity = (-mean(scores.iter().copied())).exp();
        summary.dev_tokens = positions.len() as u64;
        summary.fast_error = tables.as_ref().map(|tables| {
            let fast = tables.scores(self.cpu, best, &corpus.dev.ids);
            let fast = positions.iter().map(|&position| fast[position]);
            LOG10_E * mean(fast.zip(&scores).map(|(fast, exact)| (fast - exact).abs()))
        });
        let mut writer = corpus.lexicon.writer();
        best.write("", &mut writer);
        if is_saved_in_int8(best) {
            writer.quantize_those(|name| TABLES.contains(&name));
        }
        hybrid.iter().for_each(|hybrid| hybrid.write("", &mut writer));
        tables.iter().for_each(|tables| tables.write("", &mut writer));
        self.save(writer, path, self.settings.clone())
    }

    /// The settings with the summary brought up to `state`.
    pub fn settings_at(&self, state: &RunState) -> Settings {
        let mut settings = self.settings.clone();
        let summary = &mut settings.training;
        (summary.steps, summary.words_seen) = (state.step, state.examples);
        (summary.best_step, summary.tree_learnt) =
            (state.best_step, self.snapshot.best_tree_learnt);
        summary.dev_perplexity = state.best_loss.unwrap_or_default().exp();
        (summary.dev_tokens, summary.fast_error) = (self.dev_sample.len() as u64, None);
        settings
    }

    fn save<'a>(
        &'a self,
        mut writer: ModelWriter<'a>,
        path: &Path,
        settings: Settings,
    ) -> Result<()> {
        let header =
            Header::new(&self.sampler.corpus.lexicon, ScorerSettings::Network(settings.into()));
        self.backoff.iter().for_each(|backoff| backoff.write("", &mut writer));
        Ok(self.container.save(writer, path, EmbeddedSettings(header))?)
    }

    fn is_pre_training_over(&self, state: &RunState) -> bool {
        state.fraction >= PRE_TRAINING || state.examples >= self.sampler.corpus.train_tokens as u64
    }

    /// A finished network that goes on as a larger one gets the larger tree at its first step.
    fn has_outgrown_its_tree(&self, state: &RunState) -> bool {
        let tree = &self.snapshot.current.tree;
        let shortlist = || tree.edges(0).filter_map(|edge| tree.word_below(edge)).count();
        state.step > 0
            && state.step == state.first_step
            && shortlist() < shortlist_size(&self.settings.recipe, tree.words())
    }

    fn reinitialize_if_due(&mut self, state: &RunState) -> Result<()> {
        let (corpus, recipe, snapshot) =
            (self.sampler.corpus, &self.settings.recipe, &mut self.snapshot);
        let due = match recipe.initialization {
            Initialization::Random | Initialization::OneVector => 0,
            _ if state.fraction >= FIRST_PART => 1,
            Initialization::Reinit => 0,
            Initialization::Iterative => state.examples / corpus.train_tokens as u64,
        };
        if due > snapshot.restarts {
            let masses = self.sampler.unknown.expected_counts(corpus);
            snapshot.current = snapshot.current.reinitialized(&masses, recipe)?;
            (snapshot.optimizer, snapshot.restarts) = (OptimizerState::new(&snapshot.current), due);
        }
        Ok(())
    }

    /// Returns whether it is done. If it was stopped, nothing has changed.
    fn learn_tree(&mut self) -> bool {
        let Snapshot { current, optimizer, tree_learnt, .. } = &mut self.snapshot;
        if current.tree.class_rows() == 0 {
            *tree_learnt = true;
            return true;
        }
        let (recipe, sample) = (&self.settings.recipe, &self.sampler.sample);
        let Some(tree) = learnt_tree(self.cpu, recipe, sample, current, self.stop) else {
            return false;
        };
        let masses = self.sampler.unknown.expected_counts(self.sampler.corpus);
        match std::mem::replace(tree_learnt, true) {
            true => current.replace_trained_tree(tree, &masses),
            false => current.replace_tree(tree, &masses),
        }
        let mut fresh = OptimizerState::new(current);
        optimizer.class_sums = fresh.class_sums;
        optimizer.layers.pop();
        optimizer.layers.extend(fresh.layers.pop());
        self.stepper = Stepper::new(self.cpu, current, true);
        true
    }
}

/// That moves perplexity by a ten-thousandth, and leaves room for the counts in a compact file.
pub(super) fn is_saved_in_int8(parameters: &Parameters) -> bool {
    parameters.shape.ngram_order.is_some() && parameters.count() > MOST_SAVED_FLOATS
}

pub(super) fn mean(values: impl ExactSizeIterator<Item = f32>) -> f64 {
    let count = values.len() as f64;
    values.map(f64::from).sum::<f64>() / count
}

impl Learner for LmLearner<'_> {
    type Error = LmError;

    fn step(&mut self, state: &RunState, rate: f32) -> Result<Batch> {
        self.reinitialize_if_due(state)?;
        let is_due = !self.snapshot.tree_learnt && self.is_pre_training_over(state);
        if is_due || self.has_outgrown_its_tree(state) {
            self.sampler.move_to(state.examples)?;
            if !self.learn_tree() {
                return Ok(Batch { examples: 0, mean_loss: 0.0 });
            }
        }
        let recipe = &self.settings.recipe;
        let rates = Rates::new(recipe, rate, state.step);
        let (Snapshot { current, optimizer, .. }, examples) =
            (&mut self.snapshot, recipe.batch_size as u64);
        let batch = self.sampler.draw(current, state.examples..state.examples + examples)?;
        let mean_loss = match batch.targets.len() {
            // No line starts in this small batch, or no word of it is in the shortlist.
            0 => (current.tree.words() as f64).ln(),
            words => self.stepper.step(current, optimizer, &batch, &rates) / words as f64,
        };
        Ok(Batch { examples, mean_loss })
    }

    fn dev_loss(&mut self) -> Result<f64> {
        Ok(-mean(self.dev_scores(&self.snapshot.current, &self.dev_sample).into_iter()))
    }

    fn keep_as_best(&mut self) -> Result<()> {
        self.snapshot.keep_as_best();
        Ok(())
    }

    fn save_checkpoint(&self, state: &RunState) -> Result<()> {
        let mut settings = self.settings_at(state);
        let Snapshot { tree_learnt, restarts, .. } = self.snapshot;
        let learner = LearnerState { had_time_limit: self.has_time_limit, tree_learnt, restarts };
        settings.checkpoint = Some(Checkpoint { state: state.clone(), learner });

        let mut writer = self.sampler.corpus.lexicon.writer();
        self.snapshot.write(&mut writer);
        self.save(writer, &self.checkpoint_path, settings)
    }
}
