//! `lm train`, from text files to a model file.

mod adapt;
mod batch;
mod classes;
mod cluster;
mod corpus;
mod id_file;
mod initial;
mod learner;
mod ngram;
mod options;
mod plan;
mod reading;
mod resume;
mod run;
mod sample;
mod sharing;
mod snapshot;
mod speed;
mod step;
mod unknown;
mod widen;

use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use talweg_nn::train::{Clock, Progress, claim};
use talweg_text::{Splitting, TextKind};

use self::adapt::Base;
use self::corpus::Corpus;
pub use self::ngram::{TrainedNgram, train_ngram};
pub use self::options::{SubwordSource, TrainOptions};
use self::reading::Reading;
use self::resume::EarlierRun;
use self::run::Run;
use self::speed::Speed;
use crate::embedded::Alone;
use crate::{Engine, Host, LmError, OutputLayer, Reach, Recipe, Shape, TrainingSummary, Warning};

/// Each use of randomness has its own stream.
enum Purpose {
    Weights,
    Order,
    Hiding,
    Dropout,
    Clustering,
    Blocks,
}

/// What training tells its caller along the way.
pub enum Event<'a> {
    Warning(Warning),
    /// Once, if the tokeniser was left to the text.
    Chose(TextKind, Splitting),
    /// Many times a second, with the tokens so far.
    Reading(u64),
    /// Once, before the first step.
    Starting(Outlook<'a>),
    Progress(Progress),
    /// Once, when the text of an n-gram model has been read.
    Estimating {
        train_tokens: u64,
        vocabulary_size: usize,
        expected_time: Duration,
    },
}

pub struct Outlook<'a> {
    pub train_tokens: usize,
    pub vocabulary_size: usize,
    pub shape: &'a Shape,
    pub recipe: &'a Recipe,
    /// Above 0 on resuming.
    pub first_step: u64,
    pub expected_epochs: f64,
    pub expected_time: Duration,
    /// Whether the run's length is the default, since no limit was given.
    pub has_default_length: bool,
}

/// The result of a run. Its timings are not stored in the model.
pub struct Trained {
    pub summary: TrainingSummary,
    pub words_per_second: f64,
    pub multiply_adds_per_word: usize,
}

/// Trains a model and saves the best weights to `options.output`. Setting `stop` ends the run
/// early, with that model and a checkpoint saved.
pub fn train(
    engine: &Engine,
    options: &TrainOptions,
    stop: &AtomicBool,
    observe: impl FnMut(Event) + Send,
) -> Result<Trained, LmError> {
    options.check_for_network()?;
    let _claim = claim((&options.output, crate::MODEL), options.resume, &[], &options.inputs()?)?;
    train_in(&Alone, engine, options, stop, observe)
}

/// [`train`], for a network that is a part of the `host`'s model. The host checks the options, and
/// claims the output.
pub fn train_in(
    host: &dyn Host,
    engine: &Engine,
    options: &TrainOptions,
    stop: &AtomicBool,
    mut observe: impl FnMut(Event) + Send,
) -> Result<Trained, LmError> {
    let clock = Clock { started: Instant::now(), limit: options.time_limit, stop };
    // Driving the steps from inside the pool spares each one a hand-over between threads.
    engine.install(|| {
        let warn = &mut |warning| observe(Event::Warning(warning));
        let earlier = EarlierRun::find(host, options)?;
        if options.resume && earlier.is_none() {
            warn(Warning::NothingToResume(options.checkpoint_path()));
        }
        let base = Base::open(host, options)?;
        if options.resume && earlier.is_none() && base.is_none() {
            options.check_together()?;
        }
        let has_backoff = options.output_layer == Some(OutputLayer::Shortlist);
        let reading = Reading {
            options,
            clock,
            cuts: earlier.as_ref().map(EarlierRun::cuts).unwrap_or_default(),
            seconds_per_token: if has_backoff { ngram::BACKOFF_SECONDS_PER_TOKEN } else { 0.0 },
            resumed_tokenizer: earlier.as_ref().map(EarlierRun::tokenizer),
            reach: match earlier.as_ref().map(EarlierRun::shape).or(base.as_ref().map(Base::shape))
            {
                Some(shape) => shape.reach(),
                None if options.across_lines => Reach::Document,
                None => Reach::Line,
            },
            observe: &mut observe,
        };
        let corpus = Corpus::read(reading, base.as_ref().map(|base| &base.lexicon))?;
        // Without a limit, an epoch takes about this long at the least.
        let epoch = Duration::from_micros(10) * corpus.train_tokens.min(u32::MAX as usize) as u32;
        let run = Run {
            host,
            engine,
            options,
            corpus: &corpus,
            speed: Speed::measure(engine, options.time_limit.unwrap_or(epoch)),
            deadline: clock.deadline(Duration::ZERO),
        };
        let start = match earlier {
            Some(earlier) => earlier.restore(&run)?,
            None => run.fresh_start(base)?,
        };
        clock.check_not_stopped()?;
        run.train(start, stop, &mut observe)
    })
}
