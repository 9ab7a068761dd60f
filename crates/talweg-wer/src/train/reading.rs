//! The checked utterances, with their audio loaded.

use std::sync::atomic::{AtomicUsize, Ordering};

use talweg_kernels::Cpu;
use talweg_metrics::Script;
use talweg_pretrained::Listener;
use talweg_session::Session;
use talweg_text::{Faults, LineFault, TextError};
use talweg_train::Run;
use talweg_train::folds::hold_out;

use super::TrainOptions;
use crate::audio::load_audio;
use crate::features::{Evidence, Sound, TrainingPair, signal};
use crate::settings::LabelTask;
use crate::truth::{Truth, pooled};
use crate::{
    Architecture, Counting, Inputs, Result, Settings, Utterance, Utterances, Warning, WerError,
};

pub(crate) const MOST_CLASSES: usize = 50;
const LEAST_UTTERANCES: usize = 12;
const FEW_UTTERANCES: usize = 300;
/// One in this many is held out, if there is no dev data.
const DEV_FOLDS: usize = 6;
const MOST_DEV_UTTERANCES: usize = 2_000;
/// The share of the time limit that reading may take.
const READING_SHARE: f64 = 0.5;
/// The text that a second of the time limit leaves room to learn from.
const BYTES_A_SECOND: f64 = 40_000.0;
/// With a speech model, reading is most of the work.
const LISTENING_SHARE: f64 = 0.75;

pub(super) struct Checked {
    pub name: String,
    pub group: Option<String>,
    pub evidence: Evidence,
    pub signal: Vec<i16>,
    pub reference: Vec<String>,
    pub truth: Truth,
    /// Without case and punctuation.
    lenient_truth: Truth,
    /// For each task.
    pub labels: Vec<Option<String>>,
}

impl Checked {
    pub fn pair(&self) -> TrainingPair<'_> {
        TrainingPair { reference: &self.reference, evidence: &self.evidence, rate: self.truth.rate }
    }
}

/// The records, before their audio is read.
pub(super) struct Listed {
    /// The training data and the dev data, each with its name.
    parts: Vec<(String, Vec<Utterance>)>,
}

impl Listed {
    pub fn read(options: &TrainOptions, faults: &mut Faults) -> Result<Self> {
        let mut sources = vec![Utterances::open(&options.input)?];
        if let Some(dev) = &options.dev {
            sources.push(Utterances::open(&options.input.for_other(dev))?);
        }

        let mut parts = Vec::new();
        for mut source in sources {
            source.needs_references = true;
            parts.push((source.name.clone(), source.all(faults)?));
        }
        Ok(Self { parts })
    }

    pub fn count(&self) -> usize {
        self.parts.iter().map(|part| part.1.len()).sum()
    }

    /// All that the records have and the options allow.
    pub fn inputs(&self, options: &TrainOptions, arch: Architecture) -> Inputs {
        let (records, may_measure) = (&self.parts[0].1, arch.has_trees() && !options.text_only);
        let has_files = records.iter().any(|utterance| utterance.file().is_some());
        let may_listen = may_measure && !options.no_audio && has_files;
        let audio = arch.needs_audio() || options.encoder.is_some() || may_listen;
        let duration = audio
            || may_measure
                && records.iter().any(|utterance| !matches!(utterance.duration(), Ok(None)));
        let (confidence, tags) = (options.confidence.clone(), options.tags.clone());
        Inputs { audio, duration, confidence, tags, encoder: None }
    }

    pub fn training_data(&self) -> &[Utterance] {
        &self.parts[0].1
    }

    pub fn task(&self, field: &str) -> Result<LabelTask> {
        let labels: Vec<_> =
            self.parts[0].1.iter().filter_map(|utterance| utterance.label(field)).collect();
        let mut classes = talweg_text::names::distinct(&labels);
        classes.sort();
        let (field, found) = (field.into(), classes.len());
        match found {
            2..=MOST_CLASSES => Ok(LabelTask { field, classes }),
            _ => Err(WerError::Classes { field, found, what: "values", most: MOST_CLASSES }),
        }
    }

