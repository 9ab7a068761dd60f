//! A record as an utterance. A field is read only when it is asked for, so a model depends on
//! nothing but its own inputs.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use talweg_text::{
    BlankReferences, HYPOTHESIS_FIELDS, LineFault, REFERENCE_FIELDS, Record, TextError,
    field_names, id_of, source_name,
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
#[derive(Clone)]
pub(super) struct Origin {
    pub path: PathBuf,
    /// Where relative paths start, unless they lead to a file only from the working folder.
    pub folder: PathBuf,
    pub options: InputOptions,
    pub dialect: Dialect,
    /// Advice for a record without audio.
    pub no_audio: &'static str,
}

impl Origin {
    pub fn new(path: &Path, folder: &Path, options: &InputOptions) -> Self {
        let no_audio = "the record names no audio. Add an audio_filepath, or name its field with --audio-field";
        Self {
            path: path.into(),
            folder: folder.into(),
            options: options.clone(),
            dialect: Dialect::Manifest,
            no_audio,
        }
    }

    pub fn transcript_fields(&self) -> Vec<&str> {
        field_names(&self.options.transcript_field, &HYPOTHESIS_FIELDS)
    }

    pub fn fault(&self, line: u64, fault: LineFault) -> TextError {
        fault.at(&source_name(&self.path), line)
    }
}

#[derive(Clone)]
pub struct Utterance {
    pub record: Record,
    pub transcript: String,
    origin: Arc<Origin>,
}

/// A part of a recording, in seconds.
pub(crate) struct Stretch {
    pub path: PathBuf,
    pub start: f64,
    pub duration: Option<f64>,
    /// From 0. Without one, all are averaged.
    pub channel: Option<usize>,
    pub may_overrun: bool,
}

impl Utterance {
    pub(super) fn new(record: Record, origin: &Arc<Origin>) -> Result<Self, TextError> {
        let transcript = record
            .transcript(&origin.transcript_fields())
            .map_err(|fault| origin.fault(record.line, fault))?;
        Ok(Self { record, transcript, origin: origin.clone() })
    }

    /// The name of the file that lists it.
    pub fn source(&self) -> String {
        source_name(&self.origin.path)
    }

    /// Its id, or else its line.
    pub fn name(&self) -> String {
        let by_file = || {
            self.file().map(|file| {
                self.seconds(&START_FIELDS)
                    .ok()
                    .flatten()
                    .map_or(file.clone(), |start| format!("{file}@{start}"))
            })
        };
        id_of(&self.record).or_else(by_file).unwrap_or_else(|| format!("line {}", self.record.line))
    }

    /// Its recording, as the record names it.
    pub fn file(&self) -> Option<String> {
        self.record
            .label(&[self
                .record
                .find_filled(&field_names(&self.origin.options.audio_field, &AUDIO_FIELDS))?])
            .ok()
    }

    /// A field as the name of a class. `None` if it is null, blank or missing. Where no field is
    /// named `file`, that is the recording.
    pub fn label(&self, field: &str) -> Option<String> {
        if field == "file" && self.record.find(&[field]).is_none() {
            return self.file();
        }
        let field = [self.record.find_filled(&[field])?];
        self.record
            .label(&field)
            .or_else(|_| self.record.get::<bool>(&field, "").map(|flag| flag.to_string()))
            .ok()
    }

    /// Utterances of one group are alike, so they stay together when some are held out.
    pub(crate) fn group(&self) -> Option<String> {
        let speaker = self.label("speaker").or_else(|| self.label("speaker_id"));
        speaker.as_deref().map(talweg_text::names::key).or_else(|| self.file())
    }

    pub(crate) fn reference(&self) -> Result<String, LineFault> {
        let options = &self.origin.options;
        let text =
            self.record.transcript(&field_names(&options.reference_field, &REFERENCE_FIELDS))?;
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
    pub(crate) fn is_open_ended(&self) -> bool {
        self.origin.dialect == Dialect::Whisper || self.record.find_filled(&["duration"]).is_some()
    }

    pub fn is_segment(&self) -> bool {
        self.record.find_filled(&START_FIELDS).is_some()
    }

    pub(crate) fn duration(&self) -> Result<Option<f64>, LineFault> {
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

    pub(crate) fn stretch(&self) -> Result<Stretch, LineFault> {
        let Some(file) = self.file() else {
            return Err(LineFault::Malformed(format!(
                "{}. A model trained with --no-audio needs none",
                self.origin.no_audio
            )));
        };
        if file.ends_with('|') {
            let fault = format!(
                "the audio {file:?} is a command, and talweg runs none. Save its output as a file, and name that"
            );
            return Err(LineFault::Malformed(fault));
        }
        let beside = self.origin.folder.join(&file);
        let path = if !beside.exists() && Path::new(&file).exists() { file.into() } else { beside };
        let channel = self.record.get(&["channel"], "").ok();
        Ok(Stretch {
            path,
            start: self.seconds(&START_FIELDS)?.unwrap_or(0.0),
            duration: self.duration()?,
            channel: channel.filter(|_| self.origin.dialect == Dialect::Kaldi),
            may_overrun: self.origin.dialect == Dialect::Whisper,
        })
    }

    pub(crate) fn fault(&self, fault: LineFault) -> TextError {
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
