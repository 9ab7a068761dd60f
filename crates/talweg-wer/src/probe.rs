//! What a network's layers know of a label: a shallow classifier on each (Elloumi et al., 5.2).

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;

use candle_core::{Device, Tensor};
use rand::seq::SliceRandom;
use serde::Serialize;
use talweg_kernels::{Activation, Cpu};
use talweg_metrics::Confusion;
use talweg_nn::folds::hold_out;
use talweg_nn::graph::{
    self, Builder, Linear, Optimizer, Pass, Schedule, Task, Trainer, cross_entropy,
};
use talweg_nn::random::generator;
use talweg_nn::train::{Limits, RunState, run};
use talweg_text::Faults;
use talweg_text::names::Spellings;

use crate::predictor::Judgement;
use crate::train::MOST_CLASSES;
use crate::{Panel, Utterance, Utterances, Warning, WerError};
use talweg_nn::projection::{MOST_POINTS, project};

const HIDDEN_UNITS: usize = 128;
const DROPOUT: f32 = 0.5;
const BATCH: usize = 16;
const EPOCHS: usize = 30;
/// Of each class, to train on, to choose the best epoch on, and to test on.
const LEAST: [usize; 3] = [8, 2, 2];
const MOST_OF_A_CLASS: usize = 2_000;

pub struct ProbeOptions {
    pub fields: Vec<String>,
    pub seed: u64,
    pub wants_maps: bool,
}

#[derive(Serialize)]
pub struct FieldProbe {
    pub field: String,
    /// The accuracy of a guess, since classes are balanced.
    pub chance: f64,
    pub train_utterances: usize,
    pub test_utterances: usize,
    pub layers: Vec<LayerProbe>,
}

#[derive(Serialize)]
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

impl Panel<'_> {
    /// Probes the first model. Without `test` data, some speakers are held out.
    pub fn probe(
        &self,
        (train, test): (&mut Utterances, Option<&mut Utterances>),
        options: &ProbeOptions,
        faults: &mut Faults,
        mut warn: impl FnMut(Warning),
    ) -> Result<Vec<FieldProbe>, WerError> {
        let mut spellings: Vec<_> = options.fields.iter().map(|_| Spellings::default()).collect();
        let mut read = |utterances: &mut Utterances| {
            let see = |utterance: &Utterance, mut judgements: Vec<Judgement>| {
                let labels = options.fields.iter().map(|field| utterance.label(field)).collect();
                Ok(Seen {
                    group: utterance.group(),
                    labels,
                    layers: judgements.swap_remove(0).layers,
                })
            };
            let mut all = Vec::new();
            let keep = |_, mut seen: Seen| {
                for (label, spellings) in seen.labels.iter_mut().zip(&mut spellings) {
                    *label = label.as_deref().map(|name| spellings.usual(name));
                }
                all.push(seen);
                Ok::<_, WerError>(())
            };
            self.judge(utterances, faults, see, keep).map(|_| all)
        };
        let split =
            |all, folds| hold_out(all, |seen: &Seen| seen.group.as_deref(), folds, options.seed);
        let (train, test) = match test {
            Some(test) => (read(train)?, read(test)?),
            None => split(read(train)?, 5),
        };
        let (train, dev) = split(train, 6);
        let mut probes = Vec::new();
        for (index, field) in options.fields.iter().enumerate() {
            let (classes, parts) =
                balance([&train, &dev, &test], (index, field), options.seed, &mut warn)?;
            let layers =
                self.engine.install(|| probe_layers(self.engine.cpu, &classes, &parts, options))?;
            let (chance, [train_utterances, _, test_utterances]) =
                (1.0 / classes.len() as f64, parts.map(|part| part.len()));
            probes.push(FieldProbe {
                field: field.clone(),
                chance,
                train_utterances,
                test_utterances,
                layers,
            });
        }
        Ok(probes)
    }
}

