//! Predictions against true rates.

use indexmap::IndexMap;
use serde::Serialize;
use talweg_metrics::{Confusion, kendall, pearson, wilcoxon};
use talweg_text::Faults;
use talweg_text::names::Spellings;

use crate::predictor::Judgement;
use crate::truth::{Truth, pooled};
use crate::{Estimate, Panel, Prediction, Utterance, Utterances, Warning, WerError};
use talweg_nn::projection::{MOST_POINTS, project};

/// An utterance with a reference.
pub struct Marked {
    pub truth: Truth,
    pub average: Prediction,
    each: Vec<Prediction>,
    /// Its value of each field that is grouped by or predicted.
    labels: IndexMap<String, String>,
}

pub struct Evaluation {
    pub marked: Vec<Marked>,
    pub warnings: Vec<Warning>,
    /// The top layer for every `stride`-th utterance.
    layer: (String, Vec<Vec<f32>>),
    stride: usize,
}

/// Rates are fractions. A correlation is missing if either side is constant.
#[derive(Clone, Debug, Serialize)]
pub struct Figures {
    pub utterances: usize,
    pub mae: f64,
    pub rmse: f64,
    pub kendall: Option<f64>,
    pub pearson: Option<f64>,
    /// These two are weighted by length.
    pub true_wer: f64,
    pub estimated_wer: f64,
    /// The share of true rates within their intervals.
    pub coverage: f64,
}

impl Figures {
    fn of<'a>(pairs: impl Iterator<Item = (Truth, &'a Prediction)> + Clone) -> Self {
        let (truths, predicted): (Vec<_>, Vec<_>) = pairs
            .clone()
            .map(|(truth, predicted)| (f64::from(truth.rate), f64::from(predicted.rate)))
            .unzip();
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
            true_wer: pooled(pairs.clone().map(|pair| pair.0)),
            estimated_wer: estimate.estimated_wer,
            coverage: mean(&|truth, predicted| {
                f32::from((predicted.interval[0]..=predicted.interval[1]).contains(&truth.rate))
            }),
        }
    }
}

impl Panel<'_> {
    /// The result can be grouped by any of `fields`.
    pub fn evaluate(
        &self,
        utterances: &mut Utterances,
        fields: &[String],
        faults: &mut Faults,
    ) -> Result<Evaluation, WerError> {
        utterances.needs_references = true;
        let tasks = || self.models.iter().flat_map(|model| model.settings.tasks());
        let fields: Vec<_> = fields.iter().chain(tasks().map(|task| &task.field)).collect();
        let mut spellings = IndexMap::<String, Spellings>::new();
        for task in tasks() {
            let own = spellings.entry(task.field.clone()).or_default();
            task.classes.iter().for_each(|class| _ = own.usual(class));
        }
        let mark = |utterance: &Utterance, mut judgements: Vec<Judgement>| {
            let truth = self.models[0]
                .settings
                .counting
                .truth(&utterance.reference()?, &utterance.transcript)?;
            let labels = fields
                .iter()
                .filter_map(|&field| Some((field.clone(), utterance.label(field)?)))
                .collect();
            let (average, top) =
                (Prediction::average(&judgements), judgements[0].layers.pop().unwrap_or_default());
            Ok((
                Marked {
                    truth,
                    average,
                    each: judgements.into_iter().map(|one| one.prediction).collect(),
                    labels,
                },
                top,
            ))
        };
        let mut all = Evaluation {
            marked: Vec::new(),
            warnings: Vec::new(),
            layer: Default::default(),
            stride: 1,
        };
        all.warnings = self.judge(utterances, faults, mark, |_, (mut marked, (name, row))| {
            for (field, label) in &mut marked.labels {
                *label = spellings.entry(field.clone()).or_default().usual(label);
            }
            if all.marked.len().is_multiple_of(all.stride) {
                all.layer.0 = name;
                all.layer.1.push(row);
            }
            if all.layer.1.len() > MOST_POINTS {
                all.layer.1 = all.layer.1.drain(..).step_by(2).collect();
                all.stride *= 2;
            }
            all.marked.push(marked);
            Ok::<_, WerError>(())
        })?;
        if all.marked.is_empty() {
            return Err(WerError::TooFew { name: utterances.name.clone(), found: 0, least: 1 });
        }
        Ok(all)
    }
}

impl Evaluation {
    /// Of the models' average.
    pub fn figures(&self) -> Figures {
        Figures::of(self.marked.iter().map(|marked| (marked.truth, &marked.average)))
    }

    pub fn of_model(&self, model: usize) -> Figures {
        Figures::of(self.marked.iter().map(|marked| (marked.truth, &marked.each[model])))
    }

    /// In the order of their names. Utterances without the field are the group `None`.
    pub fn groups(&self, field: &str) -> Vec<(Option<&str>, Figures)> {
        let mut sorted: Vec<_> = self
            .marked
            .iter()
            .map(|marked| (marked.labels.get(field).map(String::as_str), marked))
            .collect();
        sorted.sort_by_key(|entry| entry.0);
        let groups = sorted.chunk_by(|a, b| a.0 == b.0);
        groups
            .map(|group| {
                (
                    group[0].0,
                    Figures::of(group.iter().map(|(_, marked)| (marked.truth, &marked.average))),
                )
            })
            .collect()
    }

    /// Wilcoxon's p-value for the absolute errors of two models.
    pub fn compare(&self, first: usize, second: usize) -> f64 {
        let error = |marked: &Marked, model: usize| {
            f64::from((marked.each[model].rate - marked.truth.rate).abs())
        };
        wilcoxon(self.marked.iter().map(|marked| error(marked, first) - error(marked, second)))
    }

    /// For each predicted field that the records have too.
    pub fn confusions(&self) -> Vec<(&str, Confusion)> {
        let of_task = |(task, (field, _)): (usize, &(String, String))| {
            let pairs: Vec<_> = self
                .marked
                .iter()
                .filter_map(|marked| {
                    Some((marked.labels.get(field)?, &marked.average.labels[task].1))
                })
                .collect();
            let classes: std::collections::BTreeSet<_> =
                pairs.iter().flat_map(|pair| [pair.0, pair.1]).collect();
            let classes: Vec<_> = classes.into_iter().cloned().collect();
            let place = |class: &String| classes.partition_point(|other| other < class);
            let is_usable = (1..=2 * crate::train::MOST_CLASSES).contains(&classes.len());
            is_usable.then(|| {
                Confusion::new(
                    classes.clone(),
                    pairs.iter().map(|pair| (place(pair.0), place(pair.1))),
                )
            })
        };
        let tasks = self.marked[0].average.labels.iter().enumerate();
        tasks.filter_map(|task| Some((task.1.0.as_str(), of_task(task)?))).collect()
    }

    /// The name of the first model's top layer, and a t-SNE of it for a sample of the utterances.
    pub fn map(&self) -> (&str, Vec<(&Marked, [f32; 2])>) {
        (
            &self.layer.0,
            self.marked.iter().step_by(self.stride).zip(project(&self.layer.1)).collect(),
        )
    }
}
