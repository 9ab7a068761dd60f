//! Adversarial training (algorithm 1): the rounds of the game between reader and obfuscator.
//!
//! In each round the reader learns from four fifths of the data, `A1`, of which a share is masked.
//! The other fifth, `A2`, is all masked, and gives the obfuscator its rewards.

use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};
use serde::{Deserialize, Serialize};
use talweg_kernels::Cpu;
use talweg_nn::graph::Result;
use talweg_nn::random::generator;
use talweg_session::Clock;
use talweg_train::TaskState;

use super::dataset::Dataset;
use super::replay::{Replay, Reward};
use crate::batch::Query;
use crate::ensemble::{Ensemble, Prediction};
use crate::network::Network;
use crate::{Architecture, Attacks};

/// The share of the masks that are random, so that the obfuscator goes on learning.
const EXPLORATION: f32 = 0.2;
/// The clock is read after the masks of this many questions.
const QUESTIONS_AT_ONCE: usize = 64;
/// After this share of a time limit, no round starts.
const LAST_START: f64 = 0.85;

pub(super) struct Game<'a> {
    dataset: &'a Dataset<'a>,
    reader: &'a Network,
    /// Makes an untrained obfuscator for a round.
    fresh: &'a (dyn Fn(u64) -> Result<Network> + Sync),
    obfuscator: Network,
    clock: Clock<'a>,
    seed: u64,
    round: RwLock<Round>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Round {
    number: u64,
    /// The bundles of `A1` and then of `A2`. Each query has whether the obfuscator chose its mask.
    bundles: Vec<Vec<(Query, bool)>>,
    /// `D`, by bundles.
    rewards: Vec<Vec<Reward>>,
    attacks: Attacks,
    /// [`Replay::shift`], once there is an obfuscator.
    shift: Option<f32>,
}

pub(super) struct Played {
    pub obfuscator: Network,
    pub shift: f32,
    pub attacks: Attacks,
}

impl<'a> Game<'a> {
    pub fn new(
        dataset: &'a Dataset,
        (reader, fresh): (&'a Network, &'a (dyn Fn(u64) -> Result<Network> + Sync)),
        clock: Clock<'a>,
        seed: u64,
    ) -> Result<Self> {
        let (obfuscator, round) = (fresh(0)?, RwLock::default());
        let game = Self { dataset, reader, fresh, obfuscator, clock, seed, round };
        game.set_round(Round { bundles: game.deal(0), ..Round::default() });
        Ok(game)
    }

    /// The bundles of `A1`.
    pub fn examples(&self) -> usize {
        self.dataset.bundles.len() * 4 / 5
    }

    pub fn queries(&self, examples: &[usize]) -> Vec<Query> {
        let round = self.round();
        examples.iter().flat_map(|&own| &round.bundles[own]).map(|own| own.0).collect()
    }

    pub fn slowdown(&self) -> f64 {
        if self.is_exact() { 15.0 } else { 4.0 }
    }

    /// Whether the reader may take its step. After Ctrl-C it may not, as its round may be undone.
    pub fn prepare(&self, cpu: Cpu, seen: u64) -> Result<bool> {
        self.start_round(cpu, seen / self.examples() as u64)?;
        Ok(!self.clock.is_stopped())
    }

    /// A start that time or Ctrl-C cuts short changes nothing.
    fn start_round(&self, cpu: Cpu, number: u64) -> Result<()> {
        if number == self.round().number || self.is_late() {
            return Ok(());
        }
        let mut round = Round { number, ..self.round().clone() };
        self.collect_rewards(cpu, &mut round)?;
        round.bundles = self.deal(number);
        if !round.rewards.is_empty() {
            let (obfuscator, random) =
                ((self.fresh)(number)?, &mut generator(self.seed, &[4, number]));
            let replay = if self.is_exact() {
                Replay::all(self.dataset, &obfuscator, &round.rewards)
            } else {
                // The few steps of a bounded replay could not teach it to read as well.
                obfuscator.weights.set(&self.reader.weights.values()?)?;
                Replay::sample(self.dataset, &obfuscator, &round.rewards, random)
            };
            let limit = self.clock.limit.map(|own| own.mul_f64(LAST_START));
            replay.train(cpu, Clock { limit, ..self.clock })?;
            round.shift = Some(replay.shift());
            self.attack(cpu, &obfuscator, &mut round)?;
            if self.is_late() {
                return Ok(());
            }
            self.obfuscator.weights.set(&obfuscator.weights.values()?)?;
        }
        self.set_round(round);
        Ok(())
    }

