//! Streaming utterances through one or more models.

use std::path::Path;
use std::sync::Arc;

use talweg_kernels::Cpu;
use talweg_report::Report;
use talweg_session::{BadOption, ModelRef, Session, within};
use talweg_text::{Faults, Input, LineFault};

use crate::audio::stream;
use crate::calibration::Trim;
use crate::excess::Excess;
use crate::features::{Evidence, Sound, mean, signal};
use crate::novelty::PARTS;
use crate::predictor::ModelOutput;
use crate::{Counting, InputOptions, Predictor, Result, Utterance, Utterances, Warning};

const USUAL_INTERVAL: u8 = 80;
/// Of familiar data, about 3% is taken for unfamiliar.
const UNFAMILIAR_SHARE: f64 = 0.25;

#[derive(Clone, Debug, Default)]
pub(crate) struct Prediction {
    /// Clipped, and as likely too high as too low.
    pub rate: f32,
    pub interval: [f32; 2],
    /// What to pool, which is not clipped. Rates are skewed, so a mean of the predicted ones would be too low.
    pub expected_rate: f32,
    pub expected_words: f32,
    /// Why a rule gave the rate, or the text alone.
    pub note: Option<&'static str>,
    pub is_unfamiliar: bool,
    /// The field and the likeliest class of each further task.
    pub labels: Vec<(String, String)>,
    /// The chance that each [word](crate::Counting::words) is wrong.
    pub word_errors: Option<Vec<f32>>,
}

impl Prediction {
    /// Each word that cannot have been said is an error, whatever the model thinks.
    pub(crate) fn allow_for(&mut self, excess: &Excess) {
        if excess.note.is_none() {
            return;
        }
        let (surplus, others) = excess.split();
        let errors = surplus + self.expected_rate.max(excess.least_rate()).min(1.0) * others;
        self.expected_rate = self.expected_rate.max(errors / self.expected_words);
        self.rate = self.rate.max(excess.least_rate());
        let [low, high] = self.interval;
        self.interval = [low.max(excess.least_rate() / 2.0), high.max(self.rate)];
        self.note = excess.note;
    }

    /// The words or characters of the `transcript` as they are written, each with its chance of
    /// being wrong. Punctuation that stands alone has 0.
    pub(crate) fn of_tokens<'a>(
        &self,
        counting: Counting,
        transcript: &'a str,
    ) -> Vec<(&'a str, f32)> {
        let chance = |(token, words)| {
            let own: &[f32] =
                self.word_errors.as_ref().and_then(|all| all.get(words)).unwrap_or_default();
            (token, own.iter().copied().fold(0.0, f32::max))
        };
        counting.tokens(transcript).into_iter().map(chance).collect()
    }

    pub(crate) fn average(outputs: &[ModelOutput]) -> Self {
        let all = || outputs.iter().map(|output| &output.prediction);
        let mean_of = |value: fn(&Self) -> f32| mean(&all().map(value).collect::<Vec<_>>());
        let mut labels: Vec<_> = all().flat_map(|one| one.labels.clone()).collect();
        labels.sort_by(|a, b| a.0.cmp(&b.0));
        labels.dedup_by(|a, b| a.0 == b.0);
        let of_each: Option<Vec<_>> = all().map(|one| one.word_errors.as_ref()).collect();
        let mean_at = |of_each: &[&Vec<f32>], at: usize| {
            mean(&Vec::from_iter(of_each.iter().map(|own| own[at])))
        };
        Self {
            word_errors: of_each.map(|own| (0..own[0].len()).map(|at| mean_at(&own, at)).collect()),
            rate: mean_of(|one| one.rate),
            interval: [mean_of(|one| one.interval[0]), mean_of(|one| one.interval[1])],
            expected_rate: mean_of(|one| one.expected_rate),
            expected_words: mean_of(|one| one.expected_words),
            note: all().find_map(|one| one.note),
            is_unfamiliar: is_unfamiliar(outputs).contains(&true),
            labels,
        }
    }
}

/// In its text and in its audio, to all of the models.
fn is_unfamiliar(outputs: &[ModelOutput]) -> [bool; 2] {
    [0, 1].map(|part| !outputs.is_empty() && outputs.iter().all(|own| own.is_unfamiliar[part]))
}

/// Models that are averaged.
pub(crate) struct Ensemble<'a> {
    session: &'a Session,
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
        if models.iter().any(|model| model.settings.counting != models[0].settings.counting) {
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
            self.models.iter().map(|own| (&**own, (level, own.calibration.trim(level)))).collect();
        let needs_audio = self.models.iter().any(|model| model.settings.inputs.audio);
        let run_one = |utterance: &Utterance, samples: Option<&[f32]>| {
            let outputs = outputs(engine.cpu, &models, utterance, samples)?;
            Ok((is_unfamiliar(&outputs), digest(utterance, outputs)?))
        };

        let (mut done, mut unfamiliar) = (0u64, [0u64; 2]);
        stream(
            (engine, &mut self.faults),
            (utterances, needs_audio),
            run_one,
            |utterance, (is_unfamiliar, result)| {
                done += 1;
                unfamiliar = [0, 1].map(|at| unfamiliar[at] + u64::from(is_unfamiliar[at]));
                each(utterance, result)
            },
        )?;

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
    models: &[(&Predictor, (f32, Trim))],
    utterance: &Utterance,
    samples: Option<&[f32]>,
) -> Result<Vec<ModelOutput>, LineFault> {
    let (sound, log_mel) = samples.map(Sound::of).unzip();
    let audio = samples.zip(sound.as_ref());

    let mut outputs = Vec::new();
    for &(model, coverage) in models {
        let evidence =
            Evidence::of(utterance, audio, &model.settings, (cpu, model.listener.as_ref()))?;
        let signal = signal(model.settings.view(), samples.zip(log_mel.as_deref()));
        let description = model.describer.describe(cpu, &evidence);
        let example = model.describer.example(description, &evidence, signal);
        let output = model.predict(cpu, &evidence, example, coverage);
        outputs.push(output.map_err(|error| LineFault::Malformed(error.to_string()))?);
    }
    Ok(outputs)
}
