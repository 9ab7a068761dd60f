//! `clause eval`: measuring a model on labelled clauses, or comparing two.

mod boundaries;
mod measures;
mod summary;

use std::path::PathBuf;

use clap::Args;
use serde::Serialize;
use talweg_report::Report;
use talweg_session::{BadOption, ModelRef, Session};
use talweg_text::{Faults, Input};

use self::boundaries::Documents;
pub(crate) use self::measures::by_genre;
pub use self::measures::{Comparison, Disagreement, Figures, Gain, Measures, OfClass, OfGenre};
use crate::{Corpus, InputOptions, Result, Tagger, Warning};

#[derive(Args, Clone, Debug, Default)]
pub struct EvalOptions {
    /// Labelled clauses: JSON Lines, CSV, TSV or XML; - for standard input
    #[arg(required = true, value_name = "DATA")]
    pub data: Vec<Input>,
    /// The model. Name a second to compare it with the first [default: builtin:en]
    #[arg(short, long, value_name = "MODEL")]
    pub model: Vec<ModelRef<Tagger>>,
    /// The label for clauses of no type. Figures are given with and without it [default: OTHER]
    #[arg(long, value_name = "LABEL")]
    pub other_label: Option<String>,
    /// Records with each document's doc and raw text, on which to measure the segmenter [default: the
    /// clauses, joined]
    #[arg(long, value_name = "FILE")]
    pub documents: Option<Input>,
    /// Write an HTML report
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    #[command(flatten)]
    pub input: InputOptions,
}

/// The first model's figures serialise at the top.
#[derive(Clone, Debug, Serialize)]
pub struct Evaluation {
    #[serde(flatten)]
    pub first: Measures,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub second: Option<Measures>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comparison: Option<Comparison>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// Of the models.
    #[serde(skip)]
    names: Vec<String>,
}

pub fn evaluate(options: &EvalOptions, session: &Session) -> Result<Evaluation> {
    let EvalOptions { data, model, other_label, documents, report, input } = options;
    if model.len() > 2 {
        return Err(BadOption("name one model, or two to compare".into()).into());
    }
    let mut models = vec![Tagger::or_built_in(model.first())];
    models.extend(model.get(1).cloned());
    let texts = data.iter().chain(documents);
    let read = texts.clone().map(AsRef::as_ref).chain(models.iter().map(|own| own.path.as_path()));
    Report::check_path(report.as_deref(), &read.collect::<Vec<_>>())?;
    let taggers = models.iter().map(|own| own.open_with(Tagger::open));
    let taggers = taggers.collect::<Result<Vec<_>, _>>()?;
    input.check(texts)?;

    let mut faults = session.faults(input.on_error);
    let corpus = Corpus::read(data, input, &mut faults, true)?;
    let documents =
        documents.as_ref().map(|own| Documents::read(own, input, &mut faults)).transpose()?;

    let measure = |tagger: &Tagger, faults: &mut Faults| {
        let (documents, other) = (documents.as_ref(), other_label.as_deref());
        Measures::new((&session.engine, tagger), &corpus, documents, other, faults)
    };
    let first = measure(&taggers[0], &mut faults)?;
    let second = taggers.get(1).map(|own| measure(own, &mut faults.silenced())).transpose()?;
    let comparison = second.as_ref().map(|second| first.compare(second, &corpus));

    session.warn_of_skipped(&faults);
    if let Some(doubt) = corpus.genres().iter().find_map(|own| taggers[0].doubt_of_genre(own)) {
        session.warn(doubt);
    }
    let unlabelled = corpus.entries.len() - corpus.labels().count();
    if unlabelled > 0 {
        session.warn(Warning::Unlabelled(unlabelled));
    }

    let names = models.iter().map(ModelRef::to_string).collect();
    let evaluation = Evaluation { first, second, comparison, warnings: session.warnings(), names };
    if let Some(path) = report {
        evaluation.page(corpus.name).save(path, &session.warnings())?;
    }
    Ok(evaluation)
}
