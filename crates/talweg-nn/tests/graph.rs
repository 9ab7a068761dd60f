//! The layers on candle's graph against their twins: values and gradients, on every instruction set
//! of this machine.

use candle_core::{Tensor, Var};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use talweg_kernels::{Activation, Cpu};
use talweg_nn::Cell;
use talweg_nn::graph::{Builder, Directions, Frames, Pass, Result, Sight, Weights, spans};
use talweg_nn::random::generator;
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
    for input in inputs {
        assert_close(cpu, &values(found.get(input).unwrap()), expected.get(input).unwrap());
    }
    Ok(())
}

#[test]
fn attention_matches_its_twin() -> Result<()> {
    let cases = [([1, 37, 5], [1, 37, 5], true), ([4, 1, 20], [19, 2, 1], false)];
    for (queries, keys, is_causal) in cases {
        let x = Var::from_tensor(&coarse(&[queries.iter().sum(), 18], 1)?)?;
        let memory = Var::from_tensor(&coarse(&[keys.iter().sum(), 36], 2)?)?;
        let each = cut(&x, &queries)?.into_iter().zip(cut(&memory, &keys)?);
        let each = each.map(|(x, memory)| twin::multi_head(&x, &memory, 3, is_causal).unwrap());
        let expected = Tensor::cat(&each.collect::<Vec<_>>(), 0)?;
        for cpu in Cpu::available() {
            let sight = Sight { heads: 3, queries: &queries, keys: &keys, is_causal };
            let found = Pass::training(cpu, generator(0, &[])).attention(&x, &memory, sight)?;
            compare(cpu, [&found, &expected], &[&x, &memory])?;
        }
    }
    Ok(())
}

#[test]
fn layer_norm_and_gelu_match_their_twins() -> Result<()> {
    let mut builder = Builder::random(generator(0, &[]));
    let (norm, weights) = (builder.layer_norm("", 37, 0.01)?, builder.finish());
    let (own, x) = (replace_first(&weights, 1)?, variable(&[5, 37], 7.0, 2)?);
    for cpu in Cpu::available().into_iter().map(Cpu::in_f32) {
        let pass = Pass::training(cpu, generator(0, &[]));
        compare(cpu, [&norm.forward(&pass, &x)?, &twin::layer_norm(&x, own, 0.01)?], &[&x, own])?;
        compare(cpu, [&pass.gelu(&x)?, &x.gelu_erf()?], &[&x])?;
    }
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
    let pooled: Vec<_> = lengths.iter().map(|length| length.div_ceil(pool)).collect();
    // The twin gets wider gaps, and leaves none in its result.
    let apart: Vec<_> = sequences.iter().map(|x| x.pad_with_zeros(0, 0, width).unwrap()).collect();
    let from: Vec<_> = (spans(lengths).into_iter().enumerate())
        .map(|(index, span)| span.start + index * width..span.end + index * width)
        .collect();
    let to = (pooled.iter().sum(), &spans(&pooled)[..]);
    let expected = twin::conv_block((&Tensor::cat(&apart, 0)?, &from), own, [width, pool], to)?.0;
    let expected = cut(&expected, &pooled)?;
    let means = stack(expected.iter().map(|y| y.mean(0)))?;
    let (gap, plain): (_, Vec<_>) = (width / 2, sequences.iter().map(values).collect());
    let padded: Vec<_> = sequences.iter().map(|x| x.pad_with_zeros(0, gap, 0).unwrap()).collect();
    for cpu in Cpu::available() {
        let spans = Frames::pack(&plain, channels[0], gap)?.spans;
        let frames = Frames { values: Tensor::cat(&padded, 0)?.pad_with_zeros(0, 0, gap)?, spans };
        let y = block.forward(&mut Pass::training(cpu, generator(0, &[])), &frames)?;
        for (span, expected) in y.spans.iter().zip(&expected) {
            assert_close(cpu, &values(&y.values.narrow(0, span.start, span.len())?), expected);
        }
        compare(cpu, [&y.means()?, &means], &[&x, own])?;
    }
    Ok(())
}

fn check_text_conv(
    lengths: &[usize],
    channels: [usize; 2],
    width: usize,
    is_max: bool,
) -> Result<()> {
    let mut builder = Builder::random(generator(0, &[]));
    let (layer, weights) = (builder.text_conv("", channels, width)?, builder.finish());
    let (layer, top) = if is_max { (layer.with_max_pooling(), 1) } else { (layer, 4) };
    let own = replace_first(&weights, 1)?;
    let x = Var::from_tensor(&coarse(&[lengths.iter().sum(), channels[0]], 2)?)?;
    let expected = twin::text_conv((&x, &spans(lengths)), own, [width, top])?;
    for cpu in Cpu::available() {
        let y = layer.forward(&Pass::training(cpu, generator(0, &[])), &x, lengths)?;
        compare(cpu, [&y, &expected], &[&x, own])?;
    }
    Ok(())
}

fn check_gru(lengths: &[usize], sizes: [usize; 2], directions: Directions) -> Result<()> {
    let mut builder = Builder::random(generator(0, &[]));
    let (gru, weights) = (builder.gru("", sizes, directions, 2)?, builder.finish());
    let (own, x): (Vec<_>, _) =
        (weights.tensors().collect(), variable(&[lengths.iter().sum(), sizes[0]], 1.0, 2)?);
    let layer = |x: &Tensor, own| twin::recurrent((x, &spans(lengths)), own, (Cell::Gru, sizes[1]));
    let expected = layer(&layer(&x, own[0])?, own[1])?;
    for cpu in Cpu::available() {
        let y = gru.forward(&mut Pass::training(cpu, generator(0, &[])), &x, lengths, 0.0)?;
        compare(cpu, [&y, &expected], &[&x, own[0], own[1]])?;
        let predicted = gru.forward(&mut Pass::predicting(cpu), &x, lengths, 0.0)?;
        assert_close(cpu, &values(&predicted), &expected);
    }
    Ok(())
}

