//! `rescore tune`, `rescore apply` and `rescore eval`. Each is told how translation models score.

use std::path::PathBuf;

use clap::Args;
use indexmap::IndexMap;
use serde::Serialize;
use talweg_lm::PairModel;
use talweg_metrics::{BleuTokenizer, Metric};
use talweg_report::format::printable;
use talweg_report::{Summarize, Summary};
use talweg_session::{BadOption, Session, Sink, needs, not_both, within};

use crate::features::Model;
use crate::job::{Job, Request};
use crate::list::RECOMBINED;
use crate::{
    Evaluation, Judge, ListFormat, ListOptions, ModelEntry, RescoreError, Result, WORD_COUNT,
    Weights, best_weights, choose, dot,
};

#[derive(Args, Clone, Debug, Default)]
pub struct TuneOptions {
    /// A language model, ARPA file or translation model; give it once for each
    #[arg(short, long = "model", value_name = "MODEL")]
    pub models: Vec<PathBuf>,
    /// What to tune for
    #[arg(long, ignore_case = true, required = true)]
    pub metric: Option<Metric>,
    /// Where to save the weights, as JSON
    #[arg(short, long, value_name = "WEIGHTS")]
    pub output: PathBuf,
    #[command(flatten)]
    pub list: ListOptions,
    /// In JSON Lines, a further field that is a feature; give it once for each
    #[arg(long, value_name = "NAME")]
    pub feature: Vec<String>,
    /// How BLEU cuts sentences into tokens [default: none, or zh for Chinese without spaces]
    #[arg(long)]
    pub tokenize: Option<BleuTokenizer>,
    /// Have the metric ignore case
    #[arg(long)]
    pub lowercase: bool,
    /// Have the metric ignore case and punctuation
    #[arg(long)]
    pub normalize: bool,
    /// How many more searches start from random weights [default: 20]
    #[arg(long, value_name = "N")]
    pub restarts: Option<u16>,
    /// The seed of those [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
}

#[derive(Args, Clone, Debug, Default)]
pub struct ApplyOptions {
    /// The file that `rescore tune` wrote
    #[arg(long, value_name = "WEIGHTS", required_unless_present = "lm_weight")]
    pub weights: Option<PathBuf>,
    /// With no tuning: add so many times each model's natural-log probability to the list's score
    #[arg(long, value_name = "X")]
    pub lm_weight: Option<f64>,
    /// With --lm-weight, what each word gains [default: 0]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    pub word_bonus: Option<f64>,
    /// The models, in the order of tuning [default: as the weights file says]
    #[arg(short, long = "model", value_name = "MODEL")]
    pub models: Vec<PathBuf>,
    /// Take models that differ from those of the tuning, such as quantised copies
    #[arg(long)]
    pub allow_other_models: bool,
    #[command(flatten)]
    pub list: ListOptions,
}

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Tuned {
    #[serde(flatten)]
    pub evaluation: Evaluation,
    pub weights: IndexMap<String, f64>,
    #[serde(skip)]
    pub output: PathBuf,
}

/// The best hypothesis of a sentence.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Choice {
    pub id: String,
    pub text: String,
    /// Its place in the first pass, from 1. Recombined ones come after all those.
    pub rank: usize,
    pub score: f64,
}

pub fn tune(
    options: &TuneOptions,
    session: &Session,
    pair_model: &'static PairModel,
) -> Result<Tuned> {
    let TuneOptions { output, feature: fields, lowercase, normalize, .. } = options.clone();
    let metric = options.metric.ok_or(BadOption("give --metric wer or --metric bleu".into()))?;
    let tokenize = options.tokenize.unwrap_or(BleuTokenizer::None);
    let request = Request {
        models: Model::all(&options.models, pair_model),
        judge: Judge { metric, tokenize, lowercase, normalize },
        chooses_tokenizer: options.tokenize.is_none(),
        format: ListFormat { fields: &fields, ..ListFormat::default() },
        was_recombined: false,
        read: None,
        written: Some(&output),
    };
    check_references(&options.list)?;
    let mut job = Job::read(&options.list, session, request)?;
    let models = options.models.iter().map(|path| ModelEntry::of(path)).collect();
    job.add_features()?;

    let judged = &job.marking.as_ref().expect("there are references").judged;
    let (restarts, seed) = (options.restarts.unwrap_or(20).into(), options.seed.unwrap_or(0));
    let values = session.engine.install(|| best_weights(&job.list, judged, restarts, seed));
    session.check_not_stopped()?;
    let weights = Weights::new(job.judge, models, fields, (&job.list, &values));
    weights.write(&output)?;

    let evaluation = job.finish(&values)?.expect("there are references");
    Ok(Tuned { evaluation, weights: weights.weights, output })
}

