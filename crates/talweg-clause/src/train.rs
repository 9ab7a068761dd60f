//! `clause train`, from labelled clauses to a model file.

mod data;
mod lessons;
mod options;
mod recipe;
mod tasks;

use std::sync::atomic::AtomicBool;
use std::time::Instant;

use serde::Serialize;
use talweg_kernels::Cpu;
use talweg_nn::Engine;
use talweg_nn::graph::{Builder, CourseEvent, StartingWords};
use talweg_nn::random::generator;
use talweg_nn::train::{Clock, Ending};
use talweg_pretrained::{Download, StartingEncoder};
use talweg_text::Faults;

use self::data::Data;
use self::lessons::Material;
pub use self::lessons::Part;
pub use self::options::TrainOptions;
use crate::settings::Training;
use crate::{ClauseError, Recipe, Settings, Tagger, Warning};

/// What training tells its caller along the way.
pub enum Event<'a> {
    Warning(Warning),
    Download(Download),
    Starting {
        clauses: usize,
        settings: &'a Settings,
    },
    Trial(&'a Trial),
    /// With what each lesson trains.
    Course(CourseEvent, &'a [Part]),
}

/// One try of a search.
#[derive(Clone, Copy, Serialize)]
pub struct Trial {
    #[serde(flatten)]
    pub recipe: Recipe,
    pub dev_accuracy: f64,
}

pub struct Trained {
    pub model: Tagger,
    pub trials: Vec<Trial>,
    /// Of always giving the commonest training label.
    pub constant_accuracy: f64,
}

/// What a new model starts from.
struct Start<'a> {
    words: StartingWords,
    encoder: Option<StartingEncoder>,
    base: Option<&'a Tagger>,
    seed: u64,
}

/// Trains a model and saves it to `options.run.output`. Setting `stop` ends the run early, with the best
/// model so far and a checkpoint saved.
pub fn train(
    engine: &Engine,
    options: &TrainOptions,
    faults: &mut Faults,
    stop: &AtomicBool,
    mut observe: impl FnMut(Event) + Send,
) -> Result<Trained, ClauseError> {
    let clock = options.run.start_clock(stop);
    let _claim = options.check()?;
    let base = options.run.init.as_deref().map(Tagger::open).transpose()?;
    let base_settings = base.as_ref().map(|base| &base.settings);
    let (data, mut settings) = Data::read(options, base_settings, faults, &mut |warning| {
        observe(Event::Warning(warning))
    })?;
    let import = |own| StartingEncoder::import(own, &clock, |file| observe(Event::Download(file)));
    let encoder = options.encoder.as_ref().map(import).transpose()?;
    settings.encoder =
        encoder.as_ref().map(|own| own.encoder.settings.clone()).or(settings.encoder);
    let words = match base {
        Some(_) => StartingWords::default(),
        None => data.starting_words(options, &mut settings)?,
    };
    observe(Event::Starting { clauses: data.train.labels().count(), settings: &settings });
    let start = Start { words, encoder, base: base.as_ref(), seed: options.run.seed };
    engine.install(|| {
        let (cpu, mut model) = (engine.cpu, start.model(settings.clone())?);
        let material = Material::new((cpu, clock), &model, &data, options)?;
        let trials = search((cpu, clock), &start, &settings, &material, &mut observe)?;
        if let Some(best) = trials.iter().min_by(|a, b| b.dev_accuracy.total_cmp(&a.dev_accuracy)) {
            model = start.model(Settings { recipe: best.recipe, ..settings })?;
        }
        clock.check_not_stopped()?;
        let (parts, epochs, ending) = material.teach((cpu, clock), &model, &mut observe)?;

        model
            .networks
            .truncate(parts.iter().filter(|part| matches!(part, Part::Network(_))).count());
        if !parts.contains(&Part::Segmenter)
            && model.segmenter.take().is_some()
            && ending == Ending::Finished
        {
            observe(Event::Warning(Warning::NoTimeForSegmenter));
        }
        (model.settings.networks, model.settings.has_segmenter) =
            (model.networks.len(), model.segmenter.is_some());
        model.settings.training =
            Training { epochs, ending: Some(ending), ..material.measure(cpu, &model)? };
        ending.keep_previous(&options.run.output)?;
        model.save(&options.run.output, false)?;
        ending.conclude(&options.run.output)?;
        let constant_accuracy = data.constant_accuracy();
        if model.settings.training.dev_accuracy <= constant_accuracy {
            observe(Event::Warning(Warning::NothingLearnt));
        }
        Ok(Trained { model, trials, constant_accuracy })
    })
}

impl Start<'_> {
    fn model(&self, settings: Settings) -> Result<Tagger, ClauseError> {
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
        for (prefix, weights) in model.parts() {
            for (base, (_, known)) in self
                .base
                .iter()
                .filter_map(|base| Some((base, base.parts().find(|part| part.0 == prefix)?)))
            {
                let mut values = known.values()?;
                if base.settings.labels != model.settings.labels && !prefix.starts_with("segmenter")
                {
                    values.retain(|name| {
                        !name.ends_with("output") && name != "features" && name != "transitions"
                    });
                }
                weights.set(&values)?;
            }
        }
        Ok(model)
    }
}

/// Trains one network for each of `options.search` recipes, of which the first is that of `settings`.
fn search(
    (cpu, clock): (Cpu, Clock),
    start: &Start,
    settings: &Settings,
    material: &Material,
    observe: &mut dyn FnMut(Event),
) -> Result<Vec<Trial>, ClauseError> {
    let (options, mut trials) = (material.options, Vec::new());
    let count = options.search.unwrap_or(0);
    for index in 0..count {
        let recipe = if index == 0 {
            settings.recipe
        } else {
            recipe::drawn(options, settings.recipe, index)
        };
        let model = start.model(Settings {
            recipe,
            networks: 1,
            has_segmenter: false,
            ..settings.clone()
        })?;
        // The model itself is trained afterwards, and needs a share for each of its parts.
        let shares = count - index + settings.networks + usize::from(settings.has_segmenter);
        let limit =
            clock.limit.map(|limit| limit.saturating_sub(clock.started.elapsed()) / shares as u32);
        let own_clock = Clock { started: Instant::now(), limit, ..clock };
        material.teach((cpu, own_clock), &model, &mut |_| {})?;
        // No run can go on from a trial's checkpoint.
        Ending::Finished.conclude(&options.run.output)?;
        clock.check_not_stopped()?;
        let trial = Trial { recipe, dev_accuracy: material.measure(cpu, &model)?.dev_accuracy };
        observe(Event::Trial(&trial));
        trials.push(trial);
    }
    Ok(trials)
}
