//! Any network on the graph, as a [`Learner`] for the one training loop.

use candle_core::Tensor;
use candle_core::backprop::GradStore;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use talweg_kernels::{AdamStep, Cpu, RowStep};

use super::fused::{change, with_slices};
use super::weights::{Role, Weight};
use super::{GraphError, Pass, Result, Values, Weights};
use crate::file::{ModelFile, ModelWriter};
use crate::random::{Shuffle, generator};
use crate::train::{Batch, Learner, Limits, RunState};
use crate::{Adam, RowGradients, update_sparse_rows};

/// The part of a running statistic that each step replaces.
const STATISTIC_RATE: f32 = 0.1;
/// Tables learn by RMSProp, unless the optimiser is AdaGrad.
const TABLE_MEMORY: f32 = 0.99;

/// What is to be learnt.
pub trait Task: Sync {
    fn examples(&self) -> usize;
    /// Summed over `examples`.
    fn loss(&self, pass: &mut Pass, examples: &[usize]) -> Result<Tensor>;
    fn dev_loss(&self, cpu: Cpu) -> Result<f64>;

    /// The fewest examples that a thread gets. Batch normalisation, for one, sees only that share.
    fn least_share(&self) -> usize {
        8
    }

    /// The work of an example, in any unit, where that varies enough to leave threads waiting.
    fn work(&self, _example: usize) -> Option<usize> {
        None
    }

    fn patience(&self) -> u32 {
        Limits::USUAL_PATIENCE
    }

    /// Comes before each step, with how many examples have been `seen`. It is for a task that
    /// changes its examples as training goes. `false` means that it gave way to Ctrl-C.
    fn prepare(&self, _: Cpu, _seen: u64) -> Result<bool> {
        Ok(true)
    }

    /// About how many times as long [`Task::prepare`] makes training.
    fn slowdown(&self) -> f64 {
        1.0
    }

    /// What [`Task::prepare`] has changed.
    fn state(&self) -> Result<Option<TaskState>> {
        Ok(None)
    }

    /// Goes back to a [`Task::state`] of the same task.
    fn set_state(&self, _: TaskState) -> Result<()> {
        Ok(())
    }

    fn save_checkpoint(&self, _: &TrainerState, _: &RunState) -> Result<()> {
        Ok(())
    }
}

/// A task's own part of a checkpoint.
pub struct TaskState {
    pub bytes: Vec<u8>,
    pub values: Values,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Optimizer {
    Adam,
    Adadelta,
    Adagrad,
}

/// It is part of stored formats.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schedule {
    pub optimizer: Optimizer,
    pub learning_rate: f32,
    /// Adam's, which is decoupled from the gradient.
    pub weight_decay: f32,
    /// The loss gains half this times the square of each weight outside the tables.
    #[serde(default)]
    pub l2: f32,
    pub batch_size: usize,
    pub seed: u64,
}

/// All that changes in training, but for the [`RunState`].
pub struct TrainerState {
    pub best: Values,
    current: Values,
    /// For each weight. A table keeps its rows' sums as the moments.
    optimizers: Vec<Adam>,
}

impl TrainerState {
    pub fn write<'a>(&'a self, writer: &mut ModelWriter<'a>) {
        self.best.write("best.", writer);
        self.current.write("current.", writer);
        for (index, Adam { moments, decays }) in self.optimizers.iter().enumerate() {
            writer.floats(&format!("moments.{index}"), &[moments.len()], moments);
            writer.floats(&format!("decays.{index}"), &[2], decays);
        }
    }
}

pub struct Trainer<'a, T> {
    cpu: Cpu,
    task: &'a T,
    weights: &'a Weights,
    schedule: Schedule,
    best: Values,
    optimizers: Vec<Adam>,
}

/// What one thread found.
struct Share {
    loss: f32,
    gradients: GradStore,
    pass: Pass,
}

impl<'a, T: Task> Trainer<'a, T> {
    pub fn new(cpu: Cpu, task: &'a T, weights: &'a Weights, schedule: Schedule) -> Result<Self> {
        let optimizer = |weight: &Weight| match weight.role {
            Role::Dense => Adam::new(weight.tensor.elem_count()),
            Role::Table(_) => Adam { moments: vec![0.0; weight.tensor.dims()[0]], ..Adam::new(0) },
            Role::Statistic => Adam::new(0),
        };
        let optimizers = weights.0.iter().map(optimizer).collect();
        Ok(Self { cpu, task, weights, schedule, best: weights.values()?, optimizers })
    }

    /// Goes back to what [`TrainerState::write`] stored.
    pub fn restore(&mut self, file: &ModelFile) -> Result<()> {
        self.best.read("current.", file)?;
        self.weights.set(&self.best)?;
        self.best.read("best.", file)?;
        for (index, Adam { moments, decays }) in self.optimizers.iter_mut().enumerate() {
            *moments = file.floats(&format!("moments.{index}"), &[moments.len()])?.to_vec();
            decays.copy_from_slice(&file.floats(&format!("decays.{index}"), &[2])?);
        }
        Ok(())
    }

    /// Leaves the network with its best weights.
    pub fn finish(self) -> Result<()> {
        self.weights.set(&self.best)
    }

    /// Each epoch has its own order, and a batch may span two.
    fn batch(&self, first: u64) -> Vec<usize> {
        let (size, seed) = (self.task.examples() as u64, self.schedule.seed);
        let example = |place: u64| {
            Shuffle::new(size, &mut generator(seed, &[0, place / size])).at(place % size) as usize
        };
        (first..first + self.schedule.batch_size as u64).map(example).collect()
    }

