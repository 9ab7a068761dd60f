//! What the networks learn: the mean absolute error, and any further tasks.

use candle_core::{Device, Tensor};
use talweg_kernels::Cpu;
use talweg_nn::graph::{
    self, Course, CourseEvent, Lesson, Optimizer, Pass, Schedule, Task, Weights, cross_entropy,
};
use talweg_nn::train::{Clock, Ending};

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
    Schedule {
        optimizer,
        learning_rate,
        weight_decay,
        l2: 0.0,
        batch_size: options.batch_size.unwrap_or(32),
        seed: options.run.seed,
    }
}

pub(super) struct Teaching<'a> {
    pub options: &'a TrainOptions,
    pub settings: &'a Settings,
    pub train: &'a [Sample],
    pub dev: &'a [Sample],
    pub records_used: &'a [u8],
    /// Of the speech model, if there is one.
    pub fixed: Option<&'a Weights>,
}

struct Pupil<'a> {
    teaching: &'a Teaching<'a>,
    network: &'a Network,
}

impl Teaching<'_> {
    /// As [`Course::run`].
    pub fn run(
        &self,
        cpu: Cpu,
        networks: &[Network],
        clock: Clock,
        observe: &mut dyn FnMut(CourseEvent),
    ) -> graph::Result<(Vec<f64>, Ending)> {
        let (schedule, size) = (schedule(self.options, self.settings.arch), self.train.len());
        let usual_epochs = match self.settings.arch {
            Architecture::Ensemble => {
                (ENSEMBLE_EXAMPLES / size as f64).clamp(ENSEMBLE_EPOCHS[0], ENSEMBLE_EPOCHS[1])
            }
            _ => PAPER_EPOCHS,
        };
        let pupils: Vec<_> =
            networks.iter().map(|network| Pupil { teaching: self, network }).collect();
        let lessons = pupils.iter().zip(0..).map(|(pupil, index)| Lesson {
            task: pupil,
            weights: &pupil.network.weights,
            schedule: Schedule { seed: schedule.seed.wrapping_add(index), ..schedule },
            steps: self.options.run.budget.steps_for(size, schedule.batch_size, usual_epochs),
            dev_examples: self.dev.len(),
            is_optional: index > 0,
        });
        let (lessons, fingerprint) = (lessons.collect(), self.fingerprint());
        let Self { options, fixed, records_used, .. } = *self;
        Course { cpu, lessons, clock, run: &options.run, fixed, fingerprint, records_used }
            .run(observe)
    }

    fn fingerprint(&self) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(
            &serde_json::to_vec(&(
                self.settings,
                schedule(self.options, self.settings.arch).batch_size,
                self.options.run.seed,
            ))
            .unwrap_or_default(),
        );
        for sample in self.train.iter().chain(self.dev) {
            hasher.update(bytemuck::cast_slice(&sample.example.ids));
            hasher.update(&sample.truth.rate.to_le_bytes());
        }
        hasher.finalize()
    }
}

impl Task for Pupil<'_> {
    fn examples(&self) -> usize {
        self.teaching.train.len()
    }

    fn loss(&self, pass: &mut Pass, examples: &[usize]) -> graph::Result<Tensor> {
        let samples = || examples.iter().map(|&index| &self.teaching.train[index]);
        let output = self
            .network
            .forward(pass, &samples().map(|sample| &sample.example).collect::<Vec<_>>())?;
        let mut loss = (output.rates
            - Tensor::from_iter(samples().map(|sample| sample.truth.rate), &Device::Cpu)?)?
        .abs()?
        .sum_all()?;
        for (task, logits) in output.labels.iter().enumerate() {
            loss = (loss
                + (cross_entropy(logits, samples().map(|sample| sample.classes[task]))?
                    * TASK_WEIGHT)?)?;
        }
        Ok(loss)
    }

    fn dev_loss(&self, cpu: Cpu) -> graph::Result<f64> {
        let dev = self.teaching.dev;
        Ok(mean_error(
            dev,
            &self
                .network
                .rates(cpu, &dev.iter().map(|sample| &sample.example).collect::<Vec<_>>())?,
        ))
    }
}
