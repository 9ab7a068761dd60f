//! Interpolated modified Kneser-Ney (Chen and Goodman 1998), estimated as KenLM's `lmplz` does.
//!
//! ```text
//! P(w | h) = (a(h w) - D(a(h w))) / Σᵥ a(h v)  +  γ(h) · P(w | h without its first word)
//! ```
//!
//! `a` is the adjusted count, `D` a discount, and `γ(h)` all the mass that discounts and pruning
//! took from `h`. Below the unigrams is the uniform distribution.

use std::sync::atomic::AtomicBool;

use super::count::{Counter, Level, go_on};
use super::table::{Entry, Key, Table, TableBuilder};
use super::{CHUNK, Estimation, Ngram, NgramSettings};
use crate::{Result, Warning};

/// Positions and slots are 32-bit numbers.
pub(crate) const MOST_TOKENS: u64 = 2_000_000_000;

/// For counts too few or too regular to estimate discounts from.
const FALLBACK_DISCOUNTS: [f64; 3] = [0.5, 1.0, 1.5];

/// An order whose probabilities are known.
struct Weighed {
    level: Level,
    probabilities: Vec<f32>,
    words: Vec<u32>,
}

/// The order is the length of `prune`. Runs on the current pool.
pub(crate) fn estimate(
    (ids, words): (Vec<u32>, usize),
    prune: &[u32],
    stop: &AtomicBool,
    warn: &mut dyn FnMut(Warning),
) -> Result<Ngram> {
    let mut estimation =
        Estimation { train_tokens: ids.len() as u64, prune: prune.into(), discounts: Vec::new() };
    let (mut counter, mut level) = Counter::new(ids, words);
    let mut store = Store { tables: Vec::new(), ngrams: Vec::new(), slots: Vec::new() };
    let uniform = vec![1.0 / words as f32];
    let mut below = Weighed { level: Level::default(), probabilities: uniform, words: Vec::new() };
    let mut fallbacks = Vec::new();
    for (order, &threshold) in (1..).zip(prune) {
        go_on(stop)?;
        let above = (order < prune.len()).then(|| counter.next_level(stop)).transpose()?;
        go_on(stop)?;
        let counts = adjusted_counts(&level, above.as_ref());
        let discounts = discounts(&counts).unwrap_or_else(|| {
            fallbacks.push(order.to_string());
            FALLBACK_DISCOUNTS
        });
        estimation.discounts.push(discounts);
        let (probabilities, leftovers) =
            interpolate(&level, &counts, (discounts, threshold), &below.probabilities);
        let words = match order {
            1 => (0..words as u32).collect(),
            _ => level.suffixes.iter().map(|&suffix| below.words[suffix as usize]).collect(),
        };
        if order > 1 {
            store.add(&below, &leftovers, prune[order - 2], stop)?;
        }
        below = Weighed { level, probabilities, words };
        level = above.unwrap_or_default();
    }
    drop(counter);
    store.add(&below, &[], prune[prune.len() - 1], stop)?;
    if !fallbacks.is_empty() {
        warn(Warning::FallbackDiscounts(fallbacks.join(", ")));
    }
    let settings =
        NgramSettings { order: prune.len(), ngrams: store.ngrams, estimation: Some(estimation) };
    Ok(Ngram { settings, tables: store.tables })
}

/// How many different words come before each n-gram. At the top order, and where none can, it is
/// the plain count.
fn adjusted_counts(level: &Level, above: Option<&Level>) -> Vec<u32> {
    let mut counts = level.counts.clone();
    if let Some(above) = above {
        counts[level.starting..].fill(0);
        above.suffixes.iter().for_each(|&suffix| counts[suffix as usize] += 1);
    }
    counts
}

/// Chen and Goodman's equation 26, from how many n-grams have each count.
fn discounts(counts: &[u32]) -> Option<[f64; 3]> {
    let mut with_count = [0u64; 6];
    counts.iter().for_each(|&count| with_count[count.min(5) as usize] += 1);
    let n = with_count.map(|number| number as f64);
    let y = n[1] / (n[1] + 2.0 * n[2]);
    let discounts = [1, 2, 3].map(|k| k as f64 - (k + 1) as f64 * y * n[k + 1] / n[k]);
    // A division by zero fails this too.
    discounts.iter().zip([1.0, 2.0, 3.0]).all(|(&d, k)| d > 0.0 && d <= k).then_some(discounts)
}

/// Each n-gram's probability, and each context's γ.
fn interpolate(
    level: &Level,
    counts: &[u32],
    (discounts, threshold): ([f64; 3], u32),
    below: &[f32],
) -> (Vec<f32>, Vec<f32>) {
    let kept = |index: usize| match counts[index] {
        _ if level.counts[index] <= threshold => 0.0,
        count => f64::from(count) - discounts[count.min(3) as usize - 1],
    };
    let mut probabilities: Vec<_> =
        level.suffixes.iter().map(|&suffix| below[suffix as usize]).collect();
    let (mut leftovers, mut start) = (vec![1.0; below.len()], 0);
    for same in level.contexts.chunk_by(|a, b| a == b) {
        let group = start..start + same.len();
        start = group.end;
        let total: f64 = counts[group.clone()].iter().copied().map(f64::from).sum();
        let leftover = 1.0 - group.clone().map(kept).sum::<f64>() / total;
        leftovers[same[0] as usize] = leftover as f32;
        for index in group {
            probabilities[index] =
                (kept(index) / total + leftover * f64::from(probabilities[index])) as f32;
        }
    }
    (probabilities, leftovers)
}

/// The finished orders.
struct Store {
    tables: Vec<Table>,
    ngrams: Vec<u64>,
    /// Where the n-grams of the last one went.
    slots: Vec<u32>,
}

impl Store {
    /// An n-gram is never more frequent than its context, so what is kept has its context kept.
    fn add(
        &mut self,
        order: &Weighed,
        leftovers: &[f32],
        threshold: u32,
        stop: &AtomicBool,
    ) -> Result<()> {
        let Weighed { level, probabilities, words } = order;
        let entry = |index: usize, context| Entry {
            key: Key::new(context, words[index]),
            log_prob: probabilities[index].log10().min(0.0),
            backoff: leftovers.get(index).map_or(0.0, |leftover| leftover.log10()),
        };
        if self.tables.is_empty() {
            self.tables.push(Table::Owned((0..words.len()).map(|id| entry(id, 0)).collect()));
            self.ngrams.push(words.len() as u64);
            self.slots = words.clone();
            return Ok(());
        }
        let is_kept = |&index: &u32| level.counts[index as usize] > threshold;
        let kept: Vec<_> = (0..words.len() as u32).filter(is_kept).collect();
        let mut table = TableBuilder::with_room_for(kept.len() as u64)?;
        let mut slots = vec![0; words.len()];
        for indices in kept.chunks(CHUNK) {
            go_on(stop)?;
            let indices = indices.iter().map(|&index| index as usize);
            let placed = |index| entry(index, self.slots[level.contexts[index] as usize]);
            let entries: Vec<_> = indices.clone().map(placed).collect();
            for (index, slot) in indices.zip(table.insert_all(&entries)) {
                slots[index] = slot.expect("the n-grams of a level differ");
            }
        }
        self.tables.push(table.finish());
        self.ngrams.push(kept.len() as u64);
        self.slots = slots;
        Ok(())
    }
}