    /// The training data and the dev data, and [which records](talweg_train::TrainingPlan::records_used)
    /// they have. A resumed run takes those that were `used_before`. Runs on the current pool.
    pub fn load(
        self,
        run: &Run,
        settings: &Settings,
        listener: Option<&Listener>,
        used_before: Option<&[u8]>,
        faults: &mut Faults,
    ) -> Result<([Vec<Checked>; 2], Vec<u8>)> {
        let (clock, listening) = (run.clock, (run.session.engine.cpu, listener));
        let loaded = AtomicUsize::new(0);
        let (all, mut left, mut parts) = (self.count(), self.count(), Vec::new());
        let mut used = vec![0; all];
        let share = if listening.1.is_some() { LISTENING_SHARE } else { READING_SHARE };
        let most_bytes =
            clock.limit.map_or(f64::INFINITY, |limit| limit.as_secs_f64() * BYTES_A_SECOND);
        let utterances = self.parts.iter().flat_map(|part| &part.1);
        let bytes: usize = utterances.map(|utterance| utterance.transcript.len()).sum();

        for ((name, utterances), least) in self.parts.into_iter().zip([LEAST_UTTERANCES, 2]) {
            let first = all - left;
            left -= utterances.len();
            let stride = ((bytes as f64 / most_bytes).ceil() as usize)
                .min(utterances.len() / FEW_UTTERANCES)
                .max(1);
            let is_wanted = |(place, _): &(usize, _)| match used_before {
                Some(used) => used[*place] == 1,
                None => (place - first) % stride == 0,
            };
            let (places, utterances): (Vec<_>, Vec<_>) =
                (first..).zip(utterances).filter(is_wanted).unzip();
            check_texts(&name, &utterances, settings.counting, faults)?;
            let done = AtomicUsize::new(0);
            let has_no_time = || match used_before {
                Some(_) => clock.check_time_to_resume().is_err(),
                None => {
                    clock.has_used(share * (all - left) as f64 / all as f64)
                        && done.load(Ordering::Relaxed) >= 2 * least
                }
            };
            let is_over = || clock.is_stopped() || has_no_time();
            let results =
                load_audio(&utterances, settings.inputs.audio, is_over, |utterance, samples| {
                    if listening.1.is_some() {
                        let before = loaded.fetch_add(1, Ordering::Relaxed);
                        run.preparing("listening", before as f64 / all as f64);
                    }
                    check(settings, listening, utterance, samples)
                        .inspect(|_| _ = done.fetch_add(1, Ordering::Relaxed))
                });
            clock.check_not_stopped()?;
            if used_before.is_some() {
                clock.check_time_to_resume()?;
            }
            let mut checked = Vec::new();
            for ((place, utterance), result) in places.into_iter().zip(&utterances).zip(results) {
                used[place] = u8::from(result.is_some());
                match result.transpose() {
                    Ok(found) => checked.extend(found),
                    Err(fault) => faults.skip(utterance.fault(fault))?,
                }
            }
            if checked.len() < least {
                return Err(WerError::TooFew { name, found: checked.len(), least });
            }
            parts.push(checked);
        }
        let read = parts.iter().map(Vec::len).sum();
        if read + (faults.skipped as usize) < all {
            run.session.warn(Warning::PartlyRead { read, all });
        }
        let train = parts.swap_remove(0);
        advise(&train, run.session);
        let folds = DEV_FOLDS.max(train.len() / MOST_DEV_UTTERANCES);
        let (train, dev) = match parts.pop() {
            Some(dev) => (train, dev),
            None => hold_out(train, |checked| checked.group.as_deref(), folds, run.options.seed()),
        };
        let stride = dev.len().div_ceil(MOST_DEV_UTTERANCES * 5 / 4);
        Ok(([train, dev.into_iter().step_by(stride).collect()], used))
    }
}

/// Finds what is wrong with them before hours of audio are decoded.
fn check_texts(
    name: &str,
    utterances: &[Utterance],
    counting: Counting,
    faults: &Faults,
) -> Result<()> {
    let (mut references, mut faults) = (Vec::new(), faults.silenced());
    for utterance in utterances {
        match utterance.reference() {
            Ok(reference) => references.push(reference),
            Err(fault) => faults.skip(utterance.fault(fault))?,
        }
    }
    let transcripts = utterances.iter().map(|utterance| utterance.transcript.as_str());
    TextError::check_not_blank(name, "pred_text", transcripts)?;
    if !counting.characters && Script::of(&references) != Script::Spaced {
        return Err(WerError::NoSpaces(name.into()));
    }
    Ok(())
}

fn check(
    settings: &Settings,
    listening: (Cpu, Option<&Listener>),
    utterance: &Utterance,
    samples: Option<&[f32]>,
) -> Result<Checked, LineFault> {
    let (reference, counting) = (utterance.reference()?, settings.counting);
    let (sound, log_mel) = samples.map(Sound::of).unzip();
    Ok(Checked {
        name: utterance.name(),
        group: utterance.group(),
        evidence: Evidence::of(utterance, samples.zip(sound.as_ref()), settings, listening)?,
        signal: signal(settings.view(), samples.zip(log_mel.as_deref())),
        reference: counting.words(&reference)?,
        truth: counting.errors(&reference, &utterance.transcript)?.into(),
        lenient_truth: Counting { normalize: true, ..counting }
            .errors(&reference, &utterance.transcript)?
            .into(),
        labels: settings.tasks().iter().map(|task| utterance.label(&task.field)).collect(),
    })
}

fn advise(all: &[Checked], session: &Session) {
    if all.len() < FEW_UTTERANCES {
        session.warn(Warning::FewUtterances(all.len()));
    }
    let (as_written, normalized) =
        (pooled(all.iter().map(|one| one.truth)), pooled(all.iter().map(|one| one.lenient_truth)));
    Warning::about_style(as_written, normalized).inspect(|own| session.warn(own));
}
