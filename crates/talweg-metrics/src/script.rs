//! Whether a text's words can be told by its spaces, as the metrics take for granted.

use std::sync::LazyLock;

use regex::Regex;

/// How many texts are looked at, from all over a file.
const SAMPLE: usize = 1000;
/// Chinese and Japanese words have two letters on average, and Thai ones four or five.
const MOST_LETTERS_OF_A_WORD: [usize; 2] = [4, 9];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Script {
    Spaced,
    /// Without spaces.
    Chinese,
    /// Japanese, Thai and the like, without spaces.
    Unspaced,
}

impl Script {
    pub fn of<T: AsRef<str>>(texts: &[T]) -> Self {
        static RUNS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
            let classes = [
                r"[\p{Han}\p{Hiragana}\p{Katakana}ー]+",
                r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]+",
                r"[\p{Hiragana}\p{Katakana}]+",
                r"[\p{L}\p{M}]+",
            ];
            classes.map(|class| Regex::new(class).expect("it is valid"))
        });
        let sample = texts.iter().step_by(texts.len().div_ceil(SAMPLE).max(1));
        let [ideographic, southern, kana, all] = RUNS.each_ref().map(|pattern| {
            let runs = sample.clone().flat_map(|text| pattern.find_iter(text.as_ref()));
            runs.fold((0, 0), |(letters, runs), run| {
                (letters + run.as_str().chars().count(), runs + 1)
            })
        });
        let is_unspaced =
            |(letters, runs): (usize, usize), most| 3 * letters > all.0 && letters > most * runs;
        if is_unspaced(ideographic, MOST_LETTERS_OF_A_WORD[0]) {
            if 20 * kana.0 < ideographic.0 { Self::Chinese } else { Self::Unspaced }
        } else if is_unspaced(southern, MOST_LETTERS_OF_A_WORD[1]) {
            Self::Unspaced
        } else {
            Self::Spaced
        }
    }
}
