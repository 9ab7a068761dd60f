//! The layers on candle's graph against their twins: values and gradients, on every instruction set
//! of this machine.

use candle_core::{Device, Tensor, Var};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use talweg_kernels::{Activation, Cpu};
use talweg_nn::graph::{
    Builder, Frames, Optimizer, Pass, Result, Schedule, Task, Trainer, Weights,
};
use talweg_nn::random::generator;
use talweg_nn::train::{Learner, RunState};
use talweg_nn::twin::{self, assert_close, values, variable};

/// Odd multiples of 1/256 are exact in bfloat16, so rounding cannot change which value is highest.
fn coarse(shape: &[usize], seed: u64) -> Result<Tensor> {
    Ok(((variable(shape, 120.0, seed)?.round()? + 0.5)? / 128.0)?)
}

/// The first tensor, with new values.
fn replace_first(weights: &Weights, seed: u64) -> Result<&Tensor> {
    let first = weights.tensors().next().unwrap();
    Var::from_tensor(first)?.set(&coarse(first.dims(), seed)?)?;
    Ok(first)
}

fn compare(cpu: Cpu, [found, expected]: [&Tensor; 2], inputs: &[&Tensor]) -> Result<()> {
    assert_close(cpu, &values(found), expected);
    let upstream = variable(found.dims(), 1.0, 99)?.as_detached_tensor();
    let [found, expected] = [found, expected].map(|y| (y * &upstream)?.sum_all()?.backward());
    let (found, expected) = (found?, expected?);
    inputs.iter().for_each(|input| {
        assert_close(cpu, &values(found.get(input).unwrap()), expected.get(input).unwrap())
    });
    Ok(())
}

fn check_conv_block(
    lengths: &[usize],
    channels: [usize; 2],
    width: usize,
    pool: usize,
) -> Result<()> {
    let mut builder = Builder::random(generator(0, &[]));
    let (block, weights) = (builder.conv_block("", channels, width, pool)?, builder.finish());
    let own = replace_first(&weights, 1)?;
    let x = Var::from_tensor(&coarse(&[lengths.iter().sum(), channels[0]], 2)?)?;
    let sequences = cut(&x, lengths)?;
    let expected = twin::conv_block(&sequences, own, width, pool)?;
    let means = Tensor::stack(
        &expected.iter().map(|y| y.mean(0)).collect::<candle_core::Result<Vec<_>>>()?,
        0,
    )?;
    for cpu in Cpu::available() {
        let gap = width / 2;
        let spans =
            Frames::pack(&sequences.iter().map(values).collect::<Vec<_>>(), channels[0], gap)?
                .spans;
        let padded = sequences
            .iter()
            .map(|x| x.pad_with_zeros(0, gap, 0))
            .collect::<candle_core::Result<Vec<_>>>()?;
        let frames = Frames { values: Tensor::cat(&padded, 0)?.pad_with_zeros(0, 0, gap)?, spans };
        let y = block.forward(&mut Pass::training(cpu, generator(0, &[])), &frames)?;
        for (span, expected) in y.spans.iter().zip(&expected) {
            assert_close(cpu, &values(&y.values.narrow(0, span.start, span.len())?), expected);
        }
        compare(cpu, [&y.means()?, &means], &[&x, own])?;
    }
    Ok(())
}

fn check_text_conv(spare: &[usize], channels: [usize; 2], width: usize) -> Result<()> {
    let mut builder = Builder::random(generator(0, &[]));
    let (layer, weights) = (builder.text_conv("", channels, width)?, builder.finish());
    let (own, lengths): (_, Vec<_>) =
        (replace_first(&weights, 1)?, spare.iter().map(|spare| width + 3 + spare).collect());
    let x = Var::from_tensor(&coarse(&[lengths.iter().sum(), channels[0]], 2)?)?;
    let expected = cut(&x, &lengths)?
        .iter()
        .map(|x| twin::text_conv(x, own, width))
        .collect::<candle_core::Result<Vec<_>>>()?;
    for cpu in Cpu::available() {
        let y = layer.forward(&Pass::training(cpu, generator(0, &[])), &x, &lengths)?;
        compare(cpu, [&y, &Tensor::stack(&expected, 0)?], &[&x, own])?;
    }
    Ok(())
}

