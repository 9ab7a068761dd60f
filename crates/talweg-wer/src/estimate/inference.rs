//! Prediction-powered inference (Angelopoulos et al. 2023) with cross-fitting (Zrnic and Candès
//! 2024), for the error rate of a finite collection.
//!
//! ```text
//! total = Σ checked y + Σ unchecked f(x) + unchecked · mean over checked of (y - f₋ᵢ(x))
//! ```
//!
//! `y` is an utterance's errors, or its reference's words, and the rate is the ratio of the two
//! totals. `f` is a ridge regression on the checked utterances. Each of them is judged by the fit
//! `f₋ᵢ` that leaves it out, and `f` is the mean of those fits. So the totals are unbiased however
//! poor the clues are, and a useless clue gets next to no weight.

use std::collections::BTreeMap;

use nalgebra::{DMatrix, DVector};
use statrs::distribution::{ContinuousCDF, StudentsT};

/// In checked utterances: how much it takes for a clue to get half its weight.
const PENALTY: f64 = 8.0;
/// A group with fewer checked utterances gets the fit's figure, and no interval.
pub(super) const LEAST_CHECKED: usize = 5;
/// A sample may have missed the rare bad utterance. So the spread counts one more, with this share of
/// its words wrong.
const UNSEEN_MISS: f64 = 0.5;

/// What the inference knows of an utterance.
pub(super) struct Case {
    /// Its words that are surely errors, and its other words.
    pub surplus: f64,
    pub length: f64,
    pub seconds: Option<f64>,
    /// Anything that may rise or fall with its error rate.
    pub scores: Vec<f64>,
    /// The number of its speaker or recording.
    pub cluster: usize,
    /// Its errors and its reference's words, if it is checked.
    pub truth: Option<[f64; 2]>,
}

/// Errors and words: for an unchecked utterance as predicted, and for a checked one what the
/// prediction was short of.
pub(super) struct Fit<'a> {
    cases: &'a [Case],
    values: Vec<[f64; 2]>,
}

pub(super) struct Inference {
    pub rate: f64,
    /// At 95%.
    pub interval: Option<[f64; 2]>,
}

impl<'a> Fit<'a> {
    /// With at least two checked cases.
    pub fn new(cases: &'a [Case]) -> Self {
        let x = clues(cases);
        let checked: Vec<_> =
            (0..cases.len()).filter_map(|at| Some((at, cases[at].truth?))).collect();
        let own = x.select_rows(checked.iter().map(|own| &own.0));
        let y = DMatrix::from_fn(checked.len(), 2, |row, part| {
            let (at, truth) = checked[row];
            truth[part] - [cases[at].surplus, 0.0][part]
        });

        let mut weighted = own.transpose();
        weighted
            .column_iter_mut()
            .zip(&checked)
            .for_each(|(mut row, own)| row *= weight(&cases[own.0]));
        // The first clue is the length, which alone gives the sample's own rate.
        let penalties = DVector::from_fn(x.ncols(), |at, _| if at == 0 { 1e-9 } else { PENALTY });
        let factors = (&weighted * &own + DMatrix::from_diagonal(&penalties)).cholesky();
        let influences = factors.expect("the penalties are positive").solve(&weighted);

        let coefficients = &influences * &y;
        let mut misses = y - &own * &coefficients;
        for (at, mut miss) in misses.row_iter_mut().enumerate() {
            miss /= 1.0 - own.row(at).tr_dot(&influences.column(at));
        }
        let predicted = x * (coefficients - influences * &misses / checked.len() as f64);

        let value =
            |(at, case): (usize, &Case)| [predicted[(at, 0)] + case.surplus, predicted[(at, 1)]];
        let mut values: Vec<_> = cases.iter().enumerate().map(value).collect();
        for (miss, (at, _)) in misses.row_iter().zip(checked) {
            values[at] = [miss[0], miss[1]];
        }
        Self { cases, values }
    }

