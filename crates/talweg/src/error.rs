use crate::{ErrorKind, Stopped};

/// Its message says what is wrong, where, and what to do. It names an option as `--time-limit`.
///
/// ```
/// let error = talweg::LanguageModel::open("no such file").unwrap_err();
/// assert_eq!(error.kind(), talweg::ErrorKind::NotFound);
/// ```
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub(crate) kind: ErrorKind,
    pub(crate) message: String,
}

impl Error {
    /// The broad cause.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

macro_rules! from_errors {
    ($($error:ty),*) => {$(
        #[doc(hidden)]
        impl From<$error> for Error {
            fn from(error: $error) -> Self {
                Self { kind: error.kind(), message: error.to_string() }
            }
        }
    )*};
}

from_errors!(
    talweg_clause::ClauseError,
    talweg_ctc::CtcError,
    talweg_lm::LmError,
    talweg_metrics::MetricsError,
    talweg_nn::EngineError,
    talweg_nn::file::FileError,
    talweg_read::ReadError,
    talweg_rescore::RescoreError,
    talweg_text::TextError,
    talweg_text::WriteError,
    talweg_tm::TmError,
    talweg_train::TrainError,
    talweg_wer::WerError
);

impl From<Stopped> for Error {
    fn from(stopped: Stopped) -> Self {
        Self { kind: ErrorKind::Interrupted, message: stopped.to_string() }
    }
}
