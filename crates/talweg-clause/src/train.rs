//! `clause train`, from labelled clauses to a model file.

mod data;
mod dataset;
mod options;
mod recipe;
mod search;
mod tasks;

use serde::Serialize;
use talweg_nn::graph::{Builder, StartingWords};
use talweg_nn::random::generator;
use talweg_pretrained::StartingEncoder;
use talweg_report::format::{count, percent};
use talweg_report::{Summarize, Summary};
use talweg_session::Session;
use talweg_text::FileKind;
use talweg_train::{Ending, Run, Trained};

use self::data::Data;
use self::dataset::Dataset;
pub use self::options::{ModelOptions, TrainOptions};
pub use self::search::Trial;
use crate::{KIND, Result, Settings, Tagger, Training, Warning};

/// Below this, a table has lost the rows that were right.
const LEAST_AGREEMENT: f32 = 0.2;

#[derive(Clone, Debug, Serialize)]
pub struct TrainFigures {
    /// For corrections, the share of them that is learnt.
    pub dev_accuracy: f64,
    /// On the dev data, of always giving the commonest training label.
    pub constant_accuracy: f64,
    /// Of the segmenter, if there is one.
    pub dev_boundary_f1: Option<f64>,
    pub clauses: usize,
    pub dev_clauses: usize,
    /// Of the first network.
    pub epochs: f64,
    /// Those of `--search`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub trials: Vec<Trial>,
}

/// What a new model starts from.
struct Start<'a> {
    words: StartingWords,
    encoder: Option<StartingEncoder>,
    base: Option<&'a Tagger>,
    seed: u64,
}

pub fn train(options: &TrainOptions, session: &Session) -> Result<Trained<TrainFigures>> {
    options.check()?;
    let run = Run::start(session, &options.run, (FileKind::Model(KIND), &[]), &options.paths())?;
    let base = options.run.init.as_deref().map(Tagger::open).transpose()?;

    let mut faults = session.faults(options.input.on_error);
    let read = Data::read(options, base.as_ref().map(|own| &own.settings), &mut faults, session);
    session.warn_of_skipped(&faults);
    let (mut data, mut settings) = read?;
    let is_corrected = settings.training.is_corrected;
    let rehearses = is_corrected || data.classes[0].contains(&None) && !options.distill;
    if let Some(base) =
        base.as_ref().filter(|own| rehearses && own.settings.labels == settings.labels)
    {
        let agreement = data.rehearse(base.predict(&session.engine, &data.train)?);
        if is_corrected {
            data.pace = recipe::pace_of_corrections(data.train.labels().count(), agreement);
        }
        if is_corrected && agreement < LEAST_AGREEMENT {
            session.warn(Warning::OnlyCorrections);
        }
    }

    let encoder = StartingEncoder::import(&options.encoder, &run.clock, |file| session.note(file))?;
    if let Some(own) = &encoder {
        settings.encoder = Some(own.encoder.settings.clone());
    }
    let words = match base {
        Some(_) => StartingWords::default(),
        None => data.starting_words(options, &mut settings)?,
    };
    let start = Start { words, encoder, base: base.as_ref(), seed: options.run.seed() };

    let (network, labels) = (settings.network(), settings.labels.len());
    let clauses = count(data.train.labels().count());
    session.note(format_args!("training {network}, on {clauses} clauses with {labels} labels"));
    let (model, trials, ending) =
        session.engine.install(|| fit(&run, options, &start, settings, &data))?;
    run.save(ending, |path| model.save(path, false))?;

    let training = &model.settings.training;
    let constant_accuracy = data.constant_accuracy();
    if training.dev_accuracy <= constant_accuracy && !training.is_corrected {
        session.warn(talweg_train::Warning::NothingLearnt("always giving the commonest label"));
    }
    let summary =
        Summary { rows: training.rows(), tables: search::table(&trials).into_iter().collect() };
    let Training { dev_accuracy, dev_boundary_f1, clauses, dev_clauses, epochs, .. } = *training;
    let figures = TrainFigures {
        dev_accuracy,
        constant_accuracy,
        dev_boundary_f1,
        clauses,
        dev_clauses,
        epochs,
        trials,
    };
    let trained = run.trained(ending, figures, summary);
    let labels = ("Clause types: training", "dev error, or 100 - F1, %");
    let files = (options.data.iter().take(10), &options.dev);
    let sentence = match training.is_corrected {
        true => format!(
            "The model now gives this share of the {} corrected clauses their new label.",
            count(dev_clauses)
        ),
        false => format!(
            "That is the model's accuracy on {} clauses that it has not learnt from. The commonest label is right for {}.",
            count(dev_clauses),
            percent(constant_accuracy)
        ),
    };
    run.save_report(
        labels,
        (format!("{} right", percent(dev_accuracy)), sentence),
        files,
        (&trained.summary(), &model.network_rows()),
    )?;
    Ok(trained)
}

