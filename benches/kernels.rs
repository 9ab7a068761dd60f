//! Each kernel on one thread, beside the core's measured peak, as JSON Lines. The shapes are those of
//! a language model.
//!
//! A matmul's peak is that of its multiplying instructions on registers alone. The other kernels
//! move more than they compute, so theirs is a sum of two rows that are in the first-level cache.

use std::hint::black_box;
use std::time::Instant;

use talweg_kernels::{
    Activation, AdamStep, Convolved, Cpu, Int8Rows, Matrix, PrecomputedNetwork, RowStep, Winners,
};

const BATCH: usize = 512;
const LAYERS: [(usize, usize); 3] = [(400, 528), (528, 128), (128, 1536)];

fn numbers(count: usize) -> Vec<f32> {
    (0..count).map(|i| (i as f32).sin()).collect()
}

/// The best of many tries, each of them at least a millisecond long.
fn seconds(mut work: impl FnMut()) -> f64 {
    let mut time = |turns: u32| {
        let started = Instant::now();
        (0..turns).for_each(|_| work());
        started.elapsed().as_secs_f64() / f64::from(turns)
    };
    let turns = (1e-3 / time(1).min(time(1))).ceil() as u32;
    (0..40).map(|_| time(turns)).fold(f64::INFINITY, f64::min)
}

fn report(cpu: Cpu, kernel: &str, unit: &str, speed: f64, peak: f64) {
    let (name, giga, share) = (cpu.name(), speed / 1e9, speed / peak);
    println!(
        r#"{{"instructions": "{name}", "kernel": "{kernel}", "unit": "{unit}", "speed": {giga:.1}, "share": {share:.2}}}"#
    );
}

/// Operations a second over all the [`LAYERS`], whose `seconds` get the inputs and outputs.
fn over_layers(seconds: impl Fn(usize, usize) -> f64) -> f64 {
    let work: usize = LAYERS.iter().map(|(inputs, outputs)| 2 * BATCH * inputs * outputs).sum();
    work as f64 / LAYERS.iter().map(|&(inputs, outputs)| seconds(inputs, outputs)).sum::<f64>()
}

fn peak(spin: impl Fn() -> usize) -> f64 {
    spin() as f64 / seconds(|| _ = black_box(spin()))
}

fn training_matmuls(cpu: Cpu) {
    for (index, name) in ["x·W", "xᵀ·dy", "dy·Wᵀ"].into_iter().enumerate() {
        let speed = over_layers(|inputs, outputs| {
            let sizes = [BATCH * outputs, inputs * outputs, BATCH * inputs];
            let [dy, weights, x] = sizes.map(numbers);
            let (x, weights) = (Matrix::new(&x, inputs), Matrix::new(&weights, outputs));
            let (dy, mut out) = (Matrix::new(&dy, outputs), vec![0.0; sizes[index]]);
            let (a, b) = [(x, weights), (x.transpose(), dy), (dy, weights.transpose())][index];
            seconds(|| cpu.matmul(black_box(&mut out), a, b))
        });
        report(cpu, &format!("matmul {name}"), "GOP/s", speed, peak(|| cpu.spin_floats()));
    }
}

fn scoring_matmuls(cpu: Cpu) {
    let kinds = [(false, "packed matmul"), (true, "int8 matmul")];
    for (in_int8, name) in kinds.into_iter().filter(|kind| cpu.quantizes() || !kind.0) {
        let speed = over_layers(|inputs, outputs| {
            let [x, weights, mut out] =
                [BATCH * inputs, inputs * outputs, BATCH * outputs].map(numbers);
            let prepare = if in_int8 { Cpu::prepare_quantized } else { Cpu::prepare };
            let weights = prepare(cpu, Matrix::new(&weights, outputs));
            seconds(|| cpu.matmul_with(black_box(&mut out), &x, &weights))
        });
        let spin = if in_int8 { Cpu::spin_int8 } else { Cpu::spin_floats };
        report(cpu, name, "GOP/s", speed, peak(|| spin(cpu)));
    }
}