fn check_pooling(lengths: &[usize], width: usize) -> Result<()> {
    let rows = lengths.iter().sum();
    let (x, scores) = (variable(&[rows, width], 1.0, 1)?, variable(&[rows, 1], 3.0, 2)?);
    let parts: Vec<_> = cut(&x, lengths)?.into_iter().zip(cut(&scores, lengths)?).collect();
    let each = |pool: fn(&Tensor, &Tensor) -> candle_core::Result<Tensor>| {
        stack(parts.iter().map(|(x, scores)| pool(x, scores)))
    };
    for cpu in Cpu::available() {
        let pass = Pass::training(cpu, generator(0, &[]));
        compare(cpu, [&pass.sum(&x, lengths)?, &each(|x, _| x.sum(0))?], &[&x])?;
        compare(cpu, [&pass.max(&x, lengths)?, &each(|x, _| x.max(0))?], &[&x])?;
        let (attended, _) = pass.attend(&x, &scores, lengths)?;
        compare(cpu, [&attended, &each(twin::attend)?], &[&x, &scores])?;
    }
    Ok(())
}

/// Each of the `groups` has a first row, a number of rows and a number of queries.
fn check_dot_attention(
    groups: &[(usize, usize, usize)],
    [key, width, spare]: [usize; 3],
) -> Result<()> {
    let ranges = groups.iter().flat_map(|&(start, rows, count)| vec![start..start + rows; count]);
    let ranges: Vec<_> = ranges.collect();
    let memory = variable(&[12, key.max(width) + spare], 1.0, 1)?;
    let queries = variable(&[ranges.len(), key], 1.0, 2)?;
    let expected = stack(ranges.iter().enumerate().map(|(index, own)| {
        let rows = memory.narrow(0, own.start, own.len())?;
        twin::dot_attention(&rows, width, &queries.narrow(0, index, 1)?)
    }))?;
    for cpu in Cpu::available() {
        let pass = Pass::training(cpu, generator(0, &[]));
        let found = pass.dot_attention((&memory, width), &queries, ranges.clone())?;
        compare(cpu, [&found.values, &expected], &[&memory, &queries])?;
    }
    Ok(())
}

fn check_crf(lengths: &[usize], classes: usize) -> Result<()> {
    let (cpu, mut builder) = (Cpu::available()[0], Builder::random(generator(0, &[])));
    let (crf, weights) = (builder.crf("", classes)?, builder.finish());
    let (own, x) =
        (replace_first(&weights, 1)?, variable(&[lengths.iter().sum(), classes], 2.0, 2)?);
    let path = |&length: &usize| (0..length).map(|at| (at * at + length) % classes).collect();
    let paths: Vec<Vec<_>> = lengths.iter().map(path).collect();
    let losses =
        cut(&x, lengths)?.into_iter().zip(&paths).map(|(x, path)| twin::crf(&x, own, path));
    let expected = stack(losses)?.sum_all()?;
    let pass = Pass::training(cpu, generator(0, &[]));
    let found = crf.loss(&pass, &x, lengths, paths.concat().into_iter().map(Some))?;
    compare(cpu, [&found, &expected], &[&x, own])?;
    // With only the first row's class known, the likelihood is that row's marginal.
    let first_only = (0..x.dim(0)?).map(|row| (row == 0).then_some(1));
    let likelihood = crf.loss(&pass, &x, lengths, first_only)?.neg()?.exp()?;
    assert_close(cpu, &values(&crf.marginals(&x, lengths)?)[1..2], &likelihood);
    Ok(())
}

fn stack(rows: impl Iterator<Item = candle_core::Result<Tensor>>) -> Result<Tensor> {
    Ok(Tensor::stack(&rows.collect::<candle_core::Result<Vec<_>>>()?, 0)?)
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
    fn a_text_convolution_is_its_twin(lengths in prop::collection::vec(1..17usize, 1..4), inputs in 5..40usize, filters in 1..70usize, width in 1..6usize, is_max: bool) {
        check_text_conv(&lengths, [inputs, filters], width, is_max).unwrap();
    }

    #[test]
    fn a_gru_is_its_twin(lengths in prop::collection::vec(1..6usize, 1..19), inputs in 1..9usize, units in 1..40usize, is_both: bool) {
        check_gru(&lengths, [inputs, units], if is_both { Directions::Both } else { Directions::Forward }).unwrap();
    }

    #[test]
    fn pooling_is_its_twin(lengths in prop::collection::vec(1..7usize, 1..5), width in 1..40usize) {
        check_pooling(&lengths, width).unwrap();
    }

    #[test]
    fn dot_product_attention_is_its_twin(groups in prop::collection::vec((0..6usize, 1..7usize, 1..7usize), 1..5), key in 1..40usize, width in 1..40usize, spare in 0..40usize) {
        check_dot_attention(&groups, [key, width, spare]).unwrap();
    }

    #[test]
    fn a_crf_is_its_twin(lengths in prop::collection::vec(1..6usize, 1..4), classes in 2..6usize) {
        check_crf(&lengths, classes).unwrap();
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
