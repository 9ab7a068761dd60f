//! The user's access token. No message shows it.

use std::fs;
use std::path::Path;

use crate::error::Failure;

pub(crate) enum Token {
    Absent,
    Withheld,
    Given { secret: String, place: String },
}

impl Token {
    pub fn new(text: &str, place: String) -> Option<Self> {
        let secret = text.trim_start_matches('\u{feff}').trim().replace(['\r', '\n'], "");
        (!secret.is_empty()).then_some(Self::Given { secret, place })
    }

    /// An unreadable file counts as none, since in a shared folder it may be another user's.
    pub fn read(file: &Path) -> Option<Self> {
        Self::new(&String::from_utf8_lossy(&fs::read(file).ok()?), file.display().to_string())
    }

    /// The value of the Authorization header.
    pub fn header(&self) -> Result<Option<String>, Failure> {
        let Self::Given { secret, place } = self else { return Ok(None) };
        match secret.bytes().all(|byte| byte.is_ascii_graphic()) {
            true => Ok(Some(format!("Bearer {secret}"))),
            false => Err(Failure::Token { place: place.clone() }),
        }
    }

    /// What to do if the hub refuses a model.
    pub fn advice(&self) -> String {
        match self {
            Self::Absent => "A private model needs HF_TOKEN".into(),
            Self::Withheld => {
                "A private model needs a token, which HF_HUB_DISABLE_IMPLICIT_TOKEN holds back"
                    .into()
            }
            Self::Given { place, .. } => format!("Check that the token in {place} gives access"),
        }
    }
}
