//! Making the confidence of an answer the chance that it is right.

use crate::ensemble::Prediction;

const COLDEST: f32 = 0.25;
/// Temperatures go up from the coldest in this many steps of 5%, to about 8.
const STEPS: i32 = 72;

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

    /// Odds of 9 to 1 that are right 3 times in 4 need their square root.
    #[test]
    fn an_overconfident_reader_is_cooled_to_its_accuracy() {
        let prediction = Prediction { probabilities: vec![0.1, 0.9], ..Prediction::default() };
        let predictions: Vec<_> =
            (0..2000).map(|index| (prediction.clone(), index % 4 > 0)).collect();
        assert!((temperature(&predictions) - 2.0).abs() < 0.06);
    }
}
