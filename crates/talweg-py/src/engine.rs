//! Thread pools that survive `fork`.

use std::num::NonZeroUsize;
use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;
use talweg_lm::{Engine, Precision};

use crate::error::exception;

#[derive(Clone, Copy, PartialEq)]
pub struct EngineChoice {
    pub threads: Option<NonZeroUsize>,
    pub precision: Precision,
}

/// By process id. A forked child has none of its parent's threads, so it can neither use nor drop
/// those pools.
static ENGINES: Mutex<Vec<(u32, EngineChoice, &Engine)>> = Mutex::new(Vec::new());

impl EngineChoice {
    /// It takes the interpreter lock so that no thread forks while the list is locked.
    pub fn engine(self, _: Python) -> PyResult<&'static Engine> {
        let (process, mut engines) =
            (std::process::id(), ENGINES.lock().unwrap_or_else(PoisonError::into_inner));
        engines.retain(|own| own.0 == process);
        if let Some(found) = engines.iter().find(|own| own.1 == self) {
            return Ok(found.2);
        }
        let engine = Engine::new(self.threads, self.precision).map_err(exception)?;
        let engine = Box::leak(Box::new(engine));
        engines.push((process, self, engine));
        Ok(engine)
    }
}

#[pyfunction]
pub fn settle_candle_threads() {
    talweg_nn::settle_candle_threads();
}
