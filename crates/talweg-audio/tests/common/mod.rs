//! The sound that the test files were made from, and how far a reading is from it.

use std::f64::consts::TAU;

use talweg_audio::{AudioError, RATE, Recording};

pub fn sweep(t: f64) -> f64 {
    0.5 * (TAU * (200.0 * t + 300.0 * t * t)).sin()
}

pub fn sampled(signal: impl Fn(f64) -> f64, start: f64, count: usize) -> Vec<f32> {
    (0..count).map(|index| signal(start + index as f64 / RATE as f64) as f32).collect()
}

pub fn read(bytes: &[u8], start: f64, duration: Option<f64>) -> Result<Vec<f32>, AudioError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    Recording::open(file.path())?.read(start, duration)
}

/// The root mean square, away from the edges, where resampling rings.
pub fn error(found: &[f32], start: f64) -> f32 {
    let pairs = found.iter().zip(sampled(sweep, start, found.len() - 100)).skip(100);
    (pairs.map(|(a, b)| (a - b).powi(2)).sum::<f32>() / found.len() as f32).sqrt()
}
