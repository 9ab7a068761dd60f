//! `wer train`, from manifests to a model file.

mod draft;
mod networks;
mod options;
mod reading;
mod samples;
mod trees;

use indexmap::IndexMap;
use serde::Serialize;
use talweg_lm::LanguageModel;
use talweg_report::Summarize;
use talweg_report::format::{count, points};
use talweg_session::{Clock, Session};
use talweg_text::{Faults, FileKind, LineReader};
use talweg_train::{Ending, Run, Trained, TrainingPlan, Warning};

use self::draft::Draft;
use self::networks::NetworkTraining;
pub use self::options::TrainOptions;
use self::reading::Listed;
pub(crate) use self::reading::MOST_CLASSES;
use self::trees::ForestTraining;
use crate::features::{Lexicon, Resources};
use crate::settings::{Shape, Training};
use crate::{Architecture, Counting, Head, KIND, Predictor, Result, Settings, listening};

const ENSEMBLE_NETWORKS: usize = 4;
/// The size of an embedding in the ensemble, and in the paper.
const EMBEDDING_DIMS: [usize; 2] = [16, 100];

/// Each use of randomness has its own stream.
enum Purpose {
    Weights = 100,
    Trees,
    Selection,
}

/// Errors are mean absolute ones, as fractions.
#[derive(Clone, Debug, Serialize)]
pub struct TrainFigures {
    pub dev_mae: f64,
    /// Of always saying the training median, and of each half of an ensemble.
    pub dev_mae_of: DevErrors,
    pub utterances: usize,
    pub dev_utterances: usize,
    /// The mean over the networks.
    pub epochs: f64,
}

type DevErrors = IndexMap<&'static str, f64>;

/// Trains a model and saves it to `options.run.output`.
pub fn train(options: &TrainOptions, session: &Session) -> Result<Trained<TrainFigures>> {
    options.input.check(options.dev.as_ref())?;
    let features = options.save_features.as_deref().map(|path| (path, FileKind::Features));
    let outputs = (FileKind::Model(KIND), features.as_slice());
    let run = Run::start(session, &options.run, outputs, &options.files())?;

    let mut faults = session.faults(options.input.on_error);
    let fitted = fit(&run, options, &mut faults);
    session.warn_of_skipped(&faults);
    let (model, dev_mae_of) = fitted?;

    let training = &model.settings.training;
    let Training { dev_mae, utterances, dev_utterances, epochs, .. } = *training;
    let ending = training.ending.unwrap_or(Ending::Finished);
    run.save(ending, |path| model.save(path))?;
    if dev_mae > dev_mae_of["constant"] {
        session.warn(Warning::NothingLearnt("a constant guess"));
    }

    let others: Vec<_> =
        dev_mae_of.iter().map(|(name, &error)| format!("{name} {}", points(error))).collect();
    let rows = vec![
        ("training", training.describe()),
        ("dev MAE", format!("{} ({})", training.describe_dev(), others.join(", "))),
    ];
    let figures = TrainFigures { dev_mae, dev_mae_of, utterances, dev_utterances, epochs };
    let trained = run.trained(ending, figures, rows.into());

    let labels = ("Error rate prediction: training", "dev MAE, points");
    let files = (&options.input.manifests, &options.dev);
    let sentence = format!(
        "On {} utterances that it has not learnt from, a predicted rate is so far from the true one, on average. A constant guess is {} off.",
        count(dev_utterances),
        points(trained.figures.dev_mae_of["constant"])
    );
    run.save_report(
        labels,
        (format!("{} points off", points(dev_mae)), sentence),
        files,
        (&trained.summary(), &model.rows()),
    )?;
    Ok(trained)
}

