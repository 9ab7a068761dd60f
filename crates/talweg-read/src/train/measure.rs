//! Joining and calibrating a model's parts on the dev data, and measuring the result.

use talweg_kernels::Cpu;

use super::data::Data;
use super::linear::{self, FittedLinear};
use crate::Settings;
use crate::calibration::{self, Opinions};
use crate::encoded::Encoded;
use crate::ensemble::{Prediction, softmax};
use crate::linear::logs;

/// An answer that is named in this share of its documents is one that a reader finds, and does not infer.
const NAMED_SHARE: f32 = 0.8;
/// Dev documents mostly have their slots, so they flatter an answer to one that does not.
const MOST_UNNAMED_ACCURACY: f32 = 0.5;

/// `on_dev` has questions with the networks' predictions, which are empty if there are no networks.
/// Runs on the current pool.
pub(super) fn calibrate(
    settings: &mut Settings,
    (cpu, encoded, data): (Cpu, &Encoded, &Data),
    mut on_dev: Vec<(usize, Prediction)>,
    linear: Option<&FittedLinear>,
) {
    // For each answer: how often training has it, and how often its document names it.
    let mut counts = vec![[0, 0]; if settings.is_cloze { 0 } else { settings.answers.len() }];
    for &question in data.train.iter().filter(|_| !settings.is_cloze) {
        let Some(truth) = encoded.truth(question) else { continue };
        counts[truth] = [
            counts[truth][0] + 1,
            counts[truth][1] + usize::from(encoded.is_named(question, truth)),
        ];
    }

    if let Some(linear) = linear {
        let opinions = |(question, own): &(usize, Prediction)| Opinions {
            networks: logs(&own.probabilities),
            linear: linear.on_dev[question].clone(),
            truth: encoded.truth(*question),
        };
        let mut opinions: Vec<_> = on_dev.iter().map(opinions).collect();
        if let Some(all) = linear
            .cross_validated
            .as_ref()
            .filter(|_| !calibration::networks_clearly_help(&opinions))
        {
            on_dev = all.keys().map(|&question| (question, Prediction::default())).collect();
            opinions = linear::opinions(encoded, all);
        }
        let (blend, linear_accuracy) =
            calibration::final_blend(&opinions, &Vec::from_iter(counts.iter().map(|own| own[0])));
        for ((question, prediction), own) in on_dev.iter_mut().zip(&opinions) {
            prediction.probabilities =
                softmax(cpu, blend.scores(&own.networks, &own.linear), encoded.narrowed(*question));
        }
        settings.training.linear_accuracy = Some(linear_accuracy);
        settings.blend = Some(blend);
    }

    let usual_share =
        counts.iter().map(|own| own[1]).sum::<usize>() as f32 / data.train.len() as f32;
    let is_named =
        |(place, &[all, named]): (usize, &[usize; 2])| match settings.named_answers.get(place) {
            Some(&known) if all == 0 => known,
            _ => (named as f32 + 2.0 * usual_share) / (all as f32 + 2.0) >= NAMED_SHARE,
        };
    settings.named_answers = counts.iter().enumerate().map(is_named).collect();

    let (mut judged, mut unnamed) = (Vec::new(), [0.0; 2]);
    for (question, prediction) in on_dev {
        let (best, is_right) =
            (prediction.best(), encoded.truth(question) == Some(prediction.best()));
        if settings.named_answers.get(best) == Some(&true) && !encoded.is_named(question, best) {
            unnamed = [unnamed[0] + 1.0, unnamed[1] + f32::from(is_right)];
        }
        judged.push((prediction, is_right));
    }
    settings.unnamed_accuracy =
        ((unnamed[1] + 0.5) / (unnamed[0] + 2.0)).min(MOST_UNNAMED_ACCURACY);
    settings.temperature = calibration::temperature(&judged);
    settings.training.dev_questions = judged.len();
    settings.training.dev_accuracy =
        judged.iter().filter(|own| own.1).count() as f64 / judged.len() as f64;
}
