//! The matmul, dropout and the optimiser steps against plain arithmetic. The layers' kernels are
//! checked against their candle twins, in `talweg-nn`.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use talweg_kernels::{
    Activation, AdamStep, Cpu, Dropout, Int8Rows, Matrix, PrecomputedNetwork, RowStep, narrow_spans,
};

fn numbers(count: usize, seed: usize) -> Vec<f32> {
    (0..count).map(|i| ((i * i % 1009 + seed * 31) as f32).sin()).collect()
}

/// Round to nearest, ties to even.
fn to_bf16(x: f32) -> f32 {
    let bits = x.to_bits();
    f32::from_bits((bits + 0x7fff + (bits >> 16 & 1)) & 0xffff_0000)
}

fn view(values: &[f32], (rows, columns): (usize, usize), transposed: bool) -> Matrix<'_> {
    if transposed { Matrix::new(values, rows).transpose() } else { Matrix::new(values, columns) }
}

fn check_matmul((m, k, n): (usize, usize, usize), (a_turned, b_turned): (bool, bool)) {
    let (a, b) = (numbers(m * k, 1), numbers(k * n, 2));
    for cpu in Cpu::available() {
        let mut out = vec![f32::NAN; m * n];
        cpu.matmul(&mut out, view(&a, (m, k), a_turned), view(&b, (k, n), b_turned));
        let mut outs = vec![out];
        if !a_turned {
            let mut out = vec![f32::NAN; m * n];
            cpu.matmul_with(&mut out, &a, &cpu.prepare(view(&b, (k, n), b_turned)));
            outs.push(out);
        }
        let seen = |x: f32| f64::from(if cpu.uses_bf16() { to_bf16(x) } else { x });
        for (i, j) in (0..m).flat_map(|i| (0..n).map(move |j| (i, j))) {
            let a_at = |d: usize| a[if a_turned { d * m + i } else { i * k + d }];
            let b_at = |d: usize| b[if b_turned { j * k + d } else { d * n + j }];
            let expected: f64 = (0..k).map(|d| seen(a_at(d)) * seen(b_at(d))).sum();
            // In int16 a step is 1 / 32,000 of a line's length, and this is six standard deviations.
            let bound = k as f64 * if cpu.uses_int16() { 4e-5 } else { 1e-6 };
            for error in outs.iter().map(|out| (f64::from(out[i * n + j]) - expected).abs()) {
                assert!(error < bound, "{} at {m}x{k}x{n}: off by {error}", cpu.name());
            }
        }
    }
}

/// The levels of `values`, and their step. `None` if one lies so near a tie that it may round either way.
fn levels(values: &[f32], most: f32, longest: f32) -> Option<(Vec<f64>, f64)> {
    let mut step = values.iter().fold(1e-9f32, |high, own| high.max(own.abs())) / most;
    for (block, half) in values.chunks(64).flat_map(|block| [(block, 0), (block, 1)]) {
        let own = block.chunks(2).skip(half).step_by(2).flatten();
        step = step.max(own.map(|own| own * own).sum::<f32>().sqrt() / longest);
    }
    let is_clear = values.iter().all(|own| ((own / step).abs().fract() - 0.5).abs() > 1e-4);
    let levels = values.iter().map(|own| f64::from((own / step).round_ties_even()));
    is_clear.then(|| (levels.collect(), step.into()))
}

