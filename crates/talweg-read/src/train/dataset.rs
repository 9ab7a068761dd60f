//! Training a model's networks under one of the three protocols.

use std::hash::Hash;

use candle_core::Tensor;
use rand::RngExt;
use rand::seq::IndexedRandom;
use talweg_kernels::Cpu;
use talweg_nn::graph::{Pass, Result, cross_entropy};
use talweg_train::{Ending, Run, Schedule, Stage, Task, TaskState, TrainError, TrainingPlan};

use super::data::Data;
use super::game::Game;
use super::{Start, TrainOptions, recipe};
use crate::batch::{Batch, Query};
use crate::encoded::Encoded;
use crate::ensemble::{Ensemble, Prediction};
use crate::network::Network;
use crate::{Protocol, Reader, Settings};

const WEIGHT_DECAY: f32 = 0.05;

/// What training adds to a model, beside the weights of its networks.
pub(super) struct Fitted {
    pub settings: Settings,
    pub obfuscator: Option<Network>,
    pub ending: Ending,
    /// The dev questions that there was time for, by their places, with the networks' predictions.
    pub on_dev: Vec<(usize, Prediction)>,
}

/// What all the networks of a model learn from.
pub(super) struct Dataset<'a> {
    pub data: Encoded<'a>,
    /// Questions that share a document. Each is one example of a batch.
    pub bundles: Vec<Vec<usize>>,
    pub schedule: Schedule,
    dev: Vec<Query>,
}

impl<'a> Dataset<'a> {
    fn new(run: &Run, model: &'a Reader, data: &'a Data) -> Result<Self> {
        let (training, bundles) = (&model.settings.training, data.bundles());
        let batch_size = (training.batch_size * bundles.len()).div_ceil(training.questions);
        let plain = Schedule::adam(training.learning_rate, batch_size, training.seed);
        let schedule = Schedule { weight_decay: WEIGHT_DECAY, l2: training.l2, ..plain };

        let (cpu, corpus) = (run.session.engine.cpu, &data.corpus);
        let encoded = Encoded::new(model, corpus);
        if let Some(encoder) = &model.encoder {
            let questions = data.dev.iter().chain(&data.train).map(|&at| &corpus.questions[at]);
            let texts =
                questions.flat_map(|own| corpus.sentences(own.document).iter().chain([&own.text]));
            let sequences = texts.map(|&text| std::iter::once(encoded.pieces(text)));
            encoder
                .remember((cpu, &run.clock), sequences, |done| run.preparing("encoding", done))?;
        }

        // Neighbours stay together, since they may share a document.
        let pieces = data.dev.chunks(32);
        let sample = |stride| {
            pieces.clone().step_by(stride).flatten().copied().map(Query::clean).collect::<Vec<_>>()
        };
        let first = Ensemble::of(&model.networks[0]);
        let check = |stride| first.predict((cpu, &encoded), &sample(stride), |_, _| ()).map(drop);
        let dev = sample(run.clock.dev_stride(pieces.len(), check)?);
        Ok(Self { data: encoded, bundles, schedule, dev })
    }

    fn bundle_size(&self) -> f64 {
        self.data.settings.training.questions as f64 / self.bundles.len() as f64
    }

    /// Summed over the queries, and divided by the mean size of a bundle.
    pub fn loss(
        &self,
        pass: &mut Pass,
        network: &Network,
        (queries, truths): (Vec<Query>, Vec<Option<usize>>),
    ) -> Result<Tensor> {
        let scores = network.forward(pass, &Batch::new(&self.data, &queries))?.scores;
        Ok((cross_entropy(&scores, truths)? / self.bundle_size())?)
    }

    /// So that a thread gets 8 questions or more.
    pub fn least_shard(&self) -> usize {
        (8.0 / self.bundle_size()).ceil() as usize
    }
}

