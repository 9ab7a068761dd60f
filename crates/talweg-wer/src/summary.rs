//! Predictions pooled over a collection and its groups, and the utterances to look at first.

use indexmap::IndexMap;
use serde::Serialize;
use talweg_text::names::Spellings;

use crate::{MOST_RATE, Prediction, Utterance};

/// Rates are counted in bins this wide, which are centred on its multiples.
pub const BIN: f32 = 0.1;
pub const BINS: usize = (MOST_RATE / BIN + 1.5) as usize;

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Estimate {
    pub estimated_wer: f64,
    pub utterances: u64,
    pub expected_words: f64,
}

impl Estimate {
    pub fn add(&mut self, prediction: &Prediction) {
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

pub struct Summary {
    pub all: Estimate,
    /// Of the predicted rates.
    pub histogram: [u64; BINS],
    groups: IndexMap<String, (Spellings, IndexMap<Option<String>, Estimate>)>,
    worst: Vec<(Utterance, Prediction)>,
    most_worst: usize,
}

pub fn bin(rate: f32) -> usize {
    ((rate / BIN).round() as usize).min(BINS - 1)
}

impl Summary {
    /// It groups by each of `fields`, and keeps this many of the `worst` utterances.
    pub fn new(fields: &[String], worst: usize) -> Self {
        let groups = fields.iter().map(|field| (field.clone(), Default::default())).collect();
        Self {
            all: Estimate::default(),
            histogram: [0; BINS],
            groups,
            worst: Vec::new(),
            most_worst: worst,
        }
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

    /// For each field its groups, worst first. Utterances without the field are the group `None`.
    pub fn groups(&self) -> impl Iterator<Item = (&str, Vec<(Option<&str>, Estimate)>)> {
        self.groups.iter().map(|(field, (_, groups))| {
            let mut groups: Vec<_> =
                groups.iter().map(|(name, estimate)| (name.as_deref(), *estimate)).collect();
            groups.sort_by(|a, b| b.1.estimated_wer.total_cmp(&a.1.estimated_wer));
            (field.as_str(), groups)
        })
    }

    pub fn worst(&mut self) -> Vec<(Utterance, Prediction)> {
        self.drop_better();
        self.worst.clone()
    }

    fn drop_better(&mut self) {
        self.worst.sort_by(|a, b| b.1.rate.total_cmp(&a.1.rate));
        self.worst.truncate(self.most_worst);
    }
}
