//! Whether a text is in a model's language, by how many of its words the model lacks.

use talweg_text::Vocabulary;
use talweg_text::words::{Case, Token};

use crate::{ClauseError, Result, Settings};

/// Dense technical English has up to a fifth of unknown words, and its nearest neighbours twice that.
const LEAST_FOREIGN_SHARE: f64 = 0.3;
const LEAST_WORDS: usize = 5;

/// Capitalised words do not count, since names are unknown in any language.
#[derive(Clone, Copy, Default)]
pub(crate) struct WordCounts {
    all: usize,
    unknown: usize,
}

impl WordCounts {
    pub fn add(&mut self, tokens: &[Token]) {
        for token in tokens.iter().filter(|own| matches!(own.case, Case::Lower | Case::None)) {
            self.all += 1;
            self.unknown += usize::from(token.id == Vocabulary::UNKNOWN);
        }
    }

    pub fn unknown_share(self) -> f64 {
        self.unknown as f64 / self.all.max(1) as f64
    }

    /// Refuses the text of this `name` if it has plainly more unknown words than the model's dev data had.
    pub fn check(self, settings: &Settings, name: &str) -> Result<()> {
        let Some(usual) = settings.training.unknown_share else { return Ok(()) };
        let bound = (2.0 * usual + 0.15).max(LEAST_FOREIGN_SHARE);
        let standard_error = (bound * (1.0 - bound).max(0.0) / self.all as f64).sqrt();
        if self.all < LEAST_WORDS || self.unknown_share() <= bound + standard_error {
            return Ok(());
        }
        Err(ClauseError::OtherLanguage { name: name.into(), percent: 100.0 * self.unknown_share() })
    }
}