    /// For the cases at these places.
    pub fn infer(&self, members: &[usize]) -> Inference {
        let (checked, unchecked): (Vec<usize>, Vec<usize>) =
            members.iter().partition(|&&at| self.cases[at].truth.is_some());
        let is_enough = checked.len() >= LEAST_CHECKED;
        let expansion = if is_enough { unchecked.len() as f64 / checked.len() as f64 } else { 0.0 };
        let sum = |places: &[usize], part: usize| {
            places.iter().map(|&at| self.values[at][part]).sum::<f64>()
        };
        let known = |part: usize| {
            checked.iter().filter_map(|&at| Some(self.cases[at].truth?[part])).sum::<f64>()
        };
        let [errors, words] = [0, 1].map(|part| {
            known(part) + (sum(&unchecked, part) + expansion * sum(&checked, part)).max(0.0)
        });

        let (words, rate) = (words.max(1.0), errors / words.max(1.0));
        if unchecked.is_empty() || !is_enough {
            return Inference { rate, interval: unchecked.is_empty().then_some([rate; 2]) };
        }
        let miss =
            |&at: &usize| (self.cases[at].cluster, self.values[at][0] - rate * self.values[at][1]);
        let misses: Vec<_> = checked.iter().map(miss).collect();
        let clusters = unchecked.iter().map(|&at| self.cases[at].cluster);
        let margins = margins(&misses, clusters, UNSEEN_MISS * words / members.len() as f64);
        let ends = |[below, above]: [f64; 2]| {
            [(errors - below).max(known(0)) / words, (errors + above) / words]
        };
        Inference { rate, interval: margins.map(ends) }
    }
}

/// Errors vary more in longer utterances.
fn weight(case: &Case) -> f64 {
    1.0 / (case.length + 5.0)
}

/// `[cases, clues]`: the length, and then what the others add to it, each at a scale of 1.
fn clues(cases: &[Case]) -> DMatrix<f64> {
    let column =
        |value: &dyn Fn(&Case) -> f64| DVector::from_iterator(cases.len(), cases.iter().map(value));
    let (lengths, weights) = (column(&|case| case.length.max(1.0)), column(&weight));

    let timed = || cases.iter().filter_map(|case| Some((case.seconds?, case.length)));
    let pace =
        timed().map(|own| own.0).sum::<f64>() / timed().map(|own| own.1).sum::<f64>().max(1.0);
    let mut columns = vec![
        lengths.clone(),
        column(&|_| 1.0),
        column(&|case| case.seconds.unwrap_or(pace * case.length)),
    ];
    columns.extend(
        (0..cases[0].scores.len())
            .map(|at| column(&|case| case.scores[at]).component_mul(&lengths)),
    );
    for column in &mut columns[1..] {
        let before = column.norm();
        *column -= &lengths * (column.sum() / lengths.sum());
        let spread = (column.component_mul(column).dot(&weights) / cases.len() as f64).sqrt();
        // What is left of a constant score is rounding.
        *column *= if column.norm() > 1e-6 * before { 1.0 / spread } else { 0.0 };
    }
    DMatrix::from_columns(&columns)
}

