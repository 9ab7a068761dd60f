//! Growing the forest, and choosing the baseline's features.

use rand::RngExt;
use rand::seq::index;
use rayon::prelude::*;
use talweg_nn::random::{Generator, generator};

use super::samples::{Sample, mean_error};
use super::{Clock, Purpose};
use crate::features::{is_in_baseline, is_portable, mean, spread};
use crate::forest::{Forest, Table, Tree};
use crate::predictor::blend;
use crate::{Architecture, Settings};

const TREES: usize = 300;
/// These are grown however late it is.
const LEAST_TREES: usize = 10;
const PORTABLE_TREES: usize = 100;
const TRIAL_TREES: usize = 60;
/// A feature is kept if the lasso chose it this often. The dev data decides between these.
const STABILITIES: [f32; 4] = [0.0, 0.1, 0.3, 0.6];
const RESAMPLES: usize = 60;
const MOST_RESAMPLE: usize = 2_000;
/// For standardised features and rates.
const PENALTY: f32 = 0.015;

pub(super) struct ForestTraining<'a> {
    pub settings: &'a Settings,
    pub train: &'a [Sample],
    pub dev: &'a [Sample],
    pub clock: &'a Clock<'a>,
    pub seed: u64,
}

impl ForestTraining<'_> {
    /// The trees of an `earlier` model stay if they help. Runs on the current pool.
    pub fn forest(&self, names: &[String], earlier: Option<Forest>) -> Forest {
        let all = 0..names.len();
        let (columns, time_share) = match self.settings.arch {
            Architecture::Trees => {
                (self.selected(all.filter(|&at| is_in_baseline(&names[at])).collect()), 0.8)
            }
            // A speech model may have taken most of the time.
            _ if self.settings.inputs.encoder.is_some() => (all.collect(), 0.82),
            _ => (all.collect(), 0.65),
        };
        let forest = self.grow(&columns, TREES, time_share);
        let both = earlier.map(|earlier| {
            Forest(forest.0.iter().cloned().chain(earlier.0.into_iter().take(TREES)).collect())
        });
        both.filter(|both| self.dev_error(both) < self.dev_error(&forest)).unwrap_or(forest)
    }

    /// For input that is unlike the training data. Runs on the current pool.
    pub fn portable_forest(&self, names: &[String]) -> Forest {
        let columns: Vec<_> = (0..names.len()).filter(|&at| is_portable(&names[at])).collect();
        self.grow(&columns, PORTABLE_TREES, 0.85)
    }

    fn grow(&self, columns: &[usize], trees: usize, time_share: f64) -> Forest {
        let table = self.table(columns);
        let tree = |index: usize| {
            let is_over = index >= LEAST_TREES
                && (self.clock.has_used(time_share) || self.clock.is_stopped());
            let random = &mut generator(self.seed, &[Purpose::Trees as u64, index as u64]);
            (!is_over).then(|| Tree::grow(&table, random))
        };
        Forest((0..trees).into_par_iter().filter_map(tree).collect())
    }

    fn table(&self, columns: &[usize]) -> Table {
        let column = |&column: &usize| {
            (column, self.train.iter().map(|sample| sample.example.features[column]).collect())
        };
        let truths = self.train.iter().map(|sample| sample.truth).collect();
        Table { columns: columns.iter().map(column).collect(), truths }
    }

    fn dev_error(&self, forest: &Forest) -> f64 {
        let rate = |sample: &Sample| {
            blend(self.settings, Some(forest.vote(&sample.example.features)), 0.0)
        };
        mean_error(self.dev, &self.dev.par_iter().map(rate).collect::<Vec<_>>())
    }

    /// By the randomised lasso (Meinshausen and Bühlmann 2010), as in TranscRater.
    fn selected(&self, columns: Vec<usize>) -> Vec<usize> {
        let table = self.table(&columns);
        let resample = |index: usize| {
            let random = &mut generator(self.seed, &[Purpose::Selection as u64, index as u64]);
            lasso_support(&table, random)
        };
        let supports: Vec<_> = (0..RESAMPLES).into_par_iter().map(resample).collect();
        let stable = |least: f32| -> Vec<usize> {
            let chosen = |place: usize| supports.iter().filter(|own| own[place]).count() as f32;
            let is_stable = |&place: &usize| chosen(place) >= least * RESAMPLES as f32;
            (0..columns.len()).filter(is_stable).map(|place| columns[place]).collect()
        };
        let trials = STABILITIES.into_iter().map(stable).take_while(|_| !self.clock.has_used(0.6));
        let errors =
            trials.map(|columns| (self.dev_error(&self.grow(&columns, TRIAL_TREES, 0.6)), columns));
        errors.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(columns.clone(), |best| best.1)
    }
}

/// Which columns a lasso uses on a random half of the utterances, when a random half of the columns
/// pay twice the penalty. It is fitted by coordinate descent.
fn lasso_support(table: &Table, random: &mut Generator) -> Vec<bool> {
    const SWEEPS: usize = 30;
    let rows =
        index::sample(random, table.truths.len(), (table.truths.len() / 2).min(MOST_RESAMPLE));
    let standardised = |values: Vec<f32>| {
        let (centre, scale) = (mean(&values), spread(&values).max(1e-6));
        values.iter().map(|value| (value - centre) / scale).collect::<Vec<_>>()
    };
    let mut residuals = standardised(rows.iter().map(|row| table.truths[row].rate).collect());
    let sampled = |values: &[f32]| standardised(rows.iter().map(|row| values[row]).collect());
    let columns: Vec<_> = table.columns.iter().map(|column| sampled(&column.1)).collect();
    let penalties: Vec<_> =
        columns.iter().map(|_| if random.random() { PENALTY } else { 2.0 * PENALTY }).collect();
    let mut weights = vec![0.0f32; columns.len()];
    for place in (0..SWEEPS).flat_map(|_| 0..columns.len()) {
        let fit: f32 = columns[place].iter().zip(&residuals).map(|(a, b)| a * b).sum();
        let free = weights[place] + fit / rows.len() as f32;
        let change = (free.abs() - penalties[place]).max(0.0).copysign(free) - weights[place];
        weights[place] += change;
        for (residual, value) in residuals.iter_mut().zip(&columns[place]) {
            *residual -= change * value;
        }
    }
    weights.iter().map(|&weight| weight != 0.0).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::truth::Truth;

    #[test]
    fn the_lasso_keeps_the_columns_that_make_the_rate() {
        let random = &mut generator(0, &[]);
        let columns: Vec<(_, Vec<f32>)> =
            (0..6).map(|place| (place, (0..2000).map(|_| random.random()).collect())).collect();
        let rate = |row: usize| 1.0 + 0.2 * columns[1].1[row] - columns[4].1[row];
        let truths = (0..2000).map(|row| Truth { rate: rate(row), words: 1.0 }).collect();
        let support = lasso_support(&Table { columns, truths }, random);
        assert_eq!(support, [false, true, false, false, true, false]);
    }
}
