//! The limits that a user sets on any training run.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use talweg_text::{Claim, ErrorKind, FileKind, Output, WriteError};

use super::claim;

/// Of a time limit, for one dev check.
const DEV_CHECK_SHARE: f64 = 0.04;
const LEAST_DEV_PIECES: usize = 8;

/// A run ends at the first of these that it meets.
#[derive(Clone, Copy, Debug, Default)]
pub struct Budget {
    /// For the whole command.
    pub time_limit: Option<Duration>,
    pub epochs: Option<f64>,
    pub steps: Option<u64>,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct OutOfRange(String);

impl Budget {
    pub fn check(&self) -> Result<(), OutOfRange> {
        within(
            "--time-limit, in seconds,",
            self.time_limit.map(|limit| limit.as_secs_f64()),
            0.1..=1e8,
        )?;
        within("--epochs", self.epochs, 1e-6..=1e6)?;
        within("--steps", self.steps, 1..=1_000_000_000_000)
    }

    /// The steps that it allows, or else those of the `usual_epochs`.
    pub fn steps_for(&self, examples: usize, batch_size: usize, usual_epochs: f64) -> u64 {
        let steps_of = |epochs: f64| (epochs * examples as f64 / batch_size as f64).ceil() as u64;
        let given = self.steps.into_iter().chain(self.epochs.map(steps_of)).min();
        given.unwrap_or(steps_of(usual_epochs))
    }
}

/// What every kind of training is told, beside its data and its model's settings.
#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    pub output: PathBuf,
    pub budget: Budget,
    pub seed: u64,
    pub resume: bool,
    /// The model to adapt.
    pub init: Option<PathBuf>,
}

impl RunOptions {
    /// [`claim`] for a model of this `kind`.
    pub fn claim(
        &self,
        kind: &'static str,
        further: &[Output],
        inputs: &[impl AsRef<Path>],
    ) -> Result<Claim, WriteError> {
        claim((&self.output, FileKind::Model(kind)), self.resume, further, inputs)
    }

    pub fn start_clock<'a>(&self, stop: &'a AtomicBool) -> Clock<'a> {
        Clock { started: Instant::now(), limit: self.budget.time_limit, stop }
    }
}

/// Refuses a run whose least work takes `seconds`, if that is clearly more than is `left`.
pub fn check_time_for_a_step(seconds: f64, left: Option<Duration>) -> Result<(), Unfinished> {
    match left.is_some_and(|left| seconds > left.as_secs_f64() + 1.0) {
        true => Err(Unfinished::NoTimeForAStep(seconds)),
        false => Ok(()),
    }
}

/// To a slow disk.
pub fn saving_time(bytes: usize) -> Duration {
    const BYTES_PER_SECOND: f64 = 80e6;
    Duration::from_secs_f64(bytes as f64 / BYTES_PER_SECOND)
}

/// The time limit of a command that has started, and the flag that ends it early.
#[derive(Clone, Copy)]
pub struct Clock<'a> {
    pub started: Instant,
    pub limit: Option<Duration>,
    pub stop: &'a AtomicBool,
}

impl Clock<'_> {
    pub fn has_used(&self, share: f64) -> bool {
        self.limit.is_some_and(|limit| self.started.elapsed() > limit.mul_f64(share))
    }

    /// Leaves time for `closing`.
    pub fn deadline(&self, closing: Duration) -> Option<Instant> {
        self.limit.map(|limit| self.started + limit.saturating_sub(closing))
    }

    /// Every how many of the dev data's `pieces` a check has time for. `check` takes that number.
    pub fn dev_stride<E>(
        &self,
        pieces: usize,
        check: impl FnOnce(usize) -> Result<(), E>,
    ) -> Result<usize, E> {
        let trial_stride = pieces / LEAST_DEV_PIECES;
        let Some(limit) = self.limit.filter(|_| trial_stride > 1) else { return Ok(1) };
        let started = Instant::now();
        check(trial_stride)?;
        let whole = started.elapsed().as_secs_f64() * trial_stride as f64;
        let allowed = (limit.as_secs_f64() * DEV_CHECK_SHARE).max(0.2);
        Ok(((whole / allowed).ceil() as usize).clamp(1, trial_stride))
    }

    pub fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    pub fn check_not_stopped(&self) -> Result<(), Unfinished> {
        if self.is_stopped() { Err(Unfinished::InterruptedEarly) } else { Ok(()) }
    }

    /// A resumed run cannot leave data out, so it gives up when reading has taken its time.
    pub fn check_time_to_resume(&self) -> Result<(), Unfinished> {
        if self.has_used(0.9) { Err(Unfinished::NoTimeToResume) } else { Ok(()) }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Unfinished {
    #[error("interrupted before there was a model to save")]
    InterruptedEarly,
    #[error(
        "--time-limit is too short to read all that the earlier run did, which --resume needs. \
         Nothing has changed. Allow more time"
    )]
    NoTimeToResume,
    #[error(
        "--time-limit is too short for a network of this size, which needs about {0:.0} s to take \
         one step and be saved. Allow more time, or give smaller sizes"
    )]
    NoTimeForAStep(f64),
    #[error(
        "training diverged. The best model so far is saved as {0}. Try a lower --learning-rate"
    )]
    Diverged(PathBuf),
}

impl Unfinished {
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::InterruptedEarly => ErrorKind::Interrupted,
            Self::NoTimeToResume | Self::NoTimeForAStep(_) | Self::Diverged(_) => ErrorKind::Run,
        }
    }
}

/// Checks the value of a `flag`, if it is given.
pub fn within<T: PartialOrd + Display>(
    flag: &str,
    value: Option<T>,
    range: RangeInclusive<T>,
) -> Result<(), OutOfRange> {
    match value.filter(|value| !range.contains(value)) {
        Some(value) => Err(OutOfRange(format!(
            "{flag} must be from {} to {}, and {value} is not",
            range.start(),
            range.end()
        ))),
        None => Ok(()),
    }
}
