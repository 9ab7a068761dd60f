//! What the audio is like, over the whole utterance.

use std::sync::LazyLock;

use talweg_audio::{CEPSTRA, HOP, RATE, Spectrum, mfcc, pitch};

use super::{Features, mean, quantiles, spread};

pub(super) const BANDS: usize = 40;
pub(super) static SPECTRUM: LazyLock<Spectrum> = LazyLock::new(|| Spectrum::new(BANDS));
const FRAME_SECONDS: f32 = HOP as f32 / RATE as f32;
/// 80 dB below full scale: the last bits of a 16-bit sample.
const SILENCE: f32 = 1e-4;

#[derive(Clone)]
pub(crate) struct Sound {
    pub seconds: f32,
    pub is_silent: bool,
    /// The time in loud frames, and from the first of them to the last.
    pub(super) speech_seconds: f32,
    pub(super) speech_span: f32,
    /// Peaks of loudness, which roughly count syllables.
    pub(super) peaks: f32,
    pub(super) features: Features,
}

impl Sound {
    /// Also the log-mel frames.
    pub fn of(samples: &[f32]) -> (Self, Vec<f32>) {
        let log_mel = SPECTRUM.log_mel(samples);
        let (cepstra, mut features) = (mfcc(&log_mel, BANDS), Features::default());
        let powers: Vec<f32> =
            log_mel.iter().map(|level| (level * std::f32::consts::LN_10 / 10.0).exp()).collect();
        let level = |bands: std::ops::Range<usize>| -> Vec<f32> {
            let power = |frame: &[f32]| frame[bands.clone()].iter().sum::<f32>();
            powers.chunks(BANDS).map(|frame| 10.0 * power(frame).log10()).collect()
        };
        let energy = level(0..BANDS);
        let levels @ [floor, _, middle, _, top] =
            quantiles(energy.clone(), [0.05, 0.2, 0.5, 0.8, 0.95]);
        features.add_each("energy.level", levels);
        features.add("energy.spread", spread(&energy));
        features.add("noise.range", top - floor);
        features.add("noise.headroom", top - middle);
        // Reverberation slows the fall of loudness, and not its rise.
        features.add_each("noise.slope", quantiles(changes(&energy, 3), [0.05, 0.95]));

        let loud: Vec<_> =
            (0..energy.len()).filter(|&frame| energy[frame] >= floor.midpoint(top)).collect();
        for order in 0..CEPSTRA {
            let track: Vec<_> = cepstra.iter().skip(order).step_by(CEPSTRA).copied().collect();
            let deltas = changes(&track, 1);
            features.add(format!("mfcc.mean.{order}"), mean(&track));
            features.add(format!("mfcc.spread.{order}"), spread(&track));
            features.add(format!("mfcc.delta.{order}"), mean_size(&deltas));
            let when_loud: Vec<_> = loud.iter().map(|&frame| track[frame]).collect();
            features.add(format!("noise.loud_mfcc.{order}"), mean(&when_loud));
            if order < 4 {
                features.add(format!("mfcc.acceleration.{order}"), mean_size(&changes(&deltas, 1)));
            }
        }
        let ranges =
            (0..BANDS).step_by(5).map(|first| quantiles(level(first..first + 5), [0.1, 0.9]));
        features.add_each("noise.band_range", ranges.map(|[low, high]| high - low));
        // Noise and echoes flatten how far the spectrum moves in a given time (Hermansky et al. 2013).
        let distance = |frames: usize| mean_size(&changes(&log_mel, frames * BANDS));
        features.add_each("noise.distance", [1, 3, 6, 12, 25].map(distance));
        add_pitch(&mut features, samples, &loud);

        let (first, last) = (loud.first().copied().unwrap_or(0), loud.last().copied().unwrap_or(0));
        features.add("noise.loud_share", loud.len() as f32 / energy.len() as f32);
        let margins = [first, energy.len() - last];
        features.add_each("noise.margin", margins.map(|frames| frames as f32 * FRAME_SECONDS));
        let sound = Self {
            seconds: samples.len() as f32 / RATE as f32,
            is_silent: samples.iter().all(|sample| sample.abs() < SILENCE),
            speech_seconds: loud.len() as f32 * FRAME_SECONDS,
            speech_span: (last - first) as f32 * FRAME_SECONDS,
            peaks: count_peaks(&level(5..20), &loud) as f32,
            features,
        };
        (sound, log_mel)
    }
}

fn add_pitch(features: &mut Features, samples: &[f32], loud: &[usize]) {
    let voices = pitch(samples);
    let voicing: Vec<_> =
        loud.iter().filter_map(|frame| voices.get(frame / 2)).map(|voice| voice.voicing).collect();
    let voiced = voices.iter().filter(|voice| voice.voicing > 0.6);
    let octaves: Vec<_> = voiced.map(|voice| (voice.hertz / 100.0).log2()).collect();
    let [low, middle, high] = quantiles(octaves.clone(), [0.25, 0.5, 0.75]);
    features.add("pitch.middle", middle);
    features.add("pitch.range", high - low);
    features.add("pitch.change", mean_size(&changes(&octaves, 1)));
    features.add("pitch.voiced_share", octaves.len() as f32 / voices.len() as f32);
    features.add_each("pitch.voicing", quantiles(voicing, [0.25, 0.5, 0.9]));
}

/// Loud frames that, once smoothed, are the loudest within 60 ms.
fn count_peaks(levels: &[f32], loud: &[usize]) -> usize {
    let around = |frame: usize, reach: usize| {
        frame.saturating_sub(reach)..levels.len().min(frame + reach + 1)
    };
    let smooth: Vec<_> = (0..levels.len()).map(|frame| mean(&levels[around(frame, 2)])).collect();
    let is_peak = |at| around(at, 6).all(|other| other == at || smooth[other] < smooth[at]);
    loud.iter().filter(|&&frame| is_peak(frame)).count()
}

fn changes(values: &[f32], lag: usize) -> Vec<f32> {
    values.iter().zip(values.iter().skip(lag)).map(|(before, after)| after - before).collect()
}

fn mean_size(values: &[f32]) -> f32 {
    values.iter().map(|value| value.abs()).sum::<f32>() / values.len().max(1) as f32
}
