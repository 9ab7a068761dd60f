//! Why decoding stopped. It is kept, since every later stretch must be refused for the same cause.

use std::io;

use symphonia::core::errors::Error;

use crate::AudioError;

#[derive(Clone, Debug)]
pub(crate) enum Fault {
    UnknownFormat,
    Header(String),
    NoAudio,
    Codec(String),
    Edits,
    Rate(u32),
    Channel(usize),
    Damaged(String),
}

impl Fault {
    /// The error for a fault that follows `seconds` of sound.
    pub fn after(self, seconds: f64) -> AudioError {
        match self {
            Self::UnknownFormat => AudioError::UnknownFormat,
            Self::Header(cause) if seconds == 0.0 => AudioError::Header(cause),
            Self::NoAudio => AudioError::NoAudio,
            Self::Codec(name) => AudioError::Codec(name),
            Self::Channel(wanted) => AudioError::Channel(wanted),
            Self::Edits => AudioError::Edits,
            Self::Rate(rate) => AudioError::Rate(rate),
            Self::Header(cause) | Self::Damaged(cause) => AudioError::Damaged { seconds, cause },
        }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Damaged(error.to_string())
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}
