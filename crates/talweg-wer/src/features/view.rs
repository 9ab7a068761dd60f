//! The input of a signal network. It is kept in 16 bits, since training holds all of it in memory.

use std::sync::LazyLock;

use talweg_audio::{CEPSTRA, RATE, Spectrum, mfcc, resample};

use super::sound::BANDS;
use super::{mean, spread};
use crate::settings::View;

/// The paper's networks read the first 6 s, filled up with silence.
const CLIP_SAMPLES: usize = 6 * RATE;
const RAW_RATE: usize = 8_000;
/// Raw samples are grouped in frames of 4, which makes a stride of 4 a stride of 1.
pub(crate) const RAW_FRAME: usize = 4;
const PAPER_BANDS: usize = 96;
/// Values have a spread of about 1, and are kept in steps of one over this.
const STEPS: f32 = 1024.0;

pub(crate) fn channels(view: View) -> usize {
    match view {
        View::Raw => RAW_FRAME,
        View::Mel => PAPER_BANDS,
        View::Mfcc => CEPSTRA,
        View::Whole => BANDS,
    }
}

/// `[frames, channels]`, or empty without a view or audio. The samples come with the log-mel
/// frames from [`super::Sound::of`].
pub(crate) fn signal(view: Option<View>, audio: Option<(&[f32], &[f32])>) -> Vec<i16> {
    static SPECTRUM: LazyLock<Spectrum> = LazyLock::new(|| Spectrum::new(PAPER_BANDS));
    let Some((view, (samples, log_mel))) = view.zip(audio) else { return Vec::new() };
    let clip = || {
        samples.iter().copied().chain(std::iter::repeat(0.0)).take(CLIP_SAMPLES).collect::<Vec<_>>()
    };
    let scaled =
        |levels: &[f32]| levels.iter().map(|level| (level + 40.0) / 20.0).collect::<Vec<_>>();
    let mel = || scaled(&SPECTRUM.log_mel(&clip()));
    let values = match view {
        View::Whole => scaled(log_mel),
        View::Mel => mel(),
        View::Mfcc => mfcc(&mel(), PAPER_BANDS).iter().map(|value| value / 2.0).collect(),
        View::Raw => {
            let clip = resample(&clip(), RATE, RAW_RATE);
            let (centre, scale) = (mean(&clip), spread(&clip).max(1e-6));
            clip.iter().map(|sample| (sample - centre) / scale).collect()
        }
    };
    values.iter().map(|value| (value * STEPS).round() as i16).collect()
}

pub(crate) fn frames(signal: &[i16]) -> Vec<f32> {
    signal.iter().map(|&value| f32::from(value) / STEPS).collect()
}
