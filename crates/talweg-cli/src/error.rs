//! From errors to messages and exit statuses.

use std::io::{self, Write};

use talweg::ErrorKind;
use talweg_report::format::harmless;

/// What shells report for a program ended by Ctrl-C.
pub const INTERRUPTED: u8 = 130;

#[derive(Debug, thiserror::Error)]
pub enum CliError {
    #[error(transparent)]
    Command(#[from] talweg::Error),
    #[error(
        "cannot keep the rows in a temporary file: {0}. Set TMPDIR to a folder with free space"
    )]
    Spool(io::Error),
    #[error("cannot write to standard output: {0}")]
    Output(#[from] io::Error),
    #[error("cannot listen for Ctrl-C: {0}")]
    Signals(io::Error),
}

impl CliError {
    /// Prints it, and returns the exit status.
    pub fn report(self) -> u8 {
        let (label, status) = match &self {
            Self::Output(error) if error.kind() == io::ErrorKind::BrokenPipe => return 0,
            Self::Command(error) if error.kind() == ErrorKind::Interrupted => {
                ("talweg", INTERRUPTED)
            }
            Self::Command(error) if error.kind() == ErrorKind::Usage => ("error", 2),
            _ => ("error", 1),
        };
        // With standard error closed too, the status is all that can be said.
        _ = writeln!(io::stderr(), "{label}: {}", harmless(&self.to_string()));
        status
    }
}
