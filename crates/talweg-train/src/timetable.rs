//! How the stages of a plan share a time limit.

use std::time::{Duration, Instant};

use rayon::prelude::*;
use talweg_kernels::Cpu;
use talweg_nn::graph::{self, Pass, Weights};
use talweg_nn::random::generator;
use talweg_session::Clock;

use crate::{Stage, TrainError, TrainingPlan, check_time_for_a_step, saving_time};

/// Beside the time for writing the weights.
const CLOSING: Duration = Duration::from_millis(400);

/// In seconds.
#[derive(Clone, Copy)]
struct Cost {
    step: f64,
    dev_check: f64,
}

/// What the stages are expected to take, and so how they share the time.
pub(crate) struct Timetable<'a> {
    stages: &'a [Stage<'a>],
    clock: Clock<'a>,
    costs: Vec<Cost>,
    saving: Duration,
}

impl<'a> Timetable<'a> {
    pub fn measure(plan: &'a TrainingPlan<'a>, clock: Clock<'a>) -> Result<Self, TrainError> {
        let (cpu, stages) = (plan.run.session.engine.cpu, &plan.stages[..]);
        let mut costs = Vec::<Cost>::new();
        for stage in stages {
            costs.push(if stage.is_optional { costs[0] } else { stage.cost(cpu, &clock)? });
        }
        let weights = stages.iter().map(|stage| stage.weights).chain(plan.fixed);
        let saving =
            saving_time(weights.map(Weights::parameters).sum::<usize>() * size_of::<f32>());
        let timetable = Self { stages, clock, costs, saving };

        let needed = &timetable.costs[..timetable.needed_stages()];
        let least = needed.iter().map(|cost| cost.step + 3.0 * cost.dev_check).sum();
        let left = clock.deadline(Duration::ZERO).map(|end| end - Instant::now());
        check_time_for_a_step(least, left)?;
        Ok(timetable)
    }

    fn needed_stages(&self) -> usize {
        self.stages.iter().filter(|stage| !stage.is_optional).count()
    }

    /// The seconds of all of a stage's steps.
    fn whole(&self, index: usize) -> f64 {
        self.stages[index].steps as f64 * self.costs[index].step
    }

    /// The seconds that are left for training, if the model ends with this stage or a needed one.
    fn left(&self, index: usize) -> Option<f64> {
        // The caller measures the finished model, and the time of that is only a guess.
        let measured = &self.costs[..self.needed_stages().max(index + 1)];
        let measuring = 2.0 * measured.iter().map(|cost| cost.dev_check).sum::<f64>();
        let end =
            self.clock.deadline(CLOSING + self.saving + Duration::from_secs_f64(measuring))?;
        Some((end - Instant::now()).as_secs_f64())
    }

    pub fn expected(&self, first: usize, steps_done: u64) -> Duration {
        let all: f64 = (first..self.stages.len()).map(|index| self.whole(index)).sum();
        let seconds = all - steps_done as f64 * self.costs[first].step;
        let seconds = self.left(0).map_or(seconds, |left| left.min(seconds));
        Duration::try_from_secs_f64(seconds).unwrap_or_default()
    }

    /// A few networks that have learnt something beat many that have not.
    pub fn least_useful(&self, index: usize) -> f64 {
        (self.whole(index) / 2.0).max(2.0 * self.costs[index].dev_check)
    }

    /// Its fair part of the time, or more at the cost of the optional stages. `None` without a limit.
    pub fn seconds_for(&self, index: usize) -> Option<f64> {
        let left = self.left(index)?;
        let [fair, most] = [true, false].map(|with_optional| {
            let later = (index + 1..self.stages.len())
                .filter(|&own| with_optional || !self.stages[own].is_optional);
            left / (1.0 + later.map(|own| self.whole(own)).sum::<f64>() / self.whole(index))
        });
        Some(fair.max(self.least_useful(index)).min(most))
    }
}

impl Stage<'_> {
    /// From the better of two tries at a batch, if there is time for two, with all threads at work.
    fn cost(&self, cpu: Cpu, clock: &Clock) -> graph::Result<Cost> {
        let (all, size) = (self.task.examples(), self.schedule.batch_size);
        let examples: Vec<_> = (0..size).map(|index| index * all / size).collect();
        let time = || {
            let (started, shards) = (Instant::now(), crate::trainer::shards(self.task, &examples));
            shards.par_iter().try_for_each(|examples| {
                let loss = self.task.loss(&mut Pass::training(cpu, generator(0, &[])), examples)?;
                loss.backward()?;
                graph::Result::Ok(())
            })?;
            graph::Result::Ok(started.elapsed().as_secs_f64().max(1e-6))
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
