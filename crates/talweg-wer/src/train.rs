//! `wer train`, from manifests to a model file.

mod networks;
mod options;
mod reading;
mod samples;
mod trees;

use std::sync::atomic::AtomicBool;
use std::time::Instant;

use rayon::prelude::*;
use talweg_kernels::Cpu;
use talweg_lm::LanguageModel;
use talweg_nn::Engine;
use talweg_nn::graph::{Builder, CourseEvent, StartingWords};
use talweg_nn::random::generator;
use talweg_nn::train::{Clock, Ending};
use talweg_pretrained::{Download, Listener, Source};
use talweg_text::{Faults, LineReader};

use self::networks::Teaching;
pub use self::options::TrainOptions;
pub(crate) use self::reading::MOST_CLASSES;
use self::reading::{Checked, Listed};
use self::samples::{Sample, learn_describer, samples};
use self::trees::Planting;
use crate::calibration::{Calibration, Case};
use crate::describer::Describer;
use crate::features::{Lexicon, Resources, quantiles};
use crate::forest::Forest;
use crate::network::Network;
use crate::novelty::Novelty;
use crate::predictor::{blend, stand_in};
use crate::settings::{Shape, Training};
use crate::{Architecture, Head, Inputs, Predictor, Settings, Warning, WerError};

const ENSEMBLE_NETWORKS: usize = 4;
/// The size of an embedding in the ensemble, and in the paper.
const EMBEDDING_DIMS: [usize; 2] = [16, 100];
/// The trees' part in the ensemble. The first stands unless another is better on dev data.
const TREE_WEIGHTS: [f32; 5] = [0.5, 0.25, 0.75, 0.0, 1.0];

/// Each use of randomness has its own stream.
enum Purpose {
    Weights = 100,
    Trees,
    Selection,
}

/// What training tells its caller along the way.
pub enum Event<'a> {
    Warning(Warning),
    Download(Download),
    Reading {
        utterances: usize,
        inputs: &'a Inputs,
    },
    /// The share of the utterances that a speech model has heard.
    Listening(f64),
    Course(CourseEvent),
}

