//! Training a model's networks one after another, within one time limit and with one checkpoint.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use candle_core::Tensor;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use talweg_kernels::Cpu;

use super::fused::with_slices;
use super::{GraphError, Pass, Result, Schedule, Task, TaskState, Trainer, TrainerState, Weights};
use crate::file::{ModelFile, ModelWriter};
use crate::random::generator;
use crate::train::{
    CHECKPOINT_KIND, Clock, Ending, Limits, Progress, RunOptions, RunState, check_time_for_a_step,
    checkpoint_path, run, saving_time,
};

const RECORDS_USED: &str = "records_used";
/// Beside the time for writing the weights.
const CLOSING: Duration = Duration::from_millis(400);

/// One network's training.
pub struct Lesson<'a> {
    pub task: &'a dyn Task,
    pub weights: &'a Weights,
    pub schedule: Schedule,
    pub steps: u64,
    /// The size of the dev data, in the task's examples.
    pub dev_examples: usize,
    /// Whether the model can do without it when time is short. Such lessons come last.
    pub is_optional: bool,
}

pub struct Course<'a> {
    pub cpu: Cpu,
    pub lessons: Vec<Lesson<'a>>,
    pub clock: Clock<'a>,
    pub run: &'a RunOptions,
    /// The model's weights that no lesson trains, which take time to save too.
    pub fixed: Option<&'a Weights>,
    /// Of the data and settings, which a resumed run must share.
    pub fingerprint: u32,
    /// If a time limit can leave records out: a byte for each, which is 1 if it is used.
    pub records_used: &'a [u8],
}

pub enum CourseEvent {
    Warning(CourseWarning),
    /// The share of the data that frozen layers have read, before any lesson.
    Encoding(f64),
    /// Once, before the first lesson.
    Expecting(Duration),
    Progress {
        lesson: usize,
        lessons: usize,
        progress: Progress,
    },
}

#[derive(Debug, thiserror::Error)]
pub enum CourseWarning {
    #[error("there is no checkpoint {0}, so training starts afresh")]
    NothingToResume(PathBuf),
}

#[derive(Serialize, Deserialize)]
struct Checkpoint {
    fingerprint: u32,
    /// Of the weights that no lesson trains, which a resumed run fetches again.
    #[serde(default)]
    fixed_checksum: Option<u32>,
    /// The epochs of each lesson that is done.
    finished: Vec<f64>,
    state: RunState,
}

/// In seconds.
#[derive(Clone, Copy)]
struct Cost {
    step: f64,
    dev_check: f64,
}

