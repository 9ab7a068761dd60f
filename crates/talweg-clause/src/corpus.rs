//! Labelled clauses, held in memory in the order of their documents.

use indexmap::IndexMap;
use talweg_text::{Faults, Input, LineFault, TextError, names};

use crate::input::Clauses;
use crate::input::predictions::CLAUSE_NUMBER;
use crate::{Clause, ClauseError, Format, InputOptions, Result, Settings};
use talweg_text::words::{is_space, words};

#[derive(Clone)]
pub struct Corpus {
    pub name: String,
    pub entries: Vec<Entry>,
}

#[derive(Clone)]
pub struct Entry {
    pub clause: Clause,
    pub label: Option<String>,
    /// In its document, in characters, if the record says.
    pub(crate) begin: Option<usize>,
    /// Whether no space parts it from the clause before.
    pub(crate) is_glued: bool,
}

impl Corpus {
    /// If it `needs_labels`, each file must have a field for them.
    pub fn read(
        inputs: &[Input],
        options: &InputOptions,
        faults: &mut Faults,
        needs_labels: bool,
    ) -> Result<Self> {
        let mut entries = Vec::new();
        for input in inputs {
            let opened = options.open(input)?;
            if opened.1 == Format::Text {
                return Err(ClauseError::NotRecords(input.to_string()));
            }
            let (mut clauses, mut own) = (Clauses::new(opened, options)?, Vec::new());
            while let Some((clause, label)) = clauses.next(faults, |clause| {
                clause.check_length()?;
                options.label(&clause.record, false).map_err(|fault| clause.fault(fault))
            })? {
                let begin = clause.record.number("begin").ok().map(|begin| (begin as u32) as usize);
                own.push(Entry { clause, label, begin, is_glued: false });
            }
            // A file with no label at all has them under another name.
            let has_none = own.iter().all(|entry| entry.label.is_none());
            if let Some(first) = own.first().filter(|_| has_none) {
                let is_required = needs_labels || options.label_field.is_some();
                let label = options.label(&first.clause.record, is_required);
                label.map_err(|fault| first.clause.fault(fault))?;
            }
            let field = options.text_field.as_deref().unwrap_or("text");
            let texts = own.iter().map(|entry| entry.clause.text.as_str());
            TextError::check_not_blank(&input.to_string(), field, texts)?;
            entries.extend(in_order(own));
        }
        Ok(Self { name: Self::name_of(inputs), entries })
    }

    pub(crate) fn name_of(inputs: &[Input]) -> String {
        match inputs {
            [one] => one.to_string(),
            _ => format!("the set of {} files", inputs.len()),
        }
    }

    pub fn labels(&self) -> impl Iterator<Item = &String> {
        self.entries.iter().flat_map(|entry| &entry.label)
    }

    pub(crate) fn genres(&self) -> Vec<String> {
        names::distinct(self.entries.iter().flat_map(|entry| &entry.clause.genre))
    }

    pub(crate) fn documents(&self) -> impl Iterator<Item = &[Entry]> {
        self.entries.chunk_by(|_, next| !next.clause.starts_document)
    }

    pub(crate) fn too_few(&self, found: usize, least: usize) -> ClauseError {
        ClauseError::TooFew { name: self.name.clone(), found, least }
    }

    /// Each clause's class in a model. A label that the model lacks is a fault.
    pub(crate) fn classes(
        &self,
        settings: &Settings,
        faults: &mut Faults,
    ) -> Result<Vec<Option<usize>>> {
        let class = |Entry { clause, label, .. }: &Entry| {
            let Some(label) = label else { return Ok(None) };
            let class = settings.class(label);
            if class.is_none() {
                faults.skip(clause.fault(LineFault::Malformed(format!(
                    "the label {label:?} is not among the model's, which are {}. Correct it, \
                     or leave such clauses unscored with --on-error skip",
                    names::list(&[&settings.labels[..], &settings.rest].concat())
                ))))?;
            }
            Ok(class)
        };
        self.entries.iter().map(class).collect()
    }
}

/// Brings each named document's clauses together, by their offsets or numbers if they have them.
fn in_order(entries: Vec<Entry>) -> impl Iterator<Item = Entry> {
    let (mut documents, mut starts) = (IndexMap::<_, Vec<Entry>>::new(), 0);
    for entry in entries {
        starts += usize::from(entry.clause.starts_document);
        documents.entry(entry.clause.document.clone().ok_or(starts)).or_default().push(entry);
    }
    let number = |entry: &Entry| Some(entry.clause.record.number(CLAUSE_NUMBER).ok()? as u64);
    documents.into_iter().flat_map(move |(name, mut entries)| {
        if name.is_ok() && entries.iter().all(|entry| entry.begin.is_some()) {
            entries.sort_by_key(|entry| entry.begin);
        } else if name.is_ok() && entries.iter().all(|entry| number(entry).is_some()) {
            entries.sort_by_cached_key(number);
        }
        // Without offsets, the clauses themselves show whether the script uses spaces.
        let count = |of: fn(&str) -> usize| {
            entries.iter().map(|entry| of(&entry.clause.text)).sum::<usize>()
        };
        let is_unspaced = 8 * count(|text| text.matches(is_space).count())
            < count(|text| words(text).count().saturating_sub(1));
        let mut last: Option<(Option<usize>, bool)> = None;
        for Entry { clause, begin, is_glued, .. } in &mut entries {
            clause.starts_document = last.is_none();
            *is_glued = last.is_some_and(|(end, ends_in_space)| {
                let touches = end.zip(*begin).map_or(is_unspaced, |(end, begin)| end == begin);
                touches && !ends_in_space && !clause.text.starts_with(is_space)
            });
            let end = begin.map(|begin| begin + clause.text.chars().count());
            last = Some((end, clause.text.ends_with(is_space)));
        }
        entries
    })
}
