//! `wer eval`: predictions against true rates.

mod report;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use indexmap::IndexMap;
use serde::Serialize;
use talweg_metrics::{Confusion, ErrorCounts, area_under_curve, kendall, pearson, wilcoxon};
use talweg_nn::projection::MOST_POINTS;
use talweg_session::{ModelRef, Session, needs};
use talweg_text::names::Spellings;

use crate::features::are_wrong;
use crate::predictor::ModelOutput;
use crate::train::MOST_CLASSES;
use crate::truth::Truth;
use crate::{
    Ensemble, Estimate, Group, InputOptions, Prediction, Predictor, Result, Utterance, Utterances,
    Warning, WerError,
};

#[derive(clap::Args, Clone, Debug, Default)]
pub struct EvalOptions {
    /// The model. Several are compared and averaged
    #[arg(short, long, value_name = "MODEL", required = true)]
    pub model: Vec<ModelRef<Predictor>>,
    /// Measure for each value of these fields too
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    pub by: Vec<String>,
    /// The percentage of true rates that intervals should cover [default: 80]
    #[arg(long, value_name = "PERCENT")]
    pub interval: Option<u8>,
    /// Write an HTML report
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    #[command(flatten)]
    pub input: InputOptions,
}

#[derive(Clone, Debug, Serialize)]
pub struct Evaluation {
    /// Of the models' average.
    #[serde(flatten)]
    pub all: Figures,
    /// For each field, its groups in the order of their names.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub by: IndexMap<String, Vec<Group<Figures>>>,
    /// For each predicted field that the records have too.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub label_accuracy: IndexMap<String, f64>,
    /// These two are empty for a single model.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub models: Vec<ModelFigures>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub comparisons: Vec<Comparison>,
    /// How well wrong words are told from right ones: the area under the ROC curve.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub word_auc: Option<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// The percentage of true rates that the intervals should cover.
    #[serde(skip)]
    pub interval: u8,
}

#[derive(Clone, Debug, Serialize)]
pub struct ModelFigures {
    pub model: String,
    #[serde(flatten)]
    pub figures: Figures,
}

#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    pub models: [String; 2],
    /// The first one's MAE less the second's.
    pub mae_difference: f64,
    /// Wilcoxon's, for their absolute errors.
    pub p_value: f64,
}

/// Rates are fractions. A correlation is missing if either side is constant.
#[derive(Clone, Debug, Serialize)]
pub struct Figures {
    pub utterances: usize,
    /// These four are of rates that are clipped at 150%.
    pub mae: f64,
    pub rmse: f64,
    pub kendall: Option<f64>,
    pub pearson: Option<f64>,
    /// These two are of the whole, as `wer score` counts, and not clipped.
    pub true_wer: f64,
    pub estimated_wer: f64,
    /// The share of true rates within their intervals.
    pub coverage: f64,
}

impl Figures {
    fn of<'a>(pairs: impl Iterator<Item = (ErrorCounts, &'a Prediction)> + Clone) -> Self {
        let mut counts = ErrorCounts::default();
        pairs.clone().for_each(|pair| counts.add(pair.0));
        let pairs = pairs.map(|(counts, prediction)| (Truth::from(counts), prediction));
        let rates = pairs.clone().map(|pair| (f64::from(pair.0.rate), f64::from(pair.1.rate)));
        let (truths, predicted): (Vec<_>, Vec<_>) = rates.unzip();
        let mean = |value: &dyn Fn(Truth, &Prediction) -> f32| {
            pairs.clone().map(|pair| f64::from(value(pair.0, pair.1))).sum::<f64>()
                / truths.len() as f64
        };
        let mut estimate = Estimate::default();
        pairs.clone().for_each(|pair| estimate.add(pair.1));
        Self {
            utterances: truths.len(),
            mae: mean(&|truth, predicted| (truth.rate - predicted.rate).abs()),
            rmse: mean(&|truth, predicted| (truth.rate - predicted.rate).powi(2)).sqrt(),
            kendall: kendall(&truths, &predicted),
            pearson: pearson(&truths, &predicted),
            true_wer: counts.rate(),
            estimated_wer: estimate.estimated_wer,
            coverage: mean(&|truth, predicted| {
                f32::from((predicted.interval[0]..=predicted.interval[1]).contains(&truth.rate))
            }),
        }
    }
}

/// An utterance with a reference.
struct Evaluated {
    counts: ErrorCounts,
    truth: Truth,
    are_wrong: Vec<bool>,
    average: Prediction,
    each: Vec<Prediction>,
    /// Its value of each field that is grouped by or predicted.
    labels: IndexMap<String, String>,
}

/// The first model's top layer, for every `stride`-th utterance.
struct TopLayer {
    name: String,
    rows: Vec<Vec<f32>>,
    stride: usize,
}

pub fn evaluate(options: &EvalOptions, session: &Session) -> Result<Evaluation> {
    needs(("`wer eval`", true), ("--model", !options.model.is_empty()))?;
    let (models, report) = ((&options.model[..], options.interval), options.report.as_deref());
    let (mut ensemble, mut utterances) =
        Ensemble::open(session, models, (&options.input, None), report)?;
    let (all, top) = predict_all(session, &mut ensemble, &mut utterances, &options.by)?;

    let mut by = IndexMap::new();
    for field in &options.by {
        let groups = groups(&all, field);
        if groups.iter().all(|group| group.value.is_none()) {
            session.warn(Warning::NoSuchField(field.clone()));
        }
        by.insert(field.clone(), groups);
    }

    let names: Vec<_> = options.model.iter().map(ToString::to_string).collect();
    let (models, comparisons) =
        if names.len() > 1 { compare(&all, &names) } else { Default::default() };
    let confusions = confusions(&all);
    let evaluation = Evaluation {
        all: Figures::of(all.iter().map(|one| (one.counts, &one.average))),
        by,
        label_accuracy: confusions.iter().map(|own| (own.0.into(), own.1.accuracy())).collect(),
        models,
        comparisons,
        word_auc: word_auc(&all),
        warnings: session.warnings(),
        interval: ensemble.interval,
    };

    if let Some(path) = report {
        let inputs = vec![("model", names.join(", ")), ("data", utterances.name)];
        let page = || report::page(inputs, &evaluation, &all, &confusions, &top);
        session.engine.install(page).save(path, &evaluation.warnings)?;
    }
    Ok(evaluation)
}

