//! Milliseconds for a training step (forward, backward, Adam) on one thread, as JSON Lines. The
//! networks are those of `torch_steps.py`.

use std::num::NonZeroUsize;
use std::time::Instant;

use candle_core::Tensor;
use rand::RngExt;
use talweg_kernels::{Activation, Cpu, Precision};
use talweg_nn::Engine;
use talweg_nn::graph::{Builder, Directions, Frames, Pass, Result, cross_entropy, last_rows};
use talweg_nn::random::generator;
use talweg_train::{Learner, RunState, Schedule, Task, Trainer};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Forward = Box<dyn Fn(&mut Pass) -> Result<Tensor> + Sync + Send>;

/// One batch, again and again.
struct Fixed {
    size: usize,
    logits: Forward,
}

impl Task for Fixed {
    fn examples(&self) -> usize {
        self.size
    }

    fn loss(&self, pass: &mut Pass, _: &[usize]) -> Result<Tensor> {
        cross_entropy(&(self.logits)(pass)?, (0..self.size).map(|example| Some(example % 6)))
    }

    fn dev_loss(&self, _: Cpu) -> Result<f64> {
        Ok(0.0)
    }
}

fn gru(builder: &mut Builder) -> Result<Fixed> {
    let random = &mut generator(1, &[]);
    let ids: Vec<u32> = (0..100 * 16).map(|_| random.random_range(0..25_000)).collect();
    let embedding = builder.embedding("", [25_000, 300])?;
    let gru = builder.gru("", [300, 350], Directions::Forward, 1)?;
    let output = builder.linear("", [350, 8], Activation::Identity)?;
    let logits = move |pass: &mut Pass| {
        let x = embedding.forward(pass, ids.clone())?;
        let states = gru.forward(pass, &x, &[16; 100], 0.0)?;
        output.forward(pass, &last_rows(&states, &[16; 100])?)
    };
    Ok(Fixed { size: 100, logits: Box::new(logits) })
}

fn text_cnn(builder: &mut Builder) -> Result<Fixed> {
    let random = &mut generator(1, &[]);
    let ids: Vec<u32> = (0..32 * 40).map(|_| random.random_range(0..25_000)).collect();
    let embedding = builder.embedding("", [25_000, 100])?;
    let filters = [1, 3, 5, 7, 9].map(|width| builder.text_conv("", [100, 256], width));
    let filters = filters.into_iter().collect::<Result<Vec<_>>>()?;
    let output = builder.linear("", [1280, 6], Activation::Identity)?;
    let logits = move |pass: &mut Pass| {
        let x = embedding.forward(pass, ids.clone())?;
        let parts = filters.iter().map(|filters| filters.forward(pass, &x, &[40; 32]));
        output.forward(pass, &Tensor::cat(&parts.collect::<Result<Vec<_>>>()?, 1)?)
    };
    Ok(Fixed { size: 32, logits: Box::new(logits) })
}

fn signal_cnn(builder: &mut Builder) -> Result<Fixed> {
    let random = &mut generator(1, &[]);
    let clips: Vec<Vec<f32>> =
        (0..8).map(|_| (0..48_000).map(|_| random.random_range(-1.7..1.7)).collect()).collect();
    // Width 80 and stride 4 over samples is width 20 over frames of 4 samples.
    let (mut blocks, mut inputs) = (vec![builder.conv_block("", [4, 64], 20, 4)?], 64);
    for outputs in [64, 128, 256, 512] {
        for layer in 0..4 {
            let pool = if layer == 3 && outputs < 512 { 4 } else { 1 };
            blocks.push(builder.conv_block("", [inputs, outputs], 3, pool)?);
            inputs = outputs;
        }
    }
    let output = builder.linear("", [512, 6], Activation::Identity)?;
    let logits = move |pass: &mut Pass| {
        let frames = Frames::pack(&clips, 4, 10)?;
        let top = blocks.iter().try_fold(frames, |x, block| block.forward(pass, &x))?;
        output.forward(pass, &top.means()?)
    };
    Ok(Fixed { size: 8, logits: Box::new(logits) })
}

fn milliseconds(network: fn(&mut Builder) -> Result<Fixed>, cpu: Cpu) -> Result<f64> {
    let mut builder = Builder::random(generator(0, &[]));
    let (task, weights) = (network(&mut builder)?, builder.finish());
    let schedule = Schedule::adam(1e-3, task.size, 0);
    let (mut trainer, mut best) = (Trainer::new(cpu, &task, &weights, schedule)?, f64::INFINITY);
    for _ in 0..15 {
        let started = Instant::now();
        trainer.step(&RunState::default(), 1.0)?;
        best = best.min(1e3 * started.elapsed().as_secs_f64());
    }
    Ok(best)
}

fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    #[allow(unsafe_code)]
    // SAFETY: no other thread has been started yet.
    unsafe {
        talweg_nn::keep_candle_on_our_threads();
    }
    for (name, network) in
        [("Gru", gru as fn(&mut Builder) -> _), ("TextCnn", text_cnn), ("SignalCnn", signal_cnn)]
    {
        let [full, auto] = [Precision::F32, Precision::Auto]
            .map(|precision| Engine::new(Some(NonZeroUsize::MIN), precision));
        let [full, auto] =
            [full?, auto?].map(|engine| engine.install(|| milliseconds(network, engine.cpu)));
        println!(r#"{{"network": "{name}", "f32": {:.1}, "bf16": {:.1}}}"#, full?, auto?);
    }
    Ok(())
}
