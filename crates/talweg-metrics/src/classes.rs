//! Measures of a classifier.

use serde::Serialize;
use statrs::function::beta::beta_reg;

/// How often each class, a row, was taken for each, a column.
#[derive(Clone, Debug, Serialize)]
pub struct Confusion {
    pub classes: Vec<String>,
    pub counts: Vec<Vec<usize>>,
}

/// A share of nothing is 0, as in scikit-learn.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Detection {
    pub precision: f64,
    pub recall: f64,
    pub f1: f64,
    /// How many there were to find.
    pub support: usize,
    pub predicted: usize,
}

impl Detection {
    pub fn new(right: usize, support: usize, predicted: usize) -> Self {
        let share = |of: usize| right as f64 / of.max(1) as f64;
        let f1 = 2.0 * share(support + predicted);
        Self { precision: share(predicted), recall: share(support), f1, support, predicted }
    }
}

impl Confusion {
    /// From pairs of a true and a predicted class.
    pub fn new(classes: Vec<String>, pairs: impl IntoIterator<Item = (usize, usize)>) -> Self {
        let mut counts = vec![vec![0; classes.len()]; classes.len()];
        pairs.into_iter().for_each(|(truth, predicted)| counts[truth][predicted] += 1);
        Self { classes, counts }
    }

    pub fn total(&self) -> usize {
        self.counts.iter().flatten().sum()
    }

    pub fn accuracy(&self) -> f64 {
        let right: usize = self.counts.iter().enumerate().map(|(class, row)| row[class]).sum();
        right as f64 / self.total() as f64
    }

    /// For each class that is ever true or predicted.
    pub fn detections(&self) -> impl Iterator<Item = (&str, Detection)> {
        let of_class = |(class, row): (usize, &Vec<usize>)| {
            let predicted = self.counts.iter().map(|row| row[class]).sum();
            (self.classes[class].as_str(), Detection::new(row[class], row.iter().sum(), predicted))
        };
        let all = self.counts.iter().enumerate().map(of_class);
        all.filter(|(_, one)| one.support + one.predicted > 0)
    }

    pub fn macro_f1(&self) -> f64 {
        self.detections().map(|(_, one)| one.f1).sum::<f64>() / self.detections().count() as f64
    }
}

/// The two-sided p-value of McNemar's exact test, from the cases that only one of two got right.
pub fn mcnemar(only_first: usize, only_second: usize) -> f64 {
    if only_first == only_second {
        return 1.0;
    }
    let (fewer, more) = (only_first.min(only_second) as f64, only_first.max(only_second) as f64);
    (2.0 * beta_reg(more, fewer + 1.0, 0.5)).min(1.0)
}

/// The area under the ROC curve: the chance that a true case scores above a false one, where a tie
/// counts half. `None` if either kind is missing.
pub fn area_under_curve(mut cases: Vec<(f64, bool)>) -> Option<f64> {
    cases.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut wins, mut trues, mut falses) = (0.0, 0.0, 0.0);
    for tied in cases.chunk_by(|a, b| a.0 == b.0) {
        let own_trues = tied.iter().filter(|case| case.1).count() as f64;
        let own_falses = tied.len() as f64 - own_trues;
        wins += own_trues * (falses + own_falses / 2.0);
        (trues, falses) = (trues + own_trues, falses + own_falses);
    }
    (trues * falses > 0.0).then(|| wins / (trues * falses))
}