pub struct Trained {
    pub model: Predictor,
    /// Mean absolute errors on the dev data: of always saying the training median, and of each half
    /// of an ensemble.
    pub dev_errors: Vec<(&'static str, f64)>,
}

/// A model in the making, and its data.
struct Draft {
    settings: Settings,
    describer: Describer,
    forest: Option<Forest>,
    networks: Vec<Network>,
    train: Vec<Sample>,
    dev: Vec<Sample>,
}

/// Trains a model and saves it to `options.output`. Setting `stop` ends the run early, with the best
/// model so far and a checkpoint saved.
pub fn train(
    engine: &Engine,
    options: &TrainOptions,
    faults: &mut Faults,
    stop: &AtomicBool,
    mut observe: impl FnMut(Event) + Send,
) -> Result<Trained, WerError> {
    let clock = &Clock { started: Instant::now(), limit: options.budget.time_limit, stop };
    let mut base = options.init.as_deref().map(Predictor::open).transpose()?;
    let arch = base
        .as_ref()
        .map(|base| base.settings.arch)
        .or(options.arch)
        .unwrap_or(Architecture::Ensemble);
    options.check(arch)?;
    let resources = Resources {
        language_model: options.language_model.as_deref().map(LanguageModel::open).transpose()?,
        lexicon: options
            .lexicon
            .as_deref()
            .map(|path| Lexicon::read(LineReader::open(path, options.input.encoding)?))
            .transpose()?,
    };
    let listed = Listed::read(options, faults)?;
    let mut settings = base
        .as_ref()
        .map_or_else(|| plan(options, arch, &listed), |base| Ok(base.settings.clone()))?;
    let mut listener = base.as_mut().and_then(|base| base.listener.take());
    if let Some(name) = &options.encoder {
        let imported = Listener::import(Source {
            name,
            clock,
            observe: &mut |own| observe(Event::Download(own)),
        });
        clock.check_not_stopped()?;
        let own = listener.insert(imported?);
        let found = || engine.install(|| listed.language(engine.cpu, own));
        options.language.clone().or_else(found).map_or(Ok(()), |code| own.set_language(&code))?;
        settings.inputs.encoder = Some(own.settings.clone());
    }
    observe(Event::Reading { utterances: listed.count(), inputs: &settings.inputs });
    engine.install(|| {
        let (cpu, seed) = (engine.cpu, options.seed);
        let listening = (cpu, listener.as_ref());
        let checked = listed.hear((&settings, listening), (clock, seed), faults, &mut observe)?;
        let mut draft = match base {
            Some(base) => Draft::adapting(cpu, base, checked),
            None => Draft::new((cpu, clock), options, (settings, resources), checked)?,
        };
        if let Some(path) = &options.save_features {
            samples::save_features(path, &draft.describer.columns, [&draft.train, &draft.dev])?;
        }
        (draft.settings.tree_weight, draft.settings.training) =
            (f32::from(arch.has_trees()), Training::default());
        let Draft { settings, describer, forest, networks, train, dev } = &mut draft;
        let (planting, names) =
            (Planting { settings, train, dev, clock, seed }, &describer.columns.names);
        *forest = arch.has_trees().then(|| planting.forest(names, forest.take()));
        let portable = listener.as_ref().map(|_| planting.portable_forest(names));
        clock.check_not_stopped()?;
        let (mut epochs, mut ending) = (Vec::new(), Ending::Finished);
        if !networks.is_empty() {
            (epochs, ending) = Teaching { options, settings, train, dev }.run(
                cpu,
                networks,
                *clock,
                &mut |event| observe(Event::Course(event)),
            )?;
            networks.truncate(epochs.len());
            settings.training.schedule = Some(networks::schedule(options, arch));
        }
        settings.training.epochs = epochs.iter().sum::<f64>() / epochs.len().max(1) as f64;
        settings.training.ending = Some(ending);

        let trained = draft.finish(cpu, listener, portable)?;
        trained.model.save(&options.output)?;
        ending.conclude(&options.output)?;
        if trained.model.settings.training.dev_mae > trained.dev_errors[0].1 {
            observe(Event::Warning(Warning::NothingLearnt));
        }
        Ok(trained)
    })
}

fn plan(options: &TrainOptions, arch: Architecture, listed: &Listed) -> Result<Settings, WerError> {
    let tasks = options.labels.iter().map(|field| listed.task(field)).collect::<Result<_, _>>()?;
    let (networks, embedding_dim) = match arch {
        Architecture::Trees => (0, 0),
        Architecture::Ensemble => (ENSEMBLE_NETWORKS, EMBEDDING_DIMS[0]),
        _ => (1, EMBEDDING_DIMS[1]),
    };
    Ok(Settings {
        arch,
        inputs: listed.inputs(options, arch),
        counting: options.counting,
        shape: (networks > 0).then_some(Shape {
            head: options.head.unwrap_or(Head::Softmax),
            embedding_dim,
            tasks,
        }),
        networks: options.networks.unwrap_or(networks),
        tree_weight: 0.0,
        training: Training::default(),
    })
}

impl Draft {
    fn new(
        (cpu, clock): (Cpu, &Clock),
        options: &TrainOptions,
        (mut settings, resources): (Settings, Resources),
        [train, dev]: [Vec<Checked>; 2],
    ) -> Result<Self, WerError> {
        let texts = train.iter().map(|checked| checked.evidence.words.iter().map(String::as_str));
        let words = match settings.arch.has_text_network() {
            true => StartingWords::new(texts, options.vectors.as_deref(), settings.networks)?,
            false => StartingWords::default(),
        };
        if let Some((shape, dimensions)) = settings.shape.as_mut().zip(words.dimensions()) {
            shape.embedding_dim = dimensions;
        }
        let (describer, descriptions) = learn_describer(
            (cpu, clock, options.seed),
            &train,
            resources,
            words.vocabulary.clone(),
        )?;
        let mut networks = Vec::new();
        for (shape, index) in settings
            .shape
            .iter()
            .flat_map(|shape| (0..settings.networks as u64).map(move |index| (shape, index)))
        {
            let builder =
                Builder::random(generator(options.seed, &[Purpose::Weights as u64, index]));
            let network = Network::new(builder, &settings, shape, describer.sizes())?;
            network.start_from(&words)?;
            networks.push(network);
        }
        let [train, dev] = [(train, Some(descriptions)), (dev, None)].map(|(all, descriptions)| {
            samples(cpu, &describer, settings.tasks(), all, descriptions)
        });
        Ok(Self { settings, describer, forest: None, networks, train, dev })
    }

