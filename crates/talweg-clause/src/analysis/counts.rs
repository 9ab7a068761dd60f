//! How many clauses of each type each document and genre has.

use std::path::Path;

use indexmap::IndexMap;
use serde::Serialize;
use talweg_text::{Record, Sheet, WriteError};

use super::Labelled;
use crate::Corpus;
use crate::evaluation::by_genre;

/// Of a document, of a genre or of the whole.
#[derive(Clone, Debug, Serialize)]
pub struct Counts {
    pub doc: Option<String>,
    pub genre: Option<String>,
    pub clauses: usize,
    /// How many of them go by a gold label. The others go by a predicted one.
    pub gold: usize,
    pub counts: IndexMap<String, usize>,
}

impl Counts {
    fn of(
        corpus: &Corpus,
        (labels, classes): Labelled,
        indices: impl Iterator<Item = usize>,
    ) -> Self {
        let counts = labels.iter().map(|label| (label.clone(), 0)).collect();
        let mut own = Self { doc: None, genre: None, clauses: 0, gold: 0, counts };
        for (index, class) in indices.filter_map(|index| Some((index, classes[index]?))) {
            own.clauses += 1;
            own.gold += usize::from(corpus.entries[index].label.is_some());
            own.counts[class] += 1;
        }
        own
    }

    pub(super) fn of_documents(corpus: &Corpus, labelled: Labelled) -> Vec<Self> {
        let mut end = 0;
        let of_document = |entries: &[crate::corpus::Entry]| {
            let (first, start) = (&entries[0].clause, end);
            end += entries.len();
            let doc = Some(first.document.clone().unwrap_or_else(|| first.source.to_string()));
            Self { doc, genre: first.genre.clone(), ..Self::of(corpus, labelled, start..end) }
        };
        corpus.documents().map(of_document).collect()
    }

    fn record(&self, level: &str) -> Record {
        let mut record = (Record::default()
            .with("level", &level)
            .with("doc", &self.doc)
            .with("genre", &self.genre))
        .with("clauses", &self.clauses)
        .with("gold", &self.gold)
        .with("predicted", &(self.clauses - self.gold));
        self.counts.iter().for_each(|(label, count)| record.set(&format!("n_{label}"), count));
        for (label, &count) in &self.counts {
            record.set(&format!("share_{label}"), &(count as f64 / self.clauses.max(1) as f64));
        }
        record
    }
}

/// A row for each document, for each genre, and for the whole.
pub(super) fn save_table(
    path: &Path,
    documents: &[Counts],
    corpus: &Corpus,
    labelled: Labelled,
) -> Result<(), WriteError> {
    let mut records: Vec<_> = documents.iter().map(|own| own.record("document")).collect();
    for (genre, indices) in by_genre(corpus) {
        records.push(
            Counts { genre, ..Counts::of(corpus, labelled, indices.into_iter()) }.record("genre"),
        );
    }
    records.push(Counts::of(corpus, labelled, 0..corpus.entries.len()).record("all"));

    let mut sheet = Sheet::default();
    let added = records.iter().try_for_each(|record| sheet.add(record));
    added.map_err(|source| WriteError::Io { path: path.into(), source })?;
    sheet.save(path)
}
