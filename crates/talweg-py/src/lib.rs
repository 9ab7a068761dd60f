//! `talweg._native`: the conversions under the Python module. `_native.pyi` describes it.

mod command;
mod ctc;
mod error;
mod input;
mod kenlm;
mod keywords;
mod language_model;
mod options;
mod session;

// As in the program. Python's own memory does not go through it.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pyo3::pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::command::{Stop, run};
    #[pymodule_export]
    use crate::ctc::{CtcDecoder, CtcSearch};
    #[pymodule_export]
    use crate::input::{Data, OpenModel};
    #[pymodule_export]
    use crate::kenlm::{KenlmModel, State};
    #[pymodule_export]
    use crate::language_model::LanguageModel;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyfunction]
    fn settle_candle_threads() {
        talweg::settle_candle_threads();
    }

    /// The wheel's `talweg` command.
    #[pyfunction]
    fn main(py: Python, arguments: Vec<std::ffi::OsString>) -> u8 {
        py.detach(|| talweg_cli::main(arguments))
    }

    /// The interpreter's own arguments. On Windows, wildcards outside quotes are expanded.
    #[pyfunction]
    fn process_arguments() -> Vec<std::ffi::OsString> {
        wild::args_os().collect()
    }
}
