//! Counting the n-grams of a text, an order at a time, by sorting.
//!
//! The n-gram at a position is known by two shorter ones: its context, which starts there too, and
//! its suffix, which starts a word later. So a sort key is two numbers at any order.

use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;
use talweg_session::Unfinished;
use talweg_text::Vocabulary;

const NONE: u32 = u32::MAX;
const SORTED_AT_ONCE: usize = 1 << 24;

/// The distinct n-grams of one order, sorted by their words' ids.
#[derive(Default)]
pub(super) struct Level {
    /// Indices into the order below.
    pub contexts: Vec<u32>,
    pub suffixes: Vec<u32>,
    pub counts: Vec<u32>,
    /// How many start a sentence. They come first.
    pub starting: usize,
}

pub(super) struct Counter {
    /// The index of the last order's n-gram that starts at each position, if there is one.
    indices: Vec<u32>,
    /// Whether each position is a sentence mark, which no n-gram has inside it.
    is_mark: Vec<bool>,
    starting: usize,
    order: usize,
}

impl Counter {
    /// The counter, and the unigrams: one for each id. `ids` are sentences with their
    /// end-of-sentence tokens.
    pub fn new(mut ids: Vec<u32>, words: usize) -> (Self, Level) {
        let mut counts = vec![0; words];
        ids.iter().for_each(|&id| counts[id as usize] += 1);
        ids.insert(0, Vocabulary::END);
        let is_mark = ids.iter().map(|&id| id == Vocabulary::END).collect();
        let unigrams =
            Level { contexts: vec![0; words], suffixes: vec![0; words], counts, starting: 0 };
        (Self { indices: ids, is_mark, starting: 1, order: 1 }, unigrams)
    }

    /// Runs on the current pool.
    pub fn next_level(&mut self, stop: &AtomicBool) -> Result<Level, Unfinished> {
        self.order += 1;
        let mut occurrences = Vec::with_capacity(self.indices.len());
        for (position, pair) in self.indices.windows(2).enumerate() {
            if !pair.contains(&NONE) && (self.order == 2 || !self.is_mark[position + 1]) {
                occurrences.push([pair[0], pair[1], position as u32]);
            }
        }
        sort(&mut occurrences, stop)?;

        let mut level = Level::default();
        self.indices.fill(NONE);
        for (same, index) in occurrences.chunk_by(|a, b| key(a) == key(b)).zip(0..) {
            level.contexts.push(same[0][0]);
            level.suffixes.push(same[0][1]);
            level.counts.push(same.len() as u32);
            same.iter().for_each(|occurrence| self.indices[occurrence[2] as usize] = index);
        }
        self.starting =
            level.contexts.partition_point(|&context| (context as usize) < self.starting);
        level.starting = self.starting;
        Ok(level)
    }
}

pub(crate) fn go_on(stop: &AtomicBool) -> Result<(), Unfinished> {
    if stop.load(Ordering::Relaxed) { Err(Unfinished::InterruptedEarly) } else { Ok(()) }
}

fn key(occurrence: &[u32; 3]) -> u64 {
    u64::from(occurrence[0]) << 32 | u64::from(occurrence[1])
}

/// A large text takes many seconds to sort, so it is split into parts, between which it can stop.
fn sort(occurrences: &mut [[u32; 3]], stop: &AtomicBool) -> Result<(), Unfinished> {
    go_on(stop)?;
    if occurrences.len() <= SORTED_AT_ONCE {
        occurrences.par_sort_unstable_by_key(key);
        return Ok(());
    }
    let (low, _, high) = occurrences.select_nth_unstable_by_key(occurrences.len() / 2, key);
    let (low, high) = rayon::join(|| sort(low, stop), || sort(high, stop));
    low.and(high)
}
