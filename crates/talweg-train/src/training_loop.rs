//! The one training loop: schedule, dev checks, early stopping, checkpoints and interruption.
//! A task supplies a [`Learner`], and the loop knows nothing else about it.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use talweg_session::Progress;

use crate::{Limits, RunState};

/// Checkpoints are at least this far apart, and take at most a hundredth of the time.
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(60);
const CHECKPOINT_TIME_RATIO: u32 = 100;

pub trait Learner {
    type Error;

    /// Trains on the batch for `state.step`, with the learning rates scaled by `rate`.
    fn step(&mut self, state: &RunState, rate: f32) -> Result<Batch, Self::Error>;
    /// The mean loss on the dev data. It must not change what later steps do.
    fn dev_loss(&mut self) -> Result<f64, Self::Error>;
    /// Remembers the current weights as the best.
    fn keep_as_best(&mut self) -> Result<(), Self::Error>;
    /// Stores all that is needed to go on from `state`, the best weights included.
    fn save_checkpoint(&self, state: &RunState) -> Result<(), Self::Error>;
}

/// What a step saw.
pub struct Batch {
    /// 0 if the step gave way to `stop`, and changed nothing.
    pub examples: u64,
    pub mean_loss: f64,
}

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// The schedule ran to its end.
    Finished,
    /// The dev loss had stopped falling, so the schedule was cut short.
    EarlyStop,
    /// The time limit left room for only a part of the steps or of the networks that were planned.
    TimeLimit,
    Interrupted,
    Diverged,
}

impl fmt::Display for Ending {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Finished => "finished",
            Self::EarlyStop => "stopped early, as the dev figure no longer improved",
            Self::TimeLimit => "cut short by the time limit",
            Self::Interrupted => "interrupted",
            Self::Diverged => "diverged",
        })
    }
}

impl Ending {
    /// For the ending that a model file records. A checkpoint has none.
    pub fn describe(ending: Option<Self>) -> String {
        ending.map_or("unfinished (a checkpoint)".into(), |own| own.to_string())
    }
}

/// A report after each step.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// The share of the run that is done, from 0 to 1.
    pub fraction: f64,
    pub epochs: f64,
    pub examples_per_second: f64,
    pub time_left: Duration,
    /// The mean loss of the last few batches.
    pub train_loss: f64,
    /// The latest dev loss.
    pub dev_loss: f64,
    /// Whether that loss was measured after this step.
    pub just_checked: bool,
}

impl Step {
    pub fn progress(&self, text: String) -> Progress {
        Progress {
            fraction: Some(self.fraction),
            text,
            is_milestone: self.just_checked,
            epochs: Some(self.epochs),
            train_loss: Some(self.train_loss),
            dev_loss: Some(self.dev_loss),
        }
    }
}

pub struct Outcome {
    pub ending: Ending,
    /// Over the steps of this call, with the dev checks and checkpoints between them.
    pub examples_per_second: f64,
}

/// Trains from `state` until a limit is met or `stop` is set. The learner then holds the best
/// weights, and after an interruption there is a checkpoint.
pub fn train<L: Learner>(
    learner: &mut L,
    state: &mut RunState,
    limits: Limits,
    stop: &AtomicBool,
    mut report: impl FnMut(Step),
) -> Result<Outcome, L::Error> {
    // The starting weights count as the best, so that even a run that diverges at once has some.
    let check_started = Instant::now();
    let mut dev_loss = learner.dev_loss()?;
    if state.best_loss.is_none() {
        state.record_check(dev_loss, &limits);
        learner.keep_as_best()?;
    }
    // The last check has to fit in the time too.
    let deadline =
        limits.deadline.map(|end| end.checked_sub(check_started.elapsed()).unwrap_or(end));
    let limits = Limits { deadline, ..limits };

    let (started, at_start) = (Instant::now(), state.clone());
    let speed = |state: &RunState| {
        (state.examples - at_start.examples) as f64 / started.elapsed().as_secs_f64()
    };
    let mut last_step_ended = started;
    let mut next_checkpoint = started + CHECKPOINT_INTERVAL;
    let ending = loop {
        if state.is_over(&limits) {
            break if state.cool_down_end.is_some() { Ending::EarlyStop } else { Ending::Finished };
        }
        if stop.load(Ordering::Relaxed) {
            // The checkpoint comes first: an unbroken run would not have made this check.
            learner.save_checkpoint(state)?;
            check(learner, state, &limits)?;
            break Ending::Interrupted;
        }

        let batch = learner.step(state, state.rate(&limits))?;
        if batch.examples == 0 {
            continue;
        }
        let now = Instant::now();
        state.advance(&batch, &limits, last_step_ended..now);
        last_step_ended = now;
        if state.has_diverged() {
            break Ending::Diverged;
        }
        let just_checked = state.is_check_due(&limits);
        if just_checked {
            dev_loss = check(learner, state, &limits)?;
            if !dev_loss.is_finite() {
                break Ending::Diverged;
            }
        }

        let done_here = (state.fraction - at_start.fraction).max(1e-9);
        let left = (now - started).as_secs_f64() * (1.0 - state.fraction) / done_here;
        let time_left = Duration::try_from_secs_f64(left).unwrap_or_default();
        report(Step {
            fraction: state.fraction,
            epochs: state.examples as f64 / limits.examples_per_epoch as f64,
            examples_per_second: speed(state),
            time_left,
            train_loss: state.smooth_loss,
            dev_loss,
            just_checked,
        });

        if now >= next_checkpoint && time_left > CHECKPOINT_INTERVAL / 4 {
            learner.save_checkpoint(state)?;
            next_checkpoint = now + CHECKPOINT_INTERVAL.max(now.elapsed() * CHECKPOINT_TIME_RATIO);
        }
    };
    Ok(Outcome { ending, examples_per_second: speed(state) })
}

fn check<L: Learner>(
    learner: &mut L,
    state: &mut RunState,
    limits: &Limits,
) -> Result<f64, L::Error> {
    let loss = learner.dev_loss()?;
    if state.record_check(loss, limits) {
        learner.keep_as_best()?;
    }
    Ok(loss)
}
