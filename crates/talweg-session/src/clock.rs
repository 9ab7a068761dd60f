//! A command's time limit.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use talweg_text::ErrorKind;

/// Of a time limit, for one dev check.
const DEV_CHECK_SHARE: f64 = 0.04;
const LEAST_DEV_PIECES: usize = 8;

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
}

impl Unfinished {
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::InterruptedEarly => ErrorKind::Interrupted,
            Self::NoTimeToResume | Self::NoTimeForAStep(_) => ErrorKind::Run,
        }
    }
}
