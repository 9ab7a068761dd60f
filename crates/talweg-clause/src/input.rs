//! Clauses as records: JSON, CSV, TSV, the corpus's XML, or one on each line.

pub(crate) mod predictions;
mod texts;
mod xml;

use std::sync::Arc;

use clap::{Args, ValueEnum};
use talweg_session::not_both;
use talweg_text::{
    Encoding, Faults, Input, Layout, LineFault, LineReader, OnError, Record, RecordReader,
    TextError, field_names,
};

pub(crate) use self::texts::{TextFile, text_files};
use crate::Result;

const TEXT: [&str; 4] = ["text", "clause", "segment", "sentence"];
const LABEL: [&str; 5] = ["label", "se_type", "setype", "type", "class"];
const DOCUMENT: [&str; 4] = ["doc", "document", "doc_id", "document_id"];
const GENRE: [&str; 1] = ["genre"];
/// A longer record is taken for a document. In words and punctuation marks.
pub(crate) const MOST_CLAUSE_TOKENS: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Format {
    /// Plain text
    #[value(alias = "plain")]
    Text,
    /// JSON Lines or a JSON array
    #[value(alias = "jsonl")]
    Json,
    /// CSV or TSV with a header
    #[value(alias = "tsv")]
    Csv,
    /// That of the situation entity corpus
    Xml,
}

/// How clauses are read. A field that is not named goes by its usual names.
#[derive(Args, Clone, Debug, Default)]
#[command(about = None, long_about = None, next_help_heading = "Input")]
pub struct InputOptions {
    /// The field with the text [default: text]
    #[arg(long, value_name = "NAME", alias = "field")]
    pub text_field: Option<String>,
    /// The field with the label [default: label]
    #[arg(long, value_name = "NAME")]
    pub label_field: Option<String>,
    /// The field that names a clause's document [default: doc]
    #[arg(long, value_name = "NAME")]
    pub doc_field: Option<String>,
    /// The field with the genre [default: genre]
    #[arg(long, value_name = "NAME")]
    pub genre_field: Option<String>,
    /// The genre of all the input
    #[arg(long, value_name = "NAME")]
    pub genre: Option<String>,
    /// The input's format [default: by a file's name and first line]
    #[arg(long)]
    pub format: Option<Format>,
    /// The text's encoding
    #[arg(long, default_value = "utf-8", value_name = "NAME")]
    pub encoding: Encoding,
    /// What to do at a line that cannot be read
    #[arg(long, default_value = "stop")]
    pub on_error: OnError,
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
        let mut words = talweg_text::words::words(&self.text);
        if self.text.len() <= MOST_CLAUSE_TOKENS || words.nth(MOST_CLAUSE_TOKENS).is_none() {
            return Ok(());
        }
        Err(self.fault(LineFault::Malformed(format!(
            "a clause may have {MOST_CLAUSE_TOKENS} words and punctuation marks, and this has more. \
             To tag records that are whole documents, add --segment"
        ))))
    }
}

impl InputOptions {
    /// Fails now if the options clash, or if one of `inputs` cannot be opened.
    pub(crate) fn check<'a>(
        &self,
        inputs: impl IntoIterator<Item = &'a Input> + Clone,
    ) -> Result<()> {
        not_both(("--genre", self.genre.is_some()), ("--genre-field", self.genre_field.is_some()))?;
        Input::check_one_stdin(inputs.clone())?;
        Ok(inputs.into_iter().filter(|input| !input.is_folder()).try_for_each(LineReader::check)?)
    }

    pub(crate) fn open(&self, input: &Input) -> Result<(LineReader, Format), TextError> {
        let mut reader = LineReader::open(input, self.encoding)?;
        let format = match self.format {
            Some(format) => format,
            None if input.extension() == "xml" => Format::Xml,
            None if input.path().is_some() && reader.peek()?.starts_with("<?xml") => Format::Xml,
            None => match Layout::of(&mut reader)? {
                Layout::Lines => Format::Text,
                Layout::Json => Format::Json,
                Layout::Table => Format::Csv,
            },
        };
        Ok((reader, format))
    }

    pub(crate) fn remove_text(&self, record: &mut Record) {
        record.remove(&field_names(&self.text_field, &TEXT));
    }

    /// The gold label, if it has one.
    pub(crate) fn label(
        &self,
        record: &Record,
        required: bool,
    ) -> Result<Option<String>, LineFault> {
        let given = record.filled(&field_names(&self.label_field, &LABEL), required)?;
        Ok(given.or_else(|| predictions::typed_over(record)))
    }

    /// Gives a record all that it needs to be corrected and put back in its place: its document, its
    /// genre, its `number` there, and a blank label.
    pub(crate) fn make_correctable(&self, clause: &mut Clause, document: &str, number: usize) {
        let Clause { record, genre, .. } = clause;
        let mut fill = |given, usual: &[&str], value: &str| {
            let names = field_names(given, usual);
            if record.find_filled(&names).is_none() {
                let name = record.find(&names).unwrap_or(names[0]).to_owned();
                record.set(&name, &value);
            }
        };
        fill(&self.doc_field, &DOCUMENT, document);
        genre.iter().for_each(|genre| fill(&self.genre_field, &GENRE, genre));
        fill(&self.label_field, &LABEL, "");
        if record.find_filled(&["begin", predictions::CLAUSE_NUMBER]).is_none() {
            record.set(predictions::CLAUSE_NUMBER, &number);
        }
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
        let streamed = |reader, layout| RecordReader::new(reader, layout, &wanted).map(Box::new);
        let records = match format {
            Format::Text => Records::Streamed(streamed(reader, Layout::Lines)?),
            Format::Json => Records::Streamed(streamed(reader, Layout::Json)?),
            Format::Csv => Records::Streamed(streamed(reader, Layout::Table)?),
            Format::Xml => Records::Whole(xml::read(reader)?.into_iter()),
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
        let mut document = optional(&options.doc_field, &DOCUMENT)?;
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
