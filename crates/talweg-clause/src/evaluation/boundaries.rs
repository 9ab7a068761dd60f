//! Measuring the segmenter. A boundary is the offset of a clause's first letter or digit, and a
//! document's first does not count.

use foldhash::{HashMap, HashSet};
use talweg_metrics::Detection;
use talweg_nn::Engine;
use talweg_text::{Faults, Input, LineFault, TextError};

use crate::corpus::Entry;
use crate::cutting::Cut;
use crate::input::Clauses;
use crate::{Corpus, InputOptions, Result, Tagger};
use talweg_text::words::is_space;

/// Raw texts, by the names of their documents.
pub struct Documents(HashMap<String, String>);

impl Documents {
    pub fn read(
        input: &Input,
        options: &InputOptions,
        faults: &mut Faults,
    ) -> Result<Self, TextError> {
        let options = InputOptions { format: None, genre_field: None, ..options.clone() };
        let (mut records, mut texts) =
            (Clauses::new(options.open(input)?, &options)?, HashMap::default());
        while let Some((document, ())) = records.next(faults, |_| Ok(()))? {
            texts.extend(document.document.map(|name| (name, document.text)));
        }
        Ok(Self(texts))
    }

    /// The text of a document, and where its clauses begin.
    fn locate(&self, entries: &[Entry]) -> Result<(String, Vec<usize>), TextError> {
        let fault =
            |entry: &Entry, fault: &str| entry.clause.fault(LineFault::Malformed(fault.into()));
        let text = entries[0].clause.document.as_ref().and_then(|name| self.0.get(name));
        let text = text.ok_or_else(|| {
            fault(&entries[0], "--documents has no text whose doc is this clause's")
        })?;
        let characters: Vec<_> = text.chars().collect();
        let begin = |entry: &Entry| {
            let first = entry.clause.text.chars().find(|&own| !is_space(own));
            let is_there = |&begin: &usize| {
                first.is_none()
                    || characters.iter().skip(begin).copied().find(|&own| !is_space(own)) == first
            };
            entry.begin.filter(is_there).ok_or_else(|| {
                fault(entry, "with --documents, a clause's begin must say where it lies in its text, in characters")
            })
        };
        Ok((text.clone(), entries.iter().map(begin).collect::<Result<_, _>>()?))
    }
}

fn joined(entries: &[Entry]) -> (String, Vec<usize>) {
    let (mut text, mut begins, mut length) = (String::new(), Vec::new(), 0);
    for Entry { clause, is_glued, .. } in entries {
        let gap = if *is_glued { "" } else { " " };
        text.extend([gap, &clause.text]);
        begins.push(length + gap.len());
        length += gap.len() + clause.text.chars().count();
    }
    (text, begins)
}

/// Without `documents`, on the clauses joined into running text.
pub(super) fn measure(
    engine: &Engine,
    tagger: &Tagger,
    corpus: &Corpus,
    documents: Option<&Documents>,
) -> Result<Option<Detection>> {
    let Some(mut cutter) = tagger.cutter(engine) else { return Ok(None) };
    let boundary =
        |text: &str, begin| text.chars().position(char::is_alphanumeric).map(|at| begin + at);
    let (mut truths, mut found, mut current) = (Vec::new(), Vec::new(), 0);
    let emit = &mut |cut: Cut<usize>| {
        current = cut.opens.unwrap_or(current);
        found.extend(boundary(&cut.text, cut.begin).map(|at| (current, at)));
        Ok(())
    };
    for (index, entries) in corpus.documents().enumerate() {
        let (text, begins) =
            documents.map_or_else(|| Ok(joined(entries)), |own| own.locate(entries))?;
        for (entry, begin) in entries.iter().zip(begins) {
            truths.extend(boundary(&entry.clause.text, begin).map(|at| (index, at)));
        }
        cutter.start(index);
        cutter.feed(&text, emit)?;
    }
    cutter.finish(emit)?;
    let [truths, found] = [truths, found].map(|all| {
        all.chunk_by(|a, b| a.0 == b.0).flat_map(|own| &own[1..]).copied().collect::<HashSet<_>>()
    });
    let right = truths.intersection(&found).count();
    Ok((!truths.is_empty()).then(|| Detection::new(right, truths.len(), found.len())))
}
