//! A record as an utterance. A field is read only when it is asked for, so a model depends on
//! nothing but its own inputs.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use talweg_text::{
    BlankReferences, HYPOTHESIS_FIELDS, Input, LineFault, REFERENCE_FIELDS, Record, SPEAKER_FIELDS,
    Samples, TextError, field_names, id_of,
};

use super::InputOptions;

const AUDIO_FIELDS: [&str; 7] =
    ["audio_filepath", "audio_filename", "audio", "audio_path", "path", "file", "wav"];
const START_FIELDS: [&str; 2] = ["offset", "start"];

/// Whose conventions the times follow.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    /// As in NeMo, a duration of 0 runs to the end.
    Manifest,
    /// A segment may name its channel.
    Kaldi,
    /// The last segment often ends after its recording, or has no end.
    Whisper,
}

/// What the records of one file share.
pub(super) struct Origin {
    pub input: Input,
    /// Where relative paths start, unless they lead to a file only from the working folder.
    pub folder: PathBuf,
    pub options: Arc<InputOptions>,
    pub dialect: Dialect,
    /// Advice for a record without audio.
    pub no_audio: &'static str,
}

impl Origin {
    pub fn new(input: &Input, folder: &Path, options: Arc<InputOptions>) -> Self {
        let no_audio = "the record names no audio. Add an audio_filepath, or name its field with --audio-field";
        let (input, folder) = (input.clone(), folder.into());
        Self { input, folder, options, dialect: Dialect::Manifest, no_audio }
    }

    pub fn transcript_fields(&self) -> Vec<&str> {
        field_names(&self.options.hyp_field, &HYPOTHESIS_FIELDS)
    }

    fn audio_fields(&self) -> Vec<&str> {
        field_names(&self.options.audio_field, &AUDIO_FIELDS)
    }

    /// The samples that came with a record in memory, and the field that names them.
    fn take_sound(&self, record: &Record) -> Option<(String, Arc<Samples>)> {
        if self.input.path().is_some() {
            return None;
        }
        self.audio_fields().into_iter().chain(["audio"]).find_map(|field| {
            let samples = self.input.take_sound(&record.text(&[field]).ok()?)?;
            Some((record.find(&[field])?.into(), samples.into()))
        })
    }

    pub fn fault(&self, line: u64, fault: LineFault) -> TextError {
        fault.at(&self.input.to_string(), line)
    }
}

#[derive(Clone)]
pub(crate) struct Utterance {
    pub record: Record,
    pub transcript: String,
    /// Its recording, if that is in memory.
    pub samples: Option<Arc<Samples>>,
    /// The field that names samples in memory, which means nothing in the output.
    samples_field: Option<String>,
    origin: Arc<Origin>,
}

/// A part of a recording, in seconds.
pub(crate) struct Stretch {
    /// Only a name, if there are `samples`.
    pub path: PathBuf,
    pub samples: Option<Arc<Samples>>,
    pub start: f64,
    pub duration: Option<f64>,
    /// From 0. Without one, all are averaged.
    pub channel: Option<usize>,
    pub may_overrun: bool,
}

impl Utterance {
    pub(super) fn new(record: Record, origin: &Arc<Origin>) -> Result<Self, TextError> {
        let sound = origin.take_sound(&record);
        let transcript = record
            .transcript(&origin.transcript_fields())
            .map_err(|fault| origin.fault(record.line, fault))?;

        let (samples_field, samples) = sound.unzip();
        let is_used = record.find_filled(&origin.audio_fields()) == samples_field.as_deref();
        let samples = samples.filter(|_| is_used);
        Ok(Self { record, transcript, samples, samples_field, origin: origin.clone() })
    }

    /// Its record, with the fields of `results` behind `prefix`.
    pub fn extended(&self, prefix: &str, results: &Record) -> Result<Record, TextError> {
        self.passed_on().extended(&self.origin.input.to_string(), prefix, results)
    }

    /// Its record, with a blank field for the reference if it has none.
    pub fn with_room_for_reference(&self) -> Record {
        let (record, names) =
            (self.passed_on(), field_names(&self.origin.options.ref_field, &REFERENCE_FIELDS));
        if record.find(&names).is_some() { record } else { record.with(names[0], &"") }
    }

    fn passed_on(&self) -> Record {
        let mut record = self.record.clone();
        record.remove(self.samples_field.as_deref().as_slice());
        record
    }

