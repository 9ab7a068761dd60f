//! A model finds a likely phrase as likely the twentieth time as the first. So a document that
//! repeats itself pays for that apart.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashMapExt};
use talweg_text::END_MARK;

/// A repeat is a run of this many tokens that has come before, within the window. A book comes
/// back to its phrases too, but from afar.
const RUN: usize = 4;
const WINDOW: usize = 1_000;
/// Contracts, manuals and songs have up to about this share of repeats.
const FREE_SHARE: f64 = 0.3;
/// Each further tenth makes the perplexity ten times as high.
const LOG10_COST_PER_SHARE: f64 = 10.0;

/// What each of a document's `tokens` pays for their repeats, in log10.
pub(super) fn cost<'a>(tokens: impl Iterator<Item = &'a str>) -> f64 {
    let hasher = FixedState::default();
    // Lines that differ only in a number are one line again and again.
    let key = |token: &str| {
        hasher.hash_one(if token.bytes().all(|own| own.is_ascii_digit()) { "0" } else { token })
    };
    let keys: Vec<_> = tokens.filter(|&token| token != END_MARK).map(key).collect();
    let (runs, mut last_seen) = (keys.windows(RUN), HashMap::with_capacity(keys.len()));
    let is_repeat = |&(at, run): &(usize, &[u64])| {
        last_seen.insert(hasher.hash_one(run), at).is_some_and(|before| at - before <= WINDOW)
    };
    let share =
        runs.clone().enumerate().filter(is_repeat).count() as f64 / runs.len().max(1) as f64;
    LOG10_COST_PER_SHARE * (share - FREE_SHARE).max(0.0)
}
