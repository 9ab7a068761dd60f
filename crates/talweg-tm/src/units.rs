//! The three factorisations of `P(s, t)`, each as the tokens that a network predicts in turn.
//!
//! ```text
//! tuple    Πᵢ P(uᵢ | earlier tuples)                                              equation 8
//! phrase   Πᵢ P(s̄ᵢ | earlier s̄, earlier t̄) · P(t̄ᵢ | s̄ᵢ, earlier s̄, earlier t̄)
//! word     the same, with each phrase predicted a word at a time                  equation 9
//! ```
//!
//! One network predicts both sides, and is told which comes next. How tokens are spelt is part of
//! the stored format.

use serde::{Deserialize, Serialize};
use talweg_lm::SOURCE_MARK;

use crate::Links;
use crate::tuples::{Tuple, tuples};

/// It starts each token of the target. Alone, it is the empty translation.
const TARGET_MARK: &str = "t:";
/// Words are cut at these two, and the network's tokens are not.
const BETWEEN_WORDS: &str = "\u{a0}";
const BETWEEN_SIDES: &str = "\u{2003}";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Units {
    /// Each word of a tuple's source, then of its target
    #[default]
    Word,
    /// A tuple's source, then its target
    Phrase,
    /// A whole tuple
    Tuple,
}

impl Units {
    /// The tokens of a pair, with spaces between them.
    pub(crate) fn line(self, [source, target]: &[Vec<&str>; 2], links: &Links) -> String {
        let mut tokens = Vec::new();
        for Tuple { source: places, target: span } in tuples([source.len(), target.len()], links) {
            let (source, target): (Vec<_>, _) =
                (places.into_iter().map(|at| source[at]).collect(), &target[span]);
            let phrase = |words: &[&str]| words.join(BETWEEN_WORDS);
            match self {
                Self::Word => {
                    tokens.extend(source.iter().map(|word| format!("{SOURCE_MARK}{word}")));
                    let target = if target.is_empty() { &[""] } else { target };
                    tokens.extend(target.iter().map(|word| format!("{TARGET_MARK}{word}")));
                }
                Self::Phrase => {
                    if !source.is_empty() {
                        tokens.push(format!("{SOURCE_MARK}{}", phrase(&source)));
                    }
                    tokens.push(format!("{TARGET_MARK}{}", phrase(target)));
                }
                Self::Tuple => {
                    let (source, target) = (phrase(&source), phrase(target));
                    tokens.push(format!("{TARGET_MARK}{source}{BETWEEN_SIDES}{target}"));
                }
            }
        }
        tokens.join(" ")
    }
}

/// A tuple counts as of the target.
pub(crate) fn is_of_target(token: &str) -> bool {
    token.starts_with(TARGET_MARK)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_factorisation_has_its_tokens() {
        let words = ["we do not row", "nous ne ramons pas"].map(|own| own.split(' ').collect());
        let links = Links::parse("0-0 2-1 2-3 3-2", [4, 4], false).unwrap();
        let line = |units: Units| {
            units.line(&words, &links).replace('\u{a0}', "_").replace('\u{2003}', "=")
        };
        assert_eq!(line(Units::Word), "s:we t:nous s:do t: s:not s:row t:ne t:ramons t:pas");
        assert_eq!(line(Units::Phrase), "s:we t:nous s:do t: s:not_row t:ne_ramons_pas");
        assert_eq!(line(Units::Tuple), "t:we=nous t:do= t:not_row=ne_ramons_pas");
    }
}
