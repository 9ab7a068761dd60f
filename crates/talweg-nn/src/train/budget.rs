//! The limits that a user sets on any training run.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use talweg_text::ErrorKind;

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
    pub fn start_clock<'a>(&self, stop: &'a AtomicBool) -> Clock<'a> {
        Clock { started: Instant::now(), limit: self.budget.time_limit, stop }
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
        "training diverged. The best model so far is saved as {0}. Try a lower --learning-rate"
    )]
    Diverged(PathBuf),
}

impl Unfinished {
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::InterruptedEarly => ErrorKind::Interrupted,
            Self::NoTimeToResume | Self::Diverged(_) => ErrorKind::Run,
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
