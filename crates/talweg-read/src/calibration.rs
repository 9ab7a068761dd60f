//! What the dev data settles: how much the networks and the linear model count, and the temperature
//! that makes the confidence of an answer the chance that it is right.

use rayon::prelude::*;
use talweg_metrics::Detection;

use crate::Blend;
use crate::ensemble::Prediction;

/// The weights that are tried for either model.
const WEIGHTS: [f32; 14] = [0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.85, 1.0, 1.25, 1.6, 2.0, 3.0];
/// So many scores are enough to choose by.
const MOST_SCORES: usize = 100_000;
/// How far the answers' frequencies may be taken out of their scores (Menon et al. 2021).
const EVENINGS: [f32; 4] = [0.0, 0.15, 0.3, 0.5];
const WORTH_OF_F1: f64 = 0.25;
/// In standard errors.
const CLEAR_GAIN: f64 = 1.5;
const COLDEST: f32 = 0.25;
/// Temperatures go up from the coldest in this many steps of 5%, to about 8.
const STEPS: i32 = 72;

/// The log probabilities for one dev question. With no networks, theirs are empty.
pub(crate) struct Opinions {
    pub networks: Vec<f32>,
    pub linear: Vec<f32>,
    pub truth: Option<usize>,
}

impl Blend {
    pub(crate) fn scores(&self, networks: &[f32], linear: &[f32]) -> Vec<f32> {
        let at = |values: &[f32], place: usize| values.get(place).copied().unwrap_or(0.0);
        let score = |place| {
            self.networks * at(networks, place)
                + self.linear * linear[place]
                + at(&self.offsets, place)
        };
        (0..linear.len()).map(score).collect()
    }

    fn loss(&self, Opinions { networks, linear, truth }: &Opinions) -> Option<f64> {
        let scores = self.scores(networks, linear);
        let highest = scores.iter().copied().fold(f32::MIN, f32::max);
        let sum: f32 = scores.iter().map(|own| (own - highest).exp()).sum();
        Some(f64::from(sum.ln() + highest - scores[(*truth)?]))
    }

    /// The accuracy and the macro F1.
    fn figures(&self, dev: &[Opinions]) -> [f64; 2] {
        let mut counts = vec![[0; 3]; dev[0].linear.len()];
        for Opinions { networks, linear, truth } in dev {
            let best = Prediction {
                probabilities: self.scores(networks, linear),
                ..Prediction::default()
            }
            .best();
            counts[best][0] += usize::from(*truth == Some(best));
            truth.iter().for_each(|&truth| counts[truth][1] += 1);
            counts[best][2] += 1;
        }
        counts.retain(|own| *own != [0; 3]);
        let f1: f64 = counts
            .iter()
            .map(|&[right, truths, given]| Detection::new(right, truths, given).f1)
            .sum();
        [
            counts.iter().map(|own| own[0]).sum::<usize>() as f64 / dev.len() as f64,
            f1 / counts.len() as f64,
        ]
    }
}

/// The weights with the least log loss, and that loss. Runs on the current pool.
pub(crate) fn blend(dev: &[Opinions]) -> (Blend, f64) {
    let stride =
        (dev.len() * dev[0].linear.len()).div_ceil(MOST_SCORES).min(dev.len().div_ceil(200));
    let with_loss = |blend: Blend| {
        let total: f64 = dev.iter().step_by(stride).filter_map(|own| blend.loss(own)).sum();
        (blend, total)
    };
    let of_networks = if dev[0].networks.is_empty() { &WEIGHTS[..1] } else { &WEIGHTS[..] };
    let all = of_networks.iter().flat_map(|&networks| {
        WEIGHTS.map(|linear| Blend { networks, linear, offsets: Vec::new() })
    });
    // The first has no weight at all.
    let all: Vec<_> = all.skip(1).collect();
    all.into_par_iter()
        .map(with_loss)
        .min_by(|a, b| a.1.total_cmp(&b.1))
        .expect("there are weights")
}

