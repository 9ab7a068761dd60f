//! From errors to messages and exit statuses.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use talweg_clause::ClauseError;
use talweg_lm::LmError;
use talweg_metrics::TooLong;
use talweg_nn::EngineError;
use talweg_nn::file::FileError;
use talweg_nn::train::Unfinished;
use talweg_read::ReadError;
use talweg_report::ReportError;
use talweg_rescore::RescoreError;
use talweg_text::{TextError, WriteError};
use talweg_tm::TmError;
use talweg_wer::WerError;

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
    Signals(#[from] ctrlc::Error),
    #[error(
        "interrupted. The best model so far is saved as {0}. To go on, run the same command with --resume"
    )]
    Interrupted(PathBuf),
}

impl CliError {
    pub fn report(self) -> ExitCode {
        let (label, status) = match &self {
            Self::Output(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                return ExitCode::SUCCESS;
            }
            Self::Interrupted(_)
            | Self::Clause(ClauseError::Unfinished(Unfinished::InterruptedEarly))
            | Self::Read(ReadError::Unfinished(Unfinished::InterruptedEarly))
            | Self::Lm(LmError::InterruptedEarly)
            | Self::Wer(WerError::Unfinished(Unfinished::InterruptedEarly)) => {
                ("talweg", INTERRUPTED)
            }
            Self::Usage(_)
            | Self::Clause(ClauseError::BadOption(_))
            | Self::Read(ReadError::BadOption(_))
            | Self::Lm(LmError::BadOption(_))
            | Self::Engine(EngineError::WithoutCuda)
            | Self::Tm(TmError::LinksOfOtherWords)
            | Self::Wer(WerError::BadOption(_)) => ("error", 2),
            _ => ("error", 1),
        };
        // With standard error closed too, the status is all that can be said.
        let _ = writeln!(io::stderr(), "{label}: {self}");
        ExitCode::from(status)
    }
}
