//! Minimum error rate training (MERT): line searches from several starting points.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Generator;
use rayon::prelude::*;

use crate::mert::best_step;
use crate::weights::{choose, dot};
use crate::{Judged, NbestList};

/// With the axes alone, a search stalls on any ridge that lies between them.
const RANDOM_DIRECTIONS: usize = 4;
const MOST_ROUNDS: usize = 50;

/// A weight for each feature of `list`. They are never worse on it than its first pass.
///
/// One search starts from the first pass's weights, and `restarts` more from random ones. Runs on
/// the current pool.
pub fn best_weights(list: &NbestList, judged: &Judged, restarts: usize, seed: u64) -> Vec<f64> {
    let (search, first_pass) = Search::new(list, judged);
    let from = |index: usize| {
        let random =
            &mut Generator::seed_from_u64(seed.wrapping_mul(1 << 32).wrapping_add(index as u64));
        let noise = search.random_direction(random);
        // Starts range from the first pass itself to as far from it as it is long.
        let distance = index as f64 / restarts.max(1) as f64;
        let start = search.moved(&search.unit(&first_pass), &noise, 2.0 * distance);
        search.readable(search.descend(start, random), &first_pass)
    };
    let found: Vec<_> = (0..=restarts).into_par_iter().map(from).collect();
    // With no weights at all, every hypothesis ties and the first wins, however a list is sorted.
    let candidates =
        [first_pass.clone()].into_iter().chain(found).chain([vec![0.0; first_pass.len()]]);
    let candidates = candidates.map(|weights| (search.loss(&weights), weights));
    candidates.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(first_pass, |best| best.1)
}

struct Search<'a> {
    list: &'a NbestList,
    judged: &'a Judged,
    /// How much each feature varies within sentences. Those with 0 keep a weight of 0.
    spreads: Vec<f64>,
    /// Each feature's values, over its spread.
    columns: Vec<Vec<f64>>,
}

impl<'a> Search<'a> {
    /// Also the first pass's weights, on the features that the search moves.
    fn new(list: &'a NbestList, judged: &'a Judged) -> (Self, Vec<f64>) {
        let mut weights = list.first_pass_weights();
        let column =
            |feature: usize| list.hypotheses().map(move |hypothesis| hypothesis.features[feature]);
        let mut spreads: Vec<_> = (0..weights.len()).map(|feature| spread(list, feature)).collect();
        for feature in 0..weights.len() {
            // A list with one feature repeats it as its total.
            let is_twin = |&other: &usize| {
                spreads[other] == spreads[feature] && column(other).eq(column(feature))
            };
            if let Some(twin) = (0..feature).find(is_twin) {
                weights[twin] += weights[feature];
                spreads[feature] = 0.0;
            }
        }
        for feature in (0..weights.len()).filter(|&feature| spreads[feature] == 0.0) {
            weights[feature] = 0.0;
        }
        let scaled =
            |feature: usize| column(feature).map(|value| value / spreads[feature]).collect();
        let columns = (0..spreads.len()).map(scaled).collect();
        (Self { list, judged, spreads, columns }, weights)
    }

    fn loss(&self, weights: &[f64]) -> f64 {
        self.judged.metric.loss(&self.judged.total(&choose(self.list, weights)))
    }

    fn scores(&self, weights: &[f64]) -> Vec<f64> {
        self.list.hypotheses().map(|hypothesis| dot(weights, &hypothesis.features)).collect()
    }

    /// The scores are kept up to date, so that a step along one feature does not read the others.
    fn descend(&self, mut weights: Vec<f64>, random: &mut Generator) -> Vec<f64> {
        let mut loss = self.loss(&weights);
        for _ in 0..MOST_ROUNDS {
            let (mut moved, mut scores, mut least) = (weights.clone(), self.scores(&weights), loss);
            let mut step_along = |slopes: &[f64]| {
                let step;
                (least, step) =
                    best_step(self.judged, &scores, slopes).filter(|best| best.0 < least)?;
                scores.iter_mut().zip(slopes).for_each(|(score, slope)| *score += step * slope);
                Some(step)
            };
            for (feature, spread) in self.spreads.iter().enumerate().filter(|own| *own.1 > 0.0) {
                moved[feature] += step_along(&self.columns[feature]).unwrap_or(0.0) / spread;
            }
            for direction in (0..RANDOM_DIRECTIONS).map(|_| self.random_direction(random)) {
                let step = step_along(&self.scores(&direction)).unwrap_or(0.0);
                moved.iter_mut().zip(direction).for_each(|(weight, part)| *weight += step * part);
            }
            // Rounding may break a tie the other way, so the round is judged afresh.
            let moved = self.unit(&moved);
            match self.loss(&moved) {
                new if new < loss => (weights, loss) = (moved, new),
                _ => break,
            }
        }
        weights
    }

    fn random_direction(&self, random: &mut Generator) -> Vec<f64> {
        let part = |&spread: &f64| {
            if spread > 0.0 { random.random_range(-1.0..1.0) / spread } else { 0.0 }
        };
        self.unit(&self.spreads.iter().map(part).collect::<Vec<_>>())
    }

    fn moved(&self, weights: &[f64], direction: &[f64], step: f64) -> Vec<f64> {
        let moved = weights.iter().zip(direction).map(|(weight, part)| weight + step * part);
        self.unit(&moved.collect::<Vec<_>>())
    }

    /// Only the ratios of weights matter. These move scores by about 1.
    fn unit(&self, weights: &[f64]) -> Vec<f64> {
        let moves = weights.iter().zip(&self.spreads).map(|(weight, spread)| weight * spread);
        let length = moves.map(|own| own.powi(2)).sum::<f64>().sqrt();
        weights.iter().map(|weight| if length > 0.0 { weight / length } else { 0.0 }).collect()
    }

    /// Scaled so that the first pass's first score has a weight of 1, as people write weights.
    fn readable(&self, weights: Vec<f64>, first_pass: &[f64]) -> Vec<f64> {
        let first = first_pass.iter().position(|&weight| weight > 0.0);
        let scale = first.map(|feature| weights[feature].abs());
        let scale = scale.filter(|&scale| scale > 1e-30).unwrap_or(1.0);
        weights.iter().map(|weight| weight / scale).collect()
    }
}

/// The root mean square of a feature's difference from the first hypothesis's.
fn spread(list: &NbestList, feature: usize) -> f64 {
    let differences = list.sentences.values().flat_map(|hypotheses| {
        hypotheses.iter().map(|own| own.features[feature] - hypotheses[0].features[feature])
    });
    let squares: f64 = differences.map(|difference| difference * difference).sum();
    (squares / list.hypotheses().count() as f64).sqrt()
}
