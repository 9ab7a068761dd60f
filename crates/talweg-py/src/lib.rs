//! `talweg._native`: the conversions under the Python module. `_native.pyi` describes it.

mod command;
mod engine;
mod error;
mod language_model;

// As in the program. Python's own memory does not go through it.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::command::{OpenModel, Stop, main, run};
    #[pymodule_export]
    use crate::engine::settle_candle_threads;
    #[pymodule_export]
    use crate::language_model::{LanguageModel, State};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