/// For 32 sequences of 36 windows, and 256 filters of 5 words.
fn text_convolution(cpu: Cpu) {
    let (sequences, filters, size) = (32, 256, 500);
    let starts: &Vec<_> = &(0..sequences).map(|own| 40 * own..40 * own + 36).collect();
    let [x, weights, mut x_gradient, mut gradients, mut y, mut bias] =
        [128_000, filters * size, 128_000, filters * size, filters, filters].map(numbers);
    let mut winners = vec![Winners::default(); filters];
    cpu.top_mean((&numbers(36 * filters), &vec![2.0; filters]), 4, &mut y, &mut winners);
    let (winners, slopes) = (winners.repeat(sequences), y.repeat(sequences));
    let inputs = Convolved { x: &x, channels: 100, starts, filters: &weights };
    let time = seconds(|| {
        let all = [&mut x_gradient[..], &mut gradients, &mut bias];
        cpu.top_mean_backward(inputs, (4, &winners, &slopes), all)
    });
    let speed = (4 * 4 * sequences * filters * size) as f64 / time;
    report(cpu, "text convolution, backwards", "GOP/s", speed, peak(|| cpu.in_f32().spin_floats()));
}

fn row_kernels(cpu: Cpu) {
    const ROW: usize = 1536;
    let (values, levels) = (numbers(ROW), vec![3; ROW]);
    let speed = |kernel: &dyn Fn([&mut [f32]; 3])| {
        let [mut a, mut b, mut c] = [values.clone(), vec![0.5; ROW], vec![0.5; ROW]];
        ROW as f64 / seconds(|| kernel(black_box([&mut a, &mut b, &mut c])))
    };
    let peak = speed(&|[row, ..]| cpu.add(row, &values));
    let show = |name, kernel: &dyn Fn([&mut [f32]; 3])| {
        report(cpu, name, "G numbers/s", speed(kernel), peak);
    };
    let adam = (AdamStep { rate: 1e-3, weight_decay: 0.0 }, [0.5; 2]);
    let step = RowStep { rate: 1e-3, memory: 0.99, damping: 1.0, shrink: 0.0 };
    show("bias and ReLU", &|[row, ..]| cpu.activate(Activation::Relu, row, &values));
    show("RMS norm", &|[row, ..]| cpu.normalize(row, 512, &mut Vec::new()));
    show("softmax", &|[row, ..]| _ = cpu.softmax(row, 0));
    show("log normaliser", &|[row, ..]| _ = black_box(cpu.log_normalizer(row)));
    show("class logits", &|[rows, state, out]| {
        cpu.class_logits(rows, &values[..12], &state[..128], &mut out[..12])
    });
    let (width, activation) = (256, Activation::SquaredRelu);
    let rows =
        |count| Int8Rows { levels: &levels[..count * width], scales: &values[..count], width };
    let (contexts, outputs, bias) = (rows(4), rows(1), &values[..width]);
    let network = PrecomputedNetwork { contexts, outputs, bias, activation, mark: 0 };
    let words = speed(&|[logits, ..]| cpu.precomputed_logits(network, &[0; ROW], logits));
    report(cpu, "precomputed network", "G numbers/s", (5 * width) as f64 * words, peak);
    let long_row = (Int8Rows { levels: &levels, scales: &[0.1], width: ROW }, 0);
    show("dot int8 row", &|[row, logits, _]| {
        cpu.add_quantized_logits(long_row, row, &mut logits[..1])
    });
    show("GRU gates", &|[gates, u, state]| cpu.gru_step(gates, u, &values, &mut state[..ROW / 3]));
    show("top-4 pooling", &|[z, y, _]| {
        cpu.top_mean((z, &values[..48]), 4, &mut y[..48], &mut [Winners::default(); 48])
    });
    show("Adam", &|[row, means, squares]| cpu.adam(adam, row, &values, (means, squares)));
    show("row update", &|[rows, sums, _]| cpu.update_rows(step, rows, &values, &mut sums[..12]));
}

fn main() {
    for cpu in Cpu::available().into_iter().skip(1) {
        training_matmuls(cpu);
        scoring_matmuls(cpu);
        text_convolution(cpu);
        row_kernels(cpu);
    }
}
