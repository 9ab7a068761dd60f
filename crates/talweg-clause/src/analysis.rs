//! `clause analyze`: what a model attends to, and how genres differ in their labels (Becker et al.,
//! section 7).

mod attention;
mod counts;
mod genres;
mod summary;

use std::path::PathBuf;

use clap::Args;
use serde::Serialize;
use talweg_report::format::count;
use talweg_report::{Report, Rows};
use talweg_session::{ModelRef, Session, needs};
use talweg_text::{Content, Faults, Input, Sheet, names};

pub use self::attention::{Attention, Weighted};
pub use self::counts::Counts;
pub use self::genres::{Divergence, Genre, Genres, Ngram};
use crate::input::predictions::predicted_label;
use crate::language::WordCounts;
use crate::settings::MOST_LABELS;
use crate::{
    AddedFields, ClauseError, Corpus, Format, InputOptions, Result, TagOptions, Tagger, Warning,
    tag,
};

#[derive(Args, Clone, Debug, Default)]
pub struct AnalyzeOptions {
    /// Clauses: JSON Lines, CSV, TSV, .xlsx or XML. Or else text to tag first: plain, .docx or a folder of those
    #[arg(required = true, value_name = "DATA")]
    pub data: Vec<Input>,
    /// The model that labels what has no label, and whose attention is analysed [default for text: builtin:en]
    #[arg(short, long, value_name = "MODEL")]
    pub model: Option<ModelRef<Tagger>>,
    /// The field with a part of speech for each word [default: tags or pos]
    #[arg(long, value_name = "FIELD")]
    pub tags: Option<String>,
    /// The length of each list of words or label n-grams; 0 lists them all [default: 8]
    #[arg(long, value_name = "K")]
    pub top: Option<usize>,
    /// Write the counts and shares of each document and genre, as *.xlsx or *.csv
    #[arg(long, value_name = "TABLE")]
    pub table: Option<PathBuf>,
    /// Tag even a text that is not in the model's language
    #[arg(long)]
    pub any_language: bool,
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
    /// How many clauses go by a gold label, and how many by a predicted one.
    pub gold: usize,
    pub predicted: usize,
    pub documents: Vec<Counts>,
    #[serde(flatten)]
    pub genres: Genres,
    /// If there is a model, and it has attention.
    pub attention: Option<Attention>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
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
    options.table.as_deref().map_or(Ok(()), Sheet::check_path)?;
    let tagger = model.as_ref().map(|own| own.open_with(Tagger::open)).transpose()?;
    input.check(data)?;

    let mut faults = session.faults(input.on_error);
    let corpus = read_or_tag(options, session, &mut faults)?;
    session.warn_of_skipped(&faults);

    let analysis = Analysis::new(options, session, tagger.as_deref(), &corpus)?;
    if let Some(path) = report {
        summary::page(&analysis).save(path, &session.warnings())?;
    }
    Ok(analysis)
}

/// Where all the data is plain text, it is cut and labelled first.
fn read_or_tag(options: &AnalyzeOptions, session: &Session, faults: &mut Faults) -> Result<Corpus> {
    let AnalyzeOptions { data, model, any_language, input, .. } = options.clone();
    let is_text = |own: &Input| {
        let may_open_twice = own.is_file() || own.is_whole_in_memory();
        own.is_folder()
            || may_open_twice && input.open(own).is_ok_and(|opened| opened.1 == Format::Text)
    };
    if !data.iter().all(is_text) {
        return Corpus::read(&data, &input, faults, false);
    }

    let (name, mut lines) = (Corpus::name_of(&data), Vec::new());
    let tagging = TagOptions {
        inputs: data,
        model,
        any_language,
        input,
        added_fields: AddedFields::ForCorrecting,
        ..TagOptions::default()
    };
    tag(&tagging, session, &mut |tagged| {
        lines.extend(serde_json::to_vec(&tagged).unwrap_or_default().into_iter().chain(*b"\n"));
        Ok(())
    })?;
    let records = Input::whole(&name, Content::JsonLines, &lines);
    Corpus::read(&[records], &InputOptions::default(), faults, false)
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
        if let Some(tagger) = tagger.filter(|_| !options.any_language) {
            let mut words = WordCounts::default();
            tagger.run_of(corpus).items.iter().for_each(|clause| words.add(&clause.tokens));
            words.check(&tagger.settings, &corpus.name)?;
        }
        let written: Vec<_> =
            corpus.entries.iter().map(|own| predicted_label(&own.clause.record)).collect();
        let label = |index: usize| {
            let predicted = || tagger.map(|own| &own.settings.labels[predictions[index].class()]);
            corpus.entries[index].label.as_ref().or(written[index].as_ref()).or_else(predicted)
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

        if clauses < corpus.entries.len() {
            session.warn(Warning::Uncounted(corpus.entries.len() - clauses));
        }
        let documents = Counts::of_documents(corpus, labelled);
        if let Some(path) = &options.table {
            counts::save_table(path, &documents, corpus, labelled)?;
        }

        let gold = corpus.labels().count();
        let predicted = clauses - gold;
        let mut rows = vec![("data", name), ("clauses", count(clauses))];
        rows.extend(options.model.iter().map(|model| ("model", model.to_string())));
        rows.push(("labels", format!("{} gold, and {} predicted", count(gold), count(predicted))));
        Ok(Self {
            clauses,
            labels,
            gold,
            predicted,
            documents,
            genres,
            attention,
            warnings: session.warnings(),
            rows,
        })
    }
}
