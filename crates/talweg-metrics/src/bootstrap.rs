//! The paired bootstrap (Koehn 2004): would one system beat the other on other sentences too?

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::Serialize;

use crate::{Metric, Tally};

const RESAMPLES: usize = 1000;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Comparison {
    /// The range of the middle 95% of the resampled differences, new minus old.
    pub difference_interval: [f64; 2],
    /// The share of resamples in which the new system is no better. It is never quite 0.
    pub p_value: f64,
}

/// `old` and `new` have a tally for each sentence. The result is the same on every call.
pub fn paired_bootstrap(metric: Metric, old: &[Tally], new: &[Tally]) -> Comparison {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let (mut differences, mut no_better) = (Vec::new(), 0);
    for _ in 0..RESAMPLES {
        let drawn = (0..old.len()).map(|_| random.random_range(0..old.len()));
        let (old, new) = drawn.fold(Default::default(), |(a, b): (Tally, Tally), index| {
            (a + old[index], b + new[index])
        });
        differences.push(metric.value(&new) - metric.value(&old));
        no_better += usize::from(metric.loss(&new) >= metric.loss(&old));
    }
    differences.sort_by(f64::total_cmp);
    let tail = RESAMPLES / 40;
    let difference_interval = [differences[tail], differences[RESAMPLES - 1 - tail]];
    Comparison { difference_interval, p_value: (no_better + 1) as f64 / (RESAMPLES + 1) as f64 }
}