    fn update(
        &mut self,
        weight: &Weight,
        shares: &[Share],
        (step, rate): (u64, f32),
    ) -> Result<()> {
        let (cpu, schedule, optimizer) =
            (self.cpu, self.schedule, &mut self.optimizers[weight.index]);
        let passes = shares.iter().map(|share| &share.pass);
        match weight.role {
            Role::Dense => {
                let penalty = (schedule.l2 > 0.0)
                    .then(|| weight.tensor.detach() * f64::from(schedule.l2))
                    .transpose()?;
                let gradients =
                    shares.iter().filter_map(|share| share.gradients.get(&weight.tensor));
                let gradients: Vec<_> = gradients.chain(&penalty).collect();
                let adam = AdamStep {
                    rate: rate * schedule.learning_rate,
                    weight_decay: schedule.weight_decay,
                };
                with_slices(&gradients, |gradients| {
                    change(&weight.tensor, |values| match schedule.optimizer {
                        Optimizer::Adam => optimizer.update(cpu, adam, values, gradients),
                        Optimizer::Adadelta => {
                            optimizer.update_by_adadelta(cpu, adam.rate, values, gradients)
                        }
                        Optimizer::Adagrad => {
                            optimizer.update_by_adagrad(cpu, adam.rate, values, gradients)
                        }
                    })
                })?
            }
            Role::Table(own_rate) => {
                let (width, mut parts) = (weight.tensor.dim(1)?, Vec::new());
                for Share { gradients, pass, .. } in shares {
                    for (_, ids, rows) in
                        pass.lookups.iter().filter(|lookup| lookup.0 == weight.index)
                    {
                        let mut part = RowGradients::default();
                        with_slices(gradients.get(rows).as_slice(), |found| {
                            found.iter().for_each(|rows| part.collect(cpu, &[width], ids, rows))
                        })?;
                        parts.push(part);
                    }
                }
                let memory =
                    if schedule.optimizer == Optimizer::Adagrad { 1.0 } else { TABLE_MEMORY };
                let step = RowStep { rate: rate * own_rate, memory, damping: 1e-10, shrink: 0.0 };
                let parts: Vec<_> = parts.iter().collect();
                change(&weight.tensor, |table| {
                    update_sparse_rows(cpu, step, (table, &mut optimizer.moments), &parts)
                })
            }
            Role::Statistic => {
                let seen =
                    passes.flat_map(|pass| &pass.statistics).filter(|seen| seen.0 == weight.index);
                let seen: Vec<_> = seen.filter_map(|seen| seen.1.get()).collect();
                // The first steps take a plain mean, so that the starting value leaves no trace.
                let share = STATISTIC_RATE.max(1.0 / (step + 1) as f32);
                change(&weight.tensor, |running| {
                    for (index, value) in
                        running.iter_mut().enumerate().filter(|_| !seen.is_empty())
                    {
                        *value += share
                            * (seen.iter().map(|seen| seen[index]).sum::<f32>()
                                / seen.len() as f32
                                - *value);
                    }
                })
            }
        }
    }
}

/// The examples of a batch for each thread of the current pool.
pub(super) fn shares(task: &dyn Task, batch: &[usize]) -> Vec<Vec<usize>> {
    let count = rayon::current_num_threads().min(batch.len() / task.least_share()).max(1);
    let weighed = batch.iter().map(|&example| Some((task.work(example)?.max(1), example)));
    let Some(mut weighed) = weighed.collect::<Option<Vec<_>>>() else {
        return batch.chunks(batch.len().div_ceil(count)).map(Vec::from).collect();
    };
    weighed.sort_unstable();
    let mut shares = vec![(0, Vec::new()); count];
    for (work, example) in weighed.into_iter().rev() {
        if let Some(lightest) = shares.iter_mut().min_by_key(|share| share.0) {
            lightest.0 += work;
            lightest.1.push(example);
        }
    }
    shares.into_iter().map(|share| share.1).collect()
}

impl<T: Task> Learner for Trainer<'_, T> {
    type Error = GraphError;

    /// Runs on the current pool.
    fn step(&mut self, state: &RunState, rate: f32) -> Result<Batch> {
        if !self.task.prepare(self.cpu, state.examples)? {
            return Ok(Batch { examples: 0, mean_loss: 0.0 });
        }
        let batch = self.batch(state.examples);
        let run = |(index, examples): (usize, &Vec<usize>)| {
            let mut pass = Pass::training(
                self.cpu,
                generator(self.schedule.seed, &[1, state.step, index as u64]),
            );
            let loss = (self.task.loss(&mut pass, examples)? / batch.len() as f64)?;
            Ok(Share { loss: loss.to_scalar()?, gradients: loss.backward()?, pass })
        };
        let shares = shares(self.task, &batch)
            .par_iter()
            .enumerate()
            .map(run)
            .collect::<Result<Vec<_>>>()?;
        for weight in &self.weights.0 {
            self.update(weight, &shares, (state.step, rate * weight.pace))?;
        }
        Ok(Batch {
            examples: batch.len() as u64,
            mean_loss: shares.iter().map(|share| f64::from(share.loss)).sum(),
        })
    }

    fn dev_loss(&mut self) -> f64 {
        self.task.dev_loss(self.cpu).unwrap_or(f64::NAN)
    }

    fn keep_as_best(&mut self) {
        if let Ok(values) = self.weights.values() {
            self.best = values;
        }
    }

    fn save_checkpoint(&self, state: &RunState) -> Result<()> {
        let own = TrainerState {
            best: self.best.clone(),
            current: self.weights.values()?,
            optimizers: self.optimizers.clone(),
        };
        self.task.save_checkpoint(&own, state)
    }
}