/// Runs on the current pool.
pub(super) fn fit(
    run: &Run,
    options: &TrainOptions,
    (model, start): (&Reader, &Start),
    data: &Data,
) -> std::result::Result<Fitted, TrainError> {
    let (cpu, dataset) = (run.session.engine.cpu, &Dataset::new(run, model, data)?);
    let fresh = |round| start.obfuscator(model, round);
    let is_adversarial = model.settings.training.protocol == Protocol::Adversarial;
    let mut tasks = Vec::new();
    for (network, index) in model.networks.iter().zip(0..) {
        let seed = start.seed.wrapping_add(index);
        let game = is_adversarial.then(|| Game::new(dataset, (network, &fresh), run.clock, seed));
        let (game, patience) = (game.transpose()?, options.masking.patience);
        tasks.push(Reading { dataset, network, game, seed, patience });
    }

    let (schedule, usual_epochs) = (dataset.schedule, recipe::epochs(&model.settings));
    let stages = tasks.iter().enumerate().map(|(index, task)| Stage {
        name: format!("network {}", index + 1),
        measure: "dev loss",
        task,
        weights: &task.network.weights,
        schedule: Schedule { seed: task.seed, ..schedule },
        steps: options.run.steps_for(task.examples(), schedule.batch_size, usual_epochs),
        dev_examples: (dataset.dev.len() as f64 / dataset.bundle_size()) as usize,
        is_optional: index > 0,
    });
    let (stages, fingerprint) = (stages.collect(), fingerprint(model, data));
    let fixed = model.encoder.as_ref().map(|own| &own.weights);
    let (epochs, ending) =
        TrainingPlan { run, stages, fixed, fingerprint, records_used: &[] }.train()?;

    let ensemble =
        Ensemble { networks: &model.networks[..epochs.len()], linear: None, temperature: 1.0 };
    let on_dev =
        ensemble.predict((cpu, &dataset.data), &dataset.dev, |query, own| (query.question, own))?;
    let mut settings = Settings { networks: epochs.len(), ..model.settings.clone() };
    let training = &mut settings.training;
    training.epochs = epochs[0];
    let mut obfuscator = None;
    if let Some(played) = tasks.into_iter().next().and_then(|own| own.game?.finish()) {
        (settings.reward_shift, training.attacks) = (Some(played.shift), Some(played.attacks));
        obfuscator = Some(played.obfuscator);
    }
    Ok(Fitted { settings, obfuscator, ending, on_dev })
}

fn fingerprint(model: &Reader, data: &Data) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&serde_json::to_vec(&model.settings).unwrap_or_default());
    data.corpus.texts().for_each(|text| text.hash(&mut hasher));
    for question in &data.corpus.questions {
        (question, data.corpus.sentences(question.document)).hash(&mut hasher);
    }
    hasher.finalize()
}

/// One network, as it learns to read.
struct Reading<'a> {
    dataset: &'a Dataset<'a>,
    network: &'a Network,
    game: Option<Game<'a>>,
    seed: u64,
    patience: Option<u32>,
}

impl Reading<'_> {
    /// The uniform protocol (section 3.2). In the standard one, the corrupted fraction is 0.
    fn at_random(&self, pass: &mut Pass, question: usize) -> Query {
        let data = &self.dataset.data;
        let mask = pass.random().and_then(|random| {
            let is_corrupted = random.random::<f32>() < data.settings.training.corrupted;
            is_corrupted.then(|| data.maskable(question).choose(random).copied())?
        });
        Query { mask, ..Query::clean(question) }
    }
}

impl Task for Reading<'_> {
    fn examples(&self) -> usize {
        self.game.as_ref().map_or(self.dataset.bundles.len(), Game::examples)
    }

    fn least_shard(&self) -> usize {
        self.dataset.least_shard()
    }

    /// Only an encoder makes it depend so on the document.
    fn work(&self, example: usize) -> Option<usize> {
        let Dataset { data, bundles, .. } = self.dataset;
        let length = |&at: &usize| data.corpus.length(data.corpus.questions[at].document);
        data.encoder.filter(|_| self.game.is_none())?;
        bundles[example].iter().map(length).max()
    }

    /// Equation 1.
    fn loss(&self, pass: &mut Pass, examples: &[usize]) -> Result<Tensor> {
        let Dataset { data, bundles, .. } = self.dataset;
        let questions = examples.iter().flat_map(|&own| &bundles[own]);
        let queries: Vec<_> = match &self.game {
            Some(game) => game.queries(examples),
            None => questions.map(|&own| self.at_random(pass, own)).collect(),
        };
        let truths = queries.iter().map(|own| data.truth(own.question)).collect();
        self.dataset.loss(pass, self.network, (queries, truths))
    }

    /// Half the Brier score, from 0 to 1. It is smoother than the error rate, and a few wrong labels
    /// do not rule it as they do the log loss.
    fn dev_loss(&self, cpu: Cpu) -> Result<f64> {
        let Dataset { data, dev, .. } = self.dataset;
        let score = |query: Query, Prediction { probabilities, .. }| {
            let truth = data.truth(query.question).map_or(0.0, |place| probabilities[place]);
            f64::from(probabilities.iter().map(|own| own * own).sum::<f32>() + 1.0 - 2.0 * truth)
                / 2.0
        };
        let scores = Ensemble::of(self.network).predict((cpu, data), dev, score)?;
        Ok(scores.iter().sum::<f64>() / dev.len() as f64)
    }

    fn patience(&self) -> u32 {
        self.patience.unwrap_or(recipe::patience(self.dataset.data.settings))
    }

    fn prepare(&self, cpu: Cpu, seen: u64) -> Result<bool> {
        self.game.as_ref().map_or(Ok(true), |game| game.prepare(cpu, seen))
    }

    fn slowdown(&self) -> f64 {
        self.game.as_ref().map_or(1.0, Game::slowdown)
    }

    fn state(&self) -> Result<Option<TaskState>> {
        self.game.as_ref().map(Game::state).transpose()
    }

    fn set_state(&self, state: TaskState) -> Result<()> {
        self.game.as_ref().map_or(Ok(()), |game| game.set_state(state))
    }
}
