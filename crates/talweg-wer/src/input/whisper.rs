//! The JSON of Whisper, whisper.cpp and transformers: the segments of one recording, which lies beside it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use talweg_text::{Record, TextError, compression_of};

use super::Utterance;
use super::utterance::{Dialect, Origin};

const LISTS: [&str; 3] = ["segments", "transcription", "chunks"];
/// Those that cannot be decoded are here too, so that the message can say so.
const AUDIO_EXTENSIONS: [&str; 22] = [
    "wav", "flac", "mp3", "ogg", "m4a", "mp4", "aac", "aiff", "oga", "mkv", "webm", "opus", "wma",
    "mov", "m4v", "m4b", "aif", "caf", "mka", "avi", "3gp", "amr",
];
const PASSED_ON: [&str; 4] = ["speaker", "avg_logprob", "no_speech_prob", "compression_ratio"];

/// In milliseconds.
#[derive(Deserialize)]
struct Offsets {
    from: f64,
    to: f64,
}

#[derive(Deserialize)]
struct Token {
    text: String,
    p: f64,
}

pub(super) fn is_from_whisper_cpp(start: &str) -> bool {
    let rest = start.trim_start().strip_prefix('{').unwrap_or_default();
    rest.trim_start().starts_with("\"systeminfo\"")
}

pub(super) fn is_result(record: &Record, origin: &Origin) -> bool {
    record.find(&origin.transcript_fields()).is_none()
        && record.get::<Vec<serde::de::IgnoredAny>>(&LISTS, "").is_ok()
}

pub(super) fn segments(
    result: &Record,
    origin: &Origin,
) -> Result<Vec<Result<Utterance, TextError>>, TextError> {
    let fault = |fault| origin.fault(result.line, fault);
    let segments: Vec<Record> = result.get(&LISTS, "a list of segments").map_err(fault)?;
    let (stem, recording) = match origin.input.path() {
        Some(path) => recording_beside(path),
        None => (origin.input.to_string().into(), None),
    };
    let no_audio =
        "there is no recording of the same name beside it, such as talk.wav for talk.json";
    let plain = Origin::new(&origin.input, Path::new(""), Arc::default());
    let own = Arc::new(Origin { dialect: Dialect::Whisper, no_audio, ..plain });
    let convert = |(index, segment): (usize, &Record)| {
        let (start, end) = match segment.get::<Offsets>(&["offsets"], "") {
            Ok(offsets) => (offsets.from / 1e3, Some(offsets.to / 1e3)),
            Err(_) if segment.find(&["timestamp"]).is_some() => {
                segment.get(&["timestamp"], "a start in seconds, and an end or null")?
            }
            Err(_) => (segment.number("start")?, Some(segment.number("end")?)),
        };
        let mut record = Record::at(result.line).with("id", &format!("{}-{index}", stem.display()));
        recording.as_ref().inspect(|path| record.set("audio_filepath", &path.to_string_lossy()));
        record.set("offset", &start);
        end.inspect(|end| record.set("duration", &(((end - start).max(0.0) * 1e6).round() / 1e6)));
        record.set("pred_text", &segment.text(&["text"])?.trim());
        // whisper.cpp has no such mean, only the probability of each token and control token.
        if let Ok(tokens) = segment.get::<Vec<Token>>(&["tokens"], "") {
            let words = tokens.iter().filter(|token| !token.text.starts_with("[_"));
            let logs: Vec<_> = words.map(|token| token.p.max(1e-9).ln()).collect();
            record.set("avg_logprob", &(logs.iter().sum::<f64>() / (logs.len() + 1) as f64));
        }
        for field in PASSED_ON {
            if let Ok(value) = segment.get::<serde_json::Value>(&[field], "") {
                record.set(field, &value);
            }
        }
        Ok(record)
    };
    let utterance = |segment| Utterance::new(convert(segment).map_err(fault)?, &own);
    Ok(segments.iter().enumerate().map(utterance).collect())
}

/// The name without `.json`, and the recording. whisper.cpp names its output `talk.wav.json`.
fn recording_beside(path: &Path) -> (PathBuf, Option<PathBuf>) {
    let is_packed = compression_of(path).is_some();
    let stem = if is_packed { path.with_extension("") } else { path.into() }.with_extension("");
    let with = |extension: String| {
        let mut name = stem.clone().into_os_string();
        name.push(format!(".{extension}"));
        PathBuf::from(name)
    };
    let extensions = AUDIO_EXTENSIONS.iter().flat_map(|own| [own.to_string(), own.to_uppercase()]);
    let whole = Some(stem.clone()).filter(|whole| whole != path);
    let found = whole.into_iter().chain(extensions.map(with)).find(|path| path.is_file());
    (stem, found)
}
