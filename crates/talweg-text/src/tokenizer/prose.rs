//! Raw prose: its sentences, and their words and punctuation.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

use super::{Token, Tokenizer, chunks};
use crate::{UNKNOWN_WORD, sentences};

/// The text with its curly quotes and apostrophes straight, as a keyboard gives them.
pub fn with_straight_quotes(text: &str) -> Cow<'_, str> {
    let straight = |character| match character {
        '‘' | '’' | 'ʼ' => '\'',
        '“' | '”' | '„' => '"',
        other => other,
    };
    if text.is_ascii() { text.into() } else { text.chars().map(straight).collect() }
}

/// The words and punctuation marks of text that has no space, by Unicode Annex 29.
pub fn split_chunk<'a>(chunk: &'a str, mut emit: impl FnMut(&'a str)) {
    // Most are one plain word, and the rules are slow.
    if chunk.bytes().all(|byte| byte.is_ascii_alphanumeric()) || chunk == UNKNOWN_WORD {
        emit(chunk);
    } else {
        chunk.split_word_bounds().for_each(emit);
    }
}

impl Tokenizer {
    /// Emits all but the last end-of-sentence token.
    pub(super) fn split_prose(&self, line: &str, emit: &mut impl FnMut(Token<'_>)) {
        // The sentence rules must not see sentence marks, nor tell one kind of space from another.
        let line = chunks(line).collect::<Vec<_>>().join(" ");
        let line = if self.tailored { with_straight_quotes(&line) } else { line.into() };
        let sentences: Vec<_> = match self.tailored {
            true => sentences(&line).collect(),
            false => line.split_sentence_bounds().collect(),
        };
        for (index, sentence) in sentences.into_iter().enumerate() {
            if index > 0 {
                emit(Token::End);
            }
            let sentence: Cow<str> = if self.lowercase {
                sentence.to_lowercase().nfc().collect()
            } else {
                sentence.into()
            };
            for chunk in sentence.split_whitespace() {
                split_chunk(chunk, |word| emit(Token::Word(word)));
            }
        }
    }
}
