//! Microseconds for a word at several positions of one long sentence, as JSON Lines: by `step`, and
//! by `step_batch` over a beam of different states.
//!
//! usage: cargo bench --bench decoder_step -- MODEL...

use std::error::Error;
use std::hint::black_box;
use std::num::NonZeroUsize;
use std::time::Instant;

use talweg_lm::{Engine, LanguageModel, Precision, State};

const POSITIONS: [u32; 5] = [1, 8, 64, 512, 4096];
const BEAM: u32 = 32;
/// Ids below this are of the end-of-sentence token and the unknown word.
const FIRST_WORD: u32 = 2;

/// The best of many tries, since other work can only add to the time.
fn microseconds<R>(work: impl Fn() -> R) -> f64 {
    let mut best = f64::INFINITY;
    for _ in 0..300 {
        let started = Instant::now();
        black_box(work());
        best = best.min(1e6 * started.elapsed().as_secs_f64());
    }
    best
}

fn main() -> Result<(), Box<dyn Error>> {
    let engine = Engine::new(NonZeroUsize::new(1), Precision::Auto)?;

    for path in std::env::args().skip(1).filter(|argument| argument != "--bench") {
        let model = LanguageModel::open(path.as_ref())?;
        let mut state = State::sentence_start();

        for position in 1..=POSITIONS[POSITIONS.len() - 1] {
            if POSITIONS.contains(&position) {
                let single = microseconds(|| model.step(&engine, &state, FIRST_WORD));

                let branch = |word| model.step(&engine, &state, FIRST_WORD + word).1;
                let beam: Vec<_> = (0..BEAM).map(branch).collect();
                let steps: Vec<_> = beam.iter().map(|state| (state, FIRST_WORD)).collect();
                let batched = microseconds(|| model.step_batch(&engine, &steps)) / f64::from(BEAM);

                println!(
                    r#"{{"model": {path:?}, "position": {position}, "step": {single:.2}, "step_batch": {batched:.2}}}"#
                );
            }
            state = model.step(&engine, &state, FIRST_WORD + position % BEAM).1;
        }
    }
    Ok(())
}