/// With references, the figures go to the session's notes.
pub fn apply(
    options: &ApplyOptions,
    session: &Session,
    pair_model: &'static PairModel,
    sink: Sink<Choice>,
) -> Result<()> {
    let (job, weights) = weigh(options, session, pair_model)?;
    let evaluation = job.finish(&weights)?;
    for ((id, hypotheses), choice) in job.list.sentences.iter().zip(choose(&job.list, &weights)) {
        let (text, score) =
            (hypotheses[choice].text.clone(), dot(&weights, &hypotheses[choice].features));
        sink(Choice { id: id.clone(), text, rank: choice + 1, score })?;
    }
    for (label, text) in evaluation.iter().flat_map(|own| own.summary().rows) {
        session.note(format_args!("{label:10}  {text}"));
    }
    Ok(())
}

pub fn evaluate(
    options: &ApplyOptions,
    session: &Session,
    pair_model: &'static PairModel,
) -> Result<Evaluation> {
    check_references(&options.list)?;
    let (job, weights) = weigh(options, session, pair_model)?;
    Ok(job.finish(&weights)?.expect("there are references"))
}

fn check_references(list: &ListOptions) -> Result<(), BadOption> {
    let advice = || BadOption("give the references, as --ref".into());
    if list.references.is_empty() { Err(advice()) } else { Ok(()) }
}

/// The list with its new features, and their weights.
fn weigh<'a>(
    options: &'a ApplyOptions,
    session: &'a Session,
    pair_model: &'static PairModel,
) -> Result<(Job<'a>, Vec<f64>)> {
    let is_untuned = ("--lm-weight", options.lm_weight.is_some());
    not_both(is_untuned, ("--weights", options.weights.is_some()))?;
    needs(("--word-bonus", options.word_bonus.is_some()), is_untuned)?;
    let Some(path) = &options.weights else { return weigh_untuned(options, session, pair_model) };

    let weights = Weights::read(path)?;
    let (fields, tuned_beams) = (&weights.fields, weights.beams);
    let request = Request {
        models: Model::all(&models_of(options, &weights)?, pair_model),
        judge: weights.judge,
        chooses_tokenizer: false,
        format: ListFormat { fields, tuned_beams, ..ListFormat::default() },
        was_recombined: weights.weights.contains_key(RECOMBINED),
        read: Some(path),
        written: None,
    };
    let mut job = Job::read(&options.list, session, request)?;

    let of_models = job.models.iter().flat_map(Model::features).map(|feature| feature.0);
    weights.check(&job.list, &of_models.chain([WORD_COUNT.into()]).collect::<Vec<_>>())?;
    job.add_features()?;
    let values = weights.values_for(&job.list);
    Ok((job, values))
}

/// References are judged by WER, since nothing names a metric.
fn weigh_untuned<'a>(
    options: &'a ApplyOptions,
    session: &'a Session,
    pair_model: &'static PairModel,
) -> Result<(Job<'a>, Vec<f64>)> {
    let lm_weight = options.lm_weight.ok_or(BadOption("give --weights or --lm-weight".into()))?;
    needs(("--lm-weight", true), ("--model", !options.models.is_empty()))?;
    within("--lm-weight", options.lm_weight, 0.0..=1e6)?;
    within("--word-bonus", options.word_bonus, -1e6..=1e6)?;
    let (metric, tokenize) = (Metric::Wer, BleuTokenizer::None);
    let request = Request {
        models: Model::all(&options.models, pair_model),
        judge: Judge { metric, tokenize, lowercase: false, normalize: false },
        chooses_tokenizer: false,
        format: ListFormat::default(),
        was_recombined: false,
        read: None,
        written: None,
    };
    let mut job = Job::read(&options.list, session, request)?;
    job.add_features()?;

    let log_probs: Vec<_> = job.models.iter().flat_map(Model::log_prob_features).collect();
    let weight = |(name, of_first_pass): (&str, f64)| match name {
        WORD_COUNT => options.word_bonus.unwrap_or(0.0),
        _ if log_probs.iter().any(|own| own == name) => lm_weight,
        _ => of_first_pass,
    };
    let values = job.list.feature_names().zip(job.list.first_pass_weights()).map(weight).collect();
    Ok((job, values))
}

fn models_of(options: &ApplyOptions, weights: &Weights) -> Result<Vec<PathBuf>> {
    let (mut paths, tuned) = (options.models.clone(), weights.models.len());
    if paths.is_empty() {
        paths.extend(weights.models.iter().map(|model| model.path.clone()));
        if let Some(path) = paths.iter().find(|path| !path.exists()) {
            return Err(RescoreError::ModelMoved(path.clone()));
        }
    } else if paths.len() != tuned {
        let given = paths.len();
        let advice =
            format!("the weights were tuned with {tuned} of --model, and there are {given} here");
        return Err(BadOption(advice).into());
    }
    if !options.allow_other_models {
        weights.check_models(&paths)?;
    }
    Ok(paths)
}

impl Summarize for Tuned {
    fn summary(&self) -> Summary {
        let used = self.weights.iter().filter(|(_, weight)| **weight != 0.0);
        let used: Vec<_> =
            used.map(|(name, weight)| format!("{} {weight:.3}", printable(name))).collect();
        let mut summary = self.evaluation.summary();
        summary.rows.push(("weights", used.join(", ")));
        summary.rows.push(("saved as", self.output.display().to_string()));
        summary
    }
}
