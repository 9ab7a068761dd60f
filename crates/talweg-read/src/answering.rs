//! `read answer`: a stream of questions, and an answer to each.

use std::fmt;
use std::path::Path;

use clap::Args;
use serde::Serialize;
use talweg_report::Report;
use talweg_report::format::printable;
use talweg_session::{BadOption, ModelRef, Session, Sink, needs, not_both, within};
use talweg_text::{Input, Record};

use crate::batch::Query;
use crate::corpus::Corpus;
use crate::encoded::Encoded;
use crate::ensemble::Prediction;
use crate::{InputOptions, Item, Questions, Reader, Result, Warning};

/// So much is read before it is answered.
const MOST_QUESTIONS: usize = 2048;
const MOST_BYTES: usize = 4 << 20;

/// What to ask, and of which model.
#[derive(Args, Clone, Debug, Default)]
#[command(about = None, long_about = None)]
pub struct AnswerOptions {
    /// Questions: JSON Lines, CSV, TSV, bAbI, CBT or CamRest. With --question, also one document in
    /// plain text; - for standard input
    #[arg(value_name = "DATA")]
    pub data: Vec<Input>,
    /// The model
    #[arg(short, long, value_name = "MODEL")]
    pub model: ModelRef<Reader>,
    /// The text of one document, in place of DATA
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub document: Option<String>,
    /// Ask this of every document. Repeat it for more questions
    #[arg(long, value_name = "TEXT")]
    pub question: Vec<String>,
    /// The candidates of every question, with | between them
    #[arg(long, value_name = "A|B")]
    pub candidates: Option<String>,
    /// Give no answer below this confidence, from 0 to 1
    #[arg(long, value_name = "X", default_value_t = 0.0, alias = "min-confidence")]
    pub threshold: f32,
    /// Put this before the names of the fields that are added to a record, such as new_
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    pub prefix: String,
    /// Leaves each record as it is. It has no flag, since the form of the output decides it.
    #[arg(skip)]
    pub no_added_fields: bool,
    #[command(flatten)]
    pub input: InputOptions,
}

/// A question with its answer. It serialises as its record, and displays as one line.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Answered {
    /// With `predicted_answer`, `confidence` and `doubt` added.
    pub record: Record,
    /// The name of its document.
    #[serde(skip)]
    pub doc: Option<String>,
    #[serde(skip)]
    pub question: String,
    /// `None` if the model abstains.
    #[serde(skip)]
    pub predicted_answer: Option<String>,
    #[serde(skip)]
    pub confidence: f32,
    #[serde(skip)]
    pub doubt: Option<Doubt>,
}

/// Why an answer's confidence may mean nothing.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    EmptyDocument,
    UnseenQuestion,
}

pub(crate) struct Answer {
    pub text: String,
    pub confidence: f32,
    pub doubt: Option<Doubt>,
}

impl Answer {
    /// `None` if the model abstains. With any threshold above 0, it does so in doubt too.
    pub fn given(&self, threshold: f32) -> Option<&str> {
        let is_sure = self.doubt.is_none() && self.confidence >= threshold;
        (is_sure || threshold == 0.0).then_some(&self.text)
    }
}

/// Counts doubts, for one warning of each kind.
#[derive(Default)]
pub(crate) struct Doubts {
    empty: usize,
    unseen: usize,
    example: Option<String>,
}

impl Doubts {
    pub fn of(&mut self, model: &Reader, item: &Item) -> Option<Doubt> {
        if item.document.is_empty() {
            self.empty += 1;
            return Some(Doubt::EmptyDocument);
        }
        model.is_unseen(&item.question).then(|| {
            self.unseen += 1;
            self.example.get_or_insert_with(|| item.question.clone());
            Doubt::UnseenQuestion
        })
    }

    pub fn warn(self, session: &Session) {
        if let Some(example) = self.example {
            session.warn(Warning::UnseenQuestions { count: self.unseen, example });
        }
        if self.empty > 0 {
            session.warn(Warning::EmptyDocuments(self.empty));
        }
    }
}

impl Encoded<'_> {
    pub fn answer(&self, question: usize, prediction: &Prediction, doubt: Option<Doubt>) -> Answer {
        let best = prediction.best();
        let text = self.choice(question, best).text.into();
        Answer { text, confidence: prediction.probabilities[best], doubt }
    }
}

/// Questions that are read, and wait for their answers.
#[derive(Default)]
pub(crate) struct Waiting {
    pub corpus: Corpus,
    pub items: Vec<(Item, Option<Doubt>)>,
    bytes: usize,
}

