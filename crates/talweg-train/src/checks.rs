//! For the tests of networks. Some of candle's operations lose a gradient without a word.

use candle_core::Tensor;
use talweg_kernels::{Cpu, Precision};
use talweg_nn::graph::{Pass, Result, Weights};

use crate::{Learner, RunState, Schedule, Task, Trainer};

struct Loss<F>(F);

impl<F: Fn(&mut Pass) -> Result<Tensor> + Sync> Task for Loss<F> {
    fn examples(&self) -> usize {
        1
    }

    fn loss(&self, pass: &mut Pass, _: &[usize]) -> Result<Tensor> {
        self.0(pass)
    }

    fn dev_loss(&self, _: Cpu) -> Result<f64> {
        Ok(0.0)
    }
}

/// Panics unless a step on this `loss` changes every tensor, to finite values.
pub fn check_all_move(
    name: &str,
    weights: &Weights,
    loss: impl Fn(&mut Pass) -> Result<Tensor> + Sync,
) -> Result<()> {
    let schedule = Schedule::adam(0.01, 1, 0);
    let before = weights.values()?;
    Trainer::new(Cpu::best(Precision::Auto), &Loss(loss), weights, schedule)?
        .step(&RunState::default(), 1.0)?;
    for (old, new) in before.iter().zip(weights.values()?.iter()) {
        assert!(old != new && new.1.iter().all(|value| value.is_finite()), "{} of {name}", old.0);
    }
    Ok(())
}
