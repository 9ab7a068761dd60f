//! Back-off n-gram models, and scoring with them.
//!
//! ```text
//! log P(w | h) = log_prob(h w)                                  if h w is listed
//!              = backoff(h) + log P(w | h without its first word)   otherwise
//! ```
//!
//! An unlisted `h` has a back-off of 0. The two sentence tokens share id 0: its probability is the
//! end-of-sentence token's, and its back-off the start-of-sentence token's.

mod backoff;
mod convert;
mod count;
mod draw;
mod kneser_ney;
mod listing;
mod prune;
mod read_arpa;
mod sorted;
mod spill;
mod table;
mod write_arpa;

use std::f32::consts::LN_10;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use talweg_nn::file::{FileError, ModelFile, ModelWriter};
use talweg_text::Vocabulary;

pub(crate) use self::backoff::Backoff;
pub(crate) use self::count::{Piece, Pieces, piece_length};
use self::draw::Followers;
pub(crate) use self::kneser_ney::estimate;
pub(crate) use self::listing::{Batches, Listing, NEVER, Numbering, values_of};
pub(crate) use self::read_arpa::read_arpa;
pub(crate) use self::sorted::{SortedNgrams, UNSCORED};
pub(crate) use self::spill::{Spill, starts_with};
use self::table::{Key, Table};
pub(crate) use self::write_arpa::write_arpa;
use crate::derived::Derived;
use crate::shape::MOST_ORDER;
use crate::state::{Prediction, StateSize};

/// Few enough tokens that the slots found for them are still in cache in the next pass.
const CHUNK: usize = 2048;

/// What a model file says about an n-gram model. It is a stored format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct NgramSettings {
    pub order: usize,
    /// How many n-grams each order has.
    pub ngrams: Vec<u64>,
    /// `None` for an imported model.
    pub estimation: Option<Estimation>,
    /// Its kind, such as "trie", if it is stored as a KenLM binary.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub binary: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Estimation {
    pub train_tokens: u64,
    /// For each order, the count at or below which n-grams were dropped.
    pub prune: Vec<u32>,
    /// For each order, the discounts of counts 1, 2, and 3 or more.
    pub discounts: Vec<[f64; 3]>,
}

pub(crate) struct Ngram {
    pub settings: NgramSettings,
    /// One for each order. The first has a slot for each id.
    tables: Vec<Table>,
    followers: Derived<Vec<Followers>>,
}

/// The natural-log probabilities of `ids`, from what `log10` gives for parts of them. Runs on the
/// current pool.
pub(crate) fn in_chunks(
    ids: &[u32],
    order: usize,
    log10: impl Fn(&[u32]) -> Vec<f32> + Sync,
) -> Vec<f32> {
    let mut scores = vec![0.0; ids.len()];
    scores.par_chunks_mut(CHUNK).enumerate().for_each(|(index, scores)| {
        // What is wrongly taken for a sentence start lies too far back to count.
        let lead = (index * CHUNK).min(order - 1);
        let found = log10(&ids[index * CHUNK - lead..][..lead + scores.len()]);
        scores.iter_mut().zip(&found[lead..]).for_each(|(score, found)| *score = LN_10 * found);
    });
    scores
}

impl Ngram {
    fn new(settings: NgramSettings, tables: Vec<Table>) -> Self {
        Self { settings, tables, followers: Derived::default() }
    }

    /// Runs on the current pool.
    pub fn log_probabilities(&self, ids: &[u32]) -> Vec<f32> {
        in_chunks(ids, self.tables.len(), |ids| self.log10_probabilities(ids))
    }

