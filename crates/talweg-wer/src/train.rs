//! `wer train`, from manifests to a model file.

mod draft;
mod networks;
mod options;
mod reading;
mod samples;
mod trees;

use std::sync::atomic::AtomicBool;

use talweg_lm::LanguageModel;
use talweg_nn::Engine;
use talweg_nn::graph::{Course, CourseEvent};
use talweg_nn::train::{Clock, Ending};
use talweg_pretrained::{Download, Listener};
use talweg_text::{Faults, LineReader};

use self::draft::Draft;
use self::networks::Teaching;
pub use self::options::TrainOptions;
use self::reading::Listed;
pub(crate) use self::reading::MOST_CLASSES;
use self::trees::Planting;
use crate::features::{Lexicon, Resources};
use crate::settings::{Shape, Training};
use crate::{Architecture, Head, Inputs, Predictor, Settings, Warning, WerError};

const ENSEMBLE_NETWORKS: usize = 4;
/// The size of an embedding in the ensemble, and in the paper.
const EMBEDDING_DIMS: [usize; 2] = [16, 100];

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

/// Trains a model and saves it to `options.run.output`. Setting `stop` ends the run early, with the best
/// model so far and a checkpoint saved.
pub fn train(
    engine: &Engine,
    options: &TrainOptions,
    faults: &mut Faults,
    stop: &AtomicBool,
    mut observe: impl FnMut(Event) + Send,
) -> Result<Trained, WerError> {
    let clock = &options.run.start_clock(stop);
    let mut base = options.run.init.as_deref().map(Predictor::open).transpose()?;
    let arch = base
        .as_ref()
        .map(|base| base.settings.arch)
        .or(options.arch)
        .unwrap_or(Architecture::Ensemble);
    let _claim = options.check(arch)?;
    let resources = Resources {
        language_model: options.language_model.as_deref().map(LanguageModel::open).transpose()?,
        lexicon: options
            .lexicon
            .as_deref()
            .map(|path| Lexicon::read(LineReader::open(path, options.input.encoding)?))
            .transpose()?,
    };
    let listed = Listed::read(options, faults)?;
    let used_before = Course::records_used_before(&options.run, listed.count())?;
    let mut settings = base
        .as_ref()
        .map_or_else(|| plan(options, arch, &listed), |base| Ok(base.settings.clone()))?;
    let mut listener = base.as_mut().and_then(|base| base.listener.take());
    if let Some(name) = &options.encoder {
        let imported = Listener::import(name, clock, |file| observe(Event::Download(file)))?;
        let own = listener.insert(imported);
        let found = || engine.install(|| listed.language(engine.cpu, own));
        options.language.clone().or_else(found).map_or(Ok(()), |code| own.set_language(&code))?;
        settings.inputs.encoder = Some(own.settings.clone());
    }
    observe(Event::Reading { utterances: listed.count(), inputs: &settings.inputs });
    engine.install(|| {
        let (cpu, seed) = (engine.cpu, options.run.seed);
        let listening = (cpu, listener.as_ref());
        let (checked, records_used) = listed.hear(
            (&settings, listening),
            (clock, seed, used_before.as_deref()),
            faults,
            &mut observe,
        )?;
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
            let (fixed, records_used) = (listener.as_ref().map(|own| &own.weights), &records_used);
            (epochs, ending) = Teaching { options, settings, train, dev, records_used, fixed }
                .run(cpu, networks, *clock, &mut |event| observe(Event::Course(event)))?;
            networks.truncate(epochs.len());
            settings.training.schedule = Some(networks::schedule(options, arch));
        }
        settings.training.epochs = epochs.iter().sum::<f64>() / epochs.len().max(1) as f64;
        settings.training.ending = Some(ending);

        let trained = draft.finish(cpu, listener, portable)?;
        ending.keep_previous(&options.run.output)?;
        trained.model.save(&options.run.output)?;
        ending.conclude(&options.run.output)?;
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
