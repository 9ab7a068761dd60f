//! Training an obfuscator on the stored rewards (equation 2).

use std::time::Duration;

use candle_core::Tensor;
use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};
use talweg_kernels::Cpu;
use talweg_nn::graph::{Pass, Result};
use talweg_nn::random::Generator;
use talweg_session::Clock;
use talweg_train::{Limits, RunState, Task, Trainer, train};

use super::dataset::Dataset;
use crate::batch::Query;
use crate::network::Network;

/// Over all the rewards, in the exact mode. The paper gives no number.
const EXACT_EPOCHS: usize = 4;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Reward {
    pub query: Query,
    pub has_fooled: bool,
}

pub(super) struct Replay<'a> {
    dataset: &'a Dataset<'a>,
    obfuscator: &'a Network,
    stored: &'a [Vec<Reward>],
    /// The bundles to learn from, each as often as it is listed.
    drawn: Vec<&'a Vec<Reward>>,
}

impl<'a> Replay<'a> {
    pub fn all(dataset: &'a Dataset, obfuscator: &'a Network, stored: &'a [Vec<Reward>]) -> Self {
        Self { dataset, obfuscator, stored, drawn: Vec::from_iter(stored).repeat(EXACT_EPOCHS) }
    }

    /// As many bundles as the data has. Few masks fool a reader, so half the draws are from the
    /// bundles in which one did.
    pub fn sample(
        dataset: &'a Dataset,
        obfuscator: &'a Network,
        stored: &'a [Vec<Reward>],
        random: &mut Generator,
    ) -> Self {
        let fooled: Vec<_> =
            stored.iter().filter(|own| own.iter().any(|own| own.has_fooled)).collect();
        let draw = |index: usize| {
            let rewarded = fooled.choose(random).filter(|_| index.is_multiple_of(2));
            rewarded.copied().or_else(|| stored.choose(random))
        };
        let drawn = (0..dataset.bundles.len()).filter_map(draw).collect();
        Self { dataset, obfuscator, stored, drawn }
    }

    /// The log odds of a reward among all that are stored, less that among the draws.
    pub fn shift(&self) -> f32 {
        fn log_odds<'a>(rewards: impl Iterator<Item = &'a Reward>) -> f32 {
            let mut counts = [0.5f32; 2];
            rewards.for_each(|own| counts[usize::from(own.has_fooled)] += 1.0);
            (counts[1] / counts[0]).ln()
        }
        log_odds(self.stored.iter().flatten()) - log_odds(self.drawn.iter().copied().flatten())
    }

    /// Runs on the current pool. The obfuscator keeps its last weights.
    pub fn train(&self, cpu: Cpu, clock: Clock) -> Result<()> {
        let schedule = self.dataset.schedule;
        let steps = self.examples().div_ceil(schedule.batch_size) as u64;
        let (deadline, patience) = (clock.deadline(Duration::ZERO), u32::MAX);
        let limits = Limits { deadline, patience, ..Limits::new(steps, self.examples() as u64) };
        let mut trainer = Trainer::new(cpu, self, &self.obfuscator.weights, schedule)?;
        train(&mut trainer, &mut RunState::default(), limits, clock.stop, |_| {}).map(drop)
    }
}

impl Task for Replay<'_> {
    fn examples(&self) -> usize {
        self.drawn.len()
    }

    fn least_shard(&self) -> usize {
        self.dataset.least_shard()
    }

    fn loss(&self, pass: &mut Pass, examples: &[usize]) -> Result<Tensor> {
        let rewards = examples.iter().flat_map(|&own| self.drawn[own]);
        let rewards = rewards.map(|own| (own.query, Some(usize::from(own.has_fooled))));
        self.dataset.loss(pass, self.obfuscator, rewards.unzip())
    }

    fn dev_loss(&self, _: Cpu) -> Result<f64> {
        Ok(0.0)
    }
}
