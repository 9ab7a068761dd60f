//! `read answer`: a stream of questions, and an answer to each.

use std::fmt;
use std::path::Path;

use clap::Args;
use indexmap::IndexMap;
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
    /// Questions: JSON Lines, CSV, TSV, .xlsx, bAbI, CBT or CamRest. With --question, also one document
    /// in plain text, and for a classifier a text on each line; - for standard input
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
    /// Add the probability of every answer
    #[arg(long)]
    pub probabilities: bool,
    /// Put this before the names of the fields that are added to a record, such as new_
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    pub prefix: String,
    /// Leaves each record as it is. It has no flag, since the form of the output decides it.
    #[arg(skip)]
    pub no_added_fields: bool,
    /// Gives each probability a field of its own, as a table needs. Nor has this a flag.
    #[arg(skip)]
    pub as_columns: bool,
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
    /// Of every choice, if they are asked for.
    #[serde(skip)]
    pub probabilities: IndexMap<String, f32>,
}

/// Why an answer's confidence may mean nothing.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    EmptyDocument,
    UnseenQuestion,
    /// Documents nearly always name this answer, and this one does not.
    NotMentioned,
}

pub(crate) struct Answer {
    pub text: String,
    pub confidence: f32,
    pub doubt: Option<Doubt>,
    /// Of every choice. It is empty unless they are asked for.
    probabilities: IndexMap<String, f32>,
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
        let mut answer = Answer {
            text,
            confidence: prediction.probabilities[best],
            doubt,
            probabilities: IndexMap::new(),
        };
        if self.settings.named_answers.get(best) == Some(&true) && !self.is_named(question, best) {
            answer.confidence = answer.confidence.min(self.settings.unnamed_accuracy);
            answer.doubt.get_or_insert(Doubt::NotMentioned);
        }
        answer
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
        let keep = |Query { question, .. }, found| {
            options.answer(&data, (question, items[question].1), &found)
        };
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
            return Err(BadOption("give DATA or --document".into()).into());
        }
        not_both(document, data)?;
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
        needs(
            ("--document", self.document.is_some()),
            ("--question", !self.question.is_empty() || model.is_classifier()),
        )?;
        let questions = Questions {
            classifies: Some(model.is_classifier()),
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

    pub(crate) fn answer(
        &self,
        data: &Encoded,
        (question, doubt): (usize, Option<Doubt>),
        prediction: &Prediction,
    ) -> Answer {
        let mut answer = data.answer(question, prediction, doubt);
        let named = |(place, &own): (usize, &f32)| (data.choice(question, place).text.into(), own);
        answer.probabilities.extend(
            prediction.probabilities.iter().enumerate().filter(|_| self.probabilities).map(named),
        );
        answer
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
            let mut results = Record::default()
                .with("predicted_answer", &predicted_answer)
                .with("confidence", &confidence)
                .with("doubt", &doubt);
            if self.as_columns {
                answer
                    .probabilities
                    .iter()
                    .for_each(|(name, own)| results.set(&format!("p_{name}"), own));
            } else if self.probabilities {
                results.set("probabilities", &answer.probabilities);
            }
            record = record.extended(&source, &self.prefix, &extend(results))?;
        }
        Ok(Answered {
            record,
            doc,
            question,
            predicted_answer,
            confidence,
            doubt,
            probabilities: answer.probabilities.clone(),
        })
    }
}

impl Answered {
    /// The answer, its confidence and any doubt.
    pub(crate) fn outcome(&self) -> String {
        let doubt = match self.doubt {
            None => "",
            Some(Doubt::EmptyDocument) => ", empty document",
            Some(Doubt::UnseenQuestion) => ", unseen question",
            Some(Doubt::NotMentioned) => ", not mentioned",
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
        if !self.question.is_empty() {
            write!(out, "{}  ", printable(&self.question))?;
        }
        write!(out, "{}", self.outcome())?;
        self.probabilities
            .iter()
            .try_for_each(|(answer, own)| write!(out, "  {} {own:.2}", printable(answer)))
    }
}
