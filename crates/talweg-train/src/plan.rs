//! Training a model's networks one after another, within one time limit and with one checkpoint.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use talweg_nn::file::{ModelFile, ModelWriter};
use talweg_nn::graph::{GraphError, Weights, with_slices};
use talweg_report::format::{duration, points};
use talweg_session::{Clock, Progress};

use crate::files::CHECKPOINT_KIND;
use crate::timetable::Timetable;
use crate::{
    Checkpoint, Ending, Limits, Run, RunState, Schedule, Step, Task, TaskState, TrainError,
    Trainer, Warning, checkpoint_path, train,
};

const RECORDS_USED: &str = "records_used";
/// With a smaller share, a network is clearly worse than it could be.
const ENOUGH_OF_THE_STEPS: f64 = 0.5;

/// One network's training.
pub struct Stage<'a> {
    /// Such as "network 2", and what its dev loss is, such as "dev error".
    pub name: String,
    pub measure: &'static str,
    pub task: &'a dyn Task,
    pub weights: &'a Weights,
    pub schedule: Schedule,
    pub steps: u64,
    /// The size of the dev data, in the task's examples.
    pub dev_examples: usize,
    /// Whether the model can do without it when time is short, as without the further networks of
    /// an ensemble. Such stages come last, and cost what the first does.
    pub is_optional: bool,
}

pub struct TrainingPlan<'a> {
    pub run: &'a Run<'a>,
    pub stages: Vec<Stage<'a>>,
    /// The model's weights that no stage trains, which take time to save too.
    pub fixed: Option<&'a Weights>,
    /// Of the data and settings, which a resumed run must share.
    pub fingerprint: u32,
    /// If a time limit can leave records out: a byte for each, which is 1 if it is used.
    pub records_used: &'a [u8],
}

#[derive(Serialize, Deserialize)]
struct PlanState {
    fingerprint: u32,
    /// Of the weights that no stage trains, which a resumed run fetches again.
    #[serde(default)]
    fixed_checksum: Option<u32>,
    /// The epochs of each stage that is done.
    finished: Vec<f64>,
}

type Result<T, E = GraphError> = std::result::Result<T, E>;
type Earlier = (ModelFile, Checkpoint<PlanState>);

