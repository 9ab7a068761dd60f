//! Running a command of the `talweg` crate for Python.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use clap::Command;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};
use serde::Serialize;
use talweg::{
    Error, Notice, Session, Sink, Stopped, TrainingResult, clause, ctc, lm, metrics, read, rescore,
    tm, wer,
};

use crate::error::{UsageError, exception_of};
use crate::keywords::{Keywords, respelt};
use crate::options::Options;
use crate::session::Settings;

#[pyclass(frozen, module = "talweg._native")]
pub struct Stop(Arc<AtomicBool>);

#[pymethods]
impl Stop {
    #[new]
    fn new() -> Self {
        Self(Arc::default())
    }

    fn set(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// `tell` gets each event: its kind, and a text. Results are JSON Lines, and progress is JSON.
#[pyfunction]
pub fn run<'py>(
    name: &str,
    arguments: Bound<'py, PyList>,
    keywords: Bound<'py, PyDict>,
    settings: Settings,
    stop: &Stop,
    tell: Py<PyAny>,
) -> PyResult<()> {
    let session = settings.new_session()?.stopped_by(stop.0.clone());
    let call = Call { arguments, keywords, session, listener: Listener(tell.into()) };
    match name {
        "lm train" => call.train(lm::train),
        "lm eval" => call.one(lm::evaluate),
        "lm score" => call.run(score_lines),
        "lm next" => call.all(lm::next),
        "lm mix" => call.one(lm::mix),
        "lm filter" => call.run(filter),
        "lm sample" => call.run(|options, session, out| {
            lm::sample(options, session, &mut |block| out.results(&block))
        }),
        "lm prune" => call.one(lm::prune),
        "lm vectors" => call.one(lm::vectors),
        "lm neighbors" | "lm neighbours" => call.each(lm::neighbors),
        "lm similarity" => call.all(lm::similarity),
        "lm influence" => call.one(lm::influence),
        "lm quantize" | "lm quantise" => call.one(lm::quantize),
        "lm import" => call.one(lm::import),
        "lm export" => call.one(lm::export),
        "tm train" => call.train(tm::train),
        "tm eval" => call.one(tm::evaluate),
        "tm score" => call.each(tm::score),
        "ctc decode" => call.each(ctc::decode),
        "ctc tune" => call.one(ctc::tune),
        "rescore tune" => call.one(rescore::tune),
        "rescore apply" => call.each(rescore::apply),
        "rescore eval" => call.one(rescore::evaluate),
        "wer score" => call.one(metrics::wer),
        "wer train" => call.train(wer::train),
        "wer predict" => call.run(predict_wer),
        "wer sample" => call.each(wer::sample),
        "wer estimate" => call.one(wer::estimate),
        "wer eval" => call.one(wer::evaluate),
        "wer probe" => call.one(wer::probe),
        "clause train" => call.train(clause::train),
        "clause tag" => call.each(clause::tag),
        "clause eval" => call.one(clause::evaluate),
        "clause analyze" | "clause analyse" => call.one(clause::analyze),
        "clause quantize" => call.one(clause::quantize),
        "read train" => call.train(read::train),
        "read answer" => call.each(read::answer),
        "read eval" => call.one(read::evaluate),
        "read explain" => call.each(read::explain),
        "bleu score" => call.one(metrics::bleu),
        "info" => call.one(talweg::info),
        _ => Err(UsageError::new_err(format!("there is no command {name:?}"))),
    }
}

fn score_lines(
    options: &lm::ScoreOptions,
    session: &Session,
    listener: &Listener,
) -> Result<(), Error> {
    let mut fault = Ok(());
    let result = lm::score(options, session, &mut |block| match block.to_text(session, true) {
        Ok(lines) => listener.tell("results", &lines),
        Err(error) => {
            fault = Err(error.into());
            Err(Stopped)
        }
    });
    fault.and(result)
}

fn filter(
    options: &lm::FilterOptions,
    session: &Session,
    listener: &Listener,
) -> Result<(), Error> {
    match options.output {
        Some(_) => Ok(listener.results(&[lm::filter_to_output(options, session)?])?),
        None => lm::filter(options, session, &mut |kept| listener.results(&kept)),
    }
}

fn predict_wer(
    options: &wer::PredictOptions,
    session: &Session,
    listener: &Listener,
) -> Result<(), Error> {
    match options.wants_summary() {
        true => Ok(listener.results(&[wer::summarize(options, session)?])?),
        false => wer::predict(options, session, &mut |record| listener.results(&[record])),
    }
}

#[derive(Clone)]
struct Listener(Arc<Py<PyAny>>);

impl Listener {
    fn tell(&self, kind: &str, text: &str) -> Result<(), Stopped> {
        Python::try_attach(|py| self.0.call1(py, (kind, text)).ok().map(drop))
            .flatten()
            .ok_or(Stopped)
    }

    fn results(&self, results: &[impl Serialize]) -> Result<(), Stopped> {
        self.tell("results", &results.iter().map(|result| json(result) + "\n").collect::<String>())
    }

    fn notice(&self, command: &Command, notice: Notice) {
        // A caller that no longer listens has stopped the session too.
        _ = match notice {
            Notice::Warning(text) => self.tell("warning", &respelt(command, &text)),
            Notice::Note(text) => self.tell("note", &respelt(command, &text)),
            Notice::Progress(progress) => self.tell("progress", &json(&progress)),
        };
    }
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the keys of results are strings")
}

struct Call<'py> {
    arguments: Bound<'py, PyList>,
    keywords: Bound<'py, PyDict>,
    session: Session,
    listener: Listener,
}

/// A command that returns its result.
type Returning<O, R> = fn(&O, &Session) -> Result<R, Error>;

impl Call<'_> {
    fn one<O: Options, R: Serialize>(self, command: Returning<O, R>) -> PyResult<()> {
        self.run(|options, session, listener| Ok(listener.results(&[command(options, session)?])?))
    }

    fn all<O: Options, R: Serialize>(self, command: Returning<O, Vec<R>>) -> PyResult<()> {
        self.run(|options, session, listener| Ok(listener.results(&command(options, session)?)?))
    }

    fn train<O: Options, F: Serialize>(
        self,
        command: Returning<O, TrainingResult<F>>,
    ) -> PyResult<()> {
        self.run(|options, session, listener| {
            let trained = command(options, session)?;
            trained.check_not_interrupted()?;
            Ok(listener.results(&[trained])?)
        })
    }

    fn each<O: Options, T: Serialize, R>(
        self,
        command: fn(&O, &Session, Sink<T>) -> Result<R, Error>,
    ) -> PyResult<()> {
        self.run(|options, session, listener| {
            command(options, session, &mut |item| listener.results(&[item])).map(drop)
        })
    }

    /// Runs `work` without the interpreter lock.
    fn run<O: Options>(
        self,
        work: impl FnOnce(&O, &Session, &Listener) -> Result<(), Error> + Send,
    ) -> PyResult<()> {
        let mut command = O::augment_args(Command::new("talweg").disable_help_flag(true));
        command.build();
        let options = O::of(&Keywords::new(&command, &self.arguments, &self.keywords)?)?;

        let (listener, observed) = (self.listener.clone(), command.clone());
        let session =
            self.session.observed_by(move |notice| self.listener.notice(&observed, notice));
        let result = self.keywords.py().detach(|| work(&options, &session, &listener));
        result.map_err(|error| exception_of(error.kind(), respelt(&command, &error.to_string())))
    }
}
