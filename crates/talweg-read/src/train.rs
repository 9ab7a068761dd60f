//! `read train`, from answered questions to a model file.

mod data;
mod game;
mod lessons;
mod options;
mod recipe;
mod repertoire;
mod replay;

use std::sync::atomic::AtomicBool;

use talweg_nn::Engine;
use talweg_nn::graph::{self, Builder, CourseEvent, StartingWords};
use talweg_nn::random::generator;
use talweg_pretrained::{Download, StartingEncoder};
use talweg_text::Faults;

use self::data::Data;
pub use self::options::TrainOptions;
use crate::network::{Network, Role};
use crate::{Protocol, ReadError, Reader, Settings, Warning};

/// What training tells its caller along the way.
pub enum Event<'a> {
    Warning(Warning),
    Download(Download),
    Starting(&'a Settings),
    Course(CourseEvent),
}

pub struct Trained {
    pub model: Reader,
    /// On the dev data, of giving each question its commonest answer.
    pub constant_accuracy: f64,
}

/// What new networks start from.
struct Start<'a> {
    words: StartingWords,
    encoder: Option<StartingEncoder>,
    base: Option<&'a Reader>,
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
) -> Result<Trained, ReadError> {
    let clock = options.run.start_clock(stop);
    let base = options.run.init.as_deref().map(Reader::open).transpose()?;
    let known = base.as_ref().map(|base| &base.settings);
    let _claim = options.check(known)?;
    let (data, settings) =
        Data::read(options, known, faults, &mut |own| observe(Event::Warning(own)))?;
    let import = |own| StartingEncoder::import(own, &clock, |file| observe(Event::Download(file)));
    let encoder = options.encoder.as_ref().map(import).transpose()?;
    let settings =
        Settings { encoder: encoder.as_ref().map(|own| own.encoder.settings.clone()), ..settings };
    let mut settings = recipe::settings(options, known, &data, settings);
    let words = match base {
        Some(_) => StartingWords::default(),
        None => data.starting_words(options, &settings)?,
    };
    settings.embedding_dim = words.dimensions().unwrap_or(settings.embedding_dim);
    observe(Event::Starting(&settings));
    let start = Start { words, encoder, base: base.as_ref(), seed: options.run.seed };
    engine.install(|| {
        let mut model = start.model(settings)?;
        clock.check_not_stopped()?;
        let taught =
            lessons::teach((engine.cpu, clock), (&model, &start), &data, options, &mut observe)?;
        model.networks.truncate(taught.settings.networks);
        (model.settings, model.obfuscator) = (taught.settings, taught.obfuscator);
        taught.ending.keep_previous(&options.run.output)?;
        model.save(&options.run.output)?;
        taught.ending.conclude(&options.run.output)?;

        let (training, constant_accuracy) = (&model.settings.training, data.constant_accuracy());
        if training.protocol == Protocol::Adversarial && model.obfuscator.is_none() {
            observe(Event::Warning(Warning::NoRounds));
        }
        if training.dev_accuracy <= constant_accuracy {
            observe(Event::Warning(Warning::NothingLearnt));
        }
        Ok(Trained { model, constant_accuracy })
    })
}

impl Start<'_> {
    fn model(&self, settings: Settings) -> graph::Result<Reader> {
        let vocabulary = self.base.map_or(&self.words.vocabulary, |base| &base.vocabulary).clone();
        let builder = |prefix: &str| {
            Builder::random(generator(self.seed, &[2, crc32fast::hash(prefix.as_bytes()).into()]))
        };
        let encoder = self.encoder.as_ref().map(|own| own.encoder.clone());
        let encoder = encoder.or_else(|| self.base?.encoder.clone());
        let model = Reader::build(settings, (vocabulary, encoder), builder)?;
        model.networks.iter().try_for_each(|network| self.fill(network))?;
        // With further answers the last layer has another shape, and so starts afresh.
        for (network, known) in
            model.networks.iter().zip(self.base.iter().flat_map(|base| &base.networks))
        {
            network.weights.set(&known.weights.values()?)?;
        }
        Ok(model)
    }

    fn obfuscator(&self, model: &Reader, round: u64) -> graph::Result<Network> {
        let builder = Builder::random(generator(self.seed, &[3, round]));
        let words = (model.vocabulary.size(), model.encoder.as_ref());
        let network = Network::new(builder, &model.settings, words, Role::Obfuscator)?;
        self.fill(&network)?;
        Ok(network)
    }

    fn fill(&self, network: &Network) -> graph::Result<()> {
        network.start_from(&self.words)?;
        self.encoder.iter().try_for_each(|own| own.fill(&network.weights))
    }
}
