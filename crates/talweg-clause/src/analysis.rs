//! What a model attends to, and how genres differ in their labels (Becker et al., section 7).

mod attention;
mod genres;

use serde::Serialize;
use talweg_nn::Engine;
use talweg_text::names;

pub use self::attention::{Attention, PARTS, RANKS, Weighted};
pub use self::genres::{Genre, Genres};
use crate::{ClauseError, Corpus, Tagger, Warning};

#[derive(Serialize)]
pub struct Analysis {
    pub clauses: usize,
    /// The commonest first.
    pub labels: Vec<String>,
    /// How many clauses had no label, and were given the model's.
    pub predicted: usize,
    #[serde(flatten)]
    pub genres: Genres,
    pub attention: Option<Attention>,
    #[serde(skip)]
    pub warnings: Vec<Warning>,
}

pub struct AnalysisOptions<'a> {
    pub tags_field: Option<&'a str>,
    /// The length of each list of words or n-grams.
    pub top: usize,
}

impl Analysis {
    pub fn new(
        engine: &Engine,
        tagger: Option<&Tagger>,
        corpus: &Corpus,
        options: &AnalysisOptions,
    ) -> Result<Self, ClauseError> {
        let verdicts =
            tagger.map(|tagger| tagger.judge(engine, corpus)).transpose()?.unwrap_or_default();
        let label = |index: usize| {
            let predicted =
                || tagger.map(|tagger| &tagger.settings.labels[verdicts[index].class()]);
            corpus.entries[index].label.as_ref().or_else(predicted)
        };
        let named: Vec<_> = (0..corpus.entries.len()).map(label).collect();
        let (labels, clauses) =
            (names::distinct(named.iter().flatten().copied()), named.iter().flatten().count());
        if clauses == 0 {
            return Err(ClauseError::TooFew { name: corpus.name.clone(), found: 0, least: 1 });
        }
        if labels.len() > crate::settings::MOST_LABELS {
            return Err(ClauseError::Labels {
                name: corpus.name.clone(),
                found: labels.len(),
                most: crate::settings::MOST_LABELS,
            });
        }
        let classes: Vec<_> =
            named.iter().map(|label| names::position(&labels, (*label)?)).collect();
        let (mut attention, mut warnings) = (None, Vec::new());
        match tagger.map(|tagger| tagger.settings.arch.has_attention()) {
            Some(true) => {
                attention = Some(Attention::new(
                    corpus,
                    (&labels, &classes),
                    &verdicts,
                    options,
                    &mut warnings,
                )?)
            }
            Some(false) => warnings.push(Warning::NoAttention),
            None => {}
        }
        let genres = Genres::new(corpus, (&labels, &classes), options.top);
        Ok(Self {
            clauses,
            labels,
            predicted: clauses - corpus.labels().count(),
            genres,
            attention,
            warnings,
        })
    }
}

/// The names of the labels, and the one that each clause has.
type Labelled<'a> = (&'a [String], &'a [Option<usize>]);
