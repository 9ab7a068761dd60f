//! What the networks learn: the mean absolute error, and any further tasks.

use candle_core::{Device, Tensor};
use talweg_kernels::Cpu;
use talweg_nn::graph::{self, Pass, Weights, cross_entropy};
use talweg_train::{Ending, Optimizer, Run, Schedule, Stage, Task, TrainError, TrainingPlan};

use super::TrainOptions;
use super::samples::{Sample, mean_error};
use crate::network::Network;
use crate::{Architecture, Settings};

/// Of each further task's cross-entropy (section 6).
const TASK_WEIGHT: f64 = 0.3;
const PAPER_EPOCHS: f64 = 10.0;
/// A network of the ensemble sees about this many utterances, within these numbers of epochs.
const ENSEMBLE_EXAMPLES: f64 = 40_000.0;
const ENSEMBLE_EPOCHS: [f64; 2] = [3.0, 20.0];

pub(super) fn schedule(options: &TrainOptions, arch: Architecture) -> Schedule {
    let optimizer = options.optimizer.unwrap_or(Optimizer::Adam);
    let learning_rate = options.learning_rate.unwrap_or(match optimizer {
        Optimizer::Adadelta => 1.0,
        Optimizer::Adagrad => 0.01,
        // The paper's signal network is deep, and has no residual connections.
        Optimizer::Adam if arch.needs_audio() => 3e-4,
        Optimizer::Adam => 1e-3,
    });
    let weight_decay = if optimizer == Optimizer::Adam { 0.05 } else { 0.0 };
    let (batch_size, seed) = (options.batch_size.unwrap_or(32), options.run.seed());
    Schedule { optimizer, learning_rate, pace: 1.0, weight_decay, l2: 0.0, batch_size, seed }
}

pub(super) struct NetworkTraining<'a> {
    pub options: &'a TrainOptions,
    pub settings: &'a Settings,
    pub train: &'a [Sample],
    pub dev: &'a [Sample],
}

struct NetworkTask<'a> {
    data: &'a NetworkTraining<'a>,
    network: &'a Network,
}

impl NetworkTraining<'_> {
    /// As [`TrainingPlan::train`]. `fixed` are the weights of the speech model, if there is one.
    pub fn run(
        &self,
        run: &Run,
        networks: &[Network],
        fixed: Option<&Weights>,
        records_used: &[u8],
    ) -> Result<(Vec<f64>, Ending), TrainError> {
        let (schedule, size) = (schedule(self.options, self.settings.arch), self.train.len());
        let usual_epochs = match self.settings.arch {
            Architecture::Ensemble => {
                (ENSEMBLE_EXAMPLES / size as f64).clamp(ENSEMBLE_EPOCHS[0], ENSEMBLE_EPOCHS[1])
            }
            _ => PAPER_EPOCHS,
        };

        let tasks: Vec<_> =
            networks.iter().map(|network| NetworkTask { data: self, network }).collect();
        let stages = tasks.iter().zip(0..).map(|(task, index)| Stage {
            name: format!("network {}", index + 1),
            measure: "dev MAE",
            task,
            weights: &task.network.weights,
            schedule: Schedule { seed: schedule.seed.wrapping_add(index), ..schedule },
            steps: run.options.steps_for(size, schedule.batch_size, usual_epochs),
            dev_examples: self.dev.len(),
            is_optional: index > 0,
        });
        let fingerprint = self.fingerprint(schedule);
        TrainingPlan { run, stages: stages.collect(), fixed, fingerprint, records_used }.train()
    }

    fn fingerprint(&self, schedule: Schedule) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        let settings = (self.settings, schedule.batch_size, schedule.seed);
        hasher.update(&serde_json::to_vec(&settings).unwrap_or_default());
        for sample in self.train.iter().chain(self.dev) {
            hasher.update(bytemuck::cast_slice(&sample.example.ids));
            hasher.update(&sample.truth.rate.to_le_bytes());
        }
        hasher.finalize()
    }
}

impl Task for NetworkTask<'_> {
    fn examples(&self) -> usize {
        self.data.train.len()
    }

    fn loss(&self, pass: &mut Pass, examples: &[usize]) -> graph::Result<Tensor> {
        let samples = || examples.iter().map(|&index| &self.data.train[index]);
        let inputs: Vec<_> = samples().map(|sample| &sample.example).collect();
        let output = self.network.forward(pass, &inputs)?;

        let truths = Tensor::from_iter(samples().map(|sample| sample.truth.rate), &Device::Cpu)?;
        let mut loss = (output.rates - truths)?.abs()?.sum_all()?;
        for (task, logits) in output.labels.iter().enumerate() {
            let of_task = cross_entropy(logits, samples().map(|sample| sample.classes[task]))?;
            loss = (loss + (of_task * TASK_WEIGHT)?)?;
        }
        Ok(loss)
    }

    fn dev_loss(&self, cpu: Cpu) -> graph::Result<f64> {
        let inputs: Vec<_> = self.data.dev.iter().map(|sample| &sample.example).collect();
        Ok(mean_error(self.data.dev, &self.network.rates(cpu, &inputs)?))
    }
}