    /// The base keeps its statistics, so that its trees and networks still read what they learnt on.
    fn adapting(
        cpu: Cpu,
        Predictor { settings, describer, forest, networks, .. }: Predictor,
        checked: [Vec<Checked>; 2],
    ) -> Self {
        let [train, dev] = checked.map(|all| samples(cpu, &describer, settings.tasks(), all, None));
        Self { settings, describer, forest, networks, train, dev }
    }

    /// Weighs trees against networks, and calibrates, on the dev data.
    fn finish(
        self,
        cpu: Cpu,
        listener: Option<Listener>,
        portable: Option<Forest>,
    ) -> Result<Trained, WerError> {
        let Self { mut settings, describer, forest, networks, train, dev } = self;
        let (examples, mut of_networks): (Vec<_>, _) =
            (dev.iter().map(|sample| &sample.example).collect(), vec![0.0; dev.len()]);
        for network in &networks {
            of_networks
                .iter_mut()
                .zip(network.rates(cpu, &examples)?)
                .for_each(|(mean, rate)| *mean += rate / networks.len() as f32);
        }
        let votes: Vec<_> = examples
            .par_iter()
            .map(|example| forest.as_ref().map(|forest| forest.vote(&example.features)))
            .collect();
        let rates_at = |tree_weight| {
            let settings = Settings { tree_weight, ..settings.clone() };
            votes
                .iter()
                .zip(&of_networks)
                .map(|(&vote, &rate)| blend(&settings, vote, rate))
                .collect::<Vec<_>>()
        };
        let error_at = |tree_weight| mean_error(&dev, &rates_at(tree_weight));
        let [median] = quantiles(train.iter().map(|sample| sample.truth.rate).collect(), [0.5]);
        let (mut dev_errors, mut tree_weight) =
            (vec![("constant", mean_error(&dev, &vec![median; dev.len()]))], settings.tree_weight);
        if settings.arch == Architecture::Ensemble {
            dev_errors.extend([("trees", error_at(1.0)), ("networks", error_at(0.0))]);
            tree_weight = TREE_WEIGHTS
                .into_iter()
                .min_by(|&a, &b| error_at(a).total_cmp(&error_at(b)))
                .unwrap_or(tree_weight);
        }
        let [train_rows, dev_rows] = [&train, &dev]
            .map(|all| all.iter().map(|sample| &sample.example.features[..]).collect::<Vec<_>>());
        let novelty = Novelty::new(&describer.columns.names, &train_rows, &dev_rows);
        let mut rates = rates_at(tree_weight);
        for (rate, row) in rates.iter_mut().zip(dev_rows).filter(|_| portable.is_some()) {
            let vote = stand_in(portable.as_ref(), novelty.is_unfamiliar(row), row);
            *rate = vote.map_or(*rate, |own| own.middle);
        }
        (settings.tree_weight, settings.networks) = (tree_weight, networks.len());
        settings.training = Training {
            utterances: train.len(),
            dev_utterances: dev.len(),
            dev_mae: mean_error(&dev, &rates),
            ..settings.training
        };

        let is_all_ruled = dev.iter().all(|sample| sample.is_ruled);
        let cases = dev.iter().zip(rates).filter(|(sample, _)| is_all_ruled || !sample.is_ruled);
        let cases = cases.map(|(sample, predicted)| Case {
            predicted,
            plausible_words: sample.plausible_words,
            rate: sample.truth.rate,
            words: sample.truth.words,
        });
        let calibration = Calibration::new(cases.collect());
        Ok(Trained {
            model: Predictor {
                settings,
                describer,
                listener,
                forest,
                portable,
                networks,
                calibration,
                novelty,
            },
            dev_errors,
        })
    }
}

fn mean_error(samples: &[Sample], rates: &[f32]) -> f64 {
    samples
        .iter()
        .zip(rates)
        .map(|(sample, rate)| f64::from((sample.truth.rate - rate).abs()))
        .sum::<f64>()
        / samples.len() as f64
}
