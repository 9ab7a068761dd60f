//! The threads that calls run on, in pools that survive `fork`.

use std::num::NonZeroUsize;
use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;
use talweg::{Precision, Session};

use crate::error::exception;

/// `Settings` of `_call.py`, which has checked them.
#[derive(Clone, Copy, PartialEq, FromPyObject)]
pub struct Settings {
    threads: Option<NonZeroUsize>,
    only_f32: bool,
}

/// By process id. A forked child has none of its parent's threads, so it can neither use nor drop
/// those pools.
static SESSIONS: Mutex<Vec<(u32, Settings, &Session)>> = Mutex::new(Vec::new());

impl Settings {
    pub fn new_session(self) -> PyResult<Session> {
        let precision = if self.only_f32 { Precision::F32 } else { Precision::Auto };
        Session::new(self.threads, precision).map_err(exception)
    }

    /// For calls that are too short to start threads. It takes the interpreter lock so that no thread
    /// forks while the list is locked.
    pub fn shared_session(self, _: Python) -> PyResult<&'static Session> {
        let process = std::process::id();
        let mut sessions = SESSIONS.lock().unwrap_or_else(PoisonError::into_inner);
        sessions.retain(|own| own.0 == process);
        if let Some(found) = sessions.iter().find(|own| own.1 == self) {
            return Ok(found.2);
        }
        let session = Box::leak(Box::new(self.new_session()?));
        sessions.push((process, self, session));
        Ok(session)
    }
}
