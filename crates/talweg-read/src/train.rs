//! `read train`, from answered questions to a model file.

mod data;
mod dataset;
mod game;
mod label_set;
mod linear;
mod measure;
mod options;
mod recipe;
mod replay;

use serde::Serialize;
use talweg_nn::graph::{self, Builder, StartingWords};
use talweg_nn::random::generator;
use talweg_pretrained::StartingEncoder;
use talweg_report::Summarize;
use talweg_report::format::{count, percent};
use talweg_session::Session;
use talweg_text::FileKind;
use talweg_train::{Ending, Run, Trained};

use self::data::Data;
use self::dataset::Fitted;
use self::linear::LinearTraining;
pub use self::options::{ModelOptions, ProtocolOptions, TrainOptions};
use crate::encoded::Encoded;
use crate::network::{Network, Role};
use crate::{Attacks, KIND, Protocol, Reader, Result, Settings, Warning};

#[derive(Clone, Debug, Serialize)]
pub struct TrainFigures {
    pub dev_accuracy: f64,
    /// On the dev data, of giving each question its commonest answer.
    pub constant_accuracy: f64,
    /// On the dev data, of the linear model alone.
    pub linear_accuracy: Option<f64>,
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
    let ending = session.engine.install(|| fit(&run, options, (&mut model, &start), &data))?;
    run.save(ending, |path| model.save(path))?;

    let training = &model.settings.training;
    let figures = TrainFigures {
        dev_accuracy: training.dev_accuracy,
        constant_accuracy: data.constant_accuracy(),
        linear_accuracy: training.linear_accuracy,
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
    let trained = run.trained(ending, figures, training.rows().into());
    let labels = ("Reading: training", "dev loss: Brier score, from 0 to 100");
    let files = (options.data.iter().take(10), &options.dev);
    let sentence = format!(
        "That is the model's accuracy on {} questions that it has not learnt from. The commonest answer is right for {}.",
        count(training.dev_questions),
        percent(trained.figures.constant_accuracy)
    );
    run.save_report(
        labels,
        (format!("{} right", percent(training.dev_accuracy)), sentence),
        files,
        (&trained.summary(), &model.network_rows()),
    )?;
    Ok(trained)
}

/// The linear model comes first, so that there is a good model however little time the networks get.
/// Runs on the current pool.
fn fit(
    run: &Run,
    options: &TrainOptions,
    (model, start): (&mut Reader, &Start),
    data: &Data,
) -> Result<Ending> {
    let encoded = Encoded::new(model, &data.corpus);
    let base = start.base.and_then(|own| Some((own.linear.as_ref()?, own.settings.answers.len())));
    let has_linear = recipe::has_linear_model(&model.settings, start.base.map(|own| &own.settings));
    let linear = has_linear.then(|| LinearTraining { run, data: &encoded, base }.fit(data));
    run.clock.check_not_stopped()?;

    let Fitted { mut settings, obfuscator, ending, on_dev } = match model.networks.is_empty() {
        false => dataset::fit(run, options, (model, start), data)?,
        true => {
            let on_dev = data.dev.iter().map(|&question| (question, Default::default())).collect();
            Fitted {
                settings: model.settings.clone(),
                obfuscator: None,
                ending: Ending::Finished,
                on_dev,
            }
        }
    };
    measure::calibrate(
        &mut settings,
        (run.session.engine.cpu, &encoded, data),
        on_dev,
        linear.as_ref(),
    );
    settings.training.ending = Some(ending);

    model.networks.truncate(settings.networks);
    (model.settings, model.obfuscator, model.linear) =
        (settings, obfuscator, linear.map(|own| own.model));
    Ok(ending)
}

fn announce(session: &Session, settings: &Settings) {
    let (network, questions) = (settings.network(), count(settings.training.questions));
    let answers = match settings.is_cloze {
        true => "their own candidates".into(),
        false => format!("{} answers", count(settings.answers.len())),
    };
    let what =
        if settings.questions == [""] { "texts that have no question," } else { "questions" };
    session.note(format_args!("training {network}, on {questions} {what} with {answers}"));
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
