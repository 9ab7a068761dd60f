//! The n-gram model behind a network that predicts only a shortlist (Schwenk 2007).
//!
//! ```text
//! P(w | h) = P_network(w | h) · Σ P_ngram(v | h), over the shortlist's v    if w is in the shortlist
//!          = P_ngram(w | h)                                                 otherwise
//! ```

use talweg_nn::file::{FileError, ModelFile, ModelWriter};
use talweg_text::Vocabulary;

use super::table::{Entry, Key};
use super::{Ngram, NgramSettings};
use crate::parameters::Floats;

pub(crate) struct Backoff {
    pub ngram: Ngram,
    /// For each order but the last, the shortlist's probability after the n-gram in each slot.
    masses: Vec<Box<dyn Floats + Send>>,
}

impl Backoff {
    /// The shortlist is the first ids. `ngram` must list the last words of each of its n-grams.
    pub fn new(ngram: Ngram, shortlist: usize) -> Self {
        let plain = |log10: f32| 10f32.powf(log10);
        let unigrams = ngram.tables[0].slots();
        let mut below = vec![unigrams[..shortlist].iter().map(|own| plain(own.log_prob)).sum()];
        // For each context, the slot of its words but the first.
        let (mut endings, mut masses) =
            (vec![0; unigrams.len()], Vec::<Box<dyn Floats + Send>>::new());
        for (order, pair) in ngram.tables.windows(2).enumerate() {
            let (contexts, ngrams) = (pair[0].slots(), pair[1].slots());
            let passed_down = |(context, &ending): (&Entry, &u32)| {
                plain(context.backoff) * below[ending as usize]
            };
            let mut own: Vec<f32> = contexts.iter().zip(&endings).map(passed_down).collect();
            let ending = |key: Key| match key {
                _ if key.is_empty() => None,
                _ if order == 0 => Some(key.word()),
                _ => pair[0].find(Key::new(endings[key.context()], key.word())),
            };
            endings = ngrams.iter().map(|entry| ending(entry.key).unwrap_or(0)).collect();
            for (&Entry { key, log_prob, .. }, &ending) in ngrams.iter().zip(&endings) {
                if !key.is_empty() && (key.word() as usize) < shortlist {
                    let unlisted =
                        contexts[key.context()].backoff + contexts[ending as usize].log_prob;
                    own[key.context()] += plain(log_prob) - plain(unlisted);
                }
            }
            below.clone_from(&own);
            masses.push(Box::new(own));
        }
        Self { ngram, masses }
    }

    /// The shortlist's probability at each position of `ids`, and at the one after them.
    pub fn masses(&self, ids: &[u32]) -> Vec<f32> {
        // The positions whose context of the current length is listed, with its slot.
        let mut listed: Vec<_> = [Vocabulary::END].iter().chain(ids).copied().enumerate().collect();
        let mut found = vec![1.0; listed.len()];
        for (masses, longer) in self.masses.iter().zip(&self.ngram.tables[1..]) {
            listed.iter().for_each(|&(at, slot)| found[at] = masses[slot as usize]);
            let extend = |(at, slot): (usize, u32)| {
                let word = *ids.get(at).filter(|&&word| word != Vocabulary::END)?;
                Some((at + 1, longer.find(Key::new(slot, word))?))
            };
            listed = listed.into_iter().filter_map(extend).collect();
        }
        found
    }

    pub fn size_in_bytes(&self) -> usize {
        let entries = self.ngram.tables.iter().map(|table| size_of_val(table.slots()));
        entries.chain(self.masses.iter().map(|own| size_of_val(&own[..]))).sum()
    }

    /// The settings to store are the n-gram model's.
    pub fn write<'a>(&'a self, prefix: &str, writer: &mut ModelWriter<'a>) {
        self.ngram.write(prefix, writer);
        for (masses, order) in self.masses.iter().zip(1..) {
            writer.floats(&format!("{prefix}shortlist_masses.{order}"), &[masses.len()], masses);
        }
    }

    pub fn read(
        file: &ModelFile,
        prefix: &str,
        settings: NgramSettings,
        words: usize,
    ) -> Result<Self, FileError> {
        let (ngram, mut masses) =
            (Ngram::read(file, prefix, settings, words)?, Vec::<Box<dyn Floats + Send>>::new());
        for (table, order) in ngram.tables.iter().zip(1..ngram.tables.len()) {
            let name = format!("{prefix}shortlist_masses.{order}");
            masses.push(Box::new(file.stored(&name, &[table.slots().len()])?));
        }
        Ok(Self { ngram, masses })
    }
}