/// At least one utterance. They can be grouped by any of `fields`.
fn predict_all(
    session: &Session,
    ensemble: &mut Ensemble,
    utterances: &mut Utterances,
    fields: &[String],
) -> Result<(Vec<Evaluated>, TopLayer)> {
    let (mut fields, mut spellings) = (fields.to_vec(), IndexMap::<String, Spellings>::new());
    for task in ensemble.models.iter().flat_map(|model| model.settings.tasks()) {
        fields.push(task.field.clone());
        let own = spellings.entry(task.field.clone()).or_default();
        task.classes.iter().for_each(|class| _ = own.usual(class));
    }

    let counting = ensemble.models[0].settings.counting;
    let evaluate = |utterance: &Utterance, mut outputs: Vec<ModelOutput>| {
        let (reference, transcript) = (utterance.reference()?, &utterance.transcript);
        let counts = counting.errors(&reference, transcript)?;
        let are_wrong = are_wrong(&counting.words(&reference)?, &counting.words(transcript)?);
        let labels = fields.iter().filter_map(|own| Some((own.clone(), utterance.label(own)?)));
        let average = Prediction::average(&outputs);
        let top = outputs[0].layers.pop().unwrap_or_default();
        let each = outputs.into_iter().map(|one| one.prediction).collect();
        Ok((
            Evaluated {
                counts,
                truth: counts.into(),
                are_wrong,
                average,
                each,
                labels: labels.collect(),
            },
            top,
        ))
    };

    let mut all = Vec::new();
    let mut top = TopLayer { name: String::new(), rows: Vec::new(), stride: 1 };
    utterances.needs_references = true;
    let warnings = ensemble.run(utterances, evaluate, |_, (mut one, (name, row))| {
        for (field, label) in &mut one.labels {
            *label = spellings.entry(field.clone()).or_default().usual(label);
        }
        if all.len().is_multiple_of(top.stride) {
            top.name = name;
            top.rows.push(row);
        }
        if top.rows.len() > MOST_POINTS {
            top.rows = top.rows.drain(..).step_by(2).collect();
            top.stride *= 2;
        }
        all.push(one);
        Ok(())
    })?;

    if all.is_empty() {
        return Err(WerError::TooFew { name: utterances.name.clone(), found: 0, least: 1 });
    }
    session.warn_of_skipped(&ensemble.faults);
    warnings.iter().for_each(|warning| session.warn(warning));
    Ok((all, top))
}

fn word_auc(all: &[Evaluated]) -> Option<f64> {
    let mut words = Vec::new();
    for one in all {
        let chances = one.average.word_errors.as_ref()?.iter().copied().map(f64::from);
        words.extend(chances.zip(one.are_wrong.iter().copied()));
    }
    area_under_curve(words)
}

fn groups(all: &[Evaluated], field: &str) -> Vec<Group<Figures>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for one in all {
        groups.entry(one.labels.get(field)).or_default().push((one.counts, &one.average));
    }
    let group = |(value, pairs): (Option<&String>, Vec<_>)| Group {
        value: value.cloned(),
        figures: Figures::of(pairs.into_iter()),
    };
    groups.into_iter().map(group).collect()
}

/// Each model, and each pair of them.
fn compare(all: &[Evaluated], names: &[String]) -> (Vec<ModelFigures>, Vec<Comparison>) {
    let mut models = Vec::new();
    for (index, name) in names.iter().enumerate() {
        let figures = Figures::of(all.iter().map(|one| (one.counts, &one.each[index])));
        models.push(ModelFigures { model: name.clone(), figures });
    }

    let error = |one: &Evaluated, at: usize| f64::from((one.each[at].rate - one.truth.rate).abs());
    let mut comparisons = Vec::new();
    for first in 0..names.len() {
        for second in first + 1..names.len() {
            comparisons.push(Comparison {
                models: [names[first].clone(), names[second].clone()],
                mae_difference: models[first].figures.mae - models[second].figures.mae,
                p_value: wilcoxon(all.iter().map(|one| error(one, first) - error(one, second))),
            });
        }
    }
    (models, comparisons)
}

/// For each predicted field that the records have too.
fn confusions(all: &[Evaluated]) -> Vec<(&str, Confusion)> {
    let mut confusions = Vec::new();
    for (task, (field, _)) in all[0].average.labels.iter().enumerate() {
        let pairs = all
            .iter()
            .filter_map(|one| Some([one.labels.get(field)?, &one.average.labels[task].1]));
        let classes: BTreeSet<_> = pairs.clone().flatten().collect();
        let classes: Vec<_> = classes.into_iter().cloned().collect();

        if (1..=2 * MOST_CLASSES).contains(&classes.len()) {
            let place = |class: &String| classes.partition_point(|other| other < class);
            let places = pairs.map(|[truth, predicted]| (place(truth), place(predicted)));
            confusions.push((field.as_str(), Confusion::new(classes.clone(), places)));
        }
    }
    confusions
}
