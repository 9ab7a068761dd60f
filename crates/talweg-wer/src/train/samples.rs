//! From checked utterances to what trees and networks learn from.

use std::path::Path;

use indexmap::IndexMap;
use rayon::prelude::*;
use talweg_kernels::Cpu;
use talweg_text::{Record, Vocabulary, write_text};
use talweg_train::folds::folds;

use super::Clock;
use super::reading::Checked;
use crate::describer::{Columns, Describer, Example};
use crate::features::{Features, Resources, Statistics, are_wrong};
use crate::predictor::rule;
use crate::settings::LabelTask;
use crate::truth::Truth;
use crate::word_errors::WordClues;
use crate::{Counting, Result};

const FOLDS: usize = 10;

pub(super) struct Sample {
    name: String,
    pub example: Example,
    pub truth: Truth,
    pub plausible_words: f32,
    pub is_ruled: bool,
    pub word_clues: WordClues,
    pub are_wrong: Vec<bool>,
    pub fingerprint: u32,
    /// For each task.
    pub classes: Vec<Option<usize>>,
}

/// What [`Statistics::describe`] gives.
type Description = (Features, Vec<f32>);

/// Also each utterance's description by statistics that have not seen its speaker: models must learn
/// how far features can be trusted on new data. Runs on the current pool.
pub(super) fn learn_describer(
    (cpu, clock, seed): (Cpu, &Clock, u64),
    train: &[Checked],
    resources: Resources,
    vocabulary: Vocabulary,
) -> Result<(Describer, Vec<Description>)> {
    let pairs: Vec<_> = train.iter().map(Checked::pair).collect();
    let folds = folds(train.iter().map(|checked| checked.group.as_deref()), FOLDS, seed);
    let mut descriptions = vec![Description::default(); train.len()];
    for fold in 0..FOLDS {
        clock.check_not_stopped()?;
        let others = pairs.iter().zip(&folds).filter(|entry| *entry.1 != fold);
        let statistics = Statistics::learn(&others.map(|entry| entry.0).collect::<Vec<_>>())?;
        let own = descriptions.par_iter_mut().enumerate().filter(|entry| folds[entry.0] == fold);
        own.for_each(|(index, description)| {
            *description = statistics.describe(cpu, &resources, &train[index].evidence)
        });
    }
    let columns =
        Columns::of(&descriptions.iter().map(|description| &description.0).collect::<Vec<_>>());
    let statistics = Statistics::learn(&pairs.iter().collect::<Vec<_>>())?;
    Ok((Describer { statistics, resources, columns, vocabulary }, descriptions))
}

/// Without `descriptions`, the describer's own statistics serve. Runs on the current pool.
pub(super) fn samples(
    cpu: Cpu,
    describer: &Describer,
    tasks: &[LabelTask],
    all: Vec<Checked>,
    descriptions: Option<Vec<Description>>,
) -> Vec<Sample> {
    let describe = |checked: &Checked| describer.describe(cpu, &checked.evidence);
    let descriptions = descriptions.unwrap_or_else(|| all.par_iter().map(describe).collect());
    let sample = |(
        Checked { name, evidence, signal, reference, truth, labels, .. },
        description,
    ): (_, Description)| {
        let class = |(task, label): (&LabelTask, Option<String>)| {
            talweg_text::names::position(&task.classes, label.as_ref()?)
        };
        Sample {
            name,
            word_clues: evidence.word_clues(&description.1),
            are_wrong: are_wrong(&reference, &evidence.words),
            fingerprint: Counting::fingerprint(&reference, &evidence.words),
            example: describer.example(description, &evidence, signal),
            truth,
            plausible_words: evidence.plausible_words(),
            is_ruled: rule(&evidence).is_some() || evidence.excess.note.is_some(),
            classes: tasks.iter().zip(labels).map(class).collect(),
        }
    };
    all.into_par_iter().zip(descriptions).map(sample).collect()
}

pub(super) fn mean_error(samples: &[Sample], rates: &[f32]) -> f64 {
    let errors = samples.iter().zip(rates).map(|(sample, rate)| (sample.truth.rate - rate).abs());
    errors.map(f64::from).sum::<f64>() / samples.len() as f64
}

/// As JSON Lines.
pub(super) fn save_features(
    path: &Path,
    columns: &Columns,
    [train, dev]: [&[Sample]; 2],
) -> Result<()> {
    Ok(write_text(path, |out| {
        let train = train.iter().map(|sample| ("train", sample));
        for (part, sample) in train.chain(dev.iter().map(|sample| ("dev", sample))) {
            let features: IndexMap<_, _> =
                columns.names.iter().zip(&sample.example.features).collect();
            let record = Record::default()
                .with("id", &sample.name)
                .with("part", &part)
                .with("wer", &sample.truth.rate);
            serde_json::to_writer(&mut *out, &record.with("features", &features))?;
            out.write_all(b"\n")?;
        }
        Ok(())
    })?)
}
