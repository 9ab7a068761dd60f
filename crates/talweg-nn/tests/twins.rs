//! Each fused layer against its twin: values and gradients, on every instruction set of this
//! machine, at sizes that leave remainders.

use std::ops::Range;

use candle_core::{Device, Result, Tensor, Var};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::RngExt;
use rand::seq::SliceRandom;
use talweg_kernels::{Activation, Cpu};
use talweg_nn::random::{Generator, generator};
use talweg_nn::tree::{Branch, ClassGradients, ClassTable, ClassTree, TreeSoftmax};
use talweg_nn::twin::{self, assert_close, values, variable};
use talweg_nn::{Dense, QuantizedTable, RowGradients, Rows, gather_windows};

/// A gradient at `output`, and the gradients of `inputs` that follow from it.
fn gradients<const N: usize>(
    output: &Tensor,
    inputs: [&Var; N],
) -> Result<(Vec<f32>, [Tensor; N])> {
    let upstream = variable(output.dims(), 1.0, 99)?;
    let found = (output * upstream.as_tensor())?.sum_all()?.backward()?;
    Ok((values(&upstream), inputs.map(|input| found.get(input).unwrap().clone())))
}

fn check_dense(n: usize, inputs: usize, outputs: usize, activation: Activation) -> Result<()> {
    // Multiples of 1/16 are exact in bfloat16, so rounding cannot carry a unit across ReLU's kink;
    // and the bias keeps each unit off the kink itself.
    let coarse = |shape: &[usize], seed| variable(shape, 8.0, seed)?.round()? / 16.0;
    let x = Var::from_tensor(&coarse(&[n, inputs], 1)?)?;
    let bias = (coarse(&[1, outputs], 3)? + 1e-3)?;
    let weights = Var::from_tensor(&Tensor::cat(&[coarse(&[inputs, outputs], 2)?, bias], 0)?)?;
    let expected = twin::dense(&x, &weights, activation)?;
    let (upstream, [x_expected, weights_expected]) = gradients(&expected, [&x, &weights])?;
    let (x, weights) = (values(&x), values(&weights));
    for cpu in Cpu::available() {
        let layer = Dense { weights: &weights, outputs, activation };
        let [mut y, mut x_gradient, mut weight_gradient] = [(); 3].map(|()| vec![f32::NAN; 5]);
        layer.forward(cpu, &x, &mut y);
        layer.backward(cpu, (&x, &y), &mut upstream.clone(), &mut weight_gradient, &mut x_gradient);
        assert_close(cpu, &y, &expected);
        assert_close(cpu, &x_gradient, &x_expected);
        assert_close(cpu, &weight_gradient, &weights_expected);
    }
    Ok(())
}

fn check_norm(n: usize, width: usize) -> Result<()> {
    let x = variable(&[n, width], 3.0, 1)?;
    let expected = twin::normalize(&x)?;
    let (upstream, [x_expected]) = gradients(&expected, [&x])?;
    for cpu in Cpu::available() {
        let (mut y, mut scales, mut gradient) = (values(&x), Vec::new(), upstream.clone());
        cpu.normalize(&mut y, width, &mut scales);
        cpu.normalize_backward(&y, &scales, &mut gradient);
        assert_close(cpu, &y, &expected);
        assert_close(cpu, &gradient, &x_expected);
    }
    Ok(())
}

fn check_embedding(widths: &[usize], n: usize) -> Result<()> {
    let table = variable(&[23, widths[0]], 1.0, 1)?;
    let random = &mut generator(n as u64, &[]);
    let windows: Vec<u32> = (0..n * widths.len()).map(|_| random.random_range(0..23)).collect();
    let ids = Tensor::from_slice(&windows, (n, widths.len()), &Device::Cpu)?;
    let expected = twin::gather_windows(&table, widths, &ids)?;
    let (upstream, [table_expected]) = gradients(&expected, [&table])?;
    let mut sparse = RowGradients::default();
    for cpu in Cpu::available() {
        let mut x = Vec::new();
        gather_windows(Rows::Floats(&values(&table)), widths, &windows, &mut x);
        assert_close(cpu, &x, &expected);
        sparse.collect(cpu, widths, &windows, &upstream);
        assert_close(cpu, &twin::dense_rows(&sparse, 23), &table_expected);
    }
    Ok(())
}

fn random_branches(mut words: &[u32], depth: usize, random: &mut Generator) -> Vec<Branch> {
    let mut branches = Vec::new();
    while !words.is_empty() {
        let size = random.random_range(1..=words.len());
        branches.push(if depth > 1 && random.random_bool(0.2) {
            Branch::Class(random_branches(words.split_off(..size).unwrap(), depth - 1, random))
        } else {
            Branch::Word(*words.split_off_first().unwrap())
        });
    }
    branches
}

/// Keeps the gradients that training would spend at once.
struct Recorder<'a> {
    table: [&'a [f32]; 2],
    width: usize,
    gradients: [Vec<f32>; 2],
}

impl ClassGradients for Recorder<'_> {
    fn node(&self, rows: Range<usize>) -> (&[f32], &[f32]) {
        (&self.table[0][rows.start * self.width..rows.end * self.width], &self.table[1][rows])
    }

    fn accept(&mut self, rows: Range<usize>, weights: &[f32], biases: &[f32]) {
        self.gradients[0][rows.start * self.width..rows.end * self.width].copy_from_slice(weights);
        self.gradients[1][rows].copy_from_slice(biases);
    }
}