/// Whether they lower the log loss by more than the chance of a small dev set would.
pub(crate) fn networks_clearly_help(dev: &[Opinions]) -> bool {
    let (both, alone) = (blend(dev).0, blend(&without_networks(dev)).0);
    let gains: Vec<_> =
        dev.iter().filter_map(|own| Some(alone.loss(own)? - both.loss(own)?)).collect();
    let mean = gains.iter().sum::<f64>() / gains.len() as f64;
    let squares: f64 = gains.iter().map(|gain| (gain - mean).powi(2)).sum();
    mean > CLEAR_GAIN * squares.sqrt() / gains.len() as f64
}

/// The blend for the model, and the accuracy of the linear model alone, which it never falls below.
/// `counts` are those of the answers in training.
pub(crate) fn final_blend(dev: &[Opinions], counts: &[usize]) -> (Blend, f64) {
    let [both, alone] = [dev, &without_networks(dev)].map(|own| evened(own, counts));
    (if both.1 >= alone.1 { both.0 } else { alone.0 }, alone.1)
}

/// [`blend`], which favours rare answers where that gains far more macro F1 than it costs accuracy.
/// With its accuracy.
fn evened(dev: &[Opinions], counts: &[usize]) -> (Blend, f64) {
    let plain = blend(dev).0;
    let with_figures = |evening: f32| {
        let offsets = counts.iter().map(|&count| -evening * (count as f32 + 1.0).ln()).collect();
        let blend = Blend { offsets, ..plain.clone() };
        let [accuracy, f1] = blend.figures(dev);
        (accuracy + WORTH_OF_F1 * f1, (blend, accuracy))
    };
    let best = EVENINGS.map(with_figures).into_iter().min_by(|a, b| b.0.total_cmp(&a.0));
    best.expect("there are evenings").1
}

fn without_networks(dev: &[Opinions]) -> Vec<Opinions> {
    dev.iter()
        .map(|own| Opinions { networks: Vec::new(), linear: own.linear.clone(), ..*own })
        .collect()
}

/// The temperature with the least log loss of the confidence, for predictions that are right or not.
///
/// As in Platt's scaling, the targets fall a little short of 0 and 1. Otherwise a small dev set
/// with no error would make every answer certain.
pub(crate) fn temperature(predictions: &[(Prediction, bool)]) -> f32 {
    let right = predictions.iter().filter(|own| own.1).count() as f64;
    let targets = [1.0 / (predictions.len() as f64 - right + 2.0), (right + 1.0) / (right + 2.0)];
    let loss = |temperature: f32| {
        let one = |(prediction, is_right): &(Prediction, bool)| {
            let mut own = prediction.clone();
            own.temper(temperature);
            let confidence = f64::from(own.probabilities[own.best()]).clamp(1e-6, 1.0 - 1e-6);
            let target = targets[usize::from(*is_right)];
            -target * confidence.ln() - (1.0 - target) * (1.0 - confidence).ln()
        };
        (predictions.iter().map(one).sum::<f64>(), temperature)
    };
    let all = (0..STEPS).map(|step| loss(COLDEST * 1.05f32.powi(step)));
    all.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(1.0, |best| best.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The linear model is always right, at odds of 2 to 1, and the networks are sure of a guess.
    #[test]
    fn networks_that_have_learnt_nothing_get_no_weight() {
        let logs = |first: f32| vec![first.ln(), (1.0 - first).ln()];
        let opinions = |at: usize| Opinions {
            networks: logs([0.99, 0.01][at / 2 % 2]),
            linear: logs([0.67, 0.33][at % 2]),
            truth: Some(at % 2),
        };
        let found = final_blend(&Vec::from_iter((0..100).map(opinions)), &[50, 50]).0;
        assert_eq!((found.networks, found.linear), (0.0, 3.0));
    }

    /// Odds of 9 to 1 that are right 3 times in 4 need their square root.
    #[test]
    fn an_overconfident_reader_is_cooled_to_its_accuracy() {
        let prediction = Prediction { probabilities: vec![0.1, 0.9], ..Prediction::default() };
        let predictions: Vec<_> =
            (0..2000).map(|index| (prediction.clone(), index % 4 > 0)).collect();
        assert!((temperature(&predictions) - 2.0).abs() < 0.06);
    }
}
