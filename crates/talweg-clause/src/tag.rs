//! `clause tag`: streaming text or records through a model.

mod page;

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::value::RawValue;
use talweg_nn::Engine;
use talweg_nn::graph::GraphError;
use talweg_report::Report;
use talweg_session::{ModelRef, Session, Sink, not_both};
use talweg_text::{Faults, Input, Record};

use self::page::Page;
use crate::cutting::{Cut, Cutter};
use crate::ensemble::History;
use crate::input::predictions::{PREDICTED_LABEL, PROBABILITIES, PROBABILITY_PREFIX};
use crate::input::{Clauses, TextFile, text_files};
use crate::language::WordCounts;
use crate::network::Encoded;
use crate::settings::MOST_WINDOW;
use crate::windows::Queue;
use crate::{Clause, ClauseError, Format, InputOptions, Prediction, Result, Tagger, Warning};

const CLAUSES_FOR_A_THREAD: usize = 1536;
/// Records may have large fields that only pass through.
const MOST_WAITING_BYTES: usize = 32 << 20;

#[derive(Args, Clone, Debug, Default)]
pub struct TagOptions {
    /// Plain text, .docx, a folder of those, or records: JSON Lines, CSV, TSV, .xlsx or XML; - for standard input
    #[arg(required = true, value_name = "INPUT")]
    pub inputs: Vec<Input>,
    /// The model [default: builtin:en, the one for English that is in the program]
    #[arg(short, long, value_name = "MODEL")]
    pub model: Option<ModelRef<Tagger>>,
    /// Take each record as a whole document, and cut it into clauses
    #[arg(long)]
    pub segment: bool,
    /// Take each line of plain text as a clause
    #[arg(long)]
    pub lines: bool,
    /// Put the least certain clauses first, each with a blank label to correct it in
    #[arg(long)]
    pub uncertain_first: bool,
    /// Tag even a text that is not in the model's language
    #[arg(long)]
    pub any_language: bool,
    /// Put this before the names of the fields that are added to a record, such as new_
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    pub prefix: String,
    /// What is added to each record. It has no flag, since the form of the output decides it.
    #[arg(skip)]
    pub added_fields: AddedFields,
    /// Write an HTML report
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    #[command(flatten)]
    pub input: InputOptions,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum AddedFields {
    /// `predicted_label`, and `probabilities` by label.
    #[default]
    Nested,
    /// `predicted_label`, and `p_LABEL` for each label, as columns of a table.
    Flat,
    /// Those, with the `confidence`, a blank `label`, and all that tells a row's place in its text.
    ForCorrecting,
    Nothing,
}

/// A labelled clause. It serialises as its record.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Tagged {
    /// With the added fields. A clause that was cut from a text has `text`, `begin` and `end` too.
    pub record: Record,
    #[serde(skip)]
    pub text: String,
    /// All the model's, in the order of the probabilities.
    #[serde(skip)]
    pub labels: Arc<[String]>,
    #[serde(skip)]
    pub prediction: Prediction,
    #[serde(skip)]
    pub starts_document: bool,
    /// How many line breaks come before it, up to 2.
    #[serde(skip)]
    pub breaks: usize,
}

