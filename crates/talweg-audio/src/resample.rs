use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Fft, FixedSync, Resampler};

/// Mono `samples` at another rate, with no delay. Neither rate may be 0.
pub fn resample(samples: &[f32], from: usize, to: usize) -> Vec<f32> {
    if from == to || samples.is_empty() {
        return samples.to_vec();
    }
    let mut resampler =
        Fft::new(from, to, 1024, 1, FixedSync::Both).expect("the rates are positive");
    let input = InterleavedSlice::new(samples, 1, samples.len()).expect("the length is its own");
    resampler.process_all(&input, samples.len(), None).expect("it sizes its own buffer").take_data()
}
