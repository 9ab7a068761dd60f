//! `read train`, from answered questions to a model file.

mod data;
mod dataset;
mod game;
mod label_set;
mod options;
mod recipe;
mod replay;

use serde::Serialize;
use talweg_nn::graph::{self, Builder, StartingWords};
use talweg_nn::random::generator;
use talweg_pretrained::StartingEncoder;
use talweg_report::Summarize;
use talweg_report::format::count;
use talweg_session::Session;
use talweg_text::FileKind;
use talweg_train::{Run, Trained};

use self::data::Data;
pub use self::options::{ModelOptions, ProtocolOptions, TrainOptions};
use crate::network::{Network, Role};
use crate::{Attacks, KIND, Protocol, Reader, Result, Settings, Warning};

#[derive(Clone, Debug, Serialize)]
pub struct TrainFigures {
    pub dev_accuracy: f64,
    /// On the dev data, of giving each question its commonest answer.
    pub constant_accuracy: f64,
    pub questions: usize,
    pub dev_questions: usize,
    /// Those that there was time for.
    pub networks: usize,
    /// Of the first network. In adversarial training, the rounds.
    pub epochs: f64,
    pub attacks: Option<Attacks>,
}

/// What new networks start from.
struct Start<'a> {
    words: StartingWords,
    encoder: Option<StartingEncoder>,
    base: Option<&'a Reader>,
    seed: u64,
}

pub fn train(options: &TrainOptions, session: &Session) -> Result<Trained<TrainFigures>> {
    let run = Run::start(session, &options.run, (FileKind::Model(KIND), &[]), &options.paths())?;
    let base = options.run.init.as_deref().map(Reader::open).transpose()?;
    let known = base.as_ref().map(|base| &base.settings);
    options.check(known)?;

    let mut faults = session.faults(options.input.on_error);
    let read = Data::read(options, known, &mut faults, session);
    session.warn_of_skipped(&faults);
    let (data, mut found) = read?;

    let encoder = StartingEncoder::import(&options.encoder, &run.clock, |file| session.note(file))?;
    found.encoder = encoder.as_ref().map(|own| own.encoder.settings.clone());
    let mut settings = recipe::settings(options, known, &data, found);
    let words = match base {
        Some(_) => StartingWords::default(),
        None => data.starting_words(options, &settings)?,
    };
    settings.embedding_dim = words.dimensions().unwrap_or(settings.embedding_dim);
    let start = Start { words, encoder, base: base.as_ref(), seed: options.run.seed() };

    announce(session, &settings);
    let mut model = session.engine.install(|| start.model(settings))?;
    run.clock.check_not_stopped()?;
    let fitted = session.engine.install(|| dataset::fit(&run, options, (&model, &start), &data))?;
    model.networks.truncate(fitted.settings.networks);
    (model.settings, model.obfuscator) = (fitted.settings, fitted.obfuscator);
    run.save(fitted.ending, |path| model.save(path))?;

    let training = &model.settings.training;
    let figures = TrainFigures {
        dev_accuracy: training.dev_accuracy,
        constant_accuracy: data.constant_accuracy(),
        questions: training.questions,
        dev_questions: training.dev_questions,
        networks: model.settings.networks,
        epochs: training.epochs,
        attacks: training.attacks,
    };
    if training.protocol == Protocol::Adversarial && model.obfuscator.is_none() {
        session.warn(Warning::NoRounds);
    }
    if figures.dev_accuracy <= figures.constant_accuracy {
        let baseline = "giving each question its commonest answer";
        session.warn(talweg_train::Warning::NothingLearnt(baseline));
    }
    let trained = run.trained(fitted.ending, figures, training.rows().into());
    let labels = ("Reading: training", "dev loss: Brier score, from 0 to 100");
    let files = (options.data.iter().take(10), &options.dev);
    run.save_report(labels, files, (&trained.summary(), &model.network_rows()))?;
    Ok(trained)
}

fn announce(session: &Session, settings: &Settings) {
    let (network, questions) = (settings.network(), count(settings.training.questions));
    let answers = match settings.is_cloze {
        true => "their own candidates".into(),
        false => format!("{} answers", count(settings.answers.len())),
    };
    session.note(format_args!("training {network}, on {questions} questions with {answers}"));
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
        let earlier = self.base.iter().flat_map(|base| &base.networks);
        for (network, known) in model.networks.iter().zip(earlier) {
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
