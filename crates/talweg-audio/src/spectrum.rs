//! Log-mel frames and MFCCs, as librosa defines them: centred frames, a periodic Hann window,
//! Slaney's mel scale with bands of equal area, and decibels within 80 of the loudest.

use std::f64::consts::PI;
use std::sync::Arc;

use realfft::{RealFftPlanner, RealToComplex};

use crate::RATE;

/// 10 ms.
pub const HOP: usize = RATE / 100;
/// 25 ms.
const WINDOW: usize = RATE / 40;
const TRANSFORM: usize = 512;
const RANGE_DECIBELS: f32 = 80.0;
pub const CEPSTRA: usize = 13;

pub struct Spectrum {
    fft: Arc<dyn RealToComplex<f32>>,
    window: Vec<f32>,
    /// Each band's first bin, and its weights from there.
    bands: Vec<(usize, Vec<f32>)>,
}

impl Spectrum {
    pub fn new(bands: usize) -> Self {
        Self::with_transform(bands, TRANSFORM)
    }

    /// For [`Spectrum::whisper_frames`].
    pub fn of_whisper(bands: usize) -> Self {
        Self::with_transform(bands, WINDOW)
    }

    fn with_transform(bands: usize, transform: usize) -> Self {
        let edge =
            |index: usize| hertz(mels(RATE as f64 / 2.0) * index as f64 / (bands + 1) as f64);
        let band = |index: usize| {
            let [low, peak, high] = [0, 1, 2].map(|offset| edge(index + offset));
            let bins = (0..=transform / 2).map(|bin| (bin * RATE) as f64 / transform as f64);
            let first = bins.clone().take_while(|&at| at <= low).count();
            let weight = |at: f64| {
                ((at - low) / (peak - low)).min((high - at) / (high - peak)) * 2.0 / (high - low)
            };
            let within = bins.skip(first).take_while(|&at| at < high);
            (first, within.map(|at| weight(at) as f32).collect())
        };
        let hann = |index: usize| (PI * index as f64 / WINDOW as f64).sin().powi(2) as f32;
        let fft = RealFftPlanner::new().plan_fft_forward(transform);
        Self { fft, window: (0..WINDOW).map(hann).collect(), bands: (0..bands).map(band).collect() }
    }

    /// `[1 + samples / HOP, bands]`, in decibels.
    pub fn log_mel(&self, samples: &[f32]) -> Vec<f32> {
        self.levels(&[&[0.0; WINDOW / 2], samples, &[0.0; WINDOW / 2]].concat())
    }

    /// `[frames, bands]`, as Whisper reads them: silence follows the samples, the ends are mirrored,
    /// and the levels lie around 0. It takes at least 2 frames.
    pub fn whisper_frames(&self, samples: &[f32], frames: usize) -> Vec<f32> {
        let last = frames * HOP - 1;
        let sample = |place: usize| {
            let mirrored = last - last.abs_diff(place.abs_diff(WINDOW / 2));
            samples.get(mirrored).copied().unwrap_or(0.0)
        };
        let levels = self.levels(&(0..last + WINDOW).map(sample).collect::<Vec<_>>());
        levels.into_iter().map(|level| level / 40.0 + 1.0).collect()
    }

    fn levels(&self, padded: &[f32]) -> Vec<f32> {
        let (mut frame, mut bins, mut scratch) =
            (self.fft.make_input_vec(), self.fft.make_output_vec(), self.fft.make_scratch_vec());
        let mut levels = Vec::with_capacity(padded.len() / HOP * self.bands.len());
        for part in padded.windows(WINDOW).step_by(HOP) {
            frame[WINDOW..].fill(0.0);
            for (out, (sample, weight)) in frame.iter_mut().zip(part.iter().zip(&self.window)) {
                *out = sample * weight;
            }
            let transformed = self.fft.process_with_scratch(&mut frame, &mut bins, &mut scratch);
            transformed.expect("the buffers are its own");
            levels.extend(self.bands.iter().map(|(first, weights)| {
                let weighted = bins[*first..].iter().zip(weights);
                let power: f32 = weighted.map(|(bin, weight)| weight * bin.norm_sqr()).sum();
                10.0 * power.max(1e-10).log10()
            }));
        }
        let floor = levels.iter().copied().fold(f32::MIN, f32::max) - RANGE_DECIBELS;
        levels.iter_mut().for_each(|level| *level = level.max(floor));
        levels
    }
}

/// `[frames, CEPSTRA]`: the orthonormal type-II cosine transform of `log_mel [frames, bands]`.
pub fn mfcc(log_mel: &[f32], bands: usize) -> Vec<f32> {
    let cosines = |order: usize| {
        let scale = (if order == 0 { 1.0 } else { 2.0 } / bands as f64).sqrt();
        let angle = |band: usize| PI * order as f64 * (band as f64 + 0.5) / bands as f64;
        (0..bands).map(|band| (scale * angle(band).cos()) as f32).collect()
    };
    let basis: Vec<Vec<f32>> = (0..CEPSTRA).map(cosines).collect();
    let project =
        |frame: &[f32], cosines: &[f32]| frame.iter().zip(cosines).map(|(a, b)| a * b).sum();
    let frames = log_mel.chunks(bands);
    frames.flat_map(|frame| basis.iter().map(move |cosines| project(frame, cosines))).collect()
}

/// Slaney's scale is linear up to 1 kHz, which is 15 mels, and logarithmic above.
const KNEE: (f64, f64) = (1000.0, 15.0);

fn mels(hertz: f64) -> f64 {
    if hertz < KNEE.0 { hertz * KNEE.1 / KNEE.0 } else { KNEE.1 + 27.0 * (hertz / KNEE.0).log(6.4) }
}

fn hertz(mels: f64) -> f64 {
    if mels < KNEE.1 {
        mels * KNEE.0 / KNEE.1
    } else {
        KNEE.0 * 6.4f64.powf((mels - KNEE.1) / 27.0)
    }
}
