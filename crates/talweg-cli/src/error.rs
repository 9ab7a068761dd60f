//! From errors to messages and exit statuses.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use talweg_lm::LmError;

/// What shells report for a program ended by Ctrl-C.
pub const INTERRUPTED: u8 = 130;

#[derive(Debug, thiserror::Error)]
pub enum CliError {
    #[error(transparent)]
    Lm(#[from] LmError),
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
            Self::Interrupted(_) | Self::Lm(LmError::InterruptedEarly) => ("talweg", INTERRUPTED),
            Self::Lm(LmError::BadOption(_)) => ("error", 2),
            _ => ("error", 1),
        };
        // With standard error closed too, the status is all that can be said.
        let _ = writeln!(io::stderr(), "{label}: {self}");
        ExitCode::from(status)
    }
}
