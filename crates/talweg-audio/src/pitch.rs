//! Pitch and voicing, from the autocorrelation of a frame divided by its window's (Boersma 1993).

use std::f32::consts::PI;

use realfft::RealFftPlanner;

use crate::{HOP, RATE};

/// 40 ms: three periods of the lowest pitch.
const WINDOW: usize = RATE / 25;
const TRANSFORM: usize = 1024;
/// From 500 Hz down to 75 Hz.
const PERIODS: std::ops::Range<usize> = RATE / 500..RATE / 75;
/// A period's multiples correlate as well as it does, so longer ones must do this much better.
const COST_OF_AN_OCTAVE: f32 = 0.02;

#[derive(Clone, Copy, Debug)]
pub struct Voice {
    pub hertz: f32,
    /// From 0 for noise or silence, to 1 for a steady tone.
    pub voicing: f32,
}

/// One for every second frame of [`crate::Spectrum::log_mel`].
pub fn pitch(samples: &[f32]) -> Vec<Voice> {
    let mut planner = RealFftPlanner::new();
    let (forward, inverse) =
        (planner.plan_fft_forward(TRANSFORM), planner.plan_fft_inverse(TRANSFORM));
    let window: Vec<_> =
        (0..WINDOW).map(|index| (PI * index as f32 / WINDOW as f32).sin().powi(2)).collect();
    let mut bins = forward.make_output_vec();
    let mut correlate = |part: &[f32], mean: f32| {
        let mut frame: Vec<_> =
            part.iter().zip(&window).map(|(sample, weight)| (sample - mean) * weight).collect();
        frame.resize(TRANSFORM, 0.0);
        forward.process(&mut frame, &mut bins).expect("the sizes are its own");
        bins.iter_mut().for_each(|bin| *bin = bin.norm_sqr().into());
        inverse.process(&mut bins, &mut frame).expect("the sizes are its own, and the bins real");
        frame
    };
    let of_window = correlate(&[1.0; WINDOW], 0.0);
    let costs: Vec<_> = PERIODS.map(|period| COST_OF_AN_OCTAVE * (period as f32).log2()).collect();
    let voice = |part: &[f32]| {
        let found = correlate(part, part.iter().sum::<f32>() / WINDOW as f32);
        let strength =
            |period: usize| found[period] / (found[0] + 1e-9) * of_window[0] / of_window[period];
        let scores = PERIODS.zip(&costs).map(|(period, cost)| (period, strength(period) - cost));
        let period = scores.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(PERIODS.start, |best| best.0);
        Voice { hertz: RATE as f32 / period as f32, voicing: strength(period).clamp(0.0, 1.0) }
    };
    let padded = [&[0.0; WINDOW / 2], samples, &[0.0; WINDOW / 2]].concat();
    padded.windows(WINDOW).step_by(2 * HOP).map(voice).collect()
}
