//! Moses lists: `id ||| hypothesis ||| features ||| total`, and perhaps further fields.
//! Marian may put an alignment and word scores before the features.

use std::path::Path;

use talweg_text::{LineReader, TextError, WriteError, write_text};

use super::{Format, NbestList, Origin, TOTAL, Value};

const SEPARATOR: &str = "|||";
const EXPECTED: &str = "expected `id ||| hypothesis ||| features ||| total`, as Moses writes it. \
    Other lists are records, NeMo's beams, or a folder of Kaldi archives";

pub(super) fn read(mut reader: LineReader) -> Result<NbestList, TextError> {
    let mut list = NbestList::new(reader.name(), Format::Moses);
    while let Some(line) = reader.next_line()? {
        if !line.trim().is_empty() {
            add_line(&mut list, line).map_err(|fault| reader.malformed(fault))?;
        }
    }
    Ok(list)
}

fn add_line(list: &mut NbestList, line: &str) -> Result<(), String> {
    let fields: Vec<_> = line.split(SEPARATOR).map(str::trim).collect();
    let (id, text) = match fields[..] {
        [id, text, _, ..] if !id.is_empty() => (id, text),
        _ => return Err(EXPECTED.into()),
    };
    let place = place_of_features(&fields);
    // References go by position, so another order would pair them wrongly.
    if let Some((last, _)) = list.sentences.last().filter(|(last, _)| *last != id) {
        let goes_back =
            matches!((id.parse::<u64>(), last.parse::<u64>()), (Ok(id), Ok(last)) if id <= last);
        if goes_back || list.sentences.contains_key(id) {
            return Err(format!(
                "the id {id:?} comes after {last:?}. Sort the list by id, as `sort -s -n` does"
            ));
        }
    }
    let mut values = Vec::new();
    for (name, numbers) in groups(fields[place]) {
        if numbers.is_empty() {
            return Err(format!("the feature {name:?} has no value"));
        }
        for text in numbers {
            values.push(value(name, text, is_sparse(name))?);
        }
    }
    if let Some(total) = fields.get(place + 1).filter(|total| !total.is_empty()) {
        values.push(value(TOTAL, total, false)?);
    }
    list.push(id, text, values, Origin::Text(line.into()))
}

/// Among a line's fields, of which there are three or more.
fn place_of_features(fields: &[impl AsRef<str>]) -> usize {
    let first_token =
        |place: usize| fields[place].as_ref().split_whitespace().next().unwrap_or_default();
    let is_marians = |place: &usize| {
        first_token(*place) == "WordScores=" || !first_token(*place).contains(['=', ':'])
    };
    let named = (2..fields.len()).find(|place| !is_marians(place));
    named.filter(|&place| first_token(place).ends_with('=')).unwrap_or(2)
}

/// Of the fields after the total, the segmentation has `=` in it, and the word alignment has not.
pub(super) fn alignment(line: &str) -> Option<&str> {
    let is_link = |text: &str| {
        text.split_once('-')
            .is_some_and(|(a, b)| a.parse::<usize>().and(b.parse::<usize>()).is_ok())
    };
    // Marian's alignment is of its own sub-words, and so is of no use.
    let fields: Vec<_> = line.split(SEPARATOR).map(str::trim).collect();
    let mut fields = fields.iter().copied().skip(place_of_features(&fields) + 2);
    fields.find(|field| !field.is_empty() && field.split_whitespace().all(is_link))
}

/// Moses marks a sparse feature by an underscore in its name.
fn is_sparse(name: &str) -> bool {
    name.contains('_')
}

fn value(name: &str, text: &str, is_sparse: bool) -> Result<Value, String> {
    let number =
        text.parse().map_err(|_| format!("the value {text:?} of {name:?} is not a number"))?;
    Ok((name.into(), number, is_sparse))
}

/// Names with their values, from `LM0= -4 -2`, the older `lm: -4 -2`, `LM=-4` or bare numbers.
fn groups(features: &str) -> Vec<(&str, Vec<&str>)> {
    let mut groups: Vec<(_, Vec<_>)> = Vec::new();
    for token in features.split_whitespace() {
        match (token.rsplit_once(['=', ':']), groups.last_mut()) {
            (Some((name, "")), _) => groups.push((name, Vec::new())),
            (Some((name, number)), _) => groups.push((name, vec![number])),
            (None, Some((_, numbers))) => numbers.push(token),
            (None, None) => groups.push(("feature", vec![token])),
        }
    }
    groups
}

pub(super) fn write(list: &NbestList, path: &Path) -> Result<(), WriteError> {
    write_text(path, |out| {
        for hypothesis in list.hypotheses() {
            let Origin::Text(line) = &hypothesis.origin else { continue };
            let mut fields: Vec<_> = line.split(SEPARATOR).map(String::from).collect();
            let place = place_of_features(&fields);
            let is_old_syntax =
                fields[place].split_whitespace().next().is_some_and(|name| name.ends_with(':'));
            let mark = if is_old_syntax { ':' } else { '=' };
            // A list that was written by an earlier run has features of these names already.
            let is_added = |name: &str| list.added().any(|(_, added)| name == added);
            let mut is_stale = false;
            let own = fields[place].split_whitespace().filter(|token| {
                is_stale =
                    token.rsplit_once(['=', ':']).map_or(is_stale, |(name, _)| is_added(name));
                !is_stale
            });
            let added = list
                .added()
                .map(|(index, name)| format!("{name}{mark} {}", hypothesis.features[index] as f32));
            fields[place] =
                format!(" {} ", own.map(String::from).chain(added).collect::<Vec<_>>().join(" "));
            writeln!(out, "{}", fields.join(SEPARATOR).trim_end())?;
        }
        Ok(())
    })
}
