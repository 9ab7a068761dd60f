//! The paired bootstrap (Koehn 2004): would one system beat the other on other sentences too?

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::Serialize;

use crate::{Metric, Tally};

const RESAMPLES: usize = 1000;
const MOST_BLOCKS: usize = 5000;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Comparison {
    /// The range of the middle 95% of the resampled differences, new minus old.
    pub difference_interval: [f64; 2],
    /// The share of resamples in which the new system is no better. It is never quite 0.
    pub p_value: f64,
}

/// `old` and `new` have a tally for each sentence. The result is the same on every call.
pub fn paired_bootstrap(metric: Metric, old: &[Tally], new: &[Tally]) -> Comparison {
    let pairs: Vec<_> = resampled(old).into_iter().zip(resampled(new)).collect();
    let differences = pairs.iter().map(|(old, new)| metric.value(new) - metric.value(old));
    let no_better = pairs.iter().filter(|(old, new)| metric.loss(new) >= metric.loss(old)).count();
    Comparison {
        difference_interval: middle(differences.collect()),
        p_value: (no_better + 1) as f64 / (RESAMPLES + 1) as f64,
    }
}

/// The range of the middle 95% of the `metric`, over resamples of the `tallies`.
pub(crate) fn interval(metric: Metric, tallies: &[Tally]) -> [f64; 2] {
    middle(resampled(tallies).iter().map(|total| metric.value(total)).collect())
}

/// The totals of the resamples. Any two lists of one length are drawn alike.
fn resampled(tallies: &[Tally]) -> Vec<Tally> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    // Many tallies are dealt into blocks, whose total varies as much and is drawn faster.
    let mut blocks = tallies[..tallies.len().min(MOST_BLOCKS)].to_vec();
    for &tally in &tallies[blocks.len()..] {
        let block = &mut blocks[random.random_range(0..MOST_BLOCKS)];
        *block = *block + tally;
    }
    let total = |_| blocks.iter().map(|_| blocks[random.random_range(0..blocks.len())]).sum();
    (0..RESAMPLES).map(total).collect()
}

fn middle(mut values: Vec<f64>) -> [f64; 2] {
    values.sort_by(f64::total_cmp);
    let tail = RESAMPLES / 40;
    [values[tail], values[RESAMPLES - 1 - tail]]
}
