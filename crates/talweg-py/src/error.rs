//! From errors to the classes of `talweg.errors`.

use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::{PyErr, import_exception};
use talweg::{Error, ErrorKind};

import_exception!(talweg.errors, UsageError);
import_exception!(talweg.errors, DataError);
import_exception!(talweg.errors, ModelError);
import_exception!(talweg.errors, FileError);
import_exception!(talweg.errors, MissingFileError);
import_exception!(talweg.errors, RunError);

pub fn exception(error: impl Into<Error>) -> PyErr {
    let error = error.into();
    exception_of(error.kind(), error.to_string())
}

pub fn exception_of(kind: ErrorKind, message: String) -> PyErr {
    let raise = match kind {
        ErrorKind::Usage => UsageError::new_err,
        ErrorKind::Data => DataError::new_err,
        ErrorKind::Model => ModelError::new_err,
        ErrorKind::NotFound => MissingFileError::new_err,
        ErrorKind::Io => FileError::new_err,
        ErrorKind::Interrupted => PyKeyboardInterrupt::new_err,
        _ => RunError::new_err,
    };
    raise(message)
}
