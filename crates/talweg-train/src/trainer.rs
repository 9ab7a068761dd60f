//! Any network on the graph, as a [`Learner`] for the one training loop.

use candle_core::Tensor;
use candle_core::backprop::GradStore;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use talweg_kernels::{AdamStep, Cpu, RowStep};
use talweg_nn::RowGradients;
use talweg_nn::file::{ModelFile, ModelWriter};
use talweg_nn::graph::{
    GraphError, Pass, Result, Role, Values, Weight, Weights, change, with_slices,
};
use talweg_nn::random::{Shuffle, generator};

use crate::{Batch, DenseOptimizer, Learner, Limits, Optimizer, RunState, update_sparse_rows};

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

    /// The fewest examples that a thread gets. Batch normalisation, for one, sees only that shard.
    fn least_shard(&self) -> usize {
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
}

/// A task's own part of a checkpoint.
pub struct TaskState {
    pub bytes: Vec<u8>,
    pub values: Values,
}

/// It is part of stored formats.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schedule {
    pub optimizer: Optimizer,
    pub learning_rate: f32,
    /// It scales all steps, those of the tables and of a pretrained encoder too, which have rates of their own.
    #[serde(skip, default = "usual_pace")]
    pub pace: f32,
    /// Adam's, which is decoupled from the gradient.
    pub weight_decay: f32,
    /// The loss gains half this times the square of each weight outside the tables.
    #[serde(default)]
    pub l2: f32,
    pub batch_size: usize,
    pub seed: u64,
}

fn usual_pace() -> f32 {
    1.0
}

impl Schedule {
    /// Without weight decay or a penalty.
    pub fn adam(learning_rate: f32, batch_size: usize, seed: u64) -> Self {
        let optimizer = Optimizer::Adam;
        Self { optimizer, learning_rate, pace: 1.0, weight_decay: 0.0, l2: 0.0, batch_size, seed }
    }
}

type SaveCheckpoint<'a> = &'a dyn Fn(&Trainer, &RunState) -> Result<()>;

pub struct Trainer<'a> {
    /// Without it, the loop leaves no checkpoint.
    pub(crate) save: Option<SaveCheckpoint<'a>>,
    cpu: Cpu,
    task: &'a dyn Task,
    weights: &'a Weights,
    schedule: Schedule,
    best: Values,
    /// For each weight. A table keeps its rows' sums as the moments.
    optimizers: Vec<DenseOptimizer>,
}

/// What one thread found.
struct Shard {
    loss: f32,
    gradients: GradStore,
    pass: Pass,
}

impl<'a> Trainer<'a> {
    pub fn new(
        cpu: Cpu,
        task: &'a dyn Task,
        weights: &'a Weights,
        schedule: Schedule,
    ) -> Result<Self> {
        let optimizer = |weight: &Weight| {
            let mut optimizer = DenseOptimizer::new(schedule.optimizer, 0);
            match weight.role {
                Role::Dense => optimizer.moments.resize(2 * weight.tensor.elem_count(), 0.0),
                Role::Table(_) => optimizer.moments.resize(weight.tensor.dims()[0], 0.0),
                Role::Statistic => {}
            }
            optimizer
        };
        let optimizers = weights.0.iter().map(optimizer).collect();
        Ok(Self { save: None, cpu, task, weights, schedule, best: weights.values()?, optimizers })
    }

