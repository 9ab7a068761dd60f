//! Scoring the hypotheses of an N-best list, for rescoring. Scores are natural logs, as those of Moses
//! and Kaldi are.

use std::f64::consts::LN_10;
use std::path::Path;

use talweg_nn::file::FileError;
use talweg_text::FileKind;

use crate::{Engine, LanguageModel, Totals};

pub struct Candidate<'a> {
    pub text: &'a str,
    /// What it translates, and the links of their words, if the list has any.
    pub source: &'a str,
    pub alignment: Option<String>,
}

pub struct Features {
    /// For each feature, a value for every candidate.
    pub columns: Vec<Vec<f64>>,
    pub oovs: u64,
    pub tokens: u64,
}

/// The end of each feature's name, which stored weights know it by, and its meaning.
pub type FeatureNames = &'static [(&'static str, &'static str)];

/// A kind of model that scores a text with its source. So rescoring needs no other task.
pub struct PairModel {
    pub kind: FileKind,
    pub features: FeatureNames,
    pub score: fn(&Engine, &Path, &[Candidate]) -> Result<Features, CandidateError>,
}

pub enum CandidateError {
    Model(FileError),
    /// With the candidate's index.
    Unusable(usize, String),
}

/// It is in no other feature, so weights that were tuned without it choose as they did.
pub const SPELLING_FEATURE: (&str, &str) = ("Spelling", "log probability of the OOVs' spelling");

impl LanguageModel {
    /// The first pass already favours frequent words, and a model would count that twice. A negative
    /// weight on `Unigram` takes it out again.
    pub const FEATURES: FeatureNames = &[
        ("", "log probability"),
        ("Oovs", "OOVs"),
        ("Unigram", "log probability without context"),
        SPELLING_FEATURE,
    ];

    pub fn features(&self, engine: &Engine, texts: &[&str]) -> Features {
        let (scores, mut all) = (self.score_alternatives(engine, texts), Totals::default());
        scores.iter().for_each(|totals| all.add(*totals));
        let columns = vec![
            scores.iter().map(|totals| totals.token_log10_prob * LN_10).collect(),
            scores.iter().map(|totals| totals.oovs as f64).collect(),
            self.score_without_context(engine, texts),
            scores.iter().map(|totals| totals.spelling_log10_prob * LN_10).collect(),
        ];
        Features { columns, oovs: all.oovs, tokens: all.tokens }
    }
}
