//! What an error asks of its reader, whichever crate it comes from.

use std::io;

/// The broad cause of an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A setting is out of range, or at odds with another.
    Usage,
    /// A text or a record cannot be used.
    Data,
    /// A model file is damaged, or of a kind that cannot do what was asked.
    Model,
    /// A file or folder does not exist.
    NotFound,
    /// A file cannot be read or written.
    Io,
    /// The run was stopped.
    Interrupted,
    /// The run failed, as when training diverges.
    Run,
}

impl From<&io::Error> for ErrorKind {
    fn from(error: &io::Error) -> Self {
        if error.kind() == io::ErrorKind::NotFound { Self::NotFound } else { Self::Io }
    }
}