impl Course<'_> {
    /// Those of the run that is being resumed, if there is one. It must have had `all` records.
    pub fn records_used_before(run: &RunOptions, all: usize) -> Result<Option<Vec<u8>>> {
        let path = checkpoint_path(&run.output);
        if !run.resume || !path.exists() {
            return Ok(None);
        }
        let file = ModelFile::open(&path)?;
        file.settings::<Checkpoint>(CHECKPOINT_KIND)?;
        let used = file.bytes(RECORDS_USED)?;
        if used.len() == all { Ok(Some(used.into())) } else { Err(GraphError::OtherRun(path)) }
    }

    /// Returns the epochs of each lesson that had its turn, and why the last ended. Runs on the
    /// current pool.
    pub fn run(&self, observe: &mut dyn FnMut(CourseEvent)) -> Result<(Vec<f64>, Ending)> {
        let mut earlier = self.earlier(observe)?;
        let (mut finished, steps_done) = earlier
            .as_ref()
            .map_or((Vec::new(), 0), |(_, own)| (own.finished.clone(), own.state.step));
        let mut costs = Vec::<Cost>::new();
        for lesson in &self.lessons {
            // The further networks of an ensemble are like the first.
            costs.push(if lesson.is_optional {
                costs[0]
            } else {
                lesson.cost(self.cpu, &self.clock)?
            });
        }
        let seconds = |index: usize| self.lessons[index].steps as f64 * costs[index].step;
        let weights = self.lessons.iter().map(|lesson| lesson.weights).chain(self.fixed);
        let saving =
            saving_time(weights.map(Weights::parameters).sum::<usize>() * size_of::<f32>());
        // The caller measures the finished model, and the time of that is only a guess.
        let lessons = self.lessons.len();
        let needed = self.lessons.iter().filter(|lesson| !lesson.is_optional).count();
        let left = |index: usize| {
            let checks: f64 =
                costs[..needed.max(index + 1)].iter().map(|cost| cost.dev_check).sum();
            let end = self.clock.deadline(CLOSING + saving + Duration::from_secs_f64(2.0 * checks));
            end.map(|end| (end - Instant::now()).as_secs_f64())
        };
        let least: f64 = costs[..needed].iter().map(|cost| cost.step + 3.0 * cost.dev_check).sum();
        check_time_for_a_step(
            least,
            self.clock.deadline(Duration::ZERO).map(|end| end - Instant::now()),
        )?;
        let expected = (finished.len()..lessons).map(seconds).sum::<f64>()
            - steps_done as f64 * costs[finished.len()].step;
        let expected =
            Duration::try_from_secs_f64(left(0).map_or(expected, |left| left.min(expected)));
        observe(CourseEvent::Expecting(expected.unwrap_or_default()));

        let mut ending = Ending::Finished;
        for (index, lesson) in self.lessons.iter().enumerate().skip(finished.len()) {
            // A few networks that have learnt something beat many that have not.
            let needed = (seconds(index) / 2.0).max(2.0 * costs[index].dev_check);
            let share = left(index).map(|left| {
                let [fair, most] = [true, false].map(|with_optional| {
                    let later = (index + 1..lessons)
                        .filter(|&later| with_optional || !self.lessons[later].is_optional);
                    left / (1.0 + later.map(seconds).sum::<f64>() / seconds(index))
                });
                fair.max(needed).min(most)
            });
            if lesson.is_optional && share.is_some_and(|share| share < needed) {
                break;
            }
            let limits = Limits {
                steps: lesson.steps,
                deadline: share.map(|share| Instant::now() + Duration::from_secs_f64(share)),
                examples_per_epoch: lesson.task.examples() as u64,
                examples_per_check: lesson.dev_examples as u64,
                patience: lesson.task.patience(),
            };
            let turn = Turn { course: self, lesson, finished: &finished };
            let mut trainer = Trainer::new(self.cpu, &turn, lesson.weights, lesson.schedule)?;
            let mut state = RunState::default();
            if let Some((file, checkpoint)) = earlier.take() {
                trainer.restore(&file)?;
                state = checkpoint.state;
            }
            let report =
                |progress| observe(CourseEvent::Progress { lesson: index, lessons, progress });
            ending = run(&mut trainer, &mut state, limits, self.clock.stop, report)?.ending;
            trainer.finish()?;
            finished.push(state.examples as f64 / limits.examples_per_epoch as f64);
            if matches!(ending, Ending::Interrupted | Ending::Diverged) {
                break;
            }
        }
        Ok((finished, ending))
    }

    /// Opens the checkpoint, if it is wanted, and restores the networks that were done.
    fn earlier(
        &self,
        observe: &mut dyn FnMut(CourseEvent),
    ) -> Result<Option<(ModelFile, Checkpoint)>> {
        let path = checkpoint_path(&self.run.output);
        if self.run.resume && path.exists() {
            return self.restore(path).map(Some);
        } else if self.run.resume {
            observe(CourseEvent::Warning(CourseWarning::NothingToResume(path)));
        }
        Ok(None)
    }

    fn fixed_checksum(&self) -> Result<Option<u32>> {
        let Some(fixed) = self.fixed else { return Ok(None) };
        let mut hasher = crc32fast::Hasher::new();
        with_slices(&fixed.tensors().collect::<Vec<_>>(), |all| {
            all.iter().for_each(|values| hasher.update(bytemuck::cast_slice(values)))
        })?;
        Ok(Some(hasher.finalize()))
    }

    fn restore(&self, path: PathBuf) -> Result<(ModelFile, Checkpoint)> {
        let file = ModelFile::open(&path)?;
        let checkpoint: Checkpoint = file.settings(CHECKPOINT_KIND)?;
        let done = checkpoint.finished.len();
        let is_fixed_alike = checkpoint.fixed_checksum.is_none()
            || checkpoint.fixed_checksum == self.fixed_checksum()?;
        if checkpoint.fingerprint != self.fingerprint
            || !is_fixed_alike
            || done >= self.lessons.len()
        {
            return Err(GraphError::OtherRun(path));
        }
        for (index, lesson) in self.lessons[..done].iter().enumerate() {
            let mut values = lesson.weights.values()?;
            values.read(&prefix(index), &file)?;
            lesson.weights.set(&values)?;
        }
        for (index, lesson) in self.lessons[..=done].iter().enumerate() {
            if let Some(mut state) = lesson.task.state()? {
                state.bytes = file.bytes(&task_prefix(index))?.into();
                state.values.read(&task_prefix(index), &file)?;
                lesson.task.set_state(state)?;
            }
        }
        Ok((file, checkpoint))
    }
}

