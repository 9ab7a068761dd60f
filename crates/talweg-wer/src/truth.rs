//! An utterance's true error rate, and the words that models see.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use talweg_metrics::{ErrorCounts, Unit, align, normalize};
use talweg_text::{LineFault, Token, Tokenizer};
use unicode_segmentation::UnicodeSegmentation;

/// What models learn and predict is clipped here, as in the paper, or one looping transcript would
/// outweigh a hundred others. A collection's rate never is.
pub const MOST_RATE: f32 = 1.5;
/// Over two hours of speech.
const MOST_WORDS: usize = 30_000;

/// How errors are counted. It is part of the stored format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counting {
    pub characters: bool,
    pub normalize: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Truth {
    /// Clipped.
    pub rate: f32,
    /// The length of the reference.
    pub words: f32,
}

impl From<ErrorCounts> for Truth {
    fn from(counts: ErrorCounts) -> Self {
        Self { rate: (counts.rate() as f32).min(MOST_RATE), words: counts.words as f32 }
    }
}

impl Counting {
    /// As `wer score` counts, but for the kind of space and the Unicode form, which nobody sees.
    pub(crate) fn errors(
        self,
        reference: &str,
        transcript: &str,
    ) -> Result<ErrorCounts, LineFault> {
        let texts = [reference, transcript]
            .map(|text| if self.normalize { normalize(text) } else { tidy(text) });
        let unit = if self.characters { Unit::Character } else { Unit::Word };
        let steps = align(&unit.split(&texts[0]), &unit.split(&texts[1]));
        Ok(ErrorCounts::of(&steps.map_err(|error| LineFault::Malformed(error.to_string()))?))
    }

    /// Without case or punctuation, so that a model serves transcripts in any style.
    pub(crate) fn words(self, text: &str) -> Result<Vec<String>, LineFault> {
        // An apostrophe is part of its word.
        const APOSTROPHE: &str = "\u{2bc}";
        let text = normalize(&text.replace(['\'', '’'], APOSTROPHE).replace(['<', '>'], " "));
        let words = text
            .split_whitespace()
            .map(|word| word.replace(APOSTROPHE, "'").trim_matches('\'').to_owned());
        let words = words.filter(|word| !word.is_empty());
        let words: Vec<String> = match self.characters {
            true => {
                words.flat_map(|word| word.chars().map(String::from).collect::<Vec<_>>()).collect()
            }
            false => words.collect(),
        };
        if words.len() > MOST_WORDS {
            return Err(LineFault::Malformed(format!(
                "the text has over {MOST_WORDS} words. Cut it into utterances"
            )));
        }
        Ok(words)
    }

    /// What lies between two of its words.
    pub(crate) fn gap(self) -> &'static str {
        if self.characters { "" } else { " " }
    }

    /// The words or characters of a text as they are written, each with its place among [`Counting::words`].
    pub(crate) fn tokens(self, text: &str) -> Vec<(&str, Range<usize>)> {
        let mut end = 0;
        let placed = |token| {
            let start = end;
            end += self.words(token).map_or(0, |own| own.len());
            (token, start..end)
        };
        let words = text.split_whitespace();
        let tokens: Vec<_> = match self.characters {
            true => words.flat_map(|word| word.graphemes(true)).collect(),
            false => words.collect(),
        };
        tokens.into_iter().map(placed).collect()
    }

    /// Tells whether a model has learnt from an utterance, by the words of its reference and its
    /// transcript. It is part of the stored format.
    pub(crate) fn fingerprint(reference: &[String], transcript: &[String]) -> u32 {
        crc32fast::hash(format!("{}\n{}", reference.concat(), transcript.concat()).as_bytes())
    }
}

fn tidy(text: &str) -> String {
    let mut words = Vec::new();
    Tokenizer::default().tokenize(text, |token| {
        if let Token::Word(word) = token {
            words.push(word.to_owned());
        }
    });
    words.join(" ")
}

/// The mean rate, weighted by length.
pub(crate) fn pooled(truths: impl Iterator<Item = Truth>) -> f64 {
    let add = |sums: (f64, f64), truth: Truth| {
        (sums.0 + f64::from(truth.rate * truth.words), sums.1 + f64::from(truth.words))
    };
    let (errors, words) = truths.fold((0.0, 0.0), add);
    errors / words.max(f64::MIN_POSITIVE)
}
