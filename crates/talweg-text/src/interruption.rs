//! What ends a command's reading early: a request to stop, or its time limit.
//!
//! It belongs to the thread that runs the command, so that no reader can be opened without it.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

thread_local! {
    static CURRENT: RefCell<Interruption> = RefCell::default();
}

#[derive(Clone, Default)]
pub struct Interruption {
    pub stop: Arc<AtomicBool>,
    pub deadline: Option<Instant>,
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Stopped;

/// Holds the one that was current before.
pub struct InterruptionGuard(Interruption);

impl Drop for InterruptionGuard {
    fn drop(&mut self) {
        CURRENT.set(self.0.clone());
    }
}

impl Interruption {
    pub fn current() -> Self {
        CURRENT.with_borrow(Self::clone)
    }

    /// It is the current one while `work` runs on this thread.
    pub fn during<R>(self, work: impl FnOnce() -> R) -> R {
        let _guard = self.enter();
        work()
    }

    /// It is the current one on this thread, until the guard is dropped there.
    pub fn enter(self) -> InterruptionGuard {
        InterruptionGuard(CURRENT.replace(self))
    }

    pub fn check(&self) -> Result<(), Stopped> {
        if self.stop.load(Ordering::Relaxed) { Err(Stopped) } else { Ok(()) }
    }
}
