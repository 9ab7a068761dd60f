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

impl Interruption {
    pub fn current() -> Self {
        CURRENT.with_borrow(Self::clone)
    }

    /// It is the current one while `work` runs on this thread.
    pub fn during<R>(self, work: impl FnOnce() -> R) -> R {
        let before = CURRENT.replace(self);
        let result = work();
        CURRENT.set(before);
        result
    }

    pub fn check(&self) -> Result<(), Stopped> {
        if self.stop.load(Ordering::Relaxed) { Err(Stopped) } else { Ok(()) }
    }
}
