use talweg_lm::LmError;
use talweg_nn::EngineError;

use crate::ErrorKind;

/// Its message says what is wrong, where, and what to do. It names settings as the program's flags.
///
/// ```
/// let error = talweg::LanguageModel::open("no such file").unwrap_err();
/// assert_eq!(error.kind(), talweg::ErrorKind::NotFound);
/// ```
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl Error {
    /// The broad cause.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    // Public `From`s would tie this crate's API to the internal ones.
    pub(crate) fn of_model(error: impl Into<LmError>) -> Self {
        let error = error.into();
        Self { kind: error.kind(), message: error.to_string() }
    }

    pub(crate) fn of_engine(error: EngineError) -> Self {
        Self { kind: error.kind(), message: error.to_string() }
    }
}