    /// All that changes in training, but for the [`RunState`].
    pub(crate) fn write<'b>(&'b self, current: &'b Values, writer: &mut ModelWriter<'b>) {
        self.best.write("best.", writer);
        current.write("current.", writer);
        DenseOptimizer::write_all(&self.optimizers, "", writer);
    }

    /// Goes back to what [`Trainer::write`] stored.
    pub(crate) fn restore(&mut self, file: &ModelFile) -> Result<()> {
        self.best.read("current.", file)?;
        self.weights.set(&self.best)?;
        self.best.read("best.", file)?;
        Ok(DenseOptimizer::read_all(&mut self.optimizers, "", file)?)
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

    fn update(&mut self, weight: &Weight, shards: &[Shard], step: u64, rate: f32) -> Result<()> {
        let (cpu, schedule, optimizer) =
            (self.cpu, self.schedule, &mut self.optimizers[weight.index]);
        let passes = shards.iter().map(|shard| &shard.pass);
        match weight.role {
            Role::Dense => {
                let l2 = f64::from(schedule.l2);
                let penalty = (l2 > 0.0).then(|| weight.tensor.detach() * l2).transpose()?;
                let gradients =
                    shards.iter().filter_map(|shard| shard.gradients.get(&weight.tensor));
                let gradients: Vec<_> = gradients.chain(&penalty).collect();
                let rate = rate * schedule.learning_rate;
                let adam = AdamStep { rate, weight_decay: schedule.weight_decay };
                with_slices(&gradients, |gradients| {
                    change(&weight.tensor, |values| optimizer.update(cpu, adam, values, gradients))
                })?
            }
            Role::Table(own_rate) => {
                let (width, mut parts) = (weight.tensor.dim(1)?, Vec::new());
                for Shard { gradients, pass, .. } in shards {
                    for (_, ids, rows) in pass.lookups.iter().filter(|own| own.0 == weight.index) {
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
                let rate = STATISTIC_RATE.max(1.0 / (step + 1) as f32);
                change(&weight.tensor, |running| {
                    for (at, value) in running.iter_mut().enumerate().filter(|_| !seen.is_empty()) {
                        let sum: f32 = seen.iter().map(|seen| seen[at]).sum();
                        *value += rate * (sum / seen.len() as f32 - *value);
                    }
                })
            }
        }
    }
}

/// The examples of a batch for each thread of the current pool.
pub(crate) fn shards(task: &dyn Task, batch: &[usize]) -> Vec<Vec<usize>> {
    let count = rayon::current_num_threads().min(batch.len() / task.least_shard()).max(1);
    let weighed = batch.iter().map(|&example| Some((task.work(example)?.max(1), example)));
    let Some(mut weighed) = weighed.collect::<Option<Vec<_>>>() else {
        return batch.chunks(batch.len().div_ceil(count)).map(Vec::from).collect();
    };
    weighed.sort_unstable();
    let mut shards = vec![(0, Vec::new()); count];
    for (work, example) in weighed.into_iter().rev() {
        if let Some(lightest) = shards.iter_mut().min_by_key(|shard| shard.0) {
            lightest.0 += work;
            lightest.1.push(example);
        }
    }
    shards.into_iter().map(|shard| shard.1).collect()
}

impl Learner for Trainer<'_> {
    type Error = GraphError;

    /// Runs on the current pool.
    fn step(&mut self, state: &RunState, rate: f32) -> Result<Batch> {
        if !self.task.prepare(self.cpu, state.examples)? {
            return Ok(Batch { examples: 0, mean_loss: 0.0 });
        }
        let batch = self.batch(state.examples);
        let run = |(index, examples): (usize, &Vec<usize>)| {
            let random = generator(self.schedule.seed, &[1, state.step, index as u64]);
            let mut pass = Pass::training(self.cpu, random);
            let loss = (self.task.loss(&mut pass, examples)? / batch.len() as f64)?;
            Ok(Shard { loss: loss.to_scalar()?, gradients: loss.backward()?, pass })
        };
        let shards = shards(self.task, &batch);
        let shards = shards.par_iter().enumerate().map(run).collect::<Result<Vec<_>>>()?;
        for weight in &self.weights.0 {
            self.update(weight, &shards, state.step, rate * weight.pace * self.schedule.pace)?;
        }
        let mean_loss = shards.iter().map(|shard| f64::from(shard.loss)).sum();
        Ok(Batch { examples: batch.len() as u64, mean_loss })
    }

    fn dev_loss(&mut self) -> Result<f64> {
        self.task.dev_loss(self.cpu)
    }

    fn keep_as_best(&mut self) -> Result<()> {
        self.best = self.weights.values()?;
        Ok(())
    }

    fn save_checkpoint(&self, state: &RunState) -> Result<()> {
        self.save.map_or(Ok(()), |save| save(self, state))
    }
}
