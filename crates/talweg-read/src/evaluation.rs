//! `read eval`: how often a model is right, how well it knows that, and what one mask does to it.

mod summary;

use std::collections::BTreeSet;
use std::path::PathBuf;

use clap::Args;
use indexmap::IndexMap;
use serde::Serialize;
use talweg_kernels::Cpu;
use talweg_metrics::{Confusion, Detection};
use talweg_nn::graph;
use talweg_nn::random::{Shuffle, generator};
use talweg_report::Report;
use talweg_session::{ModelRef, Session};
use talweg_text::Input;
use talweg_text::names::Spellings;

use crate::answering::Doubts;
use crate::batch::Query;
use crate::corpus::{Corpus, Question, question_key};
use crate::encoded::Encoded;
use crate::ensemble::Prediction;
use crate::{Answer, InputOptions, Questions, ReadError, Reader, Result, Warning};

/// Only the commonest questions get a figure of their own.
const MOST_QUESTIONS_SHOWN: usize = 50;
const MOST_ANSWERS_COMPARED: usize = 500;
const USUALLY_MASKED: usize = 200;
const BINS: usize = 10;
const THRESHOLDS: [f64; 7] = [0.0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95];

#[derive(Args, Clone, Debug, Default)]
pub struct EvalOptions {
    /// Answered questions or labelled texts: JSON Lines, CSV, TSV, .xlsx, fastText, bAbI, CBT or CamRest; - for standard input
    #[arg(required = true, value_name = "DATA")]
    pub data: Vec<Input>,
    /// The model
    #[arg(short, long, value_name = "MODEL")]
    pub model: ModelRef<Reader>,
    /// Mask each word in turn for this many of the questions, drawn at random; 0 for none [default: 200]
    #[arg(long, value_name = "N")]
    pub masked: Option<usize>,
    /// Write an HTML report
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    #[command(flatten)]
    pub input: InputOptions,
}

#[derive(Clone, Debug, Serialize)]
pub struct Evaluation {
    #[serde(flatten)]
    pub all: Tally,
    /// These three are missing for cloze questions, and for over 500 answers. Rows of the matrix are the true ones.
    pub macro_f1: Option<f64>,
    pub by_answer: IndexMap<String, Detection>,
    pub confusion: Option<Confusion>,
    /// Those that are asked more than once, the commonest first.
    pub by_question: IndexMap<String, Tally>,
    /// The mean distance between confidence and accuracy, over the bins.
    pub calibration_error: f64,
    /// By tenths of confidence, leaving out the empty ones.
    pub calibration: Vec<Tally>,
    pub thresholds: Vec<Threshold>,
    pub masking: Option<Masking>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// Means are `None` if there are no questions.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Tally {
    pub questions: usize,
    pub accuracy: Option<f64>,
    pub mean_confidence: Option<f64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Threshold {
    pub threshold: f64,
    /// Those that the model answers.
    #[serde(flatten)]
    pub answered: Tally,
}

/// Accuracies on a sample of the questions, from masking each word of their documents in turn.
#[derive(Clone, Debug, Serialize)]
pub struct Masking {
    pub questions: usize,
    pub clean: f64,
    /// The mean over the words.
    pub random: f64,
    /// Right with no mask and with each.
    pub worst_case: f64,
}

impl Tally {
    fn of<'a>(answers: impl IntoIterator<Item = &'a (Answer, bool)>) -> Self {
        let (mut questions, mut right, mut confidence) = (0, 0.0, 0.0);
        for (answer, is_right) in answers {
            questions += 1;
            right += f64::from(*is_right);
            confidence += f64::from(answer.confidence);
        }
        let mean = |total: f64| (questions > 0).then(|| total / questions as f64);
        Self { questions, accuracy: mean(right), mean_confidence: mean(confidence) }
    }
}

pub fn evaluate(options: &EvalOptions, session: &Session) -> Result<Evaluation> {
    let read = options.data.iter().map(AsRef::as_ref).chain([options.model.path.as_path()]);
    Report::check_path(options.report.as_deref(), &read.collect::<Vec<_>>())?;
    let (model, engine) = (options.model.open_with(Reader::open)?, &session.engine);

    let questions = Questions {
        classifies: Some(model.is_classifier()),
        ..Questions::of(&options.data, &options.input)
    };
    let mut faults = session.faults(options.input.on_error);
    let (mut corpus, mut doubts, mut noted) = (Corpus::default(), Doubts::default(), Vec::new());
    let unanswered = questions.each_answered(&mut faults, |item, answer| {
        model.check_candidates(item)?;
        corpus.push(item, Some(answer), model.settings.arch)?;
        noted.push(doubts.of(&model, item));
        Ok(())
    })?;
    if noted.is_empty() {
        return Err(ReadError::TooFew { name: questions.name(), found: 0, least: 1 });
    }

    let data = Encoded::new(&model, &corpus);
    let queries: Vec<_> = (0..noted.len()).map(Query::clean).collect();
    let keep = |Query { question, .. }, prediction: Prediction| {
        let is_right = data.truth(question) == Some(prediction.best());
        (data.answer(question, &prediction, noted[question]), is_right)
    };
    let (on, masked) = ((engine.cpu, &data), options.masked.unwrap_or(USUALLY_MASKED));
    let answers = engine.install(|| model.ensemble().predict(on, &queries, keep))?;
    let masking = engine.install(|| Masking::new(&model, on, &answers, masked))?;

    doubts.warn(session);
    if unanswered > 0 {
        session.warn(Warning::Unanswered(unanswered));
    }
    let lost: Vec<_> = (0..noted.len()).filter(|&own| data.truth(own).is_none()).collect();
    if let Some(answer) = lost.first().and_then(|&own| corpus.questions[own].answer) {
        session
            .warn(Warning::OutOfReach { count: lost.len(), example: corpus.text(answer).into() });
    }
    session.warn_of_skipped(&faults);

    let confusion = confusion(&model, &corpus, &answers);
    let evaluation = Evaluation {
        masking,
        warnings: session.warnings(),
        ..Evaluation::of_answers(&corpus, &answers, confusion)
    };
    if let Some(path) = &options.report {
        evaluation.page(options).save(path, &session.warnings())?;
    }
    Ok(evaluation)
}

