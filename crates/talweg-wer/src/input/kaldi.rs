//! A Kaldi data folder: `wav.scp`, `segments`, `text`, `utt2spk`, and the recogniser's transcripts.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use talweg_text::{Input, LineFault, LineReader, Record, TextError, source_name};

use super::utterance::{Dialect, Origin};
use super::{InputOptions, Utterance};
use crate::{Result, WerError};

/// For each id, its line's number and the rest of that line.
type Table = IndexMap<String, (u64, String)>;

const TRANSCRIPTS: [&str; 2] = ["hyp", "hyp.txt"];

/// Those that [`read`] may open.
pub(super) fn files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let names = ["wav.scp", "segments", "text", "utt2spk"].into_iter().chain(TRANSCRIPTS);
    names.map(|name| folder.join(name)).filter(|path| path.exists())
}

/// In the order of the transcripts, whose lines messages name.
pub(super) fn read(
    folder: &Path,
    options: &InputOptions,
) -> Result<Vec<Result<Utterance, TextError>>> {
    let own = TRANSCRIPTS.iter().map(|name| folder.join(name)).find(|path| path.exists());
    let Some(path) = options.hyp.clone().or(own.map(Input::from)) else {
        let is_kaldi = ["wav.scp", "text"].iter().any(|name| folder.join(name).exists());
        let error = if is_kaldi { WerError::NoHypotheses } else { WerError::NotKaldi };
        return Err(error(folder.into()));
    };
    let optional = |name| {
        let path = folder.join(name);
        path.exists().then(|| table(&path.into(), options)).transpose()
    };
    let (recordings, segments) = (optional("wav.scp")?, optional("segments")?);
    let extras = [("text", optional("text")?), ("speaker", optional("utt2spk")?)];
    let transcripts = table(&path, options)?;
    let own =
        InputOptions { blank_references: options.blank_references, ..InputOptions::default() };
    let (plain, no_audio) = (Origin::new(&path, folder, own.into()), "the folder has no wav.scp");
    let origin = Arc::new(Origin { dialect: Dialect::Kaldi, no_audio, ..plain });
    let lacks = |name: &str, id: &str| {
        LineFault::Malformed(format!("{} has no line for {id:?}", folder.join(name).display()))
    };

    let utterance = |(id, (line, transcript)): (&String, &(u64, String))| {
        let (mut record, mut recording) = (Record::at(*line).with("id", id), id.as_str());
        if let Some(segments) = &segments {
            let (at, segment) =
                segments.get(id).ok_or_else(|| origin.fault(*line, lacks("segments", id)))?;
            let (start, end, channel);
            Segment { recording, start, end, channel } = parse_segment(segment)
                .map_err(|fault| fault.at(&source_name(&folder.join("segments")), *at))?;
            channel.inspect(|channel| record.set("channel", channel));
            record.set("offset", &start);
            end.inspect(|end| record.set("duration", &(((end - start) * 1e6).round() / 1e6)));
        }
        if let Some(recordings) = &recordings {
            let (_, file) = recordings
                .get(recording)
                .ok_or_else(|| origin.fault(*line, lacks("wav.scp", recording)))?;
            record.set("audio_filepath", file);
        }
        for (field, table) in &extras {
            if let Some((_, value)) = table.as_ref().and_then(|table| table.get(id)) {
                record.set(field, value);
            }
        }
        Utterance::new(record.with("pred_text", transcript), &origin)
    };
    let mut utterances: Vec<_> = transcripts.iter().map(utterance).collect();
    let (name, listed) =
        if segments.is_some() { ("segments", &segments) } else { ("wav.scp", &recordings) };
    for (id, (line, _)) in
        listed.iter().flatten().filter(|entry| !transcripts.contains_key(entry.0))
    {
        let fault = format!("{path} has no line for {id:?}. An empty transcript needs its id too");
        utterances
            .push(Err(LineFault::Malformed(fault).at(&source_name(&folder.join(name)), *line)));
    }
    Ok(utterances)
}

struct Segment<'a> {
    recording: &'a str,
    start: f64,
    end: Option<f64>,
    channel: Option<usize>,
}

/// An end of -1 is the end of the recording.
fn parse_segment(text: &str) -> Result<Segment<'_>, LineFault> {
    let fields: Vec<_> = text.split_whitespace().collect();
    if let [recording, start, end] | [recording, start, end, _] = fields[..]
        && let (Ok(start @ 0.0..1e9), Ok(end @ -1.0..1e9)) = (start.parse(), end.parse())
        && let Ok(channel) = fields.get(3).map(|channel| channel.parse()).transpose()
        && (end >= start || end == -1.0)
    {
        return Ok(Segment { recording, start, end: (end >= start).then_some(end), channel });
    }
    Err(LineFault::Malformed(
        "expected an utterance's id, its recording's, a start and a later end in seconds, and perhaps a channel from 0".into(),
    ))
}

fn table(input: &Input, options: &InputOptions) -> Result<Table, TextError> {
    let (mut reader, mut table) = (LineReader::open(input, options.encoding)?, Table::new());
    while let Some(line) = reader.next_line().map(|line| line.map(|line| line.trim().to_owned()))? {
        let (id, rest) = line.split_once(char::is_whitespace).unwrap_or((&line, ""));
        if !id.is_empty()
            && table.insert(id.into(), (reader.line_number(), rest.trim().into())).is_some()
        {
            return Err(TextError::RepeatedId { name: reader.name().into(), id: id.into() });
        }
    }
    Ok(table)
}