/// From the data to a calibrated model.
fn fit(run: &Run, options: &TrainOptions, faults: &mut Faults) -> Result<(Predictor, DevErrors)> {
    let (session, engine) = (run.session, &run.session.engine);
    let mut base = options.run.init.as_deref().map(Predictor::open).transpose()?;
    let arch = base.as_ref().map(|base| base.settings.arch);
    let arch = arch.or(options.arch).unwrap_or(Architecture::Ensemble);
    options.check(arch)?;

    let resources = resources(options)?;
    let listed = Listed::read(options, faults)?;
    let used_before = TrainingPlan::records_used_before(run, listed.count())?;
    let mut settings = match &base {
        Some(base) => base.settings.clone(),
        None => plan(options, arch, &listed)?,
    };

    let mut listener = base.as_mut().and_then(|base| base.listener.take());
    if let Some(name) = &options.encoder {
        let named = (name.as_str(), options.language.as_deref());
        let own = listener.insert(listening::listener(
            (session, &run.clock),
            named,
            listed.training_data(),
        )?);
        settings.inputs.encoder = Some(own.settings.clone());
    }

    let (utterances, inputs) = (count(listed.count()), settings.inputs.describe());
    session.note(format_args!("reading {utterances} utterances: {inputs}"));
    engine.install(|| {
        let (checked, records_used) =
            listed.load(run, &settings, listener.as_ref(), used_before.as_deref(), faults)?;
        let mut draft = match base {
            Some(base) => Draft::fine_tuning(engine.cpu, base, checked),
            None => Draft::new((engine.cpu, &run.clock), options, (settings, resources), checked)?,
        };
        if let Some(path) = &options.save_features {
            samples::save_features(path, &draft.describer.columns, [&draft.train, &draft.dev])?;
        }

        let Draft { settings, describer, forest, networks, train, dev, .. } = &mut draft;
        settings.tree_weight = f32::from(arch.has_trees());
        settings.training = Training::default();
        let (names, seed) = (&describer.columns.names, options.run.seed());
        let trees = ForestTraining { settings, train, dev, clock: &run.clock, seed };
        *forest = arch.has_trees().then(|| trees.forest(names, forest.take()));
        let portable = listener.as_ref().map(|_| trees.portable_forest(names));
        run.clock.check_not_stopped()?;

        let (mut epochs, mut ending) = (Vec::new(), Ending::Finished);
        if !networks.is_empty() {
            let fixed = listener.as_ref().map(|own| &own.weights);
            let training = NetworkTraining { options, settings, train, dev };
            (epochs, ending) = training.run(run, networks, fixed, &records_used)?;
            networks.truncate(epochs.len());
            settings.training.schedule = Some(networks::schedule(options, arch));
        }
        settings.training.epochs = epochs.iter().sum::<f64>() / epochs.len().max(1) as f64;
        settings.training.ending = Some(ending);
        draft.finish(engine.cpu, listener, portable)
    })
}

fn resources(options: &TrainOptions) -> Result<Resources> {
    options.lexicon.iter().chain(&options.vectors).try_for_each(LineReader::check)?;
    let language_model = options.lm.as_ref().map(|model| model.open_with(LanguageModel::open));
    let read = |input| Lexicon::read(LineReader::open(input, options.input.encoding)?);
    Ok(Resources {
        language_model: language_model.transpose()?,
        lexicon: options.lexicon.as_ref().map(read).transpose()?,
    })
}

fn plan(options: &TrainOptions, arch: Architecture, listed: &Listed) -> Result<Settings> {
    let tasks = options.label.iter().map(|field| listed.task(field)).collect::<Result<_, _>>()?;
    let (networks, embedding_dim) = match arch {
        Architecture::Trees => (0, 0),
        Architecture::Ensemble => (ENSEMBLE_NETWORKS, EMBEDDING_DIMS[0]),
        _ => (1, EMBEDDING_DIMS[1]),
    };
    let head = options.head.unwrap_or(Head::Softmax);
    Ok(Settings {
        arch,
        inputs: listed.inputs(options, arch),
        counting: Counting { characters: options.characters, normalize: options.normalize },
        shape: (networks > 0).then_some(Shape { head, embedding_dim, tasks }),
        networks: options.networks.unwrap_or(networks),
        tree_weight: 0.0,
        training: Training::default(),
    })
}