    /// Its id, or else its line.
    pub fn name(&self) -> String {
        let by_file = || {
            let file = self.file()?;
            Some(match self.seconds(&START_FIELDS) {
                Ok(Some(start)) => format!("{file}@{start}"),
                _ => file,
            })
        };
        id_of(&self.record).or_else(by_file).unwrap_or_else(|| format!("line {}", self.record.line))
    }

    /// Its recording, as the record names it.
    pub fn file(&self) -> Option<String> {
        self.record.label(&[self.record.find_filled(&self.origin.audio_fields())?]).ok()
    }

    /// A field as the name of a class. `None` if it is null, blank or missing. Where no field is
    /// named `file`, that is the recording.
    pub fn label(&self, field: &str) -> Option<String> {
        if field == "file" && self.record.find(&[field]).is_none() {
            return self.file();
        }
        self.record.class(field)
    }

    /// Utterances of one group are alike, so they stay together when some are held out.
    pub fn group(&self) -> Option<String> {
        let speaker = SPEAKER_FIELDS.iter().find_map(|field| self.record.class(field));
        speaker.as_deref().map(talweg_text::names::key).or_else(|| self.file())
    }

    pub fn reference(&self) -> Result<String, LineFault> {
        let options = &self.origin.options;
        let text = self.record.transcript(&field_names(&options.ref_field, &REFERENCE_FIELDS))?;
        let is_doubtful = text.trim().is_empty() && !self.transcript.trim().is_empty();
        if is_doubtful && options.blank_references.is_none() {
            return Err(LineFault::BlankReference);
        }
        Ok(text)
    }

    pub(super) fn is_left_out(&self) -> bool {
        self.origin.options.blank_references == Some(BlankReferences::Skip)
            && self.reference().is_ok_and(|text| text.trim().is_empty())
    }

    /// Whether it lacks a duration only because it runs to the end of its recording.
    pub fn is_open_ended(&self) -> bool {
        self.origin.dialect == Dialect::Whisper || self.record.find_filled(&["duration"]).is_some()
    }

    pub fn is_segment(&self) -> bool {
        self.record.find_filled(&START_FIELDS).is_some()
    }

    pub fn duration(&self) -> Result<Option<f64>, LineFault> {
        if let Some(duration) = self.seconds(&["duration"])? {
            return Ok(
                Some(duration).filter(|&own| own > 0.0 || self.origin.dialect != Dialect::Manifest)
            );
        }
        let start = self.seconds(&START_FIELDS)?.unwrap_or(0.0);
        match self.seconds(&["end"])? {
            Some(end) if end < start => {
                Err(LineFault::Malformed("the utterance ends before it starts".into()))
            }
            end => Ok(end.map(|end| end - start)),
        }
    }

    pub fn stretch(&self) -> Result<Stretch, LineFault> {
        let Some(file) = self.file() else {
            let fault =
                format!("{}. A model trained with --no-audio needs none", self.origin.no_audio);
            return Err(LineFault::Malformed(fault));
        };
        if file.ends_with('|') {
            let fault = format!(
                "the audio {file:?} is a command, and talweg runs none. Save its output as a file, and name that"
            );
            return Err(LineFault::Malformed(fault));
        }
        let beside = self.origin.folder.join(&file);
        let is_as_named = self.samples.is_some() || !beside.exists() && Path::new(&file).exists();
        let path = if is_as_named { file.into() } else { beside };
        let channel = self.record.get(&["channel"], "").ok();
        Ok(Stretch {
            path,
            samples: self.samples.clone(),
            start: self.seconds(&START_FIELDS)?.unwrap_or(0.0),
            duration: self.duration()?,
            channel: channel.filter(|_| self.origin.dialect == Dialect::Kaldi),
            may_overrun: self.origin.dialect == Dialect::Whisper,
        })
    }

    pub fn fault(&self, fault: LineFault) -> TextError {
        self.origin.fault(self.record.line, fault)
    }

    fn seconds(&self, names: &[&str]) -> Result<Option<f64>, LineFault> {
        let Some(name) = self.record.find_filled(names) else { return Ok(None) };
        match self.record.number(name)? {
            seconds @ 0.0..1e9 => Ok(Some(seconds)),
            other => Err(LineFault::Malformed(format!(
                "the field {name:?} has {other}, which is no number of seconds"
            ))),
        }
    }
}
