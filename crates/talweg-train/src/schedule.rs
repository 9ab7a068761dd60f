//! Where a run stands, and what follows from that: the learning rate, checks and the end.
//!
//! All is driven by one number, the fraction of the run that is done. Each step uses up its share
//! of what is left, by steps or by time, whichever is more. So the learning rate reaches zero just
//! as the tighter limit is met, and a resumed run may have new limits.

use std::ops::Range;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use crate::Batch;

const WARM_UP_STEPS: u64 = 100;
/// The rate holds until this fraction of the run, then falls in a line to zero.
const HOLD: f64 = 0.4;
const CHECKS_PER_RUN: f64 = 16.0;
/// Closer checks than this would measure mostly noise.
const LEAST_STEPS_BETWEEN_CHECKS: u64 = 20;
/// Training sees this many times as many examples as the checks, which so take a tenth of the time.
const TRAINED_PER_CHECKED: u64 = 3;
/// While the rate holds, the loss may well stay flat. Only a rise of this much counts then.
const LEAST_RISE: f64 = 0.01;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub steps: u64,
    pub deadline: Option<Instant>,
    pub examples_per_epoch: u64,
    /// The dev examples of each check, or 0 where the task keeps that cheap itself.
    pub examples_per_check: u64,
    /// This many checks in a row without a new best start the cool-down.
    pub patience: u32,
}

impl Limits {
    pub const USUAL_PATIENCE: u32 = 3;

    /// With no deadline, and dev checks that cost next to nothing.
    pub const fn new(steps: u64, examples_per_epoch: u64) -> Self {
        let patience = Self::USUAL_PATIENCE;
        Self { steps, deadline: None, examples_per_epoch, examples_per_check: 0, patience }
    }
}

/// All that the loop needs to go on. It holds no timings, so equal runs store equal bytes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RunState {
    /// Steps taken.
    pub step: u64,
    pub examples: u64,
    pub fraction: f64,
    /// The step at which the optimiser's state was new.
    pub first_step: u64,
    pub best_loss: Option<f64>,
    pub best_step: u64,
    pub(crate) cool_down_end: Option<u64>,
    last_check: Mark,
    checks_since_best: u32,
    first_loss: Option<f64>,
    pub(crate) smooth_loss: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Mark {
    step: u64,
    examples: u64,
    fraction: f64,
}

impl RunState {
    /// A new schedule for weights that have had `step` steps, and have lost their optimiser.
    pub fn after(step: u64, examples: u64) -> Self {
        Self { step, examples, first_step: step, ..Self::default() }
    }

    fn last_step(&self, limits: &Limits) -> u64 {
        self.cool_down_end.map_or(limits.steps, |end| end.min(limits.steps))
    }

    pub(crate) fn is_over(&self, limits: &Limits) -> bool {
        self.fraction >= 1.0 || self.step >= self.last_step(limits)
    }

    /// The factor on the learning rates for the next step.
    pub(crate) fn rate(&self, limits: &Limits) -> f32 {
        let steps = (self.step - self.first_step + 1) as f64;
        let warm_up = (limits.steps.saturating_sub(self.first_step) / 10).clamp(1, WARM_UP_STEPS);
        let decay = (1.0 - self.fraction) / (1.0 - HOLD);
        (steps / warm_up as f64).min(decay).min(1.0) as f32
    }

    pub(crate) fn advance(&mut self, batch: &Batch, limits: &Limits, time: Range<Instant>) {
        let by_steps = 1.0 / (self.last_step(limits) - self.step) as f64;
        let by_time = limits.deadline.map_or(0.0, |deadline| {
            let (taken, allowed) = (time.end - time.start, deadline - time.start);
            if taken >= allowed { 1.0 } else { taken.div_duration_f64(allowed) }
        });
        self.fraction = 1.0 - (1.0 - self.fraction) * (1.0 - by_steps.max(by_time));
        self.step += 1;
        self.examples += batch.examples;
        if self.first_loss.is_none() {
            (self.first_loss, self.smooth_loss) = (Some(batch.mean_loss), batch.mean_loss);
        }
        self.smooth_loss += 0.1 * (batch.mean_loss - self.smooth_loss);
    }

    /// Whether the training loss is not a number, or far above where it began.
    pub(crate) fn has_diverged(&self) -> bool {
        let bound = self.first_loss.map_or(f64::INFINITY, |first| 2.0 * first + 2.0);
        !self.smooth_loss.is_finite() || self.smooth_loss > bound
    }

    pub(crate) fn is_check_due(&self, limits: &Limits) -> bool {
        let last = &self.last_check;
        let seen = self.examples - last.examples;
        let is_affordable = seen >= TRAINED_PER_CHECKED * limits.examples_per_check;
        let is_far = self.fraction - last.fraction >= 1.0 / CHECKS_PER_RUN && is_affordable
            || seen >= limits.examples_per_epoch;
        self.is_over(limits) || is_far && self.step - last.step >= LEAST_STEPS_BETWEEN_CHECKS
    }

    /// Returns whether `loss` is a new best.
    pub(crate) fn record_check(&mut self, loss: f64, limits: &Limits) -> bool {
        self.last_check =
            Mark { step: self.step, examples: self.examples, fraction: self.fraction };
        if self.best_loss.is_none_or(|best| loss < best) {
            (self.best_loss, self.best_step, self.checks_since_best) = (Some(loss), self.step, 0);
            return true;
        }
        // Weights that have ended one schedule get worse under the next, until its rate falls too.
        if self.first_step > 0 && self.best_step == self.first_step {
            return false;
        }
        let has_risen = self.best_loss.is_some_and(|best| loss > best + LEAST_RISE);
        self.checks_since_best += u32::from(has_risen || self.fraction >= HOLD);
        // Within the first epoch nothing can be overfitted, and a flat stretch is only noise.
        let may_overfit = self.examples > limits.examples_per_epoch;
        if self.checks_since_best >= limits.patience && may_overfit && self.cool_down_end.is_none()
        {
            // Much of the gain comes as the rate falls, so lower it quickly instead of stopping.
            let end = self.step + ((self.step - self.first_step) / 4).max(1);
            if end < limits.steps {
                self.cool_down_end = Some(end);
                self.fraction = self.fraction.max(HOLD);
            }
        }
        false
    }
}