fn balance<'a>(
    parts: [&'a [Seen]; 3],
    (index, field): (usize, &str),
    seed: u64,
    warn: &mut impl FnMut(Warning),
) -> Result<(Vec<String>, [Balanced<'a>; 3]), WerError> {
    let mut classes = BTreeMap::<&String, [Vec<&Seen>; 3]>::new();
    for (part, seen) in (0..3).flat_map(|part| parts[part].iter().map(move |seen| (part, seen))) {
        seen.labels[index]
            .iter()
            .for_each(|class| classes.entry(class).or_default()[part].push(seen));
    }
    let all = classes.len();
    classes.retain(|_, members| (0..3).all(|part| members[part].len() >= LEAST[part]));
    if !(2..=MOST_CLASSES).contains(&classes.len()) {
        let what = if all < 2 {
            "values"
        } else {
            "classes with enough utterances, from several speakers,"
        };
        return Err(WerError::Classes {
            field: field.into(),
            found: if all < 2 { all } else { classes.len() },
            what,
            most: MOST_CLASSES,
        });
    } else if classes.len() < all {
        warn(Warning::RareClasses { field: field.into(), count: all - classes.len() });
    }
    let random = &mut generator(seed, &[index as u64]);
    let balanced = [0, 1, 2].map(|part| {
        let size =
            classes.values().map(|members| members[part].len()).fold(MOST_OF_A_CLASS, usize::min);
        classes.values_mut().for_each(|members| members[part].shuffle(random));
        (0..size)
            .flat_map(|place| {
                classes.values().zip(0..).map(move |(members, class)| (members[part][place], class))
            })
            .collect()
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
        let schedule = Schedule {
            optimizer: Optimizer::Adam,
            learning_rate: 1e-3,
            weight_decay: 0.0,
            l2: 0.0,
            batch_size: BATCH,
            seed: options.seed,
        };
        let limits = Limits {
            steps: (EPOCHS * parts[0].len()).div_ceil(BATCH) as u64,
            deadline: None,
            examples_per_epoch: parts[0].len() as u64,
            examples_per_check: 0,
            patience: Limits::USUAL_PATIENCE,
        };
        let mut trainer = Trainer::new(cpu, &classifier, &weights, schedule)?;
        run(&mut trainer, &mut RunState::default(), limits, &AtomicBool::new(false), |_| {})?;
        trainer.finish()?;
        let (dev_accuracy, confusion) = (
            classifier.confusion(cpu, &parts[1])?.accuracy(),
            classifier.confusion(cpu, &parts[2])?,
        );
        probes.push(LayerProbe {
            layer: name.clone(),
            dimensions: values.len(),
            dev_accuracy,
            accuracy: confusion.accuracy(),
            confusion,
            map: Vec::new(),
        });
    }
    let (best, top) =
        (probes.iter().map(|probe| probe.dev_accuracy).fold(0.0, f64::max), probes.len() - 1);
    let best = probes.iter().position(|probe| probe.dev_accuracy == best);
    for (layer, probe) in probes
        .iter_mut()
        .enumerate()
        .filter(|(layer, _)| options.wants_maps && (*layer == top || Some(*layer) == best))
    {
        let shown = parts[2].iter().take(MOST_POINTS);
        let points = project(
            &shown.clone().map(|(seen, _)| seen.layers[layer].1.clone()).collect::<Vec<_>>(),
        );
        probe.map = shown.map(|entry| entry.1).zip(points).collect();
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
        let rows = Tensor::from_iter(
            examples.iter().flat_map(|(seen, _)| seen.layers[self.layer].1.iter().copied()),
            &Device::Cpu,
        )?;
        let hidden = self.hidden.forward(pass, &rows.reshape((examples.len(), ()))?)?;
        let hidden = pass.dropout(&hidden, DROPOUT)?;
        self.output.forward(pass, &hidden)
    }

    fn confusion(&self, cpu: Cpu, examples: &Balanced) -> graph::Result<Confusion> {
        let predicted =
            self.logits(&mut Pass::predicting(cpu), examples)?.argmax(1)?.to_vec1::<u32>()?;
        Ok(Confusion::new(
            self.classes.into(),
            examples.iter().zip(predicted).map(|(example, class)| (example.1, class as usize)),
        ))
    }
}

impl Task for Classifier<'_> {
    fn examples(&self) -> usize {
        self.parts[0].len()
    }

    fn loss(&self, pass: &mut Pass, examples: &[usize]) -> graph::Result<Tensor> {
        let examples: Vec<_> = examples.iter().map(|&index| self.parts[0][index]).collect();
        cross_entropy(
            &self.logits(pass, &examples)?,
            examples.iter().map(|example| Some(example.1)),
        )
    }

    fn dev_loss(&self, cpu: Cpu) -> graph::Result<f64> {
        Ok(1.0 - self.confusion(cpu, &self.parts[1])?.accuracy())
    }
}