pub fn answer(options: &AnswerOptions, session: &Session, sink: Sink<Answered>) -> Result<()> {
    options.check(None)?;
    let (model, engine) = (options.model.open_with(Reader::open)?, &session.engine);
    options.stream(session, &model, MOST_QUESTIONS, |Waiting { corpus, items, .. }| {
        let data = Encoded::new(&model, &corpus);
        let queries: Vec<_> = (0..items.len()).map(Query::clean).collect();
        let keep = |Query { question, .. }, found| data.answer(question, &found, items[question].1);
        let answers =
            engine.install(|| model.ensemble().predict((engine.cpu, &data), &queries, keep))?;

        for ((item, _), answer) in items.into_iter().zip(answers) {
            sink(options.answered(item, &answer, |results| results)?)?;
        }
        Ok(())
    })
}

impl AnswerOptions {
    /// Also that a `report` could be saved.
    pub(crate) fn check(&self, report: Option<&Path>) -> Result<()> {
        let (data, document) =
            (("DATA", !self.data.is_empty()), ("--document", self.document.is_some()));
        if !data.1 && !document.1 {
            return Err(BadOption("give DATA, or --document with --question".into()).into());
        }
        not_both(document, data)?;
        needs(document, ("--question", !self.question.is_empty()))?;
        let field = ("--candidates-field", self.input.candidates_field.is_some());
        not_both(("--candidates", self.candidates.is_some()), field)?;
        within("--threshold", Some(self.threshold), 0.0..=1.0)?;

        let read = self.data.iter().map(AsRef::as_ref).chain([self.model.path.as_path()]);
        Ok(Report::check_path(report, &read.collect::<Vec<_>>())?)
    }

    /// Hands on at `most` so many questions at a time. Those before a fault are handed on too.
    pub(crate) fn stream(
        &self,
        session: &Session,
        model: &Reader,
        most: usize,
        mut work: impl FnMut(Waiting) -> Result<()>,
    ) -> Result<()> {
        let questions = Questions {
            document: self.document.as_deref(),
            asked: &self.question,
            candidates: self.candidates.as_deref(),
            ..Questions::of(&self.data, &self.input)
        };
        let mut faults = session.faults(self.input.on_error);
        let (mut waiting, mut doubts) = (Waiting::default(), Doubts::default());
        let read = questions.each(&mut faults, |item| {
            waiting.bytes += item.record.size_in_bytes();
            let checked = model.check_candidates(&item);
            let taken =
                checked.and_then(|()| waiting.corpus.push(&item, None, model.settings.arch));
            if taken.is_ok() {
                let doubt = doubts.of(model, &item);
                waiting.items.push((item, doubt));
            }
            if waiting.items.len() >= most || waiting.bytes >= MOST_BYTES {
                work(std::mem::take(&mut waiting))?;
            }
            Ok(taken)
        });
        if !waiting.items.is_empty() {
            work(waiting)?;
        }
        read?;

        doubts.warn(session);
        session.warn_of_skipped(&faults);
        Ok(())
    }

    /// `extend` may add to the fields that the record gets.
    pub(crate) fn answered(
        &self,
        item: Item,
        answer: &Answer,
        extend: impl FnOnce(Record) -> Record,
    ) -> Result<Answered> {
        let Item { mut record, source, doc, question, .. } = item;
        let Answer { confidence, doubt, .. } = *answer;
        let predicted_answer = answer.given(self.threshold).map(String::from);
        if !self.no_added_fields {
            let results = Record::default()
                .with("predicted_answer", &predicted_answer)
                .with("confidence", &confidence)
                .with("doubt", &doubt);
            record = record.extended(&source, &self.prefix, &extend(results))?;
        }
        Ok(Answered { record, doc, question, predicted_answer, confidence, doubt })
    }
}

impl Answered {
    /// The answer, its confidence and any doubt.
    pub(crate) fn outcome(&self) -> String {
        let doubt = match self.doubt {
            None => "",
            Some(Doubt::EmptyDocument) => ", empty document",
            Some(Doubt::UnseenQuestion) => ", unseen question",
        };
        let given = printable(self.predicted_answer.as_deref().unwrap_or("no answer"));
        format!("{given} ({:.2}{doubt})", self.confidence)
    }
}

impl fmt::Display for Answered {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if let Some(doc) = &self.doc {
            write!(out, "{}  ", printable(doc))?;
        }
        write!(out, "{}  {}", printable(&self.question), self.outcome())
    }
}
