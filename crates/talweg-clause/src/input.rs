//! Clauses as records: JSON, CSV, TSV, the corpus's XML, or one on each line.

mod xml;

use std::path::Path;
use std::sync::Arc;

use talweg_text::{
    Encoding, Faults, Layout, LineFault, LineReader, Record, RecordReader, TextError, field_names,
    format_extension,
};

const TEXT: [&str; 4] = ["text", "clause", "segment", "sentence"];
const LABEL: [&str; 5] = ["label", "se_type", "setype", "type", "class"];
const DOCUMENT: [&str; 4] = ["doc", "document", "doc_id", "document_id"];
const GENRE: [&str; 1] = ["genre"];
/// A longer record is taken for a document. In words and punctuation marks.
pub(crate) const MOST_CLAUSE_TOKENS: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Records(Layout),
    Xml,
}

/// A field that is not named goes by its usual names.
#[derive(Clone, Debug, Default)]
pub struct InputOptions {
    pub encoding: Encoding,
    pub format: Option<Format>,
    pub text_field: Option<String>,
    pub label_field: Option<String>,
    pub document_field: Option<String>,
    pub genre_field: Option<String>,
    /// For all the input, in place of that field.
    pub genre: Option<String>,
}

#[derive(Clone, Default)]
pub struct Clause {
    pub record: Record,
    /// The name of its file.
    pub source: Arc<str>,
    pub text: String,
    pub document: Option<String>,
    pub genre: Option<String>,
    pub starts_document: bool,
}

impl Clause {
    pub(crate) fn fault(&self, fault: LineFault) -> TextError {
        fault.at(&self.source, self.record.line)
    }

    pub(crate) fn check_length(&self) -> Result<(), TextError> {
        if self.text.len() <= MOST_CLAUSE_TOKENS
            || talweg_text::words::words(&self.text).nth(MOST_CLAUSE_TOKENS).is_none()
        {
            return Ok(());
        }
        Err(self.fault(LineFault::Malformed(format!(
            "a clause may have {MOST_CLAUSE_TOKENS} words and punctuation marks, and this has more. \
             To tag records that are whole documents, add --segment"
        ))))
    }
}

impl InputOptions {
    pub(crate) fn open(&self, path: &Path) -> Result<(LineReader, Format), TextError> {
        let mut reader = LineReader::open(path, self.encoding)?;
        let format = match self.format {
            Some(format) => format,
            None if format_extension(path) == "xml" || reader.peek()?.starts_with("<?xml") => {
                Format::Xml
            }
            None => Format::Records(Layout::of(&mut reader)?),
        };
        Ok((reader, format))
    }

    pub(crate) fn remove_text(&self, record: &mut Record) {
        record.remove(&field_names(&self.text_field, &TEXT));
    }

    /// `None` if it is blank. `further` are other names that will do.
    pub(crate) fn label(
        &self,
        record: &Record,
        further: &[&str],
        required: bool,
    ) -> Result<Option<String>, LineFault> {
        record.filled(&field_names(&self.label_field, &[&LABEL[..], further].concat()), required)
    }
}

/// The clauses of one file.
pub(crate) struct Clauses<'a> {
    options: &'a InputOptions,
    source: Arc<str>,
    records: Records,
    /// The document and the genre of the last.
    last: Option<[Option<String>; 2]>,
}

enum Records {
    Streamed(Box<RecordReader>),
    Whole(std::vec::IntoIter<Record>),
}

impl<'a> Clauses<'a> {
    pub fn new(
        (reader, format): (LineReader, Format),
        options: &'a InputOptions,
    ) -> Result<Self, TextError> {
        let (source, wanted) = (reader.name().into(), field_names(&options.text_field, &TEXT));
        let records = match format {
            Format::Xml => Records::Whole(xml::read(reader)?.into_iter()),
            Format::Records(layout) => {
                Records::Streamed(RecordReader::new(reader, layout, &wanted)?.into())
            }
        };
        Ok(Self { options, source, records, last: None })
    }

    /// The next that passes `check`, with what that gives.
    pub fn next<T>(
        &mut self,
        faults: &mut Faults,
        check: impl Fn(&Clause) -> Result<T, TextError>,
    ) -> Result<Option<(Clause, T)>, TextError> {
        loop {
            let record = match &mut self.records {
                Records::Streamed(reader) => reader.next_record().transpose(),
                Records::Whole(records) => records.next().map(Ok),
            };
            let Some(record) = record else { return Ok(None) };
            let checked = record.and_then(|record| {
                let line = record.line;
                let clause = self.clause(record).map_err(|fault| fault.at(&self.source, line))?;
                check(&clause).map(|found| (clause, found))
            });
            match checked {
                Ok((clause, found)) => {
                    self.last = Some([clause.document.clone(), clause.genre.clone()]);
                    return Ok(Some((clause, found)));
                }
                Err(fault) => faults.skip(fault)?,
            }
        }
    }

    fn clause(&self, record: Record) -> Result<Clause, LineFault> {
        let (options, is_first) = (self.options, self.last.is_none());
        let [last_document, last_genre] = self.last.clone().unwrap_or_default();
        let text = field_names(&options.text_field, &TEXT);
        let text = record.text(&text).or_else(|fault| record.label(&text).or(Err(fault)))?;
        let optional =
            |given, usual| record.filled(&field_names(given, usual), is_first && given.is_some());
        let mut document = optional(&options.document_field, &DOCUMENT)?;
        let mut genre = options.genre.clone().or(optional(&options.genre_field, &GENRE)?);
        // A spreadsheet may name a document on its first row alone.
        if document.is_none() && last_document.is_some() {
            (document, genre) = (last_document.clone(), genre.or(last_genre.clone()));
        }
        let key = |name: &Option<String>| name.as_deref().map(talweg_text::names::key);
        let starts_document = is_first
            || document != last_document && key(&document) != key(&last_document)
            || document.is_none() && key(&genre) != key(&last_genre);
        Ok(Clause { record, source: self.source.clone(), text, document, genre, starts_document })
    }
}
