//! Training a model's networks under one of the three protocols, and measuring the result.

use std::hash::Hash;

use candle_core::Tensor;
use rand::RngExt;
use rand::seq::IndexedRandom;
use talweg_kernels::Cpu;
use talweg_nn::graph::{
    Course, CourseEvent, Lesson, Optimizer, Pass, Result, Schedule, Task, TaskState, cross_entropy,
};
use talweg_nn::train::{Clock, Ending};

use super::data::Data;
use super::game::Game;
use super::{Event, Start, TrainOptions, recipe};
use crate::batch::{Batch, Query};
use crate::encoded::Encoded;
use crate::jury::{Jury, Verdict};
use crate::network::Network;
use crate::{Protocol, Reader, Settings, calibration};

const WEIGHT_DECAY: f32 = 0.05;

pub(super) struct Taught {
    pub settings: Settings,
    pub obfuscator: Option<Network>,
    pub ending: Ending,
}

/// What all the networks of a model learn from.
pub(super) struct Material<'a> {
    pub data: Encoded<'a>,
    /// Questions that share a document. Each is one example of a batch.
    pub bundles: Vec<Vec<usize>>,
    pub schedule: Schedule,
    dev: Vec<Query>,
}

impl Material<'_> {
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
    pub fn least_share(&self) -> usize {
        (8.0 / self.bundle_size()).ceil() as usize
    }
}

/// Runs on the current pool.
pub(super) fn teach(
    (cpu, clock): (Cpu, Clock),
    (model, start): (&Reader, &Start),
    data: &Data,
    options: &TrainOptions,
    observe: &mut dyn FnMut(Event),
) -> Result<Taught> {
    let (training, bundles) = (&model.settings.training, data.bundles());
    let schedule = Schedule {
        optimizer: Optimizer::Adam,
        learning_rate: training.learning_rate,
        weight_decay: WEIGHT_DECAY,
        l2: training.l2,
        batch_size: (training.batch_size * bundles.len()).div_ceil(training.questions),
        seed: options.run.seed,
    };
    let encoded = Encoded::new(model, &data.corpus);
    if let Some(encoder) = &model.encoder {
        let questions = data.dev.iter().chain(&data.train).map(|&at| &data.corpus.questions[at]);
        let texts =
            questions.flat_map(|own| data.corpus.sentences(own.document).iter().chain([&own.text]));
        encoder.remember(
            (cpu, &clock),
            texts.map(|&text| std::iter::once(encoded.pieces(text))),
            |share| observe(Event::Course(CourseEvent::Encoding(share))),
        )?;
    }
    // Neighbours stay together, since they may share a document.
    let pieces = data.dev.chunks(32);
    let sample = |stride| {
        pieces.clone().step_by(stride).flatten().copied().map(Query::clean).collect::<Vec<_>>()
    };
    let check = |stride| {
        Jury::of(&model.networks[0]).judge((cpu, &encoded), &sample(stride), |_, _| ()).map(drop)
    };
    let dev = sample(clock.dev_stride(pieces.len(), check)?);
    let material = &Material { data: encoded, bundles, schedule, dev };
    let fresh = |round| start.obfuscator(model, round);
    let pupils = model.networks.iter().zip(0..).map(|(network, index)| {
        let seed = options.run.seed.wrapping_add(index);
        let game = (training.protocol == Protocol::Adversarial)
            .then(|| Game::new(material, (network, &fresh), clock, seed));
        Ok(Pupil { material, network, game: game.transpose()?, seed, patience: options.patience })
    });
    let pupils = pupils.collect::<Result<Vec<_>>>()?;
    let lessons = pupils.iter().enumerate().map(|(index, pupil)| Lesson {
        task: pupil,
        weights: &pupil.network.weights,
        schedule: Schedule { seed: pupil.seed, ..schedule },
        steps: options.run.budget.steps_for(
            pupil.examples(),
            schedule.batch_size,
            recipe::epochs(&model.settings),
        ),
        dev_examples: (material.dev.len() as f64 / material.bundle_size()) as usize,
        is_optional: index > 0,
    });
    let (lessons, fingerprint) = (lessons.collect(), fingerprint(model, data));
    let fixed = model.encoder.as_ref().map(|own| &own.weights);
    let course =
        Course { cpu, lessons, clock, run: &options.run, fixed, fingerprint, records_used: &[] };
    let (epochs, ending) = course.run(&mut |event| observe(Event::Course(event)))?;

    let jury = Jury { networks: &model.networks[..epochs.len()], temperature: 1.0 };
    let verdicts = jury.judge((cpu, &material.data), &material.dev, |query, verdict| {
        let is_right = material.data.truth(query.question) == Some(verdict.best());
        (verdict, is_right)
    })?;
    let mut settings = Settings {
        networks: epochs.len(),
        temperature: calibration::temperature(&verdicts),
        ..model.settings.clone()
    };
    let training = &mut settings.training;
    (training.epochs, training.ending) = (epochs[0], Some(ending));
    training.dev_questions = verdicts.len();
    training.dev_accuracy =
        verdicts.iter().filter(|own| own.1).count() as f64 / verdicts.len() as f64;
    let mut obfuscator = None;
    if let Some(played) = pupils.into_iter().next().and_then(|own| own.game?.finish()) {
        (settings.reward_shift, training.attacks) = (Some(played.shift), Some(played.attacks));
        obfuscator = Some(played.obfuscator);
    }
    Ok(Taught { settings, obfuscator, ending })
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
struct Pupil<'a> {
    material: &'a Material<'a>,
    network: &'a Network,
    game: Option<Game<'a>>,
    seed: u64,
    patience: Option<u32>,
}

