//! Running the program's commands inside the interpreter.

use std::ffi::OsString;
use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use pyo3::prelude::*;
use talweg_cli::Caller;

use crate::error::exception;

#[pyclass(frozen, module = "talweg._native")]
pub struct OpenModel(pub talweg_cli::OpenModel);

#[pymethods]
impl OpenModel {
    #[new]
    fn open(py: Python, task: &str, path: PathBuf) -> PyResult<Self> {
        py.detach(|| talweg_cli::OpenModel::open(task, path)).map(Self).map_err(exception)
    }
}

#[pyclass(frozen, module = "talweg._native")]
pub struct Stop(Arc<AtomicBool>);

#[pymethods]
impl Stop {
    #[new]
    fn new() -> Self {
        Self(Arc::default())
    }

    fn set(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

#[pyfunction]
pub fn run(
    py: Python,
    arguments: Vec<OsString>,
    output: PathBuf,
    models: Vec<PyRef<OpenModel>>,
    stop: &Stop,
) -> PyResult<()> {
    let caller = Caller {
        output: File::create(output)?,
        stop: stop.0.clone(),
        models: models.iter().map(|model| model.0.clone()).collect(),
        on_warning: warn,
    };
    py.detach(|| talweg_cli::run(arguments, caller)).map_err(exception)
}

fn warn(text: &str) {
    Python::try_attach(|py| {
        let logged = py.import("talweg._command").and_then(|own| own.call_method1("warn", (text,)));
        logged.map(drop).unwrap_or_else(|error| error.write_unraisable(py, None));
    });
}

#[pyfunction]
pub fn main(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| talweg_cli::main(arguments))
}
