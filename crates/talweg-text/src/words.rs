//! From prose to the tokens that clause taggers and readers see. It is part of their stored formats.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

use crate::Vocabulary;

/// How many [`Token::affixes`] there are.
pub const AFFIXES: usize = 4;

/// Where the words and punctuation marks of `text` lie, in bytes. They are those of Unicode Annex 29,
/// but that an apostrophe stands alone.
pub fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let start_of = |part: &str| part.as_ptr().addr() - text.as_ptr().addr();
    let is_apostrophe = |character| matches!(character, '\'' | '’');
    (text.split(is_space).flat_map(str::split_word_bounds))
        .flat_map(move |word| word.split_inclusive(is_apostrophe))
        .flat_map(move |part| {
            <[_; 2]>::from(part.split_at(part.trim_end_matches(is_apostrophe).len()))
        })
        .filter(|part| !part.is_empty())
        .map(move |part| start_of(part)..start_of(part) + part.len())
}

/// The zero-width space and a stray byte-order mark count too.
pub fn is_space(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{200b}' | '\u{feff}')
}

/// The spelling in the vocabulary.
pub fn folded(word: &str) -> String {
    match word {
        "’" => "'".into(),
        _ if word.is_ascii() => word.to_ascii_lowercase(),
        _ => word.to_lowercase().nfc().collect(),
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Case {
    Punctuation,
    Lower,
    Capitalised,
    Upper,
    Digits,
    /// As in most scripts.
    None,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Token {
    pub id: u32,
    /// Of the whole word.
    pub hash: u32,
    /// Hashes of its last 1, 2 and 3 characters, and of its first 3.
    pub affixes: [u32; AFFIXES],
    pub case: Case,
    /// Whether no space comes before it.
    pub is_glued: bool,
}

impl Token {
    /// Stands for a text that has no words.
    pub const NOTHING: Self = Self {
        id: Vocabulary::END,
        hash: 0,
        affixes: [0; AFFIXES],
        case: Case::Punctuation,
        is_glued: false,
    };

    pub fn new(vocabulary: &Vocabulary, word: &str, is_glued: bool) -> Self {
        let plain = folded(word);
        let hash = |kind, part: &str| {
            let mut hasher = crc32fast::Hasher::new_with_initial(kind);
            hasher.update(part.as_bytes());
            hasher.finalize()
        };
        let last =
            |count: usize| &plain[plain.char_indices().nth_back(count - 1).map_or(0, |at| at.0)..];
        let first = &plain[..plain.char_indices().nth(3).map_or(plain.len(), |at| at.0)];
        let case = match word.chars().find(|character| character.is_alphanumeric()) {
            None => Case::Punctuation,
            Some(first) if first.is_numeric() => Case::Digits,
            Some(first) if first.is_lowercase() => Case::Lower,
            Some(first) if !first.is_uppercase() => Case::None,
            Some(_) if word.chars().skip(1).any(char::is_uppercase) => Case::Upper,
            Some(_) => Case::Capitalised,
        };
        Self {
            id: vocabulary.id(&plain).unwrap_or(Vocabulary::UNKNOWN),
            hash: hash(0, &plain),
            affixes: [hash(1, last(1)), hash(2, last(2)), hash(3, last(3)), hash(4, first)],
            case,
            is_glued,
        }
    }

    pub fn is_word(&self) -> bool {
        self.case != Case::Punctuation
    }
}

pub fn tokens(vocabulary: &Vocabulary, text: &str) -> Vec<Token> {
    let mut end = None;
    let token = |span: Range<usize>| {
        let is_glued = end.replace(span.end) == Some(span.start);
        Token::new(vocabulary, &text[span], is_glued)
    };
    words(text).map(token).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn apostrophes_and_ideographs_stand_alone() {
        let text = "L’été, it's\u{a0}3.5 ''km'' 河水。";
        let found: Vec<_> = words(text).map(|span| &text[span]).collect();
        assert_eq!(found.join(" "), "L ’ été , it ' s 3.5 ' ' km ' ' 河 水 。");
    }

    #[test]
    fn composed_and_decomposed_letters_give_the_same_tokens() {
        let of = |text| tokens(&Vocabulary::default(), text);
        assert_eq!(of("Über  Flüsse’s"), of("U\u{308}ber Flu\u{308}sse's"));
    }
}
