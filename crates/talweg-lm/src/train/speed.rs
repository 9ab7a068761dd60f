//! How fast this machine trains.

use std::time::{Duration, Instant};

use talweg_kernels::Matrix;

use crate::Engine;

#[derive(Clone, Copy)]
pub(super) struct Speed {
    multiply_adds_per_second: f64,
}

impl Speed {
    /// Keeps every thread multiplying for a moment, so that shared and busy cores show. The best
    /// of a few tries counts, since new threads may start out on one core. A longer run affords
    /// longer tries, which one lucky moment cannot flatter.
    pub fn measure(engine: &Engine, run_time: Duration) -> Self {
        const SIDE: usize = 384;
        let [least, most] = [20, 300].map(Duration::from_millis);
        let moment = (run_time / 1000).clamp(least, most);
        let values = vec![0.5; SIDE * SIDE];
        let matrix = Matrix::new(&values, SIDE);
        let one_try = |_| {
            let started = Instant::now();
            let matmuls = engine.install(|| {
                rayon::broadcast(|_| {
                    let (mut out, mut matmuls) = (values.clone(), 0);
                    while started.elapsed() < moment {
                        engine.cpu.matmul(&mut out, matrix, matrix);
                        matmuls += 1;
                    }
                    matmuls
                })
            });
            let work = matmuls.iter().sum::<usize>().max(1) * SIDE.pow(3);
            work as f64 / started.elapsed().as_secs_f64()
        };
        Self { multiply_adds_per_second: (0..3).map(one_try).fold(0.0, f64::max) }
    }

    /// What such a machine usually does. Unlike a measure it is the same each time, so that a run
    /// which is planned by it can be repeated.
    pub fn nominal(engine: &Engine) -> Self {
        let of_one_core = match engine.cpu.name() {
            "avx512-bf16" => 120e9,
            "avx512" | "avx512-vnni" => 70e9,
            "avx2" if engine.cpu.uses_int16() => 58e9,
            "avx2" => 45e9,
            "neon" | "neon-dotprod" => 25e9,
            _ => 6e9,
        };
        // Many threads wait for memory and for one another, and often share their cores.
        let threads = engine.threads() as f64;
        Self { multiply_adds_per_second: of_one_core * threads.min((2.0 * threads).sqrt()) }
    }

    /// A word takes three matmuls a layer, of less handy shapes than the one measured. The work
    /// around them is about the same for any size.
    pub fn words_per_second(&self, multiply_adds: usize) -> f64 {
        self.multiply_adds_per_second / (4.5 * multiply_adds as f64 + 550_000.0)
    }
}
