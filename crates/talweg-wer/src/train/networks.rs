//! Training the networks one after another, on the mean absolute error and any further tasks.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use candle_core::{Device, Tensor};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use talweg_kernels::Cpu;
use talweg_nn::file::{ModelFile, ModelWriter};
use talweg_nn::graph::{
    self, Optimizer, Pass, Schedule, Task, Trainer, TrainerState, cross_entropy,
};
use talweg_nn::random::generator;
use talweg_nn::train::{Ending, Limits, RunState, checkpoint_path, run};

use super::samples::Sample;
use super::{Clock, Event, TrainOptions, mean_error};
use crate::network::Network;
use crate::predictor::network_prefix;
use crate::{Architecture, Settings, Warning, WerError};

const CHECKPOINT_KIND: &str = "wer-checkpoint";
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
        // The paper's signal network is deep, and has no residual connections.
        Optimizer::Adam if arch.needs_audio() => 3e-4,
        Optimizer::Adam => 1e-3,
    });
    let weight_decay = if optimizer == Optimizer::Adam { 0.05 } else { 0.0 };
    Schedule {
        optimizer,
        learning_rate,
        weight_decay,
        batch_size: options.batch_size.unwrap_or(32),
        seed: options.seed,
    }
}

#[derive(Serialize, Deserialize)]
struct Checkpoint {
    fingerprint: u32,
    /// The epochs of each network that is done.
    finished: Vec<f64>,
    state: RunState,
}

pub(super) struct Course<'a> {
    pub cpu: Cpu,
    pub options: &'a TrainOptions,
    pub settings: &'a Settings,
    pub networks: &'a [Network],
    pub train: &'a [Sample],
    pub dev: &'a [Sample],
    pub clock: &'a Clock<'a>,
}

/// One network's part of the course.
struct Lessons<'a> {
    course: &'a Course<'a>,
    fingerprint: u32,
    finished: &'a [f64],
}

