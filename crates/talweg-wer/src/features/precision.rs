//! Word precision statistics: how often the recogniser was right when it wrote a word, alone
//! and beside its neighbours. Their stored names start with `trust.`.

use std::collections::BTreeMap;

use bytemuck::{Pod, Zeroable};
use foldhash::HashSet;
use talweg_metrics::{Edit, align};
use talweg_nn::file::{FileError, ModelFile, ModelWriter};
use talweg_text::Vocabulary;

use super::text::TrainingPair;

/// In place of a neighbour, for a word alone.
const ANY: u32 = u32::MAX;
/// How many sightings the estimate from less context is worth.
const PRIOR: f32 = 3.0;

/// A word and the one before it, or the one after it.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Entry {
    key: u64,
    /// Sums over the utterances that have it: of 1, of their rates, and of whether each of the two
    /// words was right.
    count: f32,
    rates: f32,
    right: [f32; 2],
}

pub(super) struct WordPrecision {
    vocabulary: Vocabulary,
    /// In the order of their keys. The last is for all words.
    entries: Vec<Entry>,
}

/// What is known of one word of a transcript.
pub(super) struct WordStatistics {
    /// The chance that it is right, and the rate of utterances with it: alone, then in context.
    pub right: [f32; 2],
    pub rate: [f32; 2],
    /// How often it was seen beside either neighbour.
    pub sightings: f32,
}

fn key(first: u32, second: u32) -> u64 {
    u64::from(first) << 32 | u64::from(second)
}

/// For each of `words`, whether it is a substitution or an insertion.
pub(crate) fn are_wrong(reference: &[String], words: &[String]) -> Vec<bool> {
    let [reference, words] =
        [reference, words].map(|own| Vec::from_iter(own.iter().map(String::as_str)));
    let edits = align(&reference, &words).unwrap_or_default().into_iter().map(|step| step.edit);
    edits.filter(|&edit| edit != Edit::Deletion).map(|edit| edit != Edit::Match).collect()
}

impl WordPrecision {
    pub fn learn(pairs: &[&TrainingPair]) -> Self {
        let (mut vocabulary, mut entries) =
            (Vocabulary::default(), BTreeMap::from([(key(ANY, ANY), Entry::default())]));
        for TrainingPair { reference, evidence, rate } in pairs {
            let written = evidence.words.iter().zip(are_wrong(reference, &evidence.words));
            let written =
                written.map(|(word, is_wrong)| (vocabulary.add(word), f32::from(!is_wrong)));
            let end = [(Vocabulary::END, 1.0)];
            let marked: Vec<_> = end.into_iter().chain(written).chain(end).collect();
            // Once in an utterance, or a loop would count a hundred times.
            let mut seen = HashSet::default();
            for pair in marked.windows(2) {
                let is_new_word = pair[1].0 != Vocabulary::END && seen.insert(key(ANY, pair[1].0));
                let keys = [key(ANY, pair[1].0), key(ANY, ANY)].into_iter().filter(|_| is_new_word);
                let both = Some(key(pair[0].0, pair[1].0)).filter(|&key| seen.insert(key));
                for key in keys.chain(both) {
                    let Entry { count, rates, right, .. } = entries.entry(key).or_default();
                    (*count, *rates, *right) =
                        (*count + 1.0, *rates + rate, [right[0] + pair[0].1, right[1] + pair[1].1]);
                }
            }
        }
        let entries = entries.into_iter().map(|(key, entry)| Entry { key, ..entry }).collect();
        Self { vocabulary, entries }
    }

    /// `is_known` tells for each word whether any reference had it.
    pub fn word_statistics(
        &self,
        words: &[String],
        is_known: impl Iterator<Item = bool>,
    ) -> Vec<WordStatistics> {
        let ids = words.iter().map(|word| self.vocabulary.id(word).unwrap_or(Vocabulary::UNKNOWN));
        let ids: Vec<_> =
            [Vocabulary::END].into_iter().chain(ids).chain([Vocabulary::END]).collect();
        let all = self.entry(ANY, ANY);
        let (usually_right, usual_rate) =
            (all.right[1] / all.count.max(1.0), all.rates / all.count.max(1.0));
        let smoothed = |sum: f32, count: f32, prior: f32| (sum + PRIOR * prior) / (count + PRIOR);
        let statistics = |(ids, is_known): (&[u32], bool)| {
            let (alone, before, after) =
                (self.entry(ANY, ids[1]), self.entry(ids[0], ids[1]), self.entry(ids[1], ids[2]));
            let prior = usually_right * if is_known { 1.0 } else { 0.5 };
            let right = smoothed(alone.right[1], alone.count, prior);
            let (rate, sightings) =
                (smoothed(alone.rates, alone.count, usual_rate), before.count + after.count);
            WordStatistics {
                right: [right, smoothed(before.right[1] + after.right[0], sightings, right)],
                rate: [rate, smoothed(before.rates + after.rates, sightings, rate)],
                sightings,
            }
        };
        ids.windows(3).zip(is_known).map(statistics).collect()
    }

    fn entry(&self, first: u32, second: u32) -> Entry {
        let place = self.entries.binary_search_by_key(&key(first, second), |entry| entry.key);
        place.map_or(Entry::default(), |place| self.entries[place])
    }

    pub fn write<'a>(&'a self, writer: &mut ModelWriter<'a>) {
        writer.bytes("trust.vocabulary", self.vocabulary.as_bytes());
        writer.table("trust.entries", &self.entries);
    }

    pub fn read(file: &ModelFile) -> Result<Self, FileError> {
        let vocabulary = file.vocabulary("trust.vocabulary")?;
        Ok(Self { vocabulary, entries: file.table("trust.entries")?.to_vec() })
    }
}