impl Pupil<'_> {
    /// The uniform protocol (section 3.2). In the standard one, the corrupted share is 0.
    fn at_random(&self, pass: &mut Pass, question: usize) -> Query {
        let data = &self.material.data;
        let mask = pass.random().and_then(|random| {
            let is_corrupted = random.random::<f32>() < data.settings.training.corrupted;
            is_corrupted.then(|| data.maskable(question).choose(random).copied())?
        });
        Query { mask, ..Query::clean(question) }
    }
}

impl Task for Pupil<'_> {
    fn examples(&self) -> usize {
        self.game.as_ref().map_or(self.material.bundles.len(), Game::examples)
    }

    fn least_share(&self) -> usize {
        self.material.least_share()
    }

    /// Only an encoder makes it depend so on the document.
    fn work(&self, example: usize) -> Option<usize> {
        let Material { data, bundles, .. } = self.material;
        let lengths = || {
            bundles[example]
                .iter()
                .map(|&at| data.corpus.length(data.corpus.questions[at].document))
        };
        data.encoder.filter(|_| self.game.is_none()).and_then(|_| lengths().max())
    }

    /// Equation 1.
    fn loss(&self, pass: &mut Pass, examples: &[usize]) -> Result<Tensor> {
        let Material { data, bundles, .. } = self.material;
        let queries: Vec<_> = match &self.game {
            Some(game) => game.queries(examples),
            None => examples
                .iter()
                .flat_map(|&own| &bundles[own])
                .map(|&own| self.at_random(pass, own))
                .collect(),
        };
        let truths = queries.iter().map(|own| data.truth(own.question)).collect();
        self.material.loss(pass, self.network, (queries, truths))
    }

    /// Half the Brier score, from 0 to 1. It is smoother than the error rate, and a few wrong labels
    /// do not rule it as they do the log loss.
    fn dev_loss(&self, cpu: Cpu) -> Result<f64> {
        let Material { data, dev, .. } = self.material;
        let score = |query: Query, Verdict { probabilities, .. }| {
            let truth = data.truth(query.question).map_or(0.0, |place| probabilities[place]);
            f64::from(probabilities.iter().map(|own| own * own).sum::<f32>() + 1.0 - 2.0 * truth)
                / 2.0
        };
        Ok(Jury::of(self.network).judge((cpu, data), dev, score)?.iter().sum::<f64>()
            / dev.len() as f64)
    }

    fn patience(&self) -> u32 {
        self.patience.unwrap_or(recipe::patience(self.material.data.settings))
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
