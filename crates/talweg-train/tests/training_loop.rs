//! The training loop, on a learner whose losses are scripted.

use std::cell::RefCell;
use std::convert::Infallible;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use talweg_train::{Batch, Ending, Learner, Limits, RunState, Step, train as run};

struct Scripted {
    /// The training and the dev loss after a number of steps.
    losses: fn(f64) -> (f64, f64),
    rates: Vec<f32>,
    kept_at: usize,
    checkpoint: RefCell<Option<RunState>>,
}

impl Scripted {
    fn new(losses: fn(f64) -> (f64, f64)) -> Self {
        Self { losses, rates: Vec::new(), kept_at: usize::MAX, checkpoint: RefCell::default() }
    }

    fn train(&mut self, limits: Limits) -> Ending {
        let stop = AtomicBool::new(false);
        run(self, &mut RunState::default(), limits, &stop, |_| {}).unwrap().ending
    }
}

impl Learner for Scripted {
    type Error = Infallible;

    fn step(&mut self, _: &RunState, rate: f32) -> Result<Batch, Self::Error> {
        self.rates.push(rate);
        Ok(Batch { examples: 10, mean_loss: (self.losses)(self.rates.len() as f64).0 })
    }

    fn dev_loss(&mut self) -> Result<f64, Infallible> {
        Ok((self.losses)(self.rates.len() as f64).1)
    }

    fn keep_as_best(&mut self) -> Result<(), Infallible> {
        self.kept_at = self.rates.len();
        Ok(())
    }

    fn save_checkpoint(&self, state: &RunState) -> Result<(), Infallible> {
        self.checkpoint.replace(Some(state.clone()));
        Ok(())
    }
}

/// An epoch is 50 steps.
const LIMITS: Limits = Limits::new(1000, 500);

fn falling(step: f64) -> (f64, f64) {
    (5.0, 5.0 - step / 1000.0)
}

#[test]
fn the_rate_warms_up_holds_and_falls_to_zero() {
    let mut learner = Scripted::new(falling);
    assert_eq!(learner.train(LIMITS), Ending::Finished);
    assert_eq!((learner.rates.len(), learner.kept_at), (1000, 1000));
    for (step, rate) in [(0, 0.01), (49, 0.5), (99, 1.0), (399, 1.0), (700, 0.5), (994, 0.01)] {
        assert!((learner.rates[step] - rate).abs() < 1e-5, "step {step}");
    }
}

#[test]
fn overfitting_stops_the_run_and_keeps_the_best() {
    let mut learner = Scripted::new(|step| (5.0, (step - 200.0).abs()));
    assert_eq!(learner.train(LIMITS), Ending::EarlyStop);
    // Three checks after the best, at step 350, a cool-down of a quarter as many steps begins.
    assert_eq!((learner.rates.len(), learner.kept_at), (350 + 87, 200));
    assert!(learner.rates[436] < 0.02);
}

#[test]
fn a_short_run_checks_large_dev_data_less_often() {
    for (examples_per_check, expected) in [(0, 16), (1000, 4)] {
        let limits = Limits { examples_per_check, ..Limits::new(1000, 10_000) };
        let (mut learner, stop, mut checks) = (Scripted::new(falling), AtomicBool::new(false), 0);
        let count = |progress: Step| checks += usize::from(progress.just_checked);
        run(&mut learner, &mut RunState::default(), limits, &stop, count).unwrap();
        assert_eq!(checks, expected);
    }
}

#[test]
fn divergence_stops_the_run_and_keeps_the_best() {
    let to_nan = |step| if step > 120.0 { (f64::NAN, f64::NAN) } else { falling(step) };
    let upwards = |step| if step > 120.0 { (100.0, 100.0) } else { falling(step) };
    for losses in [to_nan, upwards] {
        let mut learner = Scripted::new(losses);
        assert_eq!(learner.train(LIMITS), Ending::Diverged);
        assert_eq!((learner.rates.len(), learner.kept_at), (121, 100));
    }
}

#[test]
fn a_deadline_that_has_passed_allows_one_step() {
    let mut learner = Scripted::new(falling);
    let ending = learner.train(Limits { deadline: Some(Instant::now()), ..LIMITS });
    assert_eq!((ending, learner.rates.len()), (Ending::Finished, 1));
}

#[test]
fn an_interrupted_run_goes_on_at_the_same_rates() {
    let mut unbroken = Scripted::new(falling);
    unbroken.train(LIMITS);

    let (mut broken, stop) = (Scripted::new(falling), AtomicBool::new(false));
    let outcome = run(&mut broken, &mut RunState::default(), LIMITS, &stop, |progress| {
        stop.store(progress.fraction > 0.633, Ordering::Relaxed);
    });
    assert_eq!(outcome.unwrap().ending, Ending::Interrupted);
    assert_eq!(broken.kept_at, broken.rates.len(), "the latest weights were checked");
    let mut state = broken.checkpoint.take().unwrap();
    run(&mut broken, &mut state, LIMITS, &AtomicBool::new(false), |_| {}).unwrap();
    assert_eq!(broken.rates, unbroken.rates);
}
