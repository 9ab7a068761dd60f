//! Steps that are worked by hand, and the adding of shards.

use candle_core::{Device, Tensor, Var};
use rand::RngExt;
use talweg_kernels::{Activation, AdamStep, Cpu, Precision, RowStep};
use talweg_nn::RowGradients;
use talweg_nn::graph::{Builder, Frames, Linear, Pass, Result, Weights};
use talweg_nn::random::generator;
use talweg_nn::twin::{assert_close, values, variable};
use talweg_train::{
    DenseOptimizer, Learner, Optimizer, RunState, Schedule, Soap, SoapStep, Task, Trainer,
    update_sparse_rows,
};

/// Whole numbers, whose sums are exact in any order.
fn whole_numbers(count: usize, seed: u64) -> Vec<f32> {
    let random = &mut generator(seed, &[]);
    (0..count).map(|_| f32::from(random.random_range(-9i8..9))).collect()
}

#[test]
fn adam_over_shards_is_adam_over_their_sum() {
    let (cpu, step) = (Cpu::best(Precision::F32), AdamStep { rate: 0.1, weight_decay: 0.1 });
    let [a, b, mut weights] = [1, 2, 3].map(|seed| whole_numbers(10_001, seed));
    let sum: Vec<_> = a.iter().zip(&b).map(|(a, b)| a + b).collect();
    let mut expected = weights.clone();
    cpu.adam((step, [0.9, 0.99]), &mut expected, &sum, (&mut [0.0; 10_001], &mut [0.0; 10_001]));
    DenseOptimizer::new(Optimizer::Adam, 10_001).update(cpu, step, &mut weights, &[&a, &b]);
    assert_eq!(weights, expected);
}

/// The mean squared error after 200 steps on `Σ c (wᵀ v - target)²`. The directions `v` are a Hadamard basis, so each
/// involves all 64 inputs, and their curvatures `c` span a factor of 10,000.
fn misfit_after(mut update: impl FnMut(u64, AdamStep, &mut [f32], &[f32])) -> f32 {
    const SIDE: usize = 64;
    let entry =
        |v: usize, at: usize| if (v & at).count_ones().is_multiple_of(2) { 0.125 } else { -0.125 };
    let targets = whole_numbers(SIDE * SIDE, 4);
    let (mut weights, mut misfit) = (vec![0.0; SIDE * SIDE], 0.0);
    for number in 1..=200 {
        let mut gradient = vec![0.0; SIDE * SIDE];
        misfit = 0.0;
        for (v, column) in (0..SIDE).flat_map(|v| (0..SIDE).map(move |column| (v, column))) {
            let along: f32 = (0..SIDE).map(|at| entry(v, at) * weights[at * SIDE + column]).sum();
            let error = along - targets[v * SIDE + column] / 9.0;
            misfit += error * error / (SIDE * SIDE) as f32;
            let slope = 1e-4f32.powf(v as f32 / 63.0) * error;
            (0..SIDE).for_each(|at| gradient[at * SIDE + column] += slope * entry(v, at));
        }
        let step = AdamStep { rate: 0.03 * (1.0 - number as f32 / 201.0), weight_decay: 0.0 };
        update(number, step, &mut weights, &gradient);
    }
    misfit
}

#[test]
fn soap_fits_the_directions_that_adam_is_slow_in_and_is_adam_on_a_small_batch() {
    let cpu = Cpu::best(Precision::F32);
    let [small, large] = [16, 1024].map(|batch_size| {
        let mut soap = Soap::new(&[64], 64);
        misfit_after(|number, adam, weights, gradient| {
            soap.update(cpu, SoapStep { adam, number, batch_size }, weights, &[gradient])
        })
    });
    let mut adam = DenseOptimizer::new(Optimizer::Adam, 64 * 64);
    let plain =
        misfit_after(|_, step, weights, gradient| adam.update(cpu, step, weights, &[gradient]));
    assert_eq!(small, plain);
    assert!(large < plain / 10.0, "{large} and {plain}");
}

#[test]
fn a_sparse_step_moves_the_rows_in_use_and_no_others() {
    const ROWS: usize = 3000;
    let cpu = Cpu::best(Precision::F32);
    let step = RowStep { rate: 0.1, memory: 0.9, damping: 1.0, shrink: 0.1 };
    let mut totals = vec![None; ROWS];
    let shards = [1, 2, 3].map(|seed| {
        let random = &mut generator(seed, &[0]);
        let ids: Vec<_> = (0..900).map(|_| random.random_range(0..ROWS as u32)).collect();
        let gradient = whole_numbers(3 * ids.len(), seed);
        for (&id, row) in ids.iter().zip(gradient.chunks(3)) {
            cpu.add(totals[id as usize].get_or_insert([0.0; 3]), row);
        }
        let mut shard = RowGradients::default();
        shard.collect(cpu, &[3], &ids, &gradient);
        shard
    });
    let (mut table, mut sums) = (whole_numbers(3 * ROWS, 0), vec![1.0; ROWS]);
    let mut expected = table.clone();
    for (row, total) in expected.chunks_mut(3).zip(totals) {
        total.inspect(|total| cpu.update_rows(step, row, total, &mut [1.0]));
    }
    update_sparse_rows(cpu, step, (&mut table, &mut sums), &shards.each_ref());
    assert_eq!(table, expected);
}

