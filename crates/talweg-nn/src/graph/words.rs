//! Which words get an embedding, and the vectors that they start from.

use foldhash::HashSet;
use indexmap::{IndexMap, IndexSet};
use talweg_text::words::folded;
use talweg_text::{Input, TextError, Vocabulary, WordVectors};

use super::{Embedding, Result};

/// Beside the training words, a file's first are kept for later texts, up to these limits.
const MOST_FURTHER_WORDS: usize = 50_000;
const MOST_FURTHER_NUMBERS: usize = 10_000_000;

#[derive(Default)]
pub struct StartingWords {
    pub vocabulary: Vocabulary,
    vectors: Option<WordVectors>,
}

impl StartingWords {
    /// `texts` are in lower case. The model will have `copies` of the table.
    pub fn new<'a>(
        texts: impl IntoIterator<Item = impl IntoIterator<Item = &'a str>>,
        vectors: Option<&Input>,
        copies: usize,
    ) -> std::result::Result<Self, TextError> {
        // Words of one text alone stay unknown, so that the unknown word is learnt too.
        let mut counts = IndexMap::<&str, usize>::new();
        for word in texts.into_iter().flat_map(IndexSet::<_>::from_iter) {
            *counts.entry(word).or_default() += 1;
        }
        let mut vocabulary = Vocabulary::default();
        counts.iter().filter(|entry| *entry.1 > 1).for_each(|entry| _ = vocabulary.add(entry.0));
        let Some(path) = vectors else { return Ok(Self { vocabulary, vectors: None }) };

        // Files list frequent words first, so the first spelling of a word is its usual one.
        let mut seen = HashSet::default();
        let mut vectors = WordVectors::read(path, |word| {
            let word = folded(word);
            (counts.contains_key(word.as_str()) || seen.len() < MOST_FURTHER_WORDS)
                && !word.contains('\n')
                && seen.insert(word)
        })?;
        vectors.words.iter_mut().for_each(|word| *word = folded(word));
        if !vectors.words.iter().any(|word| counts.contains_key(word.as_str())) {
            return Err(TextError::NoWordsInCommon(path.to_string()));
        }
        let further = MOST_FURTHER_NUMBERS / (vectors.dimensions * copies);
        for (index, word) in vectors.words.iter().enumerate() {
            if index < further || counts.contains_key(word.as_str()) {
                vocabulary.add(word);
            }
        }
        let squares: f64 = vectors.values.iter().map(|&value| f64::from(value).powi(2)).sum();
        let spread = (squares / vectors.values.len() as f64).sqrt().max(1e-9) as f32;
        vectors.values.iter_mut().for_each(|value| *value *= Embedding::SPREAD / spread);
        Ok(Self { vocabulary, vectors: Some(vectors) })
    }

    /// Of the vectors, if there are any.
    pub fn dimensions(&self) -> Option<usize> {
        self.vectors.as_ref().map(|vectors| vectors.dimensions)
    }

    pub fn fill(&self, embedding: &Embedding) -> Result<()> {
        let rows = self.vectors.iter().flat_map(|vectors| {
            vectors.words.iter().zip(vectors.values.chunks(vectors.dimensions))
        });
        embedding.set_rows(rows.filter_map(|(word, row)| Some((self.vocabulary.id(word)?, row))))
    }
}