pub fn tag(options: &TagOptions, session: &Session, sink: Sink<Tagged>) -> Result<()> {
    let model = Tagger::or_built_in(options.model.as_ref());
    not_both(("--lines", options.lines), ("--segment", options.segment))?;
    let read = options.inputs.iter().map(AsRef::as_ref).chain([model.path.as_path()]);
    Report::check_path(options.report.as_deref(), &read.collect::<Vec<_>>())?;
    let tagger = model.open_with(Tagger::open)?;
    options.input.check(&options.inputs)?;
    let files = text_files(&options.inputs, session)?;
    let mut waiting = Vec::new();
    let mut wait_or_pass_on = |tagged| match options.uncertain_first {
        true => {
            waiting.push(tagged);
            Ok(())
        }
        false => sink(tagged),
    };

    let is_genre_idle = options.input.genre.is_some() && tagger.settings.genres.is_empty();
    let mut labeller = Labeller {
        tagger: &tagger,
        engine: &session.engine,
        options,
        labels: tagger.settings.labels.as_slice().into(),
        queue: Queue::default(),
        waiting_bytes: 0,
        history: History::new(),
        document: Clause::default(),
        warning: is_genre_idle.then_some(Warning::NoGenres),
        page: options.report.as_ref().map(|_| Page::new(&tagger.settings.labels)),
        words: Default::default(),
        numbers: [0; 2],
        sink: &mut wait_or_pass_on,
    };
    let mut faults = session.faults(options.input.on_error);
    for file in files {
        labeller.words = (file.input.to_string(), WordCounts::default());
        labeller.read(file, &mut faults)?;
        labeller.check_language()?;
    }
    labeller.flush(true)?;

    labeller.warning.inspect(|warning| session.warn(warning));
    session.warn_of_skipped(&faults);
    if let Some((page, path)) = labeller.page.zip(options.report.as_ref()) {
        page.finish(&model.path, &options.inputs).save(path, &session.warnings())?;
    }
    waiting.sort_by(|a, b| a.prediction.confidence().total_cmp(&b.prediction.confidence()));
    Ok(waiting.into_iter().try_for_each(sink)?)
}

impl Tagger {
    pub(crate) fn cutter<'a, D: Send>(&'a self, engine: &'a Engine) -> Option<Cutter<'a, D>> {
        self.segmenter.as_ref().map(|segmenter| Cutter::new(engine, &self.vocabulary, segmenter))
    }
}

/// Takes clauses, and hands them on with their labels, a few thousand at a time.
struct Labeller<'a, 'b> {
    tagger: &'a Tagger,
    engine: &'a Engine,
    options: &'a TagOptions,
    labels: Arc<[String]>,
    queue: Queue<Encoded, (Clause, usize)>,
    waiting_bytes: usize,
    history: History,
    /// The one that is being cut.
    document: Clause,
    warning: Option<Warning>,
    page: Option<Page<'a>>,
    /// Of the file that is being read, with its name.
    words: (String, WordCounts),
    /// Of the last document, and of the last clause in it.
    numbers: [usize; 2],
    sink: Sink<'b, Tagged>,
}

impl Labeller<'_, '_> {
    fn read(&mut self, file: TextFile, faults: &mut Faults) -> Result<()> {
        let (options, input) = (self.options, &file.input);
        let placed = |mut clause: Clause| {
            if let Some(document) = &file.document {
                clause.genre = clause.genre.or(file.genre.clone());
                clause.record = clause.record.with("doc", document).with("genre", &clause.genre);
                clause.document = file.document.clone();
            }
            clause
        };
        let (mut reader, format) = options.input.open(input)?;
        let is_plain = format == Format::Text;
        let is_cut_already = if is_plain { options.lines } else { !options.segment };
        if is_cut_already {
            let mut clauses = Clauses::new((reader, format), &options.input)?;
            while let Some((clause, ())) = clauses.next(faults, Clause::check_length)? {
                self.push(placed(clause), 0)?;
            }
            return Ok(());
        }

        let (name, cutter) = (input.to_string(), self.tagger.cutter(self.engine));
        let mut cutter = cutter.ok_or_else(|| ClauseError::NoSegmenter(name.clone()))?;
        let emit = &mut |cut| self.push_cut(cut);
        if is_plain {
            let (mut record, genre) = (Record::default(), options.input.genre.clone());
            if options.inputs.len() > 1 {
                record.set("doc", &name);
            }
            cutter.start(placed(Clause {
                record,
                source: name.into(),
                genre,
                ..Clause::default()
            }));
            // A line that was skipped would put all later offsets out, so faults end the run.
            while let Some(line) = reader.next_line_as_written()? {
                cutter.feed(line, emit)?;
            }
        } else {
            let mut documents = Clauses::new((reader, format), &options.input)?;
            while let Some((mut document, ())) = documents.next(faults, |_| Ok(()))? {
                let text = std::mem::take(&mut document.text);
                options.input.remove_text(&mut document.record);
                make_room_for_clause(&mut document.record);
                cutter.start(document);
                cutter.feed(&text, emit)?;
            }
        }
        cutter.finish(emit)
    }

