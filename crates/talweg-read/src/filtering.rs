//! A classifier as `lm filter` uses it.

use std::path::Path;

use talweg_lm::{Classifier, ClassifierError, Labeller};
use talweg_session::{BadOption, Session};
use talweg_text::words::words;
use talweg_text::{FileKind, names};

use crate::batch::Query;
use crate::corpus::Corpus;
use crate::encoded::Encoded;
use crate::input::{LABEL_MARK, sentences_of};
use crate::{Item, KIND, ReadError, Reader, Result};

pub static FOR_FILTERING: Classifier = Classifier {
    kind: FileKind::Model(KIND),
    open: |path, label| open(path, label).map_err(for_filter),
};

fn for_filter(error: ReadError) -> ClassifierError {
    ClassifierError { kind: error.kind(), cause: error.into() }
}

fn open(path: &Path, label: Option<&str>) -> Result<Labeller> {
    let model = Reader::open(path)?;
    if !model.is_classifier() {
        let fault = format!(
            "{} answers questions. To filter, train one on texts and labels alone",
            path.display()
        );
        return Err(BadOption(fault).into());
    }
    let place =
        label.and_then(|own| model.answer_place(own.strip_prefix(LABEL_MARK).unwrap_or(own)));
    let advice = || {
        BadOption(format!(
            "name the label to keep with --label, as one of {}",
            names::list(&model.settings.answers)
        ))
    };
    let place = place.ok_or_else(advice)?;
    Ok(Box::new(move |session, texts| {
        probabilities(session, (&model, place), texts).map_err(for_filter)
    }))
}

/// A text that is too long for the model is judged by its start. An empty one has no chance.
fn probabilities(
    session: &Session,
    (model, label): (&Reader, usize),
    texts: &[&str],
) -> Result<Vec<(f32, u32)>> {
    let (arch, engine) = (model.settings.arch, &session.engine);
    let (mut corpus, mut lengths) = (Corpus::default(), Vec::new());
    for text in texts {
        // Cutting into sentences may split a few words.
        let mut spans = words(text);
        let (read, end) = spans
            .by_ref()
            .take(arch.longest_document() / 2)
            .fold((0, 0), |(read, _), span| (read + 1, span.end));
        lengths.push(read + spans.count() as u32);
        corpus.push(
            &Item { document: sentences_of(&text[..end]), ..Item::default() },
            None,
            arch,
        )?;
    }

    let (data, queries) =
        (Encoded::new(model, &corpus), Vec::from_iter((0..texts.len()).map(Query::clean)));
    let found = engine.install(|| {
        model.ensemble().predict((engine.cpu, &data), &queries, |_, own| own.probabilities[label])
    })?;
    Ok(found
        .into_iter()
        .zip(lengths)
        .map(|(chance, length)| (if length > 0 { chance } else { 0.0 }, length))
        .collect())
}
