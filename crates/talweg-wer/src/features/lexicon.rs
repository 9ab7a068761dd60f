//! A pronunciation lexicon, as CMUdict and Kaldi write it: a word, then its phones.

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use talweg_text::{LineReader, TextError};

use super::{Features, mean};

/// The first pronunciation of each word, without marks of stress or tone.
#[derive(Default)]
pub(crate) struct Lexicon {
    pronunciations: IndexMap<String, String>,
    /// How many words sound so.
    homophones: HashMap<String, f32>,
    /// The stored form, which is a lexicon too.
    pub(super) text: String,
}

impl Lexicon {
    pub fn read(mut reader: LineReader) -> Result<Self, TextError> {
        let mut lexicon = Self::default();
        while let Some(line) = reader.next_line()? {
            if !lexicon.add(line) {
                return Err(reader
                    .malformed("expected a word and then its phones, with spaces between them"));
            }
        }
        Ok(lexicon)
    }

    pub(super) fn from_text(text: &str) -> Self {
        let mut lexicon = Self::default();
        text.lines().for_each(|line| _ = lexicon.add(line));
        lexicon
    }

    pub fn contains(&self, word: &str) -> bool {
        self.pronunciations.contains_key(word)
    }

    /// Returns whether the line is well formed.
    fn add(&mut self, line: &str) -> bool {
        let mut fields = line.split_whitespace().take_while(|field| *field != "#");
        let Some(word) = fields.next().filter(|word| !word.starts_with(";;;")) else { return true };
        // Kaldi's lexiconp.txt has a probability first.
        let phones = fields.skip_while(|field| {
            field.contains('.') && field.parse::<f32>().is_ok() || *field == "1"
        });
        let phones = phones.map(|phone| {
            let bare = phone.trim_end_matches(|c: char| c.is_ascii_digit());
            if bare.is_empty() { phone } else { bare }
        });
        let (word, phones) =
            (talweg_text::words::folded(word), phones.collect::<Vec<_>>().join(" "));
        let is_well_formed = !phones.is_empty();
        // CMUdict numbers further pronunciations, as in read(2).
        if is_well_formed && !word.ends_with(')') && !self.contains(&word) {
            self.text.extend([&word, "\t", &phones, "\n"]);
            *self.homophones.entry(phones.clone()).or_default() += 1.0;
            self.pronunciations.insert(word, phones);
        }
        is_well_formed
    }

    /// Classes of phones differ between languages and alphabets, so each phone is its own.
    pub(super) fn describe(&self, words: &[String], features: &mut Features) {
        let found: Vec<_> = words.iter().filter_map(|word| self.pronunciations.get(word)).collect();
        let phones: Vec<_> = found.iter().flat_map(|phones| phones.split(' ')).collect();
        features.add("lexicon.missing", 1.0 - found.len() as f32 / words.len().max(1) as f32);
        features.add("lexicon.phones", phones.len() as f32 / found.len().max(1) as f32);
        let homophones: Vec<_> = found.iter().map(|&phones| self.homophones[phones]).collect();
        features.add("lexicon.homophones", mean(&homophones));
        add_shares(features, "lexicon.share", &phones);
    }
}

pub(super) fn add_shares(features: &mut Features, name: &str, items: &[&str]) {
    let mut seen = HashSet::default();
    for item in items.iter().filter(|&item| seen.insert(item)) {
        let count = items.iter().filter(|&other| other == item).count();
        features.add(format!("{name}.{item}"), count as f32 / items.len() as f32);
    }
}
