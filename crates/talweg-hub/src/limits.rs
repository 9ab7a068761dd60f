//! What ends a download early.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use crate::error::Failure;

/// No wait goes on for longer than this without a look at the limits.
pub(crate) const POLL: Duration = Duration::from_millis(20);

#[derive(Clone, Copy)]
pub struct Limits<'a> {
    pub stop: &'a AtomicBool,
    pub deadline: Option<Instant>,
}

impl Limits<'_> {
    pub(crate) fn check(self) -> Result<(), Failure> {
        if self.stop.load(Ordering::Relaxed) {
            Err(Failure::Stopped)
        } else if self.time_left().is_zero() {
            Err(Failure::TimeLimit)
        } else {
            Ok(())
        }
    }

    pub(crate) fn time_left(self) -> Duration {
        self.deadline.map_or(Duration::MAX, |end| end.saturating_duration_since(Instant::now()))
    }

    pub(crate) fn sleep(self, time: Duration) -> Result<(), Failure> {
        let started = Instant::now();
        while let Some(rest) = time.checked_sub(started.elapsed()) {
            self.check()?;
            thread::sleep(rest.min(POLL));
        }
        Ok(())
    }
}