    /// Goes through the text once for each order, so that the look-ups of a pass do not wait for
    /// one another.
    pub fn log10_probabilities(&self, ids: &[u32]) -> Vec<f32> {
        let unigrams = self.tables[0].slots();
        let mut scores: Vec<_> = ids.iter().map(|&id| unigrams[id as usize].log_prob).collect();
        // The positions whose context of the current length is listed.
        let before = std::iter::once(&Vocabulary::END).chain(ids);
        let mut keys: Vec<_> =
            before.zip(ids).map(|(&context, &word)| Key::new(context, word)).collect();
        let mut places: Vec<_> = (0..ids.len()).collect();
        // Our own models list the last words of each n-gram too. Other tools may prune them away.
        let lists_endings = self.settings.estimation.is_some();
        for pair in self.tables.windows(2) {
            let (contexts, ngrams) = (pair[0].slots(), pair[1].slots());
            let found = pair[1].find_all(&keys);
            let mut kept = 0;
            for (index, slot) in found.iter().enumerate() {
                let place = places[index];
                let Some(slot) = *slot else {
                    scores[place] += contexts[keys[index].context()].backoff;
                    continue;
                };
                scores[place] = ngrams[slot as usize].log_prob;
                let Some(&next) = ids.get(place + 1).filter(|_| ids[place] != Vocabulary::END)
                else {
                    continue;
                };
                let has_ending =
                    matches!(found.get(index + 1), Some(Some(_))) && places[index + 1] == place + 1;
                if lists_endings && !has_ending {
                    scores[place + 1] += ngrams[slot as usize].backoff;
                } else {
                    (keys[kept], places[kept]) = (Key::new(slot, next), place + 1);
                    kept += 1;
                }
            }
            keys.truncate(kept);
        }
        scores
    }

    pub fn state_size(&self) -> StateSize {
        let order = self.tables.len();
        StateSize { tokens: order - 1, hidden: 0, order }
    }

    pub fn predict(&self, context: &[u32], word: u32) -> Prediction {
        let (log10_prob, ngram_length) = self.look_up(context, word);
        Prediction { log_prob: LN_10 * log10_prob, ngram_length, hidden: Vec::new() }
    }

    /// The log10 probability of `word` after `context`, and the length of the n-gram that gave it.
    pub fn look_up(&self, context: &[u32], word: u32) -> (f32, usize) {
        let context = &context[context.len().saturating_sub(self.tables.len() - 1)..];
        let mut backoff = 0.0;
        for start in 0..context.len() {
            let Some(slot) = self.slot_of(&context[start..]) else { continue };
            let length = context.len() - start;
            if let Some(found) = self.tables[length].find(Key::new(slot, word)) {
                let log_prob = self.tables[length].slots()[found as usize].log_prob;
                return (backoff + log_prob, length + 1);
            }
            backoff += self.tables[length - 1].slots()[slot as usize].backoff;
        }
        (backoff + self.tables[0].slots()[word as usize].log_prob, 1)
    }

    /// Of an n-gram in the table of its order.
    fn slot_of(&self, ids: &[u32]) -> Option<u32> {
        let extend = |slot, (&id, table): (&u32, &Table)| table.find(Key::new(slot, id));
        ids[1..].iter().zip(&self.tables[1..]).try_fold(ids[0], extend)
    }

    /// The probabilities of the lowest order.
    pub fn unigrams(&self) -> Vec<f32> {
        self.tables[0].slots().iter().map(|entry| 10f32.powf(entry.log_prob)).collect()
    }

    /// The probability of each word coming after `context`.
    pub fn distribution(&self, context: &[u32]) -> Vec<f64> {
        let words = 0..self.tables[0].slots().len() as u32;
        words.map(|word| f64::from(self.predict(context, word).log_prob).exp()).collect()
    }

    pub fn write<'a>(&'a self, prefix: &str, writer: &mut ModelWriter<'a>) -> NgramSettings {
        for (table, order) in self.tables.iter().zip(1..) {
            writer.table(&format!("{prefix}ngrams.{order}"), table.slots());
        }
        self.settings.clone()
    }

    pub fn read(
        file: &ModelFile,
        prefix: &str,
        settings: NgramSettings,
        words: usize,
    ) -> Result<Self, FileError> {
        let table = |order| file.table(&format!("{prefix}ngrams.{order}")).map(Table::Mapped);
        let tables: Vec<_> =
            (1..=settings.order.min(MOST_ORDER)).map(table).collect::<Result<_, _>>()?;
        if tables.first().is_none_or(|unigrams| unigrams.slots().len() != words) {
            return Err(file.damaged("its unigrams do not fit its vocabulary"));
        }
        Ok(Self::new(settings, tables))
    }
}
