//! What a network's layers know of a label: a shallow classifier on each (Elloumi et al., 5.2).

mod report;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use candle_core::{Device, Tensor};
use rand::seq::SliceRandom;
use serde::Serialize;
use talweg_kernels::{Activation, Cpu};
use talweg_metrics::Confusion;
use talweg_nn::graph::{self, Builder, Linear, Pass, cross_entropy};
use talweg_nn::projection::{MOST_POINTS, project};
use talweg_nn::random::generator;
use talweg_session::{ModelRef, Session};
use talweg_text::Input;
use talweg_text::names::Spellings;
use talweg_train::folds::hold_out;
use talweg_train::{Limits, RunState, Schedule, Task, Trainer, train};

use crate::predictor::ModelOutput;
use crate::train::MOST_CLASSES;
use crate::{Ensemble, InputOptions, Predictor, Result, Utterance, Utterances, Warning, WerError};

const HIDDEN_UNITS: usize = 128;
const DROPOUT: f32 = 0.5;
const BATCH: usize = 16;
const EPOCHS: usize = 30;
/// Of each class, to train on, to choose the best epoch on, and to test on.
const LEAST: [usize; 3] = [8, 2, 2];
const MOST_OF_A_CLASS: usize = 2_000;

#[derive(clap::Args, Clone, Debug, Default)]
pub struct ProbeOptions {
    /// The model
    #[arg(short, long)]
    pub model: ModelRef<Predictor>,
    /// The fields to predict
    #[arg(long, value_name = "FIELD", value_delimiter = ',', required = true)]
    pub label: Vec<String>,
    /// Records on which to measure the classifiers [default: held-out speakers]
    #[arg(long, value_name = "MANIFEST")]
    pub test: Option<Input>,
    /// The seed of all randomness
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// Write an HTML report
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    #[command(flatten)]
    pub input: InputOptions,
}

#[derive(Clone, Debug, Serialize)]
pub struct Probes {
    /// One for each field of `label`.
    pub probes: Vec<FieldProbe>,
}

#[derive(Clone, Debug, Serialize)]
pub struct FieldProbe {
    pub field: String,
    /// The accuracy of a guess, since classes are balanced.
    pub chance: f64,
    pub train_utterances: usize,
    pub test_utterances: usize,
    pub layers: Vec<LayerProbe>,
}

#[derive(Clone, Debug, Serialize)]
pub struct LayerProbe {
    pub layer: String,
    pub dimensions: usize,
    pub dev_accuracy: f64,
    pub accuracy: f64,
    pub confusion: Confusion,
    /// For the best layer on dev data and for the top one: a t-SNE of test utterances, by class.
    #[serde(skip)]
    pub map: Vec<(usize, [f32; 2])>,
}

struct Seen {
    group: Option<String>,
    /// For each field.
    labels: Vec<Option<String>>,
    layers: Vec<(String, Vec<f32>)>,
}

/// Utterances with their classes, equally many of each.
type Balanced<'a> = Vec<(&'a Seen, usize)>;

/// Without `test` data, some speakers are held out.
pub fn probe(options: &ProbeOptions, session: &Session) -> Result<Probes> {
    let ProbeOptions { model, label: fields, test, seed, report, input } = options;
    let (models, inputs) = ((std::slice::from_ref(model), None), (input, test.as_ref()));
    let (mut ensemble, mut utterances) =
        Ensemble::open(session, models, inputs, report.as_deref())?;
    let test = test.as_ref().map(|own| Utterances::open(&input.for_other(own))).transpose()?;

    let mut spellings: Vec<_> = fields.iter().map(|_| Spellings::default()).collect();
    let see = |utterance: &Utterance, mut outputs: Vec<ModelOutput>| {
        let labels = fields.iter().map(|field| utterance.label(field)).collect();
        Ok(Seen { group: utterance.group(), labels, layers: outputs.swap_remove(0).layers })
    };
    let mut read = |utterances: &mut Utterances| {
        let mut all = Vec::new();
        let keep = |_, mut seen: Seen| {
            for (label, spellings) in seen.labels.iter_mut().zip(&mut spellings) {
                *label = label.as_deref().map(|name| spellings.usual(name));
            }
            all.push(seen);
            Ok(())
        };
        ensemble.run(utterances, see, keep).map(|_| all)
    };

    let split = |all, folds| hold_out(all, |seen: &Seen| seen.group.as_deref(), folds, *seed);
    let (train, test) = match test {
        Some(mut test) => (read(&mut utterances)?, read(&mut test)?),
        None => split(read(&mut utterances)?, 5),
    };
    let (train, dev) = split(train, 6);

    let (engine, mut probes) = (&session.engine, Vec::new());
    for (index, field) in fields.iter().enumerate() {
        let (classes, parts) = balance([&train, &dev, &test], (index, field), *seed, session)?;
        probes.push(FieldProbe {
            field: field.clone(),
            chance: 1.0 / classes.len() as f64,
            train_utterances: parts[0].len(),
            test_utterances: parts[2].len(),
            layers: engine.install(|| probe_layers(engine.cpu, &classes, &parts, options))?,
        });
    }
    session.warn_of_skipped(&ensemble.faults);

    if let Some(path) = report {
        let inputs = [("model", model.to_string()), ("data", utterances.name)];
        report::page(&inputs, &probes).save(path, &session.warnings())?;
    }
    Ok(Probes { probes })
}

