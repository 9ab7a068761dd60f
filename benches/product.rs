//! GFLOP/s of the matrix product on one thread, at the shapes of a language model's step.

use std::hint::black_box;
use std::time::Instant;

use talweg_kernels::{Cpu, Matrix, Precision};

const BATCH: usize = 1024;

fn main() {
    println!("{:<12} {:>11} {:>9} {:>9} {:>9}", "", "layer", "x·W", "xᵀ·dy", "dy·Wᵀ");
    let mut cpus = [Precision::F32, Precision::Auto].map(Cpu::best).to_vec();
    cpus.dedup_by_key(|cpu| cpu.name());
    for cpu in cpus {
        for (inputs, outputs) in [(400, 528), (528, 128), (128, 1536)] {
            let [x, weights, dy] = [BATCH * inputs, inputs * outputs, BATCH * outputs]
                .map(|length| (0..length).map(|i| (i as f32).sin()).collect::<Vec<_>>());
            let (x, weights) = (Matrix::new(&x, inputs), Matrix::new(&weights, outputs));
            let dy = Matrix::new(&dy, outputs);
            let [forward, to_weights, to_inputs] = [
                best_seconds(cpu, BATCH * outputs, x, weights),
                best_seconds(cpu, inputs * outputs, x.transpose(), dy),
                best_seconds(cpu, BATCH * inputs, dy, weights.transpose()),
            ]
            .map(|seconds| (2 * BATCH * inputs * outputs) as f64 / seconds / 1e9);
            let (name, layer) = (cpu.name(), format!("{inputs} to {outputs}"));
            println!("{name:<12} {layer:>11} {forward:>9.0} {to_weights:>9.0} {to_inputs:>9.0}");
        }
    }
}

fn best_seconds(cpu: Cpu, size: usize, a: Matrix, b: Matrix) -> f64 {
    let mut out = vec![0.0; size];
    let time = |_| {
        let started = Instant::now();
        cpu.product(black_box(&mut out), a, b);
        started.elapsed().as_secs_f64()
    };
    (0..50).map(time).fold(f64::INFINITY, f64::min)
}
