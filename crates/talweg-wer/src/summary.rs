//! Predictions pooled over a collection and its groups, and the utterances to look at first.

use indexmap::IndexMap;
use serde::Serialize;
use talweg_text::names::Spellings;

use crate::charts::{BINS, bin};
use crate::{Prediction, Utterance};

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Estimate {
    /// A fraction, in which each utterance counts by its length.
    pub estimated_wer: f64,
    pub utterances: u64,
    /// About how many words were spoken.
    pub expected_words: f64,
}

impl Estimate {
    pub(crate) fn add(&mut self, prediction: &Prediction) {
        let words = f64::from(prediction.expected_words);
        self.utterances += 1;
        self.expected_words += words;
        if words > 0.0 {
            self.estimated_wer += (f64::from(prediction.expected_rate) - self.estimated_wer)
                * words
                / self.expected_words;
        }
    }
}

/// The utterances with one value of a field.
#[derive(Clone, Debug, Serialize)]
pub struct Group<F> {
    /// `None` for those without the field.
    pub value: Option<String>,
    #[serde(flatten)]
    pub figures: F,
}

pub(crate) struct Totals {
    pub all: Estimate,
    /// Of the predicted rates.
    pub histogram: [u64; BINS],
    groups: IndexMap<String, (Spellings, IndexMap<Option<String>, Estimate>)>,
    /// In order after [`Totals::drop_better`].
    pub worst: Vec<(Utterance, Prediction)>,
    most_worst: usize,
}

impl Totals {
    /// It groups by each of `fields`, and keeps this many of the worst utterances.
    pub fn new(fields: &[String], most_worst: usize) -> Self {
        let groups = fields.iter().map(|field| (field.clone(), Default::default())).collect();
        let (all, worst) = Default::default();
        Self { all, histogram: [0; BINS], groups, worst, most_worst }
    }

    pub fn add(&mut self, utterance: Utterance, prediction: Prediction) {
        self.all.add(&prediction);
        self.histogram[bin(prediction.rate)] += 1;
        for (field, (spellings, groups)) in &mut self.groups {
            let name = utterance.label(field).map(|name| spellings.usual(&name));
            groups.entry(name).or_default().add(&prediction);
        }
        self.worst.push((utterance, prediction));
        if self.worst.len() / 2 > self.most_worst {
            self.drop_better();
        }
    }

    /// For each field its groups, worst first.
    pub fn groups(&self) -> IndexMap<String, Vec<Group<Estimate>>> {
        let mut by = IndexMap::new();
        for (field, (_, groups)) in &self.groups {
            let group = |(value, figures)| Group::<Estimate> { value, figures };
            let mut groups: Vec<_> = groups.clone().into_iter().map(group).collect();
            groups.sort_by(|a, b| b.figures.estimated_wer.total_cmp(&a.figures.estimated_wer));
            by.insert(field.clone(), groups);
        }
        by
    }

    pub fn drop_better(&mut self) {
        self.worst.sort_by(|a, b| {
            b.1.rate.total_cmp(&a.1.rate).then(b.1.expected_rate.total_cmp(&a.1.expected_rate))
        });
        self.worst.truncate(self.most_worst);
    }
}
