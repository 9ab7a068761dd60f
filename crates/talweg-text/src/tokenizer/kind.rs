//! Telling from a sample of a text which tokeniser it needs.

use super::split_chunk;
use crate::{Splitting, is_sentence_mark};

/// Prose has punctuation on about a tenth of its words. Tokenised text has "mr." and "u.s." on up
/// to a fiftieth.
const LEAST_PUNCTUATED_SHARE: f64 = 0.03;
/// Chinese that is cut into words has under one such place for each, and Thai under three.
const MOST_UNSPACED_JOINS_PER_CHUNK: usize = 3;

/// Each kind needs more cutting than the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TextKind {
    /// Its words have spaces around them, and so has its punctuation, if it has any.
    Tokenized,
    Prose,
    /// In a script that has no spaces between words, such as Chinese or Thai.
    Unspaced,
}

impl TextKind {
    /// How much of a text is enough to tell by.
    pub const SAMPLE_BYTES: usize = 1 << 18;

    pub fn splitting(self) -> Splitting {
        if self == Self::Tokenized { Splitting::Whitespace } else { Splitting::Unicode }
    }

    pub fn of<'a>(sample: impl IntoIterator<Item = &'a str>) -> Self {
        let (mut chunks, mut glued_marks, mut free_marks, mut unspaced_joins) = (0, 0, 0, 0);
        for chunk in sample.into_iter().flat_map(str::split_whitespace) {
            let (mut has_word, mut follows_word, mut has_mark) = (false, false, false);
            split_chunk(chunk, |piece| {
                let is_word = piece.starts_with(char::is_alphanumeric);
                unspaced_joins += usize::from(is_word && follows_word);
                // Marks inside a word are those of an address or of a tag, as in "walks|verb".
                has_mark = !is_word && (has_mark || piece.starts_with(is_punctuation));
                (has_word, follows_word) = (has_word || is_word, is_word);
            });
            // Tokenisers write some marks as entities, such as &quot;.
            has_mark &= !(chunk.contains('&') && chunk.ends_with(';'));
            chunks += 1;
            glued_marks += usize::from(has_mark && has_word);
            free_marks += usize::from(has_mark && !has_word);
        }
        if unspaced_joins > MOST_UNSPACED_JOINS_PER_CHUNK * chunks {
            Self::Unspaced
        } else if glued_marks > free_marks
            && glued_marks as f64 > LEAST_PUNCTUATED_SHARE * chunks as f64
        {
            Self::Prose
        } else {
            Self::Tokenized
        }
    }
}

fn is_punctuation(character: char) -> bool {
    is_sentence_mark(character) || matches!(character, ',' | ';' | ':' | '،' | '，' | '、')
}
