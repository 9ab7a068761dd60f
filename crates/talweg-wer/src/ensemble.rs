//! Streaming utterances through one or more models.

use std::path::Path;
use std::sync::Arc;

use talweg_kernels::Cpu;
use talweg_report::Report;
use talweg_session::{BadOption, ModelRef, Session, within};
use talweg_text::{Faults, Input, LineFault};

use crate::audio::load_audio;
use crate::calibration::Trim;
use crate::features::{Evidence, Sound, mean, signal};
use crate::novelty::PARTS;
use crate::predictor::ModelOutput;
use crate::{InputOptions, Predictor, Result, Utterance, Utterances, Warning};

const USUAL_INTERVAL: u8 = 80;
/// Of familiar data, about 3% is taken for unfamiliar.
const UNFAMILIAR_SHARE: f64 = 0.25;

#[derive(Clone, Debug)]
pub(crate) struct Prediction {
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
    pub(crate) fn average(outputs: &[ModelOutput]) -> Self {
        let all = || outputs.iter().map(|output| &output.prediction);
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
pub(crate) struct Ensemble<'a> {
    session: &'a Session,
    /// At least one.
    pub models: Vec<Arc<Predictor>>,
    /// The percentage of true rates that the intervals should cover.
    pub interval: u8,
    pub faults: Faults,
}

impl<'a> Ensemble<'a> {
    /// Checks the options that all commands on trained models have, and opens the `models` and the
    /// `input`. `other` is a further manifest that the command reads.
    pub fn open(
        session: &'a Session,
        (models, interval): (&[ModelRef<Predictor>], Option<u8>),
        (input, other): (&InputOptions, Option<&Input>),
        report: Option<&Path>,
    ) -> Result<(Self, Utterances)> {
        within("--interval", interval, 10..=99)?;
        input.check(other)?;
        let utterances = Utterances::open(input)?;

        let mut files = input.files(other);
        files.extend(models.iter().map(|model| model.path.clone()));
        Report::check_path(report, &files)?;

        let models = models.iter().map(|model| model.open_with(Predictor::open));
        let models = models.collect::<Result<Vec<_>, _>>()?;
        let first = models.first().ok_or(BadOption("name a model with --model".into()))?;
        if models.iter().any(|model| model.settings.counting != first.settings.counting) {
            let fault = "the models count errors in different ways (see --characters and --normalize), so they cannot be averaged";
            return Err(BadOption(fault.into()).into());
        }

        let interval = interval.unwrap_or(USUAL_INTERVAL);
        Ok((Self { session, models, interval, faults: session.faults(input.on_error) }, utterances))
    }

    /// `digest` runs on all threads and gets an output for each model, and `each` gets its results
    /// in order. Returns the warnings on unfamiliar input.
    pub fn run<R: Send>(
        &mut self,
        utterances: &mut Utterances,
        digest: impl Fn(&Utterance, Vec<ModelOutput>) -> Result<R, LineFault> + Sync,
        mut each: impl FnMut(Utterance, R) -> Result<()>,
    ) -> Result<Vec<Warning>> {
        let (engine, level) = (&self.session.engine, f32::from(self.interval) / 100.0);
        let models: Vec<_> =
            self.models.iter().map(|own| (&**own, own.calibration.trim(level))).collect();
        let needs_audio = self.models.iter().any(|model| model.settings.inputs.audio);
        let run_one = |utterance: &Utterance, samples: Option<&[f32]>| {
            let outputs = outputs(engine.cpu, &models, utterance, samples)?;
            let is_unfamiliar =
                [0, 1].map(|part| outputs.iter().all(|own| own.is_unfamiliar[part]));
            Ok((is_unfamiliar, digest(utterance, outputs)?))
        };

        let (mut done, mut unfamiliar) = (0u64, [0u64; 2]);
        loop {
            let (block, has_more) = utterances.next_block(&mut self.faults);
            let results = engine.install(|| load_audio(&block, needs_audio, || false, run_one));
            for (mut utterance, result) in block.into_iter().zip(results.into_iter().flatten()) {
                utterance.samples = None;
                match result {
                    Ok((is_unfamiliar, result)) => {
                        done += 1;
                        unfamiliar = [0, 1].map(|at| unfamiliar[at] + u64::from(is_unfamiliar[at]));
                        each(utterance, result)?;
                    }
                    Err(fault) => self.faults.skip(utterance.fault(fault))?,
                }
            }
            if !has_more? {
                break;
            }
        }

        let warning = |(part, count): (&'static str, u64)| {
            let share = count as f64 / done as f64;
            (share > UNFAMILIAR_SHARE && count >= done.min(3))
                .then_some(Warning::Unfamiliar { part, share: 100.0 * share })
        };
        Ok(PARTS.into_iter().zip(unfamiliar).filter_map(warning).collect())
    }
}

/// What each of the `models` says of one utterance.
fn outputs(
    cpu: Cpu,
    models: &[(&Predictor, Trim)],
    utterance: &Utterance,
    samples: Option<&[f32]>,
) -> Result<Vec<ModelOutput>, LineFault> {
    let (sound, log_mel) = samples.map(Sound::of).unzip();
    let audio = samples.zip(sound.as_ref());

    let mut outputs = Vec::new();
    for &(model, trim) in models {
        let evidence =
            Evidence::of(utterance, audio, &model.settings, (cpu, model.listener.as_ref()))?;
        let signal = signal(model.settings.view(), samples.zip(log_mel.as_deref()));
        let description = model.describer.describe(cpu, &evidence);
        let example = model.describer.example(description, &evidence, signal);
        let output = model.predict(cpu, &evidence, example, trim);
        outputs.push(output.map_err(|error| LineFault::Malformed(error.to_string()))?);
    }
    Ok(outputs)
}