    fn push_cut(&mut self, cut: Cut<Clause>) -> Result<()> {
        let Cut { opens, text, begin, breaks } = cut;
        let starts_document = opens.map(|document| self.document = document).is_some();
        let mut clause = Clause { text, starts_document, ..self.document.clone() };
        let end = begin + clause.text.chars().count();
        clause.record =
            clause.record.with("text", &clause.text).with("begin", &begin).with("end", &end);
        self.push(clause, breaks)
    }

    fn is_for_correcting(&self) -> bool {
        self.options.uncertain_first || self.options.added_fields == AddedFields::ForCorrecting
    }

    fn check_language(&self) -> Result<()> {
        let (name, words) = &self.words;
        if self.options.any_language { Ok(()) } else { words.check(&self.tagger.settings, name) }
    }

    fn push(&mut self, mut clause: Clause, breaks: usize) -> Result<()> {
        if self.is_for_correcting() {
            let [document, number] = self.numbers;
            self.numbers =
                if clause.starts_document { [document + 1, 1] } else { [document, number + 1] };
            let name = clause.document.clone().unwrap_or_else(|| match self.numbers[0] {
                1 => clause.source.to_string(),
                document => format!("{} ({document})", clause.source),
            });
            self.options.input.make_correctable(&mut clause, &name, self.numbers[1]);
        }
        if self.warning.is_none() {
            self.warning =
                clause.genre.as_ref().and_then(|genre| self.tagger.doubt_of_genre(genre));
        }
        let (encoded, starts_document) = self.tagger.encode(&clause);
        self.words.1.add(&encoded.tokens);
        self.waiting_bytes += clause.record.size_in_bytes();
        self.queue.push(encoded, starts_document, (clause, breaks));
        let is_full = self.queue.waiting() >= CLAUSES_FOR_A_THREAD * self.engine.threads();
        if is_full || self.waiting_bytes > MOST_WAITING_BYTES { self.flush(false) } else { Ok(()) }
    }

    fn flush(&mut self, is_end: bool) -> Result<()> {
        self.check_language()?;
        let (engine, ensemble, history) = (self.engine, self.tagger.ensemble(), &mut self.history);
        let done: Result<_, GraphError> =
            self.queue.take((ensemble.reach(), MOST_WINDOW), is_end, |run, windows| {
                engine.install(|| ensemble.predict(engine.cpu, run, windows, history))
            });
        self.waiting_bytes = 0;
        for (prediction, (clause, breaks)) in done? {
            if let Some(page) = &mut self.page {
                page.add(&clause, breaks, &prediction);
            }
            let Clause { mut record, source, text, starts_document, .. } = clause;
            if self.options.added_fields != AddedFields::Nothing {
                record =
                    record.extended(&source, &self.options.prefix, &self.results(&prediction))?;
            }
            let labels = self.labels.clone();
            (self.sink)(Tagged { record, text, labels, prediction, starts_document, breaks })?;
        }
        Ok(())
    }

    fn results(&self, prediction: &Prediction) -> Record {
        let mut results = Record::default().with(PREDICTED_LABEL, &self.labels[prediction.class()]);
        if self.is_for_correcting() {
            results.set("confidence", &prediction.confidence());
        }
        let probabilities = self.labels.iter().zip(&prediction.probabilities);
        if self.options.added_fields != AddedFields::Nested {
            probabilities
                .for_each(|(label, own)| results.set(&format!("{PROBABILITY_PREFIX}{label}"), own));
        } else {
            results.set(PROBABILITIES, &probabilities.collect::<IndexMap<_, _>>());
        }
        results
    }
}

/// Each clause gets these fields, and its `document`'s own must not be lost to them.
fn make_room_for_clause(document: &mut Record) {
    for name in ["text", "begin", "end"] {
        if let Ok(own) = document.get::<Box<RawValue>>(&[name], "") {
            document.remove(&[name]);
            document.set(&format!("document_{name}"), &own);
        }
    }
}
