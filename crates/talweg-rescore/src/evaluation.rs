//! What a choice of hypotheses is worth.

use serde::Serialize;
use talweg_metrics::{Comparison, Metric, Tally, paired_bootstrap};
use talweg_report::format::count;
use talweg_report::{Summarize, Summary};

/// The tally of each hypothesis of each sentence.
pub struct Judged {
    pub metric: Metric,
    pub tallies: Vec<Vec<Tally>>,
}

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    pub metric: Metric,
    pub sentences: usize,
    /// How many have another hypothesis than the first.
    pub changed: usize,
    pub first_pass: f64,
    pub rescored: f64,
    pub oracle: f64,
    #[serde(flatten)]
    pub comparison: Comparison,
}

impl Judged {
    /// `choices` has the index of a hypothesis for each sentence.
    pub fn total(&self, choices: &[usize]) -> Tally {
        self.chosen(choices).sum()
    }

    pub fn evaluate(&self, choices: &[usize]) -> Evaluation {
        let (metric, first_pass) = (self.metric, vec![0; choices.len()]);
        let [old, new] =
            [&first_pass[..], choices].map(|choices| self.chosen(choices).collect::<Vec<_>>());
        let oracle =
            [first_pass.clone(), choices.to_vec()].map(|start| self.oracle(start, usize::MAX));
        let oracle =
            if metric.loss(&oracle[0]) <= metric.loss(&oracle[1]) { oracle[0] } else { oracle[1] };
        Evaluation {
            metric,
            sentences: choices.len(),
            changed: choices.iter().filter(|&&choice| choice > 0).count(),
            first_pass: metric.value(&self.total(&first_pass)),
            rescored: metric.value(&self.total(choices)),
            oracle: metric.value(&oracle),
            comparison: paired_bootstrap(metric, &old, &new),
        }
    }

    /// The best total among the first `depth` hypotheses, found by improving `choices` a sentence
    /// at a time. That is exact for WER. BLEU is no sum over sentences, so its true best may be a
    /// little higher.
    pub fn oracle(&self, mut choices: Vec<usize>, depth: usize) -> Tally {
        let mut total = self.total(&choices);
        loop {
            let before = total;
            for (tallies, choice) in self.tallies.iter().zip(&mut choices) {
                for (index, &tally) in tallies.iter().enumerate().take(depth) {
                    let other = total - tallies[*choice] + tally;
                    if self.metric.loss(&other) < self.metric.loss(&total) {
                        (total, *choice) = (other, index);
                    }
                }
            }
            if total == before {
                return total;
            }
        }
    }

    fn chosen(&self, choices: &[usize]) -> impl Iterator<Item = Tally> {
        self.tallies.iter().zip(choices).map(|(tallies, &choice)| tallies[choice])
    }
}

impl Summarize for Evaluation {
    fn summary(&self) -> Summary {
        let Self { metric, first_pass, rescored, comparison, .. } = *self;
        let [low, high] = comparison.difference_interval.map(|end| points(metric, end));
        let (difference, p_value) = (points(metric, rescored - first_pass), comparison.p_value);
        let difference =
            format!("{difference:+.2} (95% interval {low:+.2} to {high:+.2}, p = {p_value:.3})");
        Summary::from(vec![
            ("first pass", figure(metric, first_pass)),
            ("rescored", figure(metric, rescored)),
            ("oracle", figure(metric, self.oracle)),
            ("difference", difference),
            ("changed", format!("{} of {} sentences", count(self.changed), count(self.sentences))),
        ])
    }
}

/// WER in percent, as BLEU is.
pub(crate) fn points(metric: Metric, value: f64) -> f64 {
    if metric == Metric::Wer { 100.0 * value } else { value }
}

pub(crate) fn figure(metric: Metric, value: f64) -> String {
    format!("{:.2}{}", points(metric, value), if metric == Metric::Wer { "% WER" } else { " BLEU" })
}
