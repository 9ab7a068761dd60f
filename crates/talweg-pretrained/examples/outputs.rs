//! Prints an encoder's outputs in f32, for `benches/encoder_parity.py`.
//!
//! Each line of standard input is a JSON text, or for Whisper `[samples, frames, ids]`.

use std::error::Error;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use serde_json::json;
use talweg_kernels::{Cpu, Precision};
use talweg_nn::graph::{Builder, Pass};
use talweg_nn::random::generator;
use talweg_pretrained::{EncoderOptions, FineTuned, Listener, StartingEncoder};
use talweg_session::Clock;

fn main() -> Result<(), Box<dyn Error>> {
    let name = std::env::args().nth(1).ok_or("name a model")?;
    let clock = &Clock { started: Instant::now(), limit: None, stop: &AtomicBool::new(false) };
    let cpu = Cpu::best(Precision::F32);
    if name.contains("whisper") {
        let listener = Listener::import(&name, clock, drop)?;
        for line in std::io::stdin().lines() {
            let (samples, frames, ids): (Vec<f32>, _, _) = serde_json::from_str(&line?)?;
            let audio = listener.listen(cpu, &samples, frames)?;
            let logits = listener.logits(cpu, &audio, ids)?;
            println!("{}", json!({"states": audio.to_vec2::<f32>()?, "logits": logits}));
        }
        return Ok(());
    }
    let options = EncoderOptions { encoder: Some(name), freeze: Some(Some(1)), encoder_rate: None };
    let start = StartingEncoder::import(&options, clock, drop)?.ok_or("no encoder")?;
    let mut builder = Builder::random(generator(0, &[]));
    let tuned = FineTuned::new(&mut builder, &start.encoder, 1.0)?;
    start.fill(&builder.finish())?;
    for line in std::io::stdin().lines() {
        let pieces = start.encoder.cut(&serde_json::from_str::<String>(&line?)?);
        let states =
            tuned.forward(&mut Pass::predicting(cpu), [[&pieces].into_iter()].into_iter())?;
        let states = states.to_vec2::<f32>()?;
        println!("{}", json!({"ids": pieces.ids, "starts": pieces.starts(), "states": states}));
    }
    Ok(())
}