/// Against the same rounding in plain arithmetic. The `extreme` values would saturate 16-bit sums.
fn check_quantized_matmul((m, k, n): (usize, usize, usize), turned: bool, extreme: bool) {
    let [mut a, b] = [(m * k, 1), (k * n, 2)].map(|(count, seed)| {
        // Whole levels, so that no value lies near a tie.
        let own = |x: f32| if extreme { x.signum() } else { (63.0 * x).round() / 63.0 };
        let mut values: Vec<_> = numbers(count, seed).into_iter().map(own).collect();
        values.iter_mut().step_by(k).filter(|_| seed == 1).for_each(|first| *first = 1.0);
        values
    });
    // Every other row is like a ReLU's, and gets twice the levels.
    for value in a.chunks_mut(k).skip(1).step_by(2).flatten() {
        *value = (127.0 * value.max(0.0)).round() / 127.0;
    }
    let most = |row: &[f32]| if row.iter().any(|&value| value < 0.0) { 63.0 } else { 127.0 };
    let column =
        |j| (0..k).map(|d| b[if turned { j * k + d } else { d * n + j }]).collect::<Vec<_>>();
    let columns: Vec<_> = (0..n).map(|j| levels(&column(j), 127.0, 245.0)).collect();
    let cpus: Vec<_> = Cpu::available().into_iter().filter(|cpu| cpu.quantizes()).collect();
    assert!(!cpus.is_empty(), "this processor has no int8 matmul");
    for cpu in cpus {
        let mut out = vec![f32::NAN; m * n];
        cpu.matmul_with(&mut out, &a, &cpu.prepare_quantized(view(&b, (k, n), turned)));
        for (row, out) in a.chunks(k).map(|row| levels(row, most(row), 128.0)).zip(out.chunks(n)) {
            for (column, &found) in columns.iter().zip(out) {
                let (Some(row), Some(column)) = (&row, column) else { continue };
                let sum: f64 = row.0.iter().zip(&column.0).map(|(a, b)| a * b).sum();
                let error = (f64::from(found) - sum * row.1 * column.1).abs();
                assert!(error < 1e-6 * k as f64, "{} at {m}x{k}x{n}: off by {error}", cpu.name());
            }
        }
    }
}

fn check_quantized_row(width: usize) {
    let (row, other) = (numbers(width, 3), numbers(width, 4));
    for cpu in Cpu::available() {
        let mut levels = vec![0; width];
        let scale = cpu.quantize(&row, &mut levels);
        assert_eq!(levels.iter().map(|level| level.abs()).max(), Some(127));
        let mut dot = 0.0;
        for (at, rounded) in levels.iter().map(|&level| scale * f32::from(level)).enumerate() {
            assert!((rounded - row[at]).abs() <= 0.5001 * scale);
            dot += rounded * other[at];
        }
        let (table, mut logits) = (Int8Rows { levels: &levels, scales: &[scale], width }, [2.0]);
        cpu.add_quantized_logits((table, 0), &other, &mut logits);
        assert!((logits[0] - 2.0 - dot).abs() < 1e-4);
        assert!(cpu.quantize(&vec![0.0; width], &mut levels) > 0.0 && levels == vec![0; width]);
    }
}

