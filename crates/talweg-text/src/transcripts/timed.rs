//! NIST's CTM, with a word on each line, and STM, with a segment. Each channel of a recording is one
//! text, in the order of its times.

use std::ops::Range;

use foldhash::HashMap;
use indexmap::IndexMap;

use super::{TranscriptFormat, Transcripts, plain_words};
use crate::{LineReader, TextError};

const UNSCORED: &str = "ignore_time_segment_in_scoring";

#[derive(Clone, Default)]
pub(super) struct Times {
    /// For each text of a CTM file, the middle of each word.
    words: Vec<Vec<f64>>,
    /// The stretches that an STM file leaves out of the score, by id and in order.
    unscored: HashMap<String, Vec<Range<f64>>>,
}

type Piece = (Range<f64>, String);

/// The recording, its channel, and the words with their time.
pub(super) fn parse(line: &str, is_stm: bool) -> Result<([&str; 2], Piece), &'static str> {
    let fields: Vec<_> = line.split_whitespace().collect();
    let seconds = |text: &str| text.parse::<f64>().ok().filter(|own| own.is_finite());
    match (is_stm, &fields[..]) {
        (false, [recording, channel, start, duration, word, ..]) => {
            if let (Some(start), Some(duration)) = (seconds(start), seconds(duration)) {
                return Ok(([recording, channel], (start..start + duration, word.to_string())));
            }
        }
        (true, [recording, channel, _, start, end, words @ ..]) => {
            if let (Some(start), Some(end)) = (seconds(start), seconds(end)) {
                // Labels such as <o,f0,male> may come first.
                let has_labels = words.first().is_some_and(|first| {
                    first.starts_with('<') && first.ends_with('>') && *first != "<unk>"
                });
                let text = plain_words(words.iter().copied().skip(has_labels.into()))?;
                return Ok(([recording, channel], (start..end, text)));
            }
        }
        _ => {}
    }
    Err(match is_stm {
        true => "expected a recording, a channel, a speaker, a start, an end and the words",
        false => "expected a recording, a channel, a start, a duration and a word",
    })
}

pub(super) fn read(mut reader: LineReader, all: &mut Transcripts) -> Result<(), TextError> {
    let is_stm = all.format == Some(TranscriptFormat::Stm);
    let mut recordings = IndexMap::<String, IndexMap<String, Vec<Piece>>>::new();
    while let Some(line) = reader.next_line()? {
        if line.trim().is_empty() || line.starts_with(";;") {
            continue;
        }
        all.hold(line)?;
        match parse(line, is_stm) {
            Ok(([recording, channel], piece)) => {
                let channels = recordings.entry(recording.into()).or_default();
                channels.entry(channel.into()).or_default().push(piece);
            }
            Err(fault) => return Err(reader.malformed(fault)),
        }
    }
    let mut utterances = Vec::new();
    for (recording, channels) in recordings {
        let is_alone = channels.len() == 1;
        for (channel, mut pieces) in channels {
            let id = if is_alone { recording.clone() } else { format!("{recording} {channel}") };
            pieces.sort_by(|a, b| a.0.start.total_cmp(&b.0.start));
            let unscored = pieces.extract_if(.., |piece| piece.1.eq_ignore_ascii_case(UNSCORED));
            all.times.unscored.insert(id.clone(), unscored.map(|piece| piece.0).collect());
            pieces.retain(|piece| !piece.1.is_empty());
            if !is_stm {
                let middles = pieces.iter().map(|own| own.0.start.midpoint(own.0.end));
                all.times.words.push(middles.collect());
            }
            utterances
                .push((id, pieces.into_iter().map(|piece| piece.1).collect::<Vec<_>>().join(" ")));
        }
    }
    all.set_ids(utterances);
    Ok(())
}

impl Transcripts {
    /// Drops the words that lie where `references` are not to be scored.
    pub(super) fn drop_unscored(&mut self, references: &Self) {
        let texts =
            self.texts.iter_mut().zip(&self.keys[0]).zip(std::mem::take(&mut self.times.words));
        for ((text, (_, id)), times) in texts {
            let Some(gaps) = references.times.unscored.get(id) else { continue };
            let is_scored = |time: f64| {
                gaps[..gaps.partition_point(|gap| gap.start <= time)]
                    .last()
                    .is_none_or(|gap| gap.end <= time)
            };
            let kept = text.split(' ').zip(times).filter(|word| is_scored(word.1));
            *text = kept.map(|word| word.0).collect::<Vec<_>>().join(" ");
        }
    }
}