/// Of the answers that are ever true or given, in the order of their names.
fn confusion(model: &Reader, corpus: &Corpus, answers: &[(Answer, bool)]) -> Option<Confusion> {
    if model.settings.is_cloze {
        return None;
    }
    let mut spellings = Spellings::default();
    model.settings.answers.iter().for_each(|known| _ = spellings.usual(known));
    let pair = |(question, own): (&Question, &(Answer, bool))| {
        Some([spellings.usual(corpus.text(question.answer?)), own.0.text.clone()])
    };
    let pairs: Vec<_> = corpus.questions.iter().zip(answers).filter_map(pair).collect();
    let classes = Vec::from_iter(BTreeSet::from_iter(pairs.iter().flatten()));
    let place = |name: &String| classes.partition_point(|&other| other < name);
    let places = pairs.iter().map(|[truth, given]| (place(truth), place(given)));
    (classes.len() <= MOST_ANSWERS_COMPARED)
        .then(|| Confusion::new(classes.iter().copied().cloned().collect(), places))
}

impl Evaluation {
    fn of_answers(
        corpus: &Corpus,
        answers: &[(Answer, bool)],
        confusion: Option<Confusion>,
    ) -> Self {
        let mut groups = IndexMap::<_, (&str, Vec<_>)>::new();
        for (question, answer) in corpus.questions.iter().zip(answers) {
            let text = corpus.text(question.text);
            groups.entry(question_key(text)).or_insert((text, Vec::new())).1.push(answer);
        }
        groups.retain(|key, own| !key.is_empty() && own.1.len() > 1);
        groups.sort_by(|_, a, _, b| b.1.len().cmp(&a.1.len()));
        let groups = groups.into_values().take(MOST_QUESTIONS_SHOWN);

        let bin = |own: &Answer| ((own.confidence * BINS as f32) as usize).min(BINS - 1);
        let bins =
            (0..BINS).map(|index| Tally::of(answers.iter().filter(|own| bin(&own.0) == index)));
        let calibration: Vec<_> = bins.filter(|own| own.questions > 0).collect();
        let distance =
            |own: &Tally| Some((own.accuracy? - own.mean_confidence?).abs() * own.questions as f64);
        let threshold = |threshold: f64| {
            let given = answers.iter().filter(|own| own.0.given(threshold as f32).is_some());
            Threshold { threshold, answered: Tally::of(given) }
        };
        Self {
            all: Tally::of(answers),
            macro_f1: confusion.as_ref().map(Confusion::macro_f1),
            by_answer: confusion
                .iter()
                .flat_map(Confusion::detections)
                .map(|(name, own)| (name.into(), own))
                .collect(),
            confusion,
            by_question: groups.map(|(text, own)| (text.into(), Tally::of(own))).collect(),
            calibration_error: calibration.iter().filter_map(distance).sum::<f64>()
                / answers.len() as f64,
            calibration,
            thresholds: THRESHOLDS.map(threshold).into(),
            masking: None,
            warnings: Vec::new(),
        }
    }
}

impl Masking {
    /// Runs on the current pool.
    fn new(
        model: &Reader,
        on @ (_, data): (Cpu, &Encoded),
        answers: &[(Answer, bool)],
        most: usize,
    ) -> graph::Result<Option<Self>> {
        let (questions, order) =
            (most.min(answers.len()), Shuffle::new(answers.len() as u64, &mut generator(0, &[])));
        let [mut clean, mut random, mut worst_case] = [0.0; 3];
        for question in (0..questions).map(|index| order.at(index as u64) as usize) {
            let (truth, is_right) = (data.truth(question), answers[question].1);
            let masked = |place| Query::masked(question, place);
            let queries: Vec<_> = data.maskable(question).into_iter().map(masked).collect();
            let mut right =
                model.ensemble().predict(on, &queries, |_, own| Some(own.best()) == truth)?;
            right.extend(right.is_empty().then_some(is_right));
            clean += f64::from(is_right);
            random += right.iter().filter(|&&own| own).count() as f64 / right.len() as f64;
            worst_case += f64::from(is_right && !right.contains(&false));
        }
        let [clean, random, worst_case] =
            [clean, random, worst_case].map(|own| own / questions as f64);
        Ok((questions > 0).then_some(Self { questions, clean, random, worst_case }))
    }
}
