//! From errors to messages and exit statuses.

use std::io::{self, Write};
use std::path::PathBuf;

use talweg_clause::ClauseError;
use talweg_lm::LmError;
use talweg_metrics::{NeedsTokenizer, TooLong};
use talweg_nn::EngineError;
use talweg_nn::file::FileError;
use talweg_read::ReadError;
use talweg_report::ReportError;
use talweg_rescore::RescoreError;
use talweg_text::{ErrorKind, Stopped, TextError, WriteError};
use talweg_tm::TmError;
use talweg_wer::WerError;

use crate::format::harmless;

/// What shells report for a program ended by Ctrl-C.
pub const INTERRUPTED: u8 = 130;

#[derive(Debug, thiserror::Error)]
pub enum CliError {
    #[error(transparent)]
    Lm(#[from] LmError),
    #[error(transparent)]
    Tm(#[from] TmError),
    #[error(transparent)]
    Rescore(#[from] RescoreError),
    #[error(transparent)]
    Report(#[from] ReportError),
    #[error(transparent)]
    Text(#[from] TextError),
    #[error(transparent)]
    Write(#[from] WriteError),
    #[error(transparent)]
    TooLong(#[from] TooLong),
    #[error(transparent)]
    Engine(#[from] EngineError),
    #[error(transparent)]
    Wer(#[from] WerError),
    #[error(transparent)]
    Clause(#[from] ClauseError),
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    File(#[from] FileError),
    /// A wrong call that the parser of flags cannot see.
    #[error("{0}")]
    Usage(String),
    #[error("{0} is empty, so there is nothing to score")]
    NothingToScore(String),
    #[error(
        "the references have no spaces between their words, as in Chinese or Japanese. Add \
         --characters, or --words to count what lies between spaces all the same"
    )]
    NoSpaces,
    #[error(transparent)]
    NeedsTokenizer(#[from] NeedsTokenizer),
    #[error(
        "cannot keep the rows in a temporary file: {0}. Set TMPDIR to a folder with free space"
    )]
    Spool(io::Error),
    #[error("{0} is not an ARPA file: it does not start with a \\data\\ section")]
    NotArpa(String),
    #[error(
        "the weights were tuned with the model {0}, which is no longer there. Name each model with -m"
    )]
    ModelMoved(PathBuf),
    #[error("{0} is of the kind {1:?}, which is no model that this talweg can use")]
    OtherKind(PathBuf, String),
    #[error("the model has no vector for {0}. Only a word of its vocabulary has one")]
    NoVector(String),
    #[error("{list}, sentence {id:?}: {fault}")]
    Untranslatable { list: String, id: String, fault: String },
    #[error("cannot write to standard output: {0}")]
    Output(#[from] io::Error),
    #[error("cannot listen for Ctrl-C: {0}")]
    Signals(io::Error),
    #[error(
        "interrupted. The best model so far is saved as {0}. To go on, run the same command with --resume"
    )]
    Interrupted(PathBuf),
    #[error(transparent)]
    Stopped(#[from] Stopped),
}

impl CliError {
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Lm(error) => error.kind(),
            Self::Tm(error) => error.kind(),
            Self::Rescore(error) => error.kind(),
            Self::Text(error) => error.kind(),
            Self::Engine(error) => error.kind(),
            Self::Wer(error) => error.kind(),
            Self::Clause(error) => error.kind(),
            Self::Read(error) => error.kind(),
            Self::File(error) => error.kind(),
            Self::Write(error) | Self::Report(ReportError::Write(error)) => error.kind(),
            Self::Usage(_) => ErrorKind::Usage,
            Self::TooLong(_)
            | Self::NothingToScore(_)
            | Self::NoSpaces
            | Self::NeedsTokenizer(_)
            | Self::NoVector(_)
            | Self::Untranslatable { .. } => ErrorKind::Data,
            Self::NotArpa(_) | Self::OtherKind(..) => ErrorKind::Model,
            Self::ModelMoved(_) => ErrorKind::NotFound,
            Self::Output(_) | Self::Spool(_) => ErrorKind::Io,
            Self::Interrupted(_) | Self::Stopped(_) => ErrorKind::Interrupted,
            Self::Report(_) | Self::Signals(_) => ErrorKind::Run,
        }
    }

    /// Prints it, and returns the exit status.
    pub(crate) fn report(self) -> u8 {
        if matches!(&self, Self::Output(error) if error.kind() == io::ErrorKind::BrokenPipe) {
            return 0;
        }
        let (label, status) = match self.kind() {
            ErrorKind::Interrupted => ("talweg", INTERRUPTED),
            ErrorKind::Usage => ("error", 2),
            _ => ("error", 1),
        };
        // With standard error closed too, the status is all that can be said.
        let _ = writeln!(io::stderr(), "{label}: {}", harmless(&self.to_string()));
        status
    }
}

/// The fault and any tip, without the advice that suits only a shell.
impl From<clap::Error> for CliError {
    fn from(error: clap::Error) -> Self {
        let text = error.to_string();
        let is_useful = |line: &&str| {
            !(line.is_empty() || line.starts_with("For more information") || line.contains("'-- "))
        };
        let lines = text.trim_start_matches("error: ").lines().map(str::trim);
        let lines = lines.take_while(|line| !line.starts_with("Usage:")).filter(is_useful);
        Self::Usage(lines.collect::<Vec<_>>().join("\n"))
    }
}