fn cut(x: &Tensor, lengths: &[usize]) -> Result<Vec<Tensor>> {
    let part = |index: usize| x.narrow(0, lengths[..index].iter().sum(), lengths[index]);
    Ok((0..lengths.len()).map(part).collect::<candle_core::Result<_>>()?)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_convolution_block_is_its_twin(
        lengths in prop::collection::vec(5..23usize, 2..4), inputs in 3..9usize, outputs in 1..40usize,
        width in prop::sample::select(&[3, 20][..]), pool in 1..5usize,
    ) {
        check_conv_block(&lengths, [inputs, outputs], width, pool).unwrap();
    }

    #[test]
    fn a_text_convolution_is_its_twin(spare in prop::collection::vec(0..9usize, 1..4), inputs in 5..20usize, filters in 1..70usize, width in 1..6usize) {
        check_text_conv(&spare, [inputs, filters], width).unwrap();
    }
}

#[test]
fn a_dense_layer_is_its_twin() -> Result<()> {
    let mut builder = Builder::random(generator(0, &[]));
    let (layer, weights) = (builder.linear("", [19, 7], Activation::Relu)?, builder.finish());
    let (own, x) = (replace_first(&weights, 1)?, Var::from_tensor(&coarse(&[5, 19], 2)?)?);
    for cpu in Cpu::available() {
        let y = layer.forward(&Pass::training(cpu, generator(0, &[])), &x)?;
        compare(cpu, [&y, &twin::dense(&x, own, Activation::Relu)?], &[&x, own])?;
    }
    Ok(())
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

fn step(
    cpu: Cpu,
    task: &impl Task,
    weights: &Weights,
    optimizer: Optimizer,
    rate: f32,
) -> Result<()> {
    let schedule =
        Schedule { optimizer, learning_rate: 1.0, weight_decay: 0.0, batch_size: 1, seed: 0 };
    Trainer::new(cpu, task, weights, schedule)?.step(&RunState::default(), rate).map(drop)
}

#[test]
fn batch_statistics_are_kept_for_predicting() -> Result<()> {
    let (cpu, mut builder) = (Cpu::available()[0], Builder::random(generator(0, &[])));
    let (block, weights) = (builder.conv_block("", [3, 5], 3, 2)?, builder.finish());
    let frames = Frames::pack(&[values(&(coarse(&[40, 3], 1)? + 4.0)?)], 3, 1)?;
    let task = Repeated(|pass: &mut Pass| Ok(block.forward(pass, &frames)?.values));
    step(cpu, &task, &weights, Optimizer::Adam, 0.0)?;
    assert_close(
        cpu,
        &values(&task.0(&mut Pass::predicting(cpu))?),
        &task.0(&mut Pass::training(cpu, generator(0, &[])))?,
    );
    Ok(())
}

/// With Zeiler's memory of 0.95 and epsilon of 1e-6, a first gradient g moves a weight by
/// g · √(1e-6 / (0.05 g² + 1e-6)).
#[test]
fn a_first_step_of_adadelta_is_as_worked_by_hand() -> Result<()> {
    for cpu in Cpu::available() {
        let mut builder = Builder::random(generator(0, &[]));
        let (layer, weights) =
            (builder.linear("", [2, 1], Activation::Identity)?, builder.finish());
        let (own, x) = (
            weights.tensors().next().unwrap(),
            Tensor::new(&[[0.0f32, -1.0 / 256.0]], &Device::Cpu)?,
        );
        let before = own.copy()?.detach();
        step(
            cpu,
            &Repeated(|pass: &mut Pass| layer.forward(pass, &x)),
            &weights,
            Optimizer::Adadelta,
            1.0,
        )?;
        assert_close(cpu, &[0.0, 2.9420, -4.4721], &((((own - before)? * 1e7)?.round()?) / 1e4)?);
    }
    Ok(())
}
