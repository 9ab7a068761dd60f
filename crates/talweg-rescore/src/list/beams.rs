//! NeMo's beams: a text, a tab and a score on each line, and equally many lines for each sentence.

use talweg_text::{LineFault, LineReader, Record};

use super::{Format, ListFormat, NbestList, Origin};
use crate::{RescoreError, Result};

pub(super) fn parse(line: &str) -> Option<(&str, f64)> {
    let (text, score) = line.split_once('\t').filter(|_| !line.contains("|||"))?;
    Some((text, score.trim().parse().ok()?))
}

pub(super) fn read(mut reader: LineReader, options: &ListFormat) -> Result<NbestList> {
    let (name, mut beams) = (reader.name().to_owned(), Vec::new());
    while let Some(line) = reader.next_line()? {
        match parse(line).map(|(text, score)| (text.to_owned(), score)) {
            Some((text, score)) => beams.push((reader.line_number(), text, score)),
            None if line.trim().is_empty() => {}
            None => {
                let fault = "expected a text, a tab and a score, as NeMo writes its beams";
                return Err(reader.malformed(fault).into());
            }
        }
    }
    // The best of each sentence comes first, so a score can rise only where a sentence starts.
    let rises = || (1..beams.len()).filter(|&at| beams[at].2 > beams[at - 1].2);
    let fits = |size: &usize| {
        beams.len().is_multiple_of(*size) && rises().all(|at| at.is_multiple_of(*size))
    };
    let divides = |number: &usize| beams.len().is_multiple_of(*number);
    let by_references = options.sentences.filter(divides).map(|count| beams.len() / count);
    // A multiple of the size that tuning met would fit it as well, unless a score rises in between.
    let is_certain =
        |size: &usize| fits(size) && (2..=beams.len() / size).all(|times| !fits(&(times * size)));
    let tuned = options.tuned_beams.filter(|size| *size > 0 && is_certain(size));
    let size = options.beams.or(by_references.filter(fits)).or(tuned).filter(divides);
    let size =
        size.ok_or_else(|| RescoreError::BeamSize { name: name.clone(), lines: beams.len() })?;

    let mut list =
        NbestList { beams: Some(size), ..NbestList::new(&name, Format::Json(Vec::new())) };
    for (index, (line, text, score)) in beams.into_iter().enumerate() {
        let (id, values) = (index / size, vec![("score".into(), score, false)]);
        let record = Record::default().with("id", &id).with("text", &text).with("score", &score);
        let pushed = list.push(&id.to_string(), &text, values, Origin::Record(record));
        pushed.map_err(|fault| LineFault::Malformed(fault).at(&name, line))?;
    }
    Ok(list)
}
