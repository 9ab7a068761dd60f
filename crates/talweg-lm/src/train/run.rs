//! A run on a corpus that has been read: its start, its limits and its end.

use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use talweg_nn::train::{self, Ending, Limits, RunState};

use super::adapt::Base;
use super::batch::Sampler;
use super::corpus::Corpus;
use super::learner::LmLearner;
use super::snapshot::Snapshot;
use super::speed::Speed;
use super::step::Stepper;
use super::unknown::UnknownWords;
use super::{Event, Outlook, TrainOptions, Trained, classes, ngram, plan};
use crate::ngram::Backoff;
use crate::parameters::Parameters;
use crate::precomputed::Precomputed;
use crate::settings::Settings;
use crate::{Engine, Host, LmError, OutputLayer, TrainingSummary, TreeKind, Warning};

pub(super) struct Run<'a> {
    pub host: &'a dyn Host,
    pub engine: &'a Engine,
    pub options: &'a TrainOptions,
    pub corpus: &'a Corpus,
    pub speed: Speed,
    pub deadline: Option<Instant>,
}

impl Run<'_> {
    fn time_left(&self) -> Option<Duration> {
        self.deadline.map(|deadline| deadline - Instant::now())
    }

    pub fn budget(&self) -> plan::Budget<'_> {
        let (nominal_speed, threads) = (Speed::nominal(self.engine), self.engine.threads());
        plan::Budget { speed: &self.speed, time: self.time_left(), nominal_speed, threads }
    }

    pub fn fresh_start(
        &self,
        base: Option<Base>,
    ) -> Result<(Settings, Snapshot, RunState), LmError> {
        let Self { options, corpus, .. } = *self;
        let budget = self.budget();
        let (masses, sides) =
            (UnknownWords::new(corpus).expected_counts(corpus), corpus.lexicon.sides());
        let (recipe, parameters) = match &base {
            Some(base) => (
                plan::adaptation(options, corpus, &budget, &base.network.settings),
                base.grown(&masses, sides),
            ),
            None => {
                let (shape, recipe) = plan::plan(options, corpus, &budget);
                let weights = plan::cost(&shape, &recipe, corpus);
                let step = recipe.batch_size as f64 / self.speed.words_per_second(weights);
                // Making the weights, and their copies, takes about as long as saving them.
                let handling = 2 * train::saving_time(weights * size_of::<f32>());
                train::check_time_for_a_step(step + handling.as_secs_f64(), self.time_left())?;
                let tree = classes::frequency_tree(&recipe, &masses);
                let parameters = Parameters::random((shape, tree, sides), &masses, &recipe)?;
                (recipe, parameters)
            }
        };
        // An adapted model keeps its tree.
        let has_final_tree = base.is_some() || recipe.tree == TreeKind::Frequency;
        let output_layer =
            base.map(|base| base.network.settings.output_layer).or(options.output_layer);
        let settings = Settings {
            output_layer: output_layer.unwrap_or_default(),
            shape: parameters.shape.clone(),
            recipe,
            training: TrainingSummary {
                corpus_checksum: corpus.checksum,
                train_tokens: corpus.train_tokens as u64,
                ..TrainingSummary::default()
            },
            cuts: corpus.cuts.clone(),
            backoff: None,
            checkpoint: None,
        };
        Ok((settings, Snapshot::new(parameters, has_final_tree), RunState::default()))
    }

    pub fn train(
        &self,
        (settings, snapshot, mut state): (Settings, Snapshot, RunState),
        stop: &AtomicBool,
        observe: &mut impl FnMut(Event),
    ) -> Result<Trained, LmError> {
        let multiply_adds_per_word = plan::cost(&settings.shape, &settings.recipe, self.corpus);
        if state.step >= settings.recipe.steps && settings.training.ending.is_some() {
            observe(Event::Warning(Warning::AlreadyTrained(self.options.output.clone())));
            let summary = settings.training;
            return Ok(Trained { summary, words_per_second: 0.0, multiply_adds_per_word });
        }
        plan::about_weights(self.options, self.corpus, &settings.recipe)
            .map(Event::Warning)
            .map(&mut *observe);
        let backoff = (settings.output_layer == OutputLayer::Shortlist)
            .then(|| ngram::backoff(self.corpus, snapshot.current.tree.words(), stop))
            .transpose()?;
        let expected_speed = self.speed.words_per_second(multiply_adds_per_word);
        observe(Event::Starting(self.outlook(&settings, &state, expected_speed)));

        // The last figure is on the whole dev text, unless that would take over 1% of the run.
        let final_dev = self.dev_sample(&settings, 30);
        let mut learner = self.learner(settings, snapshot, backoff.as_ref(), stop);
        let closing = closing_time(final_dev.len() as f64 / expected_speed, &learner);
        // Starting again makes the dev loss rise, which is then no reason to stop.
        let starts_again = learner.settings.recipe.initialization.starts_again();
        let limits = Limits {
            steps: learner.settings.recipe.steps,
            deadline: self.deadline.map(|end| end.checked_sub(closing).unwrap_or(end)),
            examples_per_epoch: self.corpus.train_tokens as u64,
            examples_per_check: 0,
            patience: if starts_again { u32::MAX } else { Limits::USUAL_PATIENCE },
        };
        let report = |progress| observe(Event::Progress(progress));
        let outcome = train::run(&mut learner, &mut state, limits, stop, report)?;

        learner.settings = learner.settings_at(&state);
        learner.settings.training.ending = Some(outcome.ending);
        outcome.ending.keep_previous(&self.options.output)?;
        learner.save_model(&self.options.output, &final_dev)?;
        let summary = learner.settings.training.clone();
        match outcome.ending {
            Ending::Interrupted => {}
            Ending::Diverged => {
                return Err(LmError::Diverged {
                    step: state.step,
                    perplexity: summary.dev_perplexity,
                    path: self.options.output.clone(),
                    advised_rate: (learner.settings.recipe.learning_rate / 4.0).min(0.002),
                });
            }
            Ending::Finished | Ending::EarlyStop => {
                // Most runs never wrote one, and one that cannot be removed does no harm.
                let _ = std::fs::remove_file(&learner.checkpoint_path);
                if state.best_step == 0 {
                    let is_adapted = self.options.init.is_some();
                    observe(Event::Warning(if is_adapted {
                        Warning::NothingGained
                    } else {
                        Warning::NothingLearnt
                    }));
                } else if state.best_step == state.first_step {
                    observe(Event::Warning(Warning::NothingAdded));
                }
            }
        }
        let words_per_second = outcome.examples_per_second;
        Ok(Trained { summary, words_per_second, multiply_adds_per_word })
    }

    /// One dev token for each `ratio` words of the run. A recurrent network reads whole lines, so
    /// its tokens are adjacent.
    fn dev_sample(&self, Settings { shape, recipe, .. }: &Settings, ratio: usize) -> Vec<usize> {
        let speed = self.speed.words_per_second(plan::cost(shape, recipe, self.corpus));
        let affordable =
            self.time_left().map_or(f64::INFINITY, |left| speed * left.as_secs_f64() / 20.0);
        let most =
            (recipe.planned_words as usize / ratio).max(affordable.clamp(64.0, 5_000.0) as usize);
        self.corpus.dev.sample(most, shape.order().map_or(64, |_| 1))
    }

    fn learner<'a>(
        &'a self,
        mut settings: Settings,
        snapshot: Snapshot,
        backoff: Option<&'a Backoff>,
        stop: &'a AtomicBool,
    ) -> LmLearner<'a> {
        settings.backoff = backoff.map(|own| own.ngram.settings.clone());
        settings.training.ending = None;
        let cpu = self.engine.cpu;
        LmLearner {
            cpu,
            host: self.host,
            backoff,
            sampler: Sampler::new(self.corpus, settings.recipe.seed),
            stepper: Stepper::new(cpu, &snapshot.current, snapshot.tree_learnt),
            snapshot,
            // Sized so that all the checks together take about 1% of the run.
            dev_sample: self.dev_sample(&settings, 600),
            checkpoint_path: self.options.checkpoint_path(),
            has_time_limit: self.deadline.is_some(),
            settings,
            stop,
        }
    }

    fn outlook<'a>(&self, settings: &'a Settings, state: &RunState, speed: f64) -> Outlook<'a> {
        let Settings { shape, recipe, .. } = settings;
        let words = recipe.steps.saturating_sub(state.step) as f64 * recipe.batch_size as f64;
        let seconds = (words / speed).min(self.time_left().map_or(1e12, |left| left.as_secs_f64()));
        Outlook {
            train_tokens: self.corpus.train_tokens,
            vocabulary_size: self.corpus.lexicon.vocabulary.size(),
            shape,
            recipe,
            first_step: state.step,
            expected_epochs: seconds * speed / self.corpus.train_tokens as f64,
            expected_time: Duration::from_secs_f64(seconds),
            has_default_length: !self.options.has_limit() && state.step == 0,
        }
    }
}

/// The time to set aside for the last dev figure, whose tokens would take `training_seconds` to
/// train on, and for saving. Scoring is about three times as fast as training.
fn closing_time(training_seconds: f64, learner: &LmLearner) -> Duration {
    let network @ Parameters { shape, .. } = &learner.snapshot.current;
    let mut weights = network.count() * size_of::<f32>();
    if shape.self_normalized {
        weights += Precomputed::size_in_bytes(&network.network, network.words());
    }
    let saving = train::saving_time(weights + learner.backoff.map_or(0, Backoff::size_in_bytes));
    Duration::from_secs_f64(0.15 + 0.7 * training_seconds) + saving
}