impl Course<'_> {
    /// Returns the epochs of each network that had its turn, and why the last ended. Runs on the
    /// current pool.
    pub fn run(&self, observe: &mut dyn FnMut(Event)) -> Result<(Vec<f64>, Ending), WerError> {
        let (schedule, fingerprint, size) = (
            schedule(self.options, self.settings.arch),
            self.fingerprint(),
            self.train.len() as f64,
        );
        let usual_epochs = match self.settings.arch {
            Architecture::Ensemble => {
                (ENSEMBLE_EXAMPLES / size).clamp(ENSEMBLE_EPOCHS[0], ENSEMBLE_EPOCHS[1])
            }
            _ => PAPER_EPOCHS,
        };
        let steps_of = |epochs: f64| (epochs * size / schedule.batch_size as f64).ceil() as u64;
        let budget = &self.options.budget;
        let steps = budget
            .steps
            .into_iter()
            .chain(budget.epochs.map(steps_of))
            .min()
            .unwrap_or(steps_of(usual_epochs));
        let mut earlier = self.earlier(fingerprint, observe)?;
        let mut finished =
            earlier.as_ref().map_or(Vec::new(), |earlier| earlier.1.finished.clone());

        let each_example = self.seconds_for_an_example()?;
        // Predicting takes about a third of the time of training.
        let dev_check = Duration::from_secs_f64(each_example * self.dev.len() as f64 / 2.5);
        let end = self
            .clock
            .deadline(Duration::from_millis(400) + dev_check * self.networks.len() as u32);
        let steps_left = (self.networks.len() - finished.len()) as f64 * steps as f64
            - earlier.as_ref().map_or(0, |earlier| earlier.1.state.step) as f64;
        let expected = Duration::try_from_secs_f64(
            1.1 * steps_left * schedule.batch_size as f64 * each_example,
        )
        .unwrap_or_default();
        observe(Event::Expecting(end.map_or(expected, |end| expected.min(end - Instant::now()))));

        let mut ending = Ending::Finished;
        for (index, network) in self.networks.iter().enumerate().skip(finished.len()) {
            let (now, left) = (Instant::now(), (self.networks.len() - index) as u32);
            // A few networks that have learnt something beat many that have not.
            let needed = (expected / self.networks.len() as u32 / 2).max(2 * dev_check);
            let share = end.map(|end| ((end - now) / left).max(needed).min(end - now));
            if index > 0 && share.is_some_and(|share| share < needed) {
                break;
            }
            let limits = Limits {
                steps,
                deadline: share.map(|share| now + share),
                examples_per_epoch: size as u64,
            };
            let lessons = Lessons { course: self, fingerprint, finished: &finished };
            let schedule = Schedule { seed: schedule.seed.wrapping_add(index as u64), ..schedule };
            let (mut trainer, mut state) = (
                Trainer::new(self.cpu, &lessons, &network.weights, schedule)?,
                RunState::default(),
            );
            if let Some((file, checkpoint)) = earlier.take() {
                trainer.restore(&file)?;
                state = checkpoint.state;
            }
            let report = |progress| {
                observe(Event::Progress { network: index, networks: self.networks.len(), progress })
            };
            ending = run(&mut trainer, &mut state, limits, self.clock.stop, report)?.ending;
            trainer.finish()?;
            finished.push(state.examples as f64 / size);
            if matches!(ending, Ending::Interrupted | Ending::Diverged) {
                break;
            }
        }
        Ok((finished, ending))
    }

    fn checkpoint_path(&self) -> PathBuf {
        checkpoint_path(&self.options.output)
    }

    /// Opens the checkpoint, if it is wanted, and restores the networks that were done.
    fn earlier(
        &self,
        fingerprint: u32,
        observe: &mut dyn FnMut(Event),
    ) -> Result<Option<(ModelFile, Checkpoint)>, WerError> {
        let path = self.checkpoint_path();
        match (self.options.resume, path.exists()) {
            (true, true) => {}
            (true, false) => observe(Event::Warning(Warning::NothingToResume(path.clone()))),
            (false, true) => observe(Event::Warning(Warning::ReplacingCheckpoint(path.clone()))),
            (false, false) => {}
        }
        if !(self.options.resume && path.exists()) {
            return Ok(None);
        }
        let file = ModelFile::open(&path)?;
        let checkpoint: Checkpoint = file.settings(CHECKPOINT_KIND)?;
        if checkpoint.fingerprint != fingerprint || checkpoint.finished.len() >= self.networks.len()
        {
            return Err(WerError::OtherRun(path));
        }
        for (index, network) in self.networks.iter().enumerate().take(checkpoint.finished.len()) {
            let mut values = network.weights.values()?;
            values.read(&network_prefix(index), &file)?;
            network.weights.set(&values)?;
        }
        Ok(Some((file, checkpoint)))
    }

    fn fingerprint(&self) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(
            &serde_json::to_vec(&(
                self.settings,
                schedule(self.options, self.settings.arch).batch_size,
                self.options.seed,
            ))
            .unwrap_or_default(),
        );
        for sample in self.train.iter().chain(self.dev) {
            hasher.update(bytemuck::cast_slice(&sample.example.ids));
            hasher.update(&sample.truth.rate.to_le_bytes());
        }
        hasher.finalize()
    }

    /// In training, with all threads at work. The better of two tries.
    fn seconds_for_an_example(&self) -> graph::Result<f64> {
        let lessons = Lessons { course: self, fingerprint: 0, finished: &[] };
        let examples: Vec<_> =
            (0..self.train.len()).step_by(self.train.len().div_ceil(32)).collect();
        let time = || {
            let (started, threads) = (Instant::now(), rayon::current_num_threads().min(4));
            examples.par_chunks(examples.len().div_ceil(threads)).try_for_each(|examples| {
                let loss =
                    lessons.loss(&mut Pass::training(self.cpu, generator(0, &[])), examples)?;
                graph::Result::Ok(drop(loss.backward()?))
            })?;
            graph::Result::Ok(started.elapsed().as_secs_f64() / examples.len() as f64)
        };
        Ok(time()?.min(time()?))
    }
}

impl Lessons<'_> {
    fn network(&self) -> &Network {
        &self.course.networks[self.finished.len()]
    }
}

impl Task for Lessons<'_> {
    fn examples(&self) -> usize {
        self.course.train.len()
    }

    fn loss(&self, pass: &mut Pass, examples: &[usize]) -> graph::Result<Tensor> {
        let samples = || examples.iter().map(|&index| &self.course.train[index]);
        let output = self
            .network()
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
        let dev = self.course.dev;
        Ok(mean_error(
            dev,
            &self
                .network()
                .rates(cpu, &dev.iter().map(|sample| &sample.example).collect::<Vec<_>>())?,
        ))
    }

    fn save_checkpoint(&self, trainer: &TrainerState, state: &RunState) -> graph::Result<()> {
        let done = self.course.networks[..self.finished.len()]
            .iter()
            .map(|network| network.weights.values());
        let (done, mut writer) = (done.collect::<graph::Result<Vec<_>>>()?, ModelWriter::default());
        done.iter()
            .enumerate()
            .for_each(|(index, values)| values.write(&network_prefix(index), &mut writer));
        trainer.write(&mut writer);
        let checkpoint = Checkpoint {
            fingerprint: self.fingerprint,
            finished: self.finished.into(),
            state: state.clone(),
        };
        Ok(writer.save(&self.course.checkpoint_path(), CHECKPOINT_KIND, &checkpoint)?)
    }
}