fn check_tree(words: usize, width: usize, n: usize, seed: u64) -> Result<()> {
    let random = &mut generator(seed, &[]);
    let mut ids: Vec<_> = (0..words as u32).collect();
    ids.shuffle(random);
    let mut branches = random_branches(&ids[2..], 4, random);
    branches.push(Branch::Class(ids[..2].iter().copied().map(Branch::Word).collect()));
    let tree = ClassTree::new(&branches, words);
    let targets: Vec<_> = (0..n).map(|_| random.random_range(0..words as u32)).collect();

    let states = variable(&[n, width], 1.0, 1)?;
    let root = variable(&[width + 1, tree.root_edges()], 0.5, 2)?;
    let weights = variable(&[tree.class_rows(), width], 0.5, 3)?;
    let biases = variable(&[tree.class_rows()], 2.0, 4)?;
    let all = twin::tree_log_softmax(&tree, &states, [&root, &weights, &biases])?.contiguous()?;
    let chosen = all.gather(&Tensor::from_slice(&targets, (n, 1), &Device::Cpu)?, 1)?;
    let loss = chosen.sum_all()?.neg()?;
    let root_logits = twin::dense(&states, &root, Activation::Identity)?;
    let mut squares = twin::softmax_losses(&root_logits, &vec![0; n])?[1].clone();
    for (example, &target) in targets.iter().enumerate() {
        for rows in tree.path(target).filter(|step| step.0 > 0).map(|step| tree.rows(step.0)) {
            let own = weights.narrow(0, rows.start, rows.len())?.t()?;
            let logits = states.narrow(0, example, 1)?.matmul(&own)?.squeeze(0)?;
            let logits = (logits + biases.narrow(0, rows.start, rows.len())?)?;
            squares = (squares + logits.log_sum_exp(0)?.sqr()?)?;
        }
    }
    let normalizer_weight = if seed.is_multiple_of(2) { 0.0 } else { 0.25 };
    let expected = (&loss + (squares * f64::from(normalizer_weight))?)?.backward()?;

    let [state_values, root_values, weight_values, bias_values] =
        [&states, &root, &weights, &biases].map(|tensor| values(tensor));
    let (outputs, activation) = (tree.root_edges(), Activation::Identity);
    let layer = Dense { weights: &root_values, outputs, activation };
    let table = ClassTable { weights: Rows::Floats(&weight_values), biases: &bias_values };
    let mut softmax = TreeSoftmax::default();
    softmax.normalizer_weight = normalizer_weight;
    for cpu in Cpu::available() {
        let packed = &layer.pack(cpu, false);
        let queries: Vec<_> = targets.iter().copied().enumerate().collect();
        let scores =
            softmax.log_probabilities(cpu, (&tree, packed, table), &state_values, &queries);
        assert_close(cpu, &scores, &chosen);
        let queries: Vec<_> = (0..tree.words() as u32).map(|word| (0, word)).collect();
        let scores =
            softmax.log_probabilities(cpu, (&tree, packed, table), &state_values, &queries);
        assert_close(cpu, &scores, &all.get(0)?);
        let first = softmax.distribution(cpu, (&tree, packed, table), &state_values[..width]);
        assert!((first.iter().sum::<f64>() - 1.0).abs() < 1e-5);
        assert_close(cpu, &first.iter().map(|p| p.ln() as f32).collect::<Vec<_>>(), &all.get(0)?);

        let copy = |rows: Range<usize>, part: &mut [f32]| {
            part.copy_from_slice(&weight_values[rows.start * width..rows.end * width]);
        };
        let int8 = QuantizedTable::build(cpu, [tree.class_rows(), width], 3, copy);
        let rounded = ClassTable { weights: Rows::Int8(int8.view()), ..table };
        let found =
            softmax.log_probabilities(cpu, (&tree, packed, rounded), &state_values, &queries);
        assert!(found.iter().zip(scores).all(|(found, exact)| (found - exact).abs() < 0.05));

        let gradients = [vec![0.0; weight_values.len()], vec![0.0; bias_values.len()]];
        let mut recorder = Recorder { table: [&weight_values, &bias_values], width, gradients };
        let (mut to_root, mut to_states, seen) =
            (vec![], vec![], (&state_values[..], &targets[..]));
        let found = softmax.root_backward(cpu, (&tree, layer), seen, &mut to_root, &mut to_states)
            + softmax.classes_backward(cpu, (&tree, &mut recorder), seen, &mut to_states);
        assert_close(cpu, &[found as f32], &loss);
        let [to_weights, to_biases] = recorder.gradients;
        let found = [to_states, to_root, to_weights, to_biases];
        for (found, input) in found.iter().zip([&states, &root, &weights, &biases]) {
            assert_close(cpu, found, expected.get(input).unwrap());
        }
    }
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn dense_layer(n in 1..20usize, inputs in 1..50usize, outputs in 1..70usize) {
        use Activation::*;
        for activation in [Identity, Relu, SquaredRelu, Tanh] {
            check_dense(n, inputs, outputs, activation).unwrap();
        }
    }

    #[test]
    fn normalisation(n in 1..9usize, width in 2..70usize) {
        check_norm(n, width).unwrap();
    }

    #[test]
    fn embedding_windows(mut widths in prop::collection::vec(1..40usize, 1..6), n in 1..20usize) {
        widths.sort_by(|a, b| b.cmp(a));
        check_embedding(&widths, n).unwrap();
    }

    #[test]
    fn class_tree_softmax(words in 3..150usize, width in 1..50usize, n in 1..70usize, seed: u64) {
        check_tree(words, width, n, seed).unwrap();
    }
}