struct Repeated<F>(F);

impl<F: Fn(&mut Pass) -> Result<Tensor> + Sync> Task for Repeated<F> {
    fn examples(&self) -> usize {
        1
    }

    fn loss(&self, pass: &mut Pass, _: &[usize]) -> Result<Tensor> {
        Ok(self.0(pass)?.sum_all()?)
    }

    fn dev_loss(&self, _: Cpu) -> Result<f64> {
        Ok(0.0)
    }
}

/// Takes a step on `loss` at each of these `rates`.
fn steps(
    cpu: Cpu,
    weights: &Weights,
    (optimizer, l2): (Optimizer, f32),
    rates: &[f32],
    loss: impl Fn(&mut Pass) -> Result<Tensor> + Sync,
) -> Result<()> {
    let (task, schedule) =
        (Repeated(loss), Schedule { optimizer, l2, ..Schedule::adam(1.0, 1, 0) });
    let mut trainer = Trainer::new(cpu, &task, weights, schedule)?;
    rates.iter().try_for_each(|&rate| trainer.step(&RunState::default(), rate).map(drop))
}

fn linear(inputs: usize) -> Result<(Linear, Weights)> {
    let mut builder = Builder::random(generator(0, &[]));
    Ok((builder.linear("", [inputs, 1], Activation::Identity)?, builder.finish()))
}

#[test]
fn batch_statistics_are_kept_for_predicting() -> Result<()> {
    let (cpu, mut builder) = (Cpu::available()[0], Builder::random(generator(0, &[])));
    let (block, weights) = (builder.conv_block("", [3, 5], 3, 2)?, builder.finish());
    let frames =
        Frames::pack(&[values(&((variable(&[40, 3], 120.0, 1)?.round()? / 128.0)? + 4.0)?)], 3, 1)?;
    let forward = |pass: &mut Pass| Ok(block.forward(pass, &frames)?.values);
    steps(cpu, &weights, (Optimizer::Adam, 0.0), &[0.0], forward)?;
    let predicted = values(&forward(&mut Pass::predicting(cpu))?);
    assert_close(cpu, &predicted, &forward(&mut Pass::training(cpu, generator(0, &[])))?);
    Ok(())
}

/// With Zeiler's memory of 0.95 and epsilon of 1e-6, a first gradient g moves a weight by
/// g · √(1e-6 / (0.05 g² + 1e-6)).
#[test]
fn a_first_step_of_adadelta_is_as_worked_by_hand() -> Result<()> {
    for cpu in Cpu::available() {
        let (layer, weights) = linear(2)?;
        let own = weights.tensors().next().unwrap();
        let x = Tensor::new(&[[0.0f32, -1.0 / 256.0]], &Device::Cpu)?;
        let before = own.copy()?.detach();
        steps(cpu, &weights, (Optimizer::Adadelta, 0.0), &[1.0], |pass| layer.forward(pass, &x))?;
        assert_close(cpu, &[0.0, 2.9420, -4.4721], &((((own - before)? * 1e7)?.round()?) / 1e4)?);
    }
    Ok(())
}

/// The gradient of the weight on an input of 3 is 3 + 2w, with an L2 of 2.
#[test]
fn two_steps_of_adagrad_with_l2_are_as_worked_by_hand() -> Result<()> {
    for cpu in Cpu::available() {
        let (layer, weights) = linear(1)?;
        let own = weights.tensors().next().unwrap();
        Var::from_tensor(own)?.set(&Tensor::new(&[[0.5f32], [-0.5]], &Device::Cpu)?)?;
        let x = Tensor::new(&[[3f32]], &Device::Cpu)?;
        // Gradients of 4 and then 3 give steps of 0.5 and 0.5 · 3 / 5. The bias's gradient is 0.
        steps(cpu, &weights, (Optimizer::Adagrad, 2.0), &[0.5; 2], |pass| layer.forward(pass, &x))?;
        assert_close(cpu, &[-0.3, -0.5], own);
    }
    Ok(())
}

#[test]
fn a_fault_in_the_dev_loss_is_an_error_and_no_divergence() -> Result<()> {
    struct Faulty;
    impl Task for Faulty {
        fn examples(&self) -> usize {
            1
        }

        fn loss(&self, _: &mut Pass, _: &[usize]) -> Result<Tensor> {
            Ok(Tensor::new(0f32, &Device::Cpu)?)
        }

        fn dev_loss(&self, _: Cpu) -> Result<f64> {
            Err(candle_core::Error::Msg("the cause".into()).into())
        }
    }
    let (weights, schedule) = (Weights::default(), Schedule::adam(1.0, 1, 0));
    let mut trainer = Trainer::new(Cpu::best(Precision::F32), &Faulty, &weights, schedule)?;
    assert!(trainer.dev_loss().unwrap_err().to_string().contains("the cause"));
    Ok(())
}
