//! Word and character error rates, as jiwer gives them.

use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;
use unicode_normalization::UnicodeNormalization;

use crate::{Edit, Step, is_space};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    Word,
    Character,
}

impl Unit {
    /// Words end at a space or at a run of white space, so a single tab does not split them.
    /// Characters include the spaces between words.
    pub fn split(self, text: &str) -> Vec<&str> {
        static GAP: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"[\s\x1c-\x1f]{2,}| ").expect("it is valid"));
        let text = text.trim_matches(is_space);
        match self {
            Self::Word => GAP.split(text).filter(|word| !word.is_empty()).collect(),
            Self::Character => text.split_inclusive(|_| true).collect(),
        }
    }
}

/// Whether a lone tab or no-break space makes one word of what a reader would take for two.
pub fn has_joined_words(text: &str) -> bool {
    text.contains(|c| c != ' ' && is_space(c))
        && Unit::Word.split(text).iter().any(|word| word.contains(is_space))
}

/// Whether it has letters that look like others and are not, such as `e` with a separate accent.
pub fn is_decomposed(text: &str) -> bool {
    !unicode_normalization::is_nfc(text)
}

/// Lower case and NFC, without punctuation, and with single spaces. A hyphen, a dash or a slash
/// lies between two words.
pub fn normalize(text: &str) -> String {
    static PUNCTUATION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\p{P}").expect("it is valid"));
    static DASH: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[\p{Pd}/]").expect("it is valid"));
    let spaced = DASH.replace_all(text, " ");
    let text: String = PUNCTUATION.replace_all(&spaced, "").to_lowercase().nfc().collect();
    text.split(is_space).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct ErrorCounts {
    pub substitutions: u64,
    pub deletions: u64,
    pub insertions: u64,
    /// The length of the reference.
    pub words: u64,
}

impl ErrorCounts {
    pub fn of(steps: &[Step]) -> Self {
        let count = |edit| steps.iter().filter(|step| step.edit == edit).count() as u64;
        let [substitutions, deletions, insertions] =
            [Edit::Substitution, Edit::Deletion, Edit::Insertion].map(count);
        Self { substitutions, deletions, insertions, words: steps.len() as u64 - insertions }
    }

    pub fn add(&mut self, other: Self) {
        self.substitutions += other.substitutions;
        self.deletions += other.deletions;
        self.insertions += other.insertions;
        self.words += other.words;
    }

    pub fn errors(&self) -> u64 {
        self.substitutions + self.deletions + self.insertions
    }

    /// With no reference words, it is the number of insertions.
    pub fn rate(&self) -> f64 {
        self.errors() as f64 / self.words.max(1) as f64
    }
}
