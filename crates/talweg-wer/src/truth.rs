//! An utterance's true error rate, and the words that models see.

use serde::{Deserialize, Serialize};
use talweg_metrics::{ErrorCounts, Unit, align, normalize};
use talweg_text::{LineFault, Token, Tokenizer};

/// Rates are clipped here, or one looping transcript would outweigh a hundred others.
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

impl Counting {
    /// As `wer score` counts, but for the kind of space and the Unicode form, which nobody sees.
    pub(crate) fn truth(self, reference: &str, transcript: &str) -> Result<Truth, LineFault> {
        let texts = [reference, transcript]
            .map(|text| if self.normalize { normalize(text) } else { tidy(text) });
        let unit = if self.characters { Unit::Character } else { Unit::Word };
        let steps = align(&unit.split(&texts[0]), &unit.split(&texts[1]));
        let counts =
            ErrorCounts::of(&steps.map_err(|error| LineFault::Malformed(error.to_string()))?);
        Ok(Truth { rate: (counts.rate() as f32).min(MOST_RATE), words: counts.words as f32 })
    }

    /// Without case or punctuation, so that a model serves transcripts in any style.
    pub(crate) fn words(self, text: &str) -> Result<Vec<String>, LineFault> {
        // An apostrophe is part of its word, and a dash or a slash lies between two.
        const APOSTROPHE: &str = "\u{2bc}";
        let text = normalize(
            &text.replace(['\'', '’'], APOSTROPHE).replace(['-', '–', '—', '/', '<', '>'], " "),
        );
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