/// How far below and above the estimate the total of errors may lie. `misses` are those of the checked
/// utterances, each with its cluster. `None` if they are all of one cluster, and there are others.
///
/// A miss is taken as a part that its cluster shares and a part of its own. The first counts as far as
/// the sample is out of step with the collection: little for a random sample, and much for whole speakers.
fn margins(
    misses: &[(usize, f64)],
    unchecked: impl ExactSizeIterator<Item = usize>,
    unseen_miss: f64,
) -> Option<[f64; 2]> {
    #[derive(Default)]
    struct Cluster {
        checked: f64,
        unchecked: f64,
        sum: f64,
    }
    let (n, others) = (misses.len() as f64, unchecked.len() as f64);
    let mean = misses.iter().map(|own| own.1).sum::<f64>() / n;
    let mut clusters = BTreeMap::<_, Cluster>::new();
    for &(cluster, miss) in misses {
        let own = clusters.entry(cluster).or_default();
        (own.checked, own.sum) = (own.checked + 1.0, own.sum + miss - mean);
    }
    let seen = clusters.len() as f64;
    unchecked.for_each(|cluster| clusters.entry(cluster).or_default().unchecked += 1.0);
    if seen == 1.0 && clusters.len() > 1 {
        return None;
    }

    let moment = |power| misses.iter().map(|own| (own.1 - mean).powi(power)).sum::<f64>();
    let of_random_sample = others + others * others / n;
    let (mut variance, mut freedom) = (of_random_sample * moment(2) / (n - 1.0), n - 1.0);
    if 1.0 < seen && seen < n {
        let over_clusters =
            |value: &dyn Fn(&Cluster) -> f64| clusters.values().map(value).sum::<f64>();
        let imbalance = over_clusters(&|own| (own.unchecked - own.checked * others / n).powi(2));
        let squares_between = over_clusters(&|own| own.sum.powi(2) / own.checked.max(1.0));
        let within = (moment(2) - squares_between) / (n - seen);
        let between = (squares_between / (seen - 1.0)).max(within);
        let usual_size = (n - over_clusters(&|own| own.checked.powi(2)) / n) / (seen - 1.0);

        // By the analysis of variance, with Satterthwaite's degrees of freedom.
        let parts = [
            imbalance / usual_size * between,
            (of_random_sample - imbalance / usual_size) * within,
        ];
        variance = parts[0] + parts[1];
        let doubt = parts[0].powi(2) / (seen - 1.0) + parts[1].powi(2) / (n - seen);
        freedom = (variance.powi(2) / doubt.max(f64::MIN_POSITIVE)).clamp(seen - 1.0, n - 1.0);
    }
    let spread = (variance + of_random_sample * unseen_miss.powi(2) / n).sqrt();
    let quantile = StudentsT::new(0.0, 1.0, freedom).ok()?.inverse_cdf(0.975);

    // Errors are skewed, so one side needs more room (Johnson 1978). The other keeps its own.
    let skew = moment(3) / moment(2).powf(1.5).max(f64::MIN_POSITIVE);
    let shift = skew * (2.0 * quantile.min(3.0).powi(2) + 1.0) / 6.0;
    Some([quantile + (-shift).max(0.0), quantile + shift.max(0.0)].map(|own| own * spread))
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use rand::seq::index;
    use talweg_nn::random::generator;

    use super::*;

    const SPEAKERS: usize = 40;
    const EACH: usize = 25;

    /// The coverage, the bias and the mean absolute error over many draws. Speakers differ much, and
    /// the score tells so much of an utterance's own difficulty.
    fn trials(insight: f64, by_speaker: bool) -> [f64; 3] {
        const DRAWS: usize = 300;
        let random = &mut generator(1, &[]);
        let voices: Vec<f64> = (0..SPEAKERS).map(|_| random.random_range(0.0..0.3)).collect();
        let case = |at: usize| {
            let (words, difficulty) =
                (random.random_range(3..25), 0.7 * random.random::<f64>().powi(3));
            let errors =
                (0..words).filter(|_| random.random_bool(voices[at / EACH] + difficulty)).count();
            let scores = vec![insight * difficulty + 0.01 * random.random::<f64>()];
            let (length, cluster) = (f64::from(words), at / EACH);
            (
                Case { surplus: 0.0, length, seconds: None, scores, cluster, truth: None },
                [errors as f64, length],
            )
        };
        let (mut cases, truths): (Vec<_>, Vec<_>) = (0..SPEAKERS * EACH).map(case).unzip();
        let [errors, words] = [0, 1].map(|part| truths.iter().map(|own| own[part]).sum::<f64>());

        let (all, mut figures) = (Vec::from_iter(0..cases.len()), [0.0; 3]);
        for _ in 0..DRAWS {
            let size = if by_speaker { EACH } else { 1 };
            cases.iter_mut().for_each(|case| case.truth = None);
            for drawn in index::sample(random, all.len() / size, 125 / size) {
                (drawn * size..(drawn + 1) * size)
                    .for_each(|at| cases[at].truth = Some(truths[at]));
            }
            let Inference { rate, interval } = Fit::new(&cases).infer(&all);
            let ([low, high], miss) = (interval.unwrap(), rate - errors / words);
            let own = [f64::from((low..=high).contains(&(errors / words))), miss, miss.abs()];
            figures = [0, 1, 2].map(|at| figures[at] + own[at] / DRAWS as f64);
        }
        figures
    }

    #[test]
    fn estimates_are_unbiased_and_their_intervals_hold_however_the_sample_is_drawn() {
        let [useless, useful, of_speakers] =
            [trials(0.0, false), trials(1.0, false), trials(1.0, true)];
        for [coverage, bias, error] in [useless, useful, of_speakers] {
            assert!(
                (0.92..0.995).contains(&coverage) && bias.abs() < error / 5.0,
                "{coverage} {bias} {error}"
            );
        }
        assert!(useful[2] < 0.7 * useless[2]);
    }
}