fn check_precomputed([places, layers, units]: [usize; 3], activation: Activation) {
    let levels =
        |count, seed| numbers(count, seed).iter().map(|x| (127.0 * x) as i8).collect::<Vec<_>>();
    let (contexts, outputs) = (levels(7 * places * layers * units, 1), levels(7 * units, 2));
    let scales: Vec<_> = numbers(7 * places, 3).iter().map(|x| 0.004 + 0.002 * x).collect();
    let network = PrecomputedNetwork {
        contexts: Int8Rows { levels: &contexts, scales: &scales, width: layers * units },
        outputs: Int8Rows { levels: &outputs, scales: &scales[..7], width: units },
        bias: &numbers(layers * units, 4),
        activation,
        mark: 0,
    };
    let ids = [4, 2, 3, 5, 6, 6, 1, 0, 5, 0, 0, 2];
    let value = |rows: Int8Rows, row, at: usize| {
        f64::from(rows.row(row).0) * f64::from(rows.row(row).1[at])
    };
    let plain = |position: usize| {
        let before = ids[..position].iter().rev().copied().take_while(|&id| id != 0);
        let (word, mut window): (_, Vec<u32>) = (ids[position], before.collect());
        window.resize(places, 0);
        let unit = |at: usize| {
            let rows = window.iter().zip(0..).map(|(&id, place)| id as usize * places + place);
            let sum = rows.fold(f64::from(network.bias[at]), |sum, row| {
                sum + value(network.contexts, row, at)
            });
            match activation {
                Activation::Identity => sum,
                Activation::Relu => sum.max(0.0),
                Activation::SquaredRelu => sum.max(0.0).powi(2),
                Activation::Tanh => sum.tanh(),
            }
        };
        let joined =
            |at| (1..layers).fold(unit(at), |h, layer| h * (1.0 + unit(layer * units + at)));
        let spread =
            ((0..units).map(|at| joined(at).powi(2)).sum::<f64>() / units as f64 + 1e-6).sqrt();
        let term = |at| joined(at) / spread * value(network.outputs, word as usize, at);
        (0..units).map(term).sum::<f64>()
    };
    for cpu in Cpu::available() {
        let mut logits = [f32::NAN; 10];
        cpu.precomputed_logits(network, &ids, &mut logits);
        for (found, expected) in logits.into_iter().zip((2..).map(plain)) {
            let error = (f64::from(found) - expected).abs();
            assert!(error < 1e-3, "{}: {found} is not {expected}", cpu.name());
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn matmul_is_the_sum_of_products(shape in (1..40usize, 1..70usize, 1..110usize), turns: (bool, bool)) {
        check_matmul(shape, turns);
    }

    #[test]
    fn an_int8_matmul_is_exact_on_its_levels(shape in (1..40usize, 1..150usize, 1..110usize), turned: bool, extreme: bool) {
        check_quantized_matmul(shape, turned, extreme);
    }

    #[test]
    fn a_precomputed_network_follows_its_equations(places in 1..6usize, layers in 1..4usize, units in 2..300usize) {
        for activation in [Activation::Relu, Activation::SquaredRelu, Activation::Tanh] {
            check_precomputed([places, layers, units], activation);
        }
    }

    #[test]
    fn a_span_is_narrowed_to_the_values_within_its_bounds(
        mut values in prop::collection::vec(0..90u32, 50),
        searches in prop::collection::vec((0..25u32, 25..=50u32, 0..50u32, 1..50u32), 0..300),
    ) {
        values.sort_unstable();
        let of_search = |&(start, end, low, more)| ([start, end], [low, low + more]);
        let (mut spans, bounds): (Vec<_>, Vec<_>) = searches.iter().map(of_search).unzip();
        let plain = |([start, end], bounds): (&[u32; 2], &[u32; 2])| {
            let own = &values[*start as usize..*end as usize];
            bounds.map(|bound| start + own.iter().filter(|&&value| value < bound).count() as u32)
        };
        let expected: Vec<_> = spans.iter().zip(&bounds).map(plain).collect();
        narrow_spans(&values, &mut spans, &bounds);
        prop_assert_eq!(spans, expected);
    }

    #[test]
    fn a_quantized_row_is_within_half_a_step(width in 1..200usize) {
        check_quantized_row(width);
    }

    #[test]
    fn the_log_normalizer_is_that_of_plain_sums(logits in prop::collection::vec(-300.0..300.0f32, 1..200)) {
        let expected = logits.iter().map(|&logit| f64::from(logit).exp()).sum::<f64>().ln();
        for cpu in Cpu::available() {
            prop_assert!((f64::from(cpu.log_normalizer(&logits)) - expected).abs() < 1e-4);
        }
    }
}

#[test]
fn matmul_is_right_across_its_cache_blocks() {
    for turns in [(false, false), (false, true), (true, false), (true, true)] {
        check_matmul((19, 1031, 787), turns);
        check_matmul((139, 397, 53), turns);
    }
}

/// Equal lines give the largest sums that Cauchy and Schwarz allow, and a lone number the largest level.
#[test]
fn no_integer_matmul_overflows_and_training_sees_a_nan() {
    const SIDE: usize = 520;
    let lone = |at: usize| if at % SIDE == 7 { -3e4 } else { 0.0 };
    let cases = [
        (vec![-1e-6; SIDE * SIDE], 1e-12 * SIDE as f32),
        (vec![2.0; SIDE * SIDE], 4.0 * SIDE as f32),
    ];
    for (values, expected) in cases.into_iter().chain([((0..SIDE * SIDE).map(lone).collect(), 9e8)])
    {
        let (mut few, b) = (values[..40 * SIDE].to_vec(), Matrix::new(&values, SIDE).transpose());
        for cpu in Cpu::available() {
            let mut outs = [(); 2].map(|()| vec![0.0; few.len()]);
            cpu.matmul(&mut outs[0], Matrix::new(&few, SIDE), b);
            cpu.matmul_with(&mut outs[1], &few, &cpu.prepare_quantized(b));
            let is_right = |found: &f32| (found / expected - 1.0).abs() < 0.04;
            assert!(outs.iter().flatten().all(is_right), "{}: {expected}", cpu.name());
        }

        few[SIDE] = f32::NAN;
        for cpu in Cpu::available() {
            let mut out = vec![0.0; few.len()];
            cpu.matmul(&mut out, Matrix::new(&few, SIDE), b);
            assert!(out.iter().enumerate().all(|(at, own)| own.is_nan() == (at / SIDE == 1)));
        }
    }
}

/// The tests above take in the bfloat16 matmul only where it is found. This one insists on it.
#[test]
#[ignore = "needs a processor with AVX-512 BF16: run it there with --ignored"]
fn the_bf16_matmul_is_the_sum_of_rounded_products() {
    let is_there = Cpu::available().iter().any(|cpu| cpu.uses_bf16());
    assert!(is_there, "this processor has no AVX-512 BF16");

    for turns in [(false, false), (false, true), (true, false), (true, true)] {
        for shape in [(1, 1, 1), (7, 33, 17), (19, 1031, 787), (139, 397, 53)] {
            check_matmul(shape, turns);
        }
    }
}

#[test]
fn dropout_drops_its_share_and_keeps_the_mean() {
    let masked = |cpu: Cpu, seed| {
        let mut values = vec![3.0; 100_003];
        cpu.dropout(Dropout { rate: 0.25, seed }, &mut values);
        values
    };
    let cpus = Cpu::available();
    let (first, other) = (masked(cpus[0], 7), masked(cpus[0], 7_000_000));
    assert!(first.iter().all(|&value| value == 0.0 || value == 4.0));
    let both_dropped = |a: &[f32], b: &[f32]| {
        a.iter().zip(b).filter(|&(a, b)| a + b == 0.0).count() as f64 / 100_003.0
    };
    assert!((both_dropped(&first, &first) - 0.25).abs() < 0.005);
    assert!((both_dropped(&first, &other) - 0.0625).abs() < 0.005, "seeds are independent");
    assert!((both_dropped(&first, &first[1..]) - 0.0625).abs() < 0.005, "so are neighbours");
    assert!(cpus.into_iter().all(|cpu| masked(cpu, 7) == first));
}

#[test]
fn adam_follows_the_textbook() {
    for cpu in Cpu::available() {
        let mut weights = numbers(37, 0);
        let (mut means, mut squares) = (vec![0.0; 37], vec![0.0; 37]);
        let mut plain: Vec<_> = weights.iter().map(|&w| (f64::from(w), 0.0, 0.0)).collect();
        for t in 1..=5 {
            let gradient = numbers(37, t as usize);
            let step =
                (AdamStep { rate: 0.1, weight_decay: 0.5 }, [0.9f32.powi(t), 0.99f32.powi(t)]);
            cpu.adam(step, &mut weights, &gradient, (&mut means, &mut squares));
            for ((w, m, v), g) in plain.iter_mut().zip(gradient.into_iter().map(f64::from)) {
                (*m, *v) = (0.9 * *m + 0.1 * g, 0.99 * *v + 0.01 * g * g);
                let (m, v) = (*m / (1.0 - 0.9f64.powi(t)), *v / (1.0 - 0.99f64.powi(t)));
                *w -= 0.1 * (0.5 * *w + m / (v.sqrt() + 1e-6));
            }
        }
        assert!(weights.iter().zip(plain).all(|(&w, plain)| (f64::from(w) - plain.0).abs() < 1e-5));
    }
}

#[test]
fn a_row_step_worked_by_hand() {
    for cpu in Cpu::available() {
        // sum = 0.5 · 6 + 2² = 7, and the step is 0.3 · 2 / √(7 + 2) = 0.2.
        let (mut row, mut sums) = ([1.0; 19], [6.0]);
        let step = RowStep { rate: 0.3, memory: 0.5, damping: 2.0, shrink: 0.1 };
        cpu.update_rows(step, &mut row, &[2.0; 19], &mut sums);
        assert_eq!(sums, [7.0]);
        assert!(row.iter().all(|weight| (weight - 0.7).abs() < 1e-6));
    }
}