fn balance<'a>(
    parts: [&'a [Seen]; 3],
    (index, field): (usize, &str),
    seed: u64,
    session: &Session,
) -> Result<(Vec<String>, [Balanced<'a>; 3])> {
    let mut classes = BTreeMap::<&String, [Vec<&Seen>; 3]>::new();
    for (part, seen) in (0..3).flat_map(|part| parts[part].iter().map(move |seen| (part, seen))) {
        seen.labels[index]
            .iter()
            .for_each(|class| classes.entry(class).or_default()[part].push(seen));
    }
    let all = classes.len();
    classes.retain(|_, members| (0..3).all(|part| members[part].len() >= LEAST[part]));
    if !(2..=MOST_CLASSES).contains(&classes.len()) {
        let (found, what) = match all {
            ..2 => (all, "values"),
            _ => (classes.len(), "classes with enough utterances, from several speakers,"),
        };
        return Err(WerError::Classes { field: field.into(), found, what, most: MOST_CLASSES });
    } else if classes.len() < all {
        session.warn(Warning::RareClasses { field: field.into(), count: all - classes.len() });
    }
    let random = &mut generator(seed, &[index as u64]);
    let balanced = [0, 1, 2].map(|part| {
        let size =
            classes.values().map(|members| members[part].len()).fold(MOST_OF_A_CLASS, usize::min);
        classes.values_mut().for_each(|members| members[part].shuffle(random));
        let at = |place: usize| classes.values().map(move |members| members[part][place]).zip(0..);
        (0..size).flat_map(at).collect()
    });
    Ok((classes.into_keys().cloned().collect(), balanced))
}

fn probe_layers(
    cpu: Cpu,
    classes: &[String],
    parts: &[Balanced; 3],
    options: &ProbeOptions,
) -> graph::Result<Vec<LayerProbe>> {
    let mut probes = Vec::new();
    for (layer, (name, values)) in parts[0][0].0.layers.iter().enumerate() {
        let mut builder = Builder::random(generator(options.seed, &[layer as u64]));
        let hidden = builder.linear("hidden", [values.len(), HIDDEN_UNITS], Activation::Relu)?;
        let output =
            builder.linear("output", [HIDDEN_UNITS, classes.len()], Activation::Identity)?;
        let (classifier, weights) =
            (Classifier { hidden, output, layer, classes, parts }, builder.finish());
        let schedule = Schedule::adam(1e-3, BATCH, options.seed);
        let steps = (EPOCHS * parts[0].len()).div_ceil(BATCH) as u64;
        let limits = Limits::new(steps, parts[0].len() as u64);
        let mut trainer = Trainer::new(cpu, &classifier, &weights, schedule)?;
        train(&mut trainer, &mut RunState::default(), limits, &AtomicBool::new(false), |_| {})?;
        trainer.finish()?;

        let dev_accuracy = classifier.confusion(cpu, &parts[1])?.accuracy();
        let confusion = classifier.confusion(cpu, &parts[2])?;
        probes.push(LayerProbe {
            layer: name.clone(),
            dimensions: values.len(),
            dev_accuracy,
            accuracy: confusion.accuracy(),
            confusion,
            map: Vec::new(),
        });
    }

    if options.report.is_some() {
        let best = probes.iter().map(|probe| probe.dev_accuracy).fold(0.0, f64::max);
        let best = probes.iter().position(|probe| probe.dev_accuracy == best);
        let (top, shown) = (probes.len() - 1, parts[2].iter().take(MOST_POINTS));
        for layer in best.filter(|&best| best != top).into_iter().chain([top]) {
            let rows: Vec<_> = shown.clone().map(|own| own.0.layers[layer].1.clone()).collect();
            probes[layer].map = shown.clone().map(|own| own.1).zip(project(&rows)).collect();
        }
    }
    Ok(probes)
}

struct Classifier<'a> {
    hidden: Linear,
    output: Linear,
    layer: usize,
    classes: &'a [String],
    parts: &'a [Balanced<'a>; 3],
}

impl Classifier<'_> {
    fn logits(&self, pass: &mut Pass, examples: &[(&Seen, usize)]) -> graph::Result<Tensor> {
        let values = examples.iter().flat_map(|own| own.0.layers[self.layer].1.iter().copied());
        let rows = Tensor::from_iter(values, &Device::Cpu)?;
        let hidden = self.hidden.forward(pass, &rows.reshape((examples.len(), ()))?)?;
        let hidden = pass.dropout(&hidden, DROPOUT)?;
        self.output.forward(pass, &hidden)
    }

    fn confusion(&self, cpu: Cpu, examples: &Balanced) -> graph::Result<Confusion> {
        let predicted =
            self.logits(&mut Pass::predicting(cpu), examples)?.argmax(1)?.to_vec1::<u32>()?;
        let pairs = examples.iter().zip(predicted).map(|(own, class)| (own.1, class as usize));
        Ok(Confusion::new(self.classes.into(), pairs))
    }
}

impl Task for Classifier<'_> {
    fn examples(&self) -> usize {
        self.parts[0].len()
    }

    fn loss(&self, pass: &mut Pass, examples: &[usize]) -> graph::Result<Tensor> {
        let examples: Vec<_> = examples.iter().map(|&index| self.parts[0][index]).collect();
        let logits = self.logits(pass, &examples)?;
        cross_entropy(&logits, examples.iter().map(|example| Some(example.1)))
    }

    fn dev_loss(&self, cpu: Cpu) -> graph::Result<f64> {
        Ok(1.0 - self.confusion(cpu, &self.parts[1])?.accuracy())
    }
}
