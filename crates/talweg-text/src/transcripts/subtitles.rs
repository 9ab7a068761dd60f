//! SubRip and WebVTT. Two sets of subtitles cut their cues at different places, so a file is one text.

use crate::{LineReader, MAX_LINE_BYTES, TextError};

const ENTITIES: [(&str, &str); 6] =
    [("&nbsp;", " "), ("&lrm;", ""), ("&rlm;", ""), ("&lt;", "<"), ("&gt;", ">"), ("&amp;", "&")];

pub(super) fn is_timing(line: &str) -> bool {
    let is_time = |text: &str| {
        text.trim_start().starts_with(|first: char| first.is_ascii_digit()) && text.contains(':')
    };
    line.split_once("-->").is_some_and(|(start, end)| is_time(start) && is_time(end))
}

pub(super) fn read(mut reader: LineReader) -> Result<String, TextError> {
    // Headers, notes and the names of cues stand before a block's timing, or in a block without one.
    let (mut text, mut is_in_cue, mut has_cue, mut has_other) =
        (String::new(), false, false, false);
    // Where the last line of text starts, if it is a number that may be that of the next cue.
    let mut number = None;
    while let Some(line) = reader.next_line()? {
        if is_timing(line) {
            text.truncate(number.take().unwrap_or(text.len()));
            (is_in_cue, has_cue) = (true, true);
        } else if line.trim().is_empty() {
            // YouTube starts a cue with a line of one space.
            is_in_cue &= !line.is_empty();
            number = None;
        } else if is_in_cue {
            number = line.trim().parse::<u64>().is_ok().then_some(text.len());
            without_markup(line).split_whitespace().for_each(|word| text.extend([" ", word]));
        } else {
            has_other |= !line.starts_with("WEBVTT");
        }
        if text.len() > MAX_LINE_BYTES {
            return Err(reader
                .malformed("subtitles are read as one text, and this is far too long for one"));
        }
    }
    if has_other && !has_cue {
        return Err(reader
            .malformed("the file has no cue with times such as `00:00:01,000 --> 00:00:02,000`"));
    }
    Ok(text.trim_start().into())
}

/// Tags such as `<i>`, `<v Kim>` and `{\an8}` are not spoken.
fn without_markup(line: &str) -> String {
    let mut text = String::from(line);
    for (opening, closing) in [("<", '>'), ("{\\", '}')] {
        let mut parts = text.split(opening);
        let first = parts.next().unwrap_or_default().to_owned();
        text = parts.fold(first, |all, part| match part.split_once(closing) {
            Some((_, after)) if !part.starts_with(' ') => all + after,
            _ => all + opening + part,
        });
    }
    ENTITIES.iter().fold(text, |text, (entity, plain)| text.replace(entity, plain))
}
