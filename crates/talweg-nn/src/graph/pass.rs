//! One run of a network, or of all of a model's, over a few examples, on one thread.

use std::sync::{Arc, OnceLock};

use candle_core::Tensor;
use rand::{Rng, RngExt};
use talweg_kernels::{Cpu, Dropout};

use super::Result;
use crate::random::Generator;

pub struct Pass {
    pub cpu: Cpu,
    /// `None` outside training.
    random: Option<Generator>,
    /// For each use of a table: its index, the ids, and their rows as a variable.
    pub lookups: Vec<(usize, Vec<u32>, Tensor)>,
    /// For each statistic: its index, and its value in this pass.
    pub statistics: Vec<(usize, Arc<OnceLock<Vec<f32>>>)>,
    /// What [`Pass::once`] has been given, and found.
    fixed: Vec<(Vec<Vec<u32>>, Tensor)>,
}

impl Pass {
    pub fn predicting(cpu: Cpu) -> Self {
        let (lookups, statistics, fixed) = Default::default();
        Self { cpu, random: None, lookups, statistics, fixed }
    }

    pub fn training(cpu: Cpu, random: Generator) -> Self {
        Self { random: Some(random), ..Self::predicting(cpu) }
    }

    pub fn is_training(&self) -> bool {
        self.random.is_some()
    }

    /// For noise that belongs to training alone.
    pub fn random(&mut self) -> Option<&mut Generator> {
        self.random.as_mut()
    }

    /// The states of `texts` after the layers that a model's networks share. Only the first network to
    /// ask for them has to `compute` them.
    pub fn once(
        &mut self,
        texts: &[&[u32]],
        compute: impl FnOnce() -> Result<Tensor>,
    ) -> Result<Tensor> {
        if let Some((_, states)) = self.fixed.iter().find(|known| known.0 == texts) {
            return Ok(states.clone());
        }
        let states = compute()?;
        self.fixed.push((texts.iter().map(|&own| own.into()).collect(), states.clone()));
        Ok(states)
    }

    /// In training, a `share` of the ids become `unknown`, so that the network can do without them.
    pub fn hide(&mut self, mut ids: Vec<u32>, unknown: u32, share: f32) -> Vec<u32> {
        if let Some(random) = self.random() {
            ids.iter_mut().filter(|_| random.random::<f32>() < share).for_each(|id| *id = unknown);
        }
        ids
    }

    pub fn dropout(&mut self, x: &Tensor, rate: f32) -> Result<Tensor> {
        let Some(random) = self.random.as_mut().filter(|_| rate > 0.0) else {
            return Ok(x.clone());
        };
        let mut mask = vec![1.0; x.elem_count()];
        self.cpu.dropout(Dropout { rate, seed: random.next_u32() }, &mut mask);
        Ok((x * Tensor::from_vec(mask, x.shape(), x.device())?)?)
    }
}