    /// A new split, with all its masks at random.
    fn deal(&self, number: u64) -> Vec<Vec<(Query, bool)>> {
        let (data, random) = (&self.dataset.data, &mut generator(self.seed, &[5, number]));
        let mut bundles: Vec<_> = self.dataset.bundles.iter().collect();
        bundles.shuffle(random);
        let deal = |(index, bundle): (usize, &Vec<usize>)| {
            let share =
                if index < self.examples() { data.settings.training.corrupted } else { 1.0 };
            let query = |&question: &usize| {
                let is_masked = random.random::<f32>() < share;
                let places = if is_masked { data.maskable(question) } else { Vec::new() };
                (Query { mask: places.choose(random).copied(), ..Query::clean(question) }, false)
            };
            bundle.iter().map(query).collect()
        };
        bundles.into_iter().enumerate().map(deal).collect()
    }

    /// Moves most of the masks to where the obfuscator expects the highest reward.
    fn attack(&self, cpu: Cpu, obfuscator: &Network, round: &mut Round) -> Result<()> {
        let (data, random) = (&self.dataset.data, &mut generator(self.seed, &[6, round.number]));
        let masked = round.bundles.iter_mut().flatten().filter(|own| own.0.mask.is_some());
        let mut masked: Vec<_> = masked.filter(|_| random.random::<f32>() >= EXPLORATION).collect();
        for some in masked.chunks_mut(QUESTIONS_AT_ONCE).take_while(|_| !self.is_late()) {
            let mut tries = Vec::new();
            for question in some.iter().map(|own| own.0.question) {
                let places = data.maskable(question);
                let drawn = places.sample(random, self.tries());
                tries.extend(drawn.map(|&place| Query::masked(question, place)));
            }
            let reward =
                |query, own: Prediction| (query, own.probabilities[1] / own.probabilities[0]);
            let odds = Ensemble::of(obfuscator).predict((cpu, data), &tries, reward)?;
            let by_question = odds.chunk_by(|a, b| a.0.question == b.0.question);
            for (own, tried) in some.iter_mut().zip(by_question) {
                let best = tried.iter().max_by(|a, b| a.1.total_cmp(&b.1));
                **own = best.map_or(**own, |best| (best.0, true));
            }
        }
        Ok(())
    }

    /// How many places in a document are tried. The less a mask leaves unchanged, the fewer.
    fn tries(&self) -> usize {
        match self.dataset.data.settings.arch {
            _ if self.is_exact() => usize::MAX,
            Architecture::Memory => 16,
            _ => 10,
        }
    }

    /// A mask is rewarded if it makes the reader fail. A question that it fails anyway is left out.
    fn collect_rewards(&self, cpu: Cpu, round: &mut Round) -> Result<()> {
        let (data, tests) = (&self.dataset.data, &round.bundles[self.examples()..]);
        let pairs = tests.iter().flatten().flat_map(|own| [Query::clean(own.0.question), own.0]);
        let is_right =
            |query: Query, own: Prediction| data.truth(query.question) == Some(own.best());
        let right =
            Ensemble::of(self.reader).predict((cpu, data), &pairs.collect::<Vec<_>>(), is_right)?;
        let (mut right, attacks) = (right.chunks(2), &mut round.attacks);
        for bundle in tests {
            let mut rewards = Vec::new();
            for (&(query, is_chosen), right) in bundle.iter().zip(&mut right) {
                if right[0] && query.mask.is_some() {
                    rewards.push(Reward { query, has_fooled: !right[1] });
                    // The first round has no chosen masks to compare with.
                    let (tried, fooled) = match is_chosen {
                        true => (&mut attacks.chosen, &mut attacks.chosen_fooled),
                        false if round.shift.is_some() => {
                            (&mut attacks.random, &mut attacks.random_fooled)
                        }
                        false => continue,
                    };
                    (*tried, *fooled) = (*tried + 1, *fooled + usize::from(!right[1]));
                }
            }
            round.rewards.extend((!rewards.is_empty()).then_some(rewards));
        }
        Ok(())
    }

    pub fn state(&self) -> Result<TaskState> {
        let bytes = serde_json::to_vec(&*self.round()).unwrap_or_default();
        Ok(TaskState { bytes, values: self.obfuscator.weights.values()? })
    }

    pub fn set_state(&self, state: TaskState) -> Result<()> {
        serde_json::from_slice(&state.bytes).into_iter().for_each(|round| self.set_round(round));
        self.obfuscator.weights.set(&state.values)
    }

    /// `None` if the obfuscator never had its turn.
    pub fn finish(self) -> Option<Played> {
        let Round { shift, attacks, .. } = *self.round();
        Some(Played { obfuscator: self.obfuscator, shift: shift?, attacks })
    }

    fn is_exact(&self) -> bool {
        self.dataset.data.settings.training.exact
    }

    fn is_late(&self) -> bool {
        self.clock.is_stopped() || self.clock.has_used(LAST_START)
    }

    fn round(&self) -> RwLockReadGuard<'_, Round> {
        self.round.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn set_round(&self, round: Round) {
        *self.round.write().unwrap_or_else(PoisonError::into_inner) = round;
    }
}