/// Searches for a recipe if asked to, and trains a model by it. Runs on the current pool.
fn fit(
    run: &Run,
    options: &TrainOptions,
    start: &Start,
    settings: Settings,
    data: &Data,
) -> Result<(Tagger, Vec<Trial>, Ending)> {
    let mut model = start.model(settings.clone())?;
    let dataset = Dataset::new(run, &model, data)?;
    let trials = search::search(options, start, &settings, &dataset)?;
    if let Some(best) = trials.iter().min_by(|a, b| b.dev_accuracy.total_cmp(&a.dev_accuracy)) {
        model = start.model(Settings { recipe: best.recipe, ..settings })?;
    }

    run.clock.check_not_stopped()?;
    let reached = dataset.train(&model, None)?;
    let (epochs, ending) = (reached.epochs, reached.ending);

    model.networks.truncate(reached.networks);
    if !reached.has_segmenter
        && model.segmenter.take().is_some()
        && matches!(ending, Ending::Finished | Ending::TimeLimit)
    {
        run.session.warn(Warning::NoTimeForSegmenter);
    }
    if let Some(base) = start.base.filter(|_| model.settings.training.is_corrected) {
        model.memory = base.memory.with(&model.run_of(&data.train), &data.classes[0]);
    }
    model.settings.networks = model.networks.len();
    model.settings.has_segmenter = model.segmenter.is_some();
    model.settings.training = Training { epochs, ending: Some(ending), ..dataset.measure(&model)? };
    Ok((model, trials, ending))
}

impl Start<'_> {
    fn model(&self, settings: Settings) -> Result<Tagger> {
        let vocabulary = self.base.map_or(&self.words.vocabulary, |base| &base.vocabulary).clone();
        let builder = |prefix: &str| {
            Builder::random(generator(self.seed, &[2, crc32fast::hash(prefix.as_bytes()).into()]))
        };
        let encoder = self.encoder.as_ref().map(|own| own.encoder.clone());
        let encoder = encoder.or_else(|| self.base?.encoder.clone());
        let model = Tagger::build(settings, (vocabulary, encoder), builder)?;
        for network in &model.networks {
            network.start_from(&self.words)?;
            self.encoder.iter().try_for_each(|own| own.fill(&network.weights))?;
        }
        model.segmenter.iter().try_for_each(|segmenter| segmenter.start_from(&self.words))?;

        let Some(base) = self.base else { return Ok(model) };
        for (prefix, weights) in model.parts() {
            let Some((_, known)) = base.parts().find(|part| part.0 == prefix) else { continue };
            let mut values = known.values()?;
            if base.settings.labels != model.settings.labels && !prefix.starts_with("segmenter") {
                values.retain(|name| {
                    !name.ends_with("output") && name != "features" && name != "transitions"
                });
            }
            weights.set(&values)?;
        }
        Ok(model)
    }
}
