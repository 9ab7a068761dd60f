//! What can go wrong, and what a user should know.

use talweg_lm::LmError;
use talweg_nn::file::FileError;
use talweg_text::{ErrorKind, TextError};

#[derive(Debug, thiserror::Error)]
pub enum TmError {
    #[error(transparent)]
    Text(#[from] TextError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Network(#[from] LmError),
    #[error(
        "{longer} has a line {line}, and {shorter} ends before it. The files need a line each for \
         every sentence pair"
    )]
    UnequalLengths { longer: String, shorter: String, line: u64 },
    #[error("given links do not fit the words of --tokenizer unicode. Leave them out")]
    LinksOfOtherWords,
    #[error("{0} and {1} have no pair with words on both sides")]
    NoPairs(String, String),
}

impl TmError {
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Text(error) => error.kind(),
            Self::File(error) => error.kind(),
            Self::Network(error) => error.kind(),
            Self::LinksOfOtherWords => ErrorKind::Usage,
            Self::UnequalLengths { .. } | Self::NoPairs(..) => ErrorKind::Data,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Warning {
    #[error("{0} of the pairs have an empty side, and are left out")]
    EmptySides(usize),
    #[error(
        "--time-limit left time for the first {0} pairs alone. To use them all, train afresh with \
         more time"
    )]
    CutShort(usize),
}