fn prefix(lesson: usize) -> String {
    format!("lessons.{lesson}.")
}

fn task_prefix(lesson: usize) -> String {
    format!("tasks.{lesson}.")
}

impl Lesson<'_> {
    /// From the better of two tries at a batch, if there is time for two, with all threads at work.
    fn cost(&self, cpu: Cpu, clock: &Clock) -> Result<Cost> {
        let (all, size) = (self.task.examples(), self.schedule.batch_size);
        let examples: Vec<_> = (0..size).map(|index| index * all / size).collect();
        let time = || {
            let (started, shares) = (Instant::now(), super::trainer::shares(self.task, &examples));
            shares.par_iter().try_for_each(|examples| {
                let loss = self.task.loss(&mut Pass::training(cpu, generator(0, &[])), examples)?;
                loss.backward()?;
                Result::Ok(())
            })?;
            Result::Ok(started.elapsed().as_secs_f64().max(1e-6))
        };
        let first = time()?;
        let is_slow = clock.limit.is_some_and(|limit| first > limit.as_secs_f64() / 20.0);
        let batch = if is_slow { first } else { first.min(time()?) };
        // Updates and dev checks add a little, and predicting takes about a third of the time.
        Ok(Cost {
            step: 1.15 * batch * self.task.slowdown(),
            dev_check: batch * self.dev_examples as f64 / size as f64 / 2.5,
        })
    }
}

/// A lesson's task, with the checkpoint of the whole course.
struct Turn<'a> {
    course: &'a Course<'a>,
    lesson: &'a Lesson<'a>,
    finished: &'a [f64],
}

impl Task for Turn<'_> {
    fn examples(&self) -> usize {
        self.lesson.task.examples()
    }

    fn least_share(&self) -> usize {
        self.lesson.task.least_share()
    }

    fn work(&self, example: usize) -> Option<usize> {
        self.lesson.task.work(example)
    }

    fn loss(&self, pass: &mut Pass, examples: &[usize]) -> Result<Tensor> {
        self.lesson.task.loss(pass, examples)
    }

    fn dev_loss(&self, cpu: Cpu) -> Result<f64> {
        self.lesson.task.dev_loss(cpu)
    }

    fn prepare(&self, cpu: Cpu, seen: u64) -> Result<bool> {
        self.lesson.task.prepare(cpu, seen)
    }

    fn save_checkpoint(&self, trainer: &TrainerState, state: &RunState) -> Result<()> {
        let Course { lessons, fingerprint, records_used, run, .. } = self.course;
        let done = lessons[..self.finished.len()].iter().map(|lesson| lesson.weights.values());
        let states = lessons[..=self.finished.len()].iter().map(|lesson| lesson.task.state());
        let states = states.collect::<Result<Vec<_>>>()?;
        let (done, mut writer) = (done.collect::<Result<Vec<_>>>()?, ModelWriter::default());
        for (index, values) in done.iter().enumerate() {
            values.write(&prefix(index), &mut writer);
        }
        for (index, state) in states.iter().enumerate() {
            let Some(TaskState { bytes, values }) = state else { continue };
            writer.bytes(&task_prefix(index), bytes);
            values.write(&task_prefix(index), &mut writer);
        }
        writer.bytes(RECORDS_USED, records_used);
        trainer.write(&mut writer);
        let checkpoint = Checkpoint {
            fingerprint: *fingerprint,
            fixed_checksum: self.course.fixed_checksum()?,
            finished: self.finished.into(),
            state: state.clone(),
        };
        Ok(writer.save(&checkpoint_path(&run.output), CHECKPOINT_KIND, &checkpoint)?)
    }
}
