//! Streaming utterances through one or more models.

use std::sync::Arc;

use talweg_nn::Engine;
use talweg_text::{Faults, LineFault};

use crate::features::{Evidence, Sound, mean, signal};
use crate::hearing::hear;
use crate::novelty::PARTS;
use crate::predictor::Judgement;
use crate::{Predictor, Utterance, Utterances, Warning, WerError};

/// Of familiar data, about 3% is taken for unfamiliar.
const UNFAMILIAR_SHARE: f64 = 0.25;

#[derive(Clone, Debug)]
pub struct Prediction {
    /// As likely too high as too low.
    pub rate: f32,
    pub interval: [f32; 2],
    /// What to pool. Rates are skewed, so a mean of the predicted ones would be too low.
    pub expected_rate: f32,
    pub expected_words: f32,
    /// Why a rule gave the rate, or the text alone.
    pub note: Option<&'static str>,
    /// The field and the likeliest class of each further task.
    pub labels: Vec<(String, String)>,
}

impl Prediction {
    pub(crate) fn average(judgements: &[Judgement]) -> Self {
        let all = || judgements.iter().map(|judgement| &judgement.prediction);
        let mean_of = |value: fn(&Self) -> f32| mean(&all().map(value).collect::<Vec<_>>());
        let mut labels: Vec<_> = all().flat_map(|one| one.labels.clone()).collect();
        labels.sort_by(|a, b| a.0.cmp(&b.0));
        labels.dedup_by(|a, b| a.0 == b.0);
        Self {
            rate: mean_of(|one| one.rate),
            interval: [mean_of(|one| one.interval[0]), mean_of(|one| one.interval[1])],
            expected_rate: mean_of(|one| one.expected_rate),
            expected_words: mean_of(|one| one.expected_words),
            note: all().find_map(|one| one.note),
            labels,
        }
    }
}

/// Models that are averaged.
pub struct Panel<'a> {
    pub engine: &'a Engine,
    /// At least one.
    pub models: &'a [Arc<Predictor>],
    /// The share of true rates that the intervals should cover.
    pub level: f32,
}

impl Panel<'_> {
    /// Hands `each` the utterances in order.
    pub fn predict<E: From<WerError>>(
        &self,
        utterances: &mut Utterances,
        faults: &mut Faults,
        mut each: impl FnMut(Utterance, Prediction) -> Result<(), E>,
    ) -> Result<Vec<Warning>, E> {
        let average =
            |_: &Utterance, judgements: Vec<Judgement>| Ok(Prediction::average(&judgements));
        self.judge(utterances, faults, average, &mut each)
    }

    /// `digest` runs on all threads and gets a judgement for each model, and `each` gets its
    /// results in order.
    pub(crate) fn judge<R: Send, E: From<WerError>>(
        &self,
        utterances: &mut Utterances,
        faults: &mut Faults,
        digest: impl Fn(&Utterance, Vec<Judgement>) -> Result<R, LineFault> + Sync,
        mut each: impl FnMut(Utterance, R) -> Result<(), E>,
    ) -> Result<Vec<Warning>, E> {
        if self
            .models
            .iter()
            .any(|model| model.settings.counting != self.models[0].settings.counting)
        {
            let fault = "the models count errors in different ways (see --characters and --normalize), so they cannot be averaged";
            return Err(WerError::BadOption(fault.into()).into());
        }
        let trims: Vec<_> =
            self.models.iter().map(|model| model.calibration.trim(self.level)).collect();
        let judge_one = |utterance: &Utterance, samples: Option<&[f32]>| {
            let (heard, mut judgements) =
                (samples.map(|samples| (samples, Sound::of(samples))), Vec::new());
            for (model, &trim) in self.models.iter().zip(&trims) {
                let (settings, cpu) = (&model.settings, self.engine.cpu);
                let sound = heard.as_ref().map(|(samples, (sound, _))| (*samples, sound));
                let evidence =
                    Evidence::of(utterance, sound, settings, (cpu, model.listener.as_ref()))?;
                let signal = settings
                    .view()
                    .zip(heard.as_ref())
                    .map(|(view, (samples, (_, log_mel)))| signal(view, samples, log_mel));
                let example = model.describer.example(cpu, &evidence, signal.unwrap_or_default());
                judgements.push(
                    model
                        .judge(cpu, &evidence, example, trim)
                        .map_err(|error| LineFault::Malformed(error.to_string()))?,
                );
            }
            let is_unfamiliar =
                [0, 1].map(|part| judgements.iter().all(|judgement| judgement.is_unfamiliar[part]));
            Ok((is_unfamiliar, digest(utterance, judgements)?))
        };
        let needs_audio = self.models.iter().any(|model| model.settings.inputs.audio);
        let (mut judged, mut unfamiliar) = (0u64, [0u64; 2]);
        loop {
            let (block, has_more) = utterances.next_block(faults);
            let results = self.engine.install(|| hear(&block, needs_audio, || false, judge_one));
            for (utterance, result) in block.into_iter().zip(results.into_iter().flatten()) {
                match result {
                    Ok((is_unfamiliar, result)) => {
                        (judged, unfamiliar) = (
                            judged + 1,
                            [0, 1].map(|part| unfamiliar[part] + u64::from(is_unfamiliar[part])),
                        );
                        each(utterance, result)?;
                    }
                    Err(fault) => faults.skip(utterance.fault(fault)).map_err(WerError::from)?,
                }
            }
            if !has_more? {
                break;
            }
        }
        let warning = |(part, count): (&'static str, u64)| {
            let share = count as f64 / judged as f64;
            (share > UNFAMILIAR_SHARE && count >= judged.min(3))
                .then_some(Warning::Unfamiliar { part, share: 100.0 * share })
        };
        Ok(PARTS.into_iter().zip(unfamiliar).filter_map(warning).collect())
    }
}