impl TrainingPlan<'_> {
    /// Those of the run that is being resumed, if there is one. It must have had `all` records.
    pub fn records_used_before(run: &Run, all: usize) -> Result<Option<Vec<u8>>, TrainError> {
        let Some(path) = run.checkpoint() else { return Ok(None) };
        let file = ModelFile::open(&path)?;
        file.settings::<Checkpoint<PlanState>>(CHECKPOINT_KIND)?;
        let used = file.bytes(RECORDS_USED)?;
        if used.len() == all { Ok(Some(used.into())) } else { Err(TrainError::OtherRun(path)) }
    }

    /// Returns the epochs of each stage that had its turn, and why the last ended. Runs on the
    /// current pool.
    pub fn train(&self) -> Result<(Vec<f64>, Ending), TrainError> {
        self.train_stages(None)
    }

    /// [`TrainingPlan::train`] for one trial of a search: on a `clock` of its own, with no progress
    /// and no learning curves. It leaves no checkpoint, since no run could go on from that.
    pub fn train_trial(&self, clock: Clock) -> Result<(Vec<f64>, Ending), TrainError> {
        let outcome = self.train_stages(Some(clock))?;
        _ = std::fs::remove_file(checkpoint_path(&self.run.options.output));
        Ok(outcome)
    }

    fn train_stages(&self, trial: Option<Clock>) -> Result<(Vec<f64>, Ending), TrainError> {
        let (session, clock) = (self.run.session, trial.unwrap_or(self.run.clock));
        let mut earlier = self.run.checkpoint().map(|path| self.restore(path)).transpose()?;
        let (mut finished, steps_done) = match &earlier {
            Some((_, checkpoint)) => (checkpoint.learner.finished.clone(), checkpoint.state.step),
            None => (Vec::new(), 0),
        };
        if earlier.is_none() {
            self.run.warn_if_resuming();
        }

        let timetable = Timetable::measure(self, clock)?;
        let expected = clock.started.elapsed() + timetable.expected(finished.len(), steps_done);
        if trial.is_none() {
            session.note(format_args!("expected time: about {}", duration(expected)));
        }

        let (cpu, mut ending, mut checks) = (session.engine.cpu, Ending::Finished, 0_usize);
        let mut is_cut_short = false;
        for (index, stage) in self.stages.iter().enumerate().skip(finished.len()) {
            let seconds = timetable.seconds_for(index);
            if stage.is_optional && seconds.is_some_and(|own| own < timetable.least_useful(index)) {
                is_cut_short = true;
                break;
            }
            let limits = Limits {
                steps: stage.steps,
                deadline: seconds.map(|own| Instant::now() + Duration::from_secs_f64(own)),
                examples_per_epoch: stage.task.examples() as u64,
                examples_per_check: stage.dev_examples as u64,
                patience: stage.task.patience(),
            };

            let save = |trainer: &Trainer, state: &RunState| self.save(&finished, trainer, state);
            let mut trainer = Trainer::new(cpu, stage.task, stage.weights, stage.schedule)?;
            trainer.save = Some(&save);
            let mut state = RunState::default();
            if let Some((file, checkpoint)) = earlier.take() {
                trainer.restore(&file)?;
                state = checkpoint.state;
            }

            let report = |step: Step| {
                checks += usize::from(step.just_checked);
                let is_milestone = step.just_checked && checks.is_multiple_of(self.stages.len());
                if trial.is_none() {
                    self.report(index, step, is_milestone);
                }
            };
            ending = train(&mut trainer, &mut state, limits, clock.stop, report)?.ending;
            trainer.finish()?;
            finished.push(state.examples as f64 / limits.examples_per_epoch as f64);
            if matches!(ending, Ending::Interrupted | Ending::Diverged) {
                return Ok((finished, ending));
            }

            let share = if ending == Ending::Finished {
                state.step as f64 / stage.steps as f64
            } else {
                1.0
            };
            is_cut_short |= share < 1.0;
            if index == 0 && trial.is_none() && share < ENOUGH_OF_THE_STEPS {
                session.warn(Warning::CutShort(100.0 * share));
            }
        }
        Ok((finished, if is_cut_short { Ending::TimeLimit } else { ending }))
    }

    fn report(&self, index: usize, step: Step, is_milestone: bool) {
        let Stage { name, measure, .. } = &self.stages[index];
        if step.just_checked {
            self.run.record(name, step.epochs, 100.0 * step.dev_loss);
        }
        let text =
            || format!("{name}  epoch {:.1}  {measure} {}", step.epochs, points(step.dev_loss));
        let fraction = Some((index as f64 + step.fraction) / self.stages.len() as f64);
        self.run.session.progress(is_milestone, || Progress { fraction, ..step.progress(text()) });
    }

    fn fixed_checksum(&self) -> Result<Option<u32>> {
        let Some(fixed) = self.fixed else { return Ok(None) };
        let mut hasher = crc32fast::Hasher::new();
        with_slices(&fixed.tensors().collect::<Vec<_>>(), |all| {
            all.iter().for_each(|values| hasher.update(bytemuck::cast_slice(values)))
        })?;
        Ok(Some(hasher.finalize()))
    }

    /// The stage of `trainer` comes after those that are `finished`.
    fn save(&self, finished: &[f64], trainer: &Trainer, state: &RunState) -> Result<()> {
        let Self { stages, fingerprint, records_used, run, .. } = self;
        let done = stages[..finished.len()].iter().map(|stage| stage.weights.values());
        let states = stages[..=finished.len()].iter().map(|stage| stage.task.state());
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
        let current = stages[finished.len()].weights.values()?;
        trainer.write(&current, &mut writer);

        let (fixed_checksum, finished) = (self.fixed_checksum()?, finished.into());
        let learner = PlanState { fingerprint: *fingerprint, fixed_checksum, finished };
        let checkpoint = Checkpoint { state: state.clone(), learner };
        Ok(writer.save(&checkpoint_path(&run.options.output), CHECKPOINT_KIND, &checkpoint)?)
    }

    /// Opens the checkpoint, and restores the networks that were done.
    fn restore(&self, path: PathBuf) -> Result<Earlier, TrainError> {
        let file = ModelFile::open(&path)?;
        let checkpoint: Checkpoint<PlanState> = file.settings(CHECKPOINT_KIND)?;
        let PlanState { fingerprint, fixed_checksum, finished } = &checkpoint.learner;
        let done = finished.len();
        let is_fixed_alike =
            fixed_checksum.is_none() || *fixed_checksum == self.fixed_checksum()?;
        if *fingerprint != self.fingerprint || !is_fixed_alike || done >= self.stages.len() {
            return Err(TrainError::OtherRun(path));
        }

        for (index, stage) in self.stages[..done].iter().enumerate() {
            let mut values = stage.weights.values()?;
            values.read(&prefix(index), &file)?;
            stage.weights.set(&values)?;
        }
        for (index, stage) in self.stages[..=done].iter().enumerate() {
            if let Some(mut state) = stage.task.state()? {
                state.bytes = file.bytes(&task_prefix(index))?.into();
                state.values.read(&task_prefix(index), &file)?;
                stage.task.set_state(state)?;
            }
        }
        Ok((file, checkpoint))
    }
}

/// A stored name.
fn prefix(stage: usize) -> String {
    format!("lessons.{stage}.")
}

fn task_prefix(stage: usize) -> String {
    format!("tasks.{stage}.")
}
