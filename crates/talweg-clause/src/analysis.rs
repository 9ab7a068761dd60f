//! `clause analyze`: what a model attends to, and how genres differ in their labels (Becker et al.,
//! section 7).

mod attention;
mod genres;
mod summary;

use std::path::PathBuf;

use clap::Args;
use serde::Serialize;
use talweg_report::format::count;
use talweg_report::{Report, Rows};
use talweg_session::{ModelRef, Session, needs};
use talweg_text::{Input, names};

pub use self::attention::{Attention, Weighted};
pub use self::genres::{Divergence, Genre, Genres, Ngram};
use crate::settings::MOST_LABELS;
use crate::{ClauseError, Corpus, InputOptions, Result, Tagger, Warning};

#[derive(Args, Clone, Debug, Default)]
pub struct AnalyzeOptions {
    /// Clauses: JSON Lines, CSV, TSV or XML; - for standard input
    #[arg(required = true, value_name = "DATA")]
    pub data: Vec<Input>,
    /// The model whose attention is analysed
    #[arg(short, long, value_name = "MODEL")]
    pub model: Option<ModelRef<Tagger>>,
    /// The field with a part of speech for each word [default: tags or pos]
    #[arg(long, value_name = "FIELD")]
    pub tags: Option<String>,
    /// The length of each list of words or label n-grams; 0 lists them all [default: 8]
    #[arg(long, value_name = "K")]
    pub top: Option<usize>,
    /// Write an HTML report
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    #[command(flatten)]
    pub input: InputOptions,
}

#[derive(Clone, Debug, Serialize)]
pub struct Analysis {
    pub clauses: usize,
    /// The commonest first.
    pub labels: Vec<String>,
    /// How many clauses had no label, and were given the model's.
    pub predicted: usize,
    #[serde(flatten)]
    pub genres: Genres,
    /// If there is a model, and it has attention.
    pub attention: Option<Attention>,
    #[serde(skip)]
    rows: Rows,
}

/// The names of the labels, and the one that each clause has.
type Labelled<'a> = (&'a [String], &'a [Option<usize>]);

impl AnalyzeOptions {
    fn list_length(&self) -> usize {
        match self.top.unwrap_or(8) {
            0 => usize::MAX,
            top => top,
        }
    }
}

pub fn analyze(options: &AnalyzeOptions, session: &Session) -> Result<Analysis> {
    let AnalyzeOptions { data, model, report, input, .. } = options;
    needs(("--tags", options.tags.is_some()), ("--model", model.is_some()))?;
    let read = data.iter().map(AsRef::as_ref).chain(model.iter().map(|own| own.path.as_path()));
    Report::check_path(report.as_deref(), &read.collect::<Vec<_>>())?;
    let tagger = model.as_ref().map(|own| own.open_with(Tagger::open)).transpose()?;
    input.check(data)?;

    let mut faults = session.faults(input.on_error);
    let corpus = Corpus::read(data, input, &mut faults, false)?;
    session.warn_of_skipped(&faults);

    let analysis = Analysis::new(options, session, tagger.as_deref(), &corpus)?;
    if let Some(path) = report {
        summary::page(&analysis).save(path, &session.warnings())?;
    }
    Ok(analysis)
}

impl Analysis {
    fn new(
        options: &AnalyzeOptions,
        session: &Session,
        tagger: Option<&Tagger>,
        corpus: &Corpus,
    ) -> Result<Self> {
        let predictions =
            tagger.map_or(Ok(Vec::new()), |own| own.predict(&session.engine, corpus))?;
        let label = |index: usize| {
            let predicted = || tagger.map(|own| &own.settings.labels[predictions[index].class()]);
            corpus.entries[index].label.as_ref().or_else(predicted)
        };
        let named: Vec<_> = (0..corpus.entries.len()).map(label).collect();
        let labels = names::distinct(named.iter().flatten().copied());
        let (name, clauses) = (corpus.name.clone(), named.iter().flatten().count());
        if clauses == 0 {
            return Err(corpus.too_few(0, 1));
        }
        if labels.len() > MOST_LABELS {
            return Err(ClauseError::Labels { name, found: labels.len(), most: MOST_LABELS });
        }

        let classes: Vec<_> =
            named.iter().map(|label| names::position(&labels, (*label)?)).collect();
        let labelled = (&labels[..], &classes[..]);
        let genres = Genres::new(corpus, labelled, options.list_length());
        let mut attention = None;
        if tagger.is_some_and(|own| own.settings.arch.has_attention()) {
            attention = Some(Attention::new(corpus, labelled, &predictions, options, session)?);
        } else if tagger.is_some() {
            session.warn(Warning::NoAttention);
        }

        let predicted = clauses - corpus.labels().count();
        let mut rows = vec![("data", name), ("clauses", count(clauses))];
        rows.extend(options.model.iter().map(|model| ("model", model.to_string())));
        if predicted > 0 {
            rows.push(("labelled by it", count(predicted)));
        }
        Ok(Self { clauses, labels, predicted, genres, attention, rows })
    }
}
