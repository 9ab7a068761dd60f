//! The one reader of records: JSON Lines, a JSON array, CSV or TSV, or else plain lines.

mod json;
mod record;
mod repair;
mod table;
mod totals;

pub use record::{Record, field_names};

use crate::{LineReader, TextError};

/// How a file holds its records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Layout {
    /// A text on each line
    #[value(name = "text", alias = "plain")]
    Lines,
    /// JSON Lines or a JSON array
    #[value(aliases = ["jsonl", "manifest"])]
    Json,
    /// CSV or TSV with a header
    #[value(name = "csv", alias = "tsv")]
    Table,
}

impl Layout {
    /// By the file's name, or else by whether its first line opens a JSON record.
    pub fn of(reader: &mut LineReader) -> Result<Self, TextError> {
        Ok(match reader.extension.clone().as_str() {
            _ if reader.is_plain => Self::Lines,
            "json" | "jsonl" | "ndjson" => Self::Json,
            "csv" | "tsv" => Self::Table,
            _ if json::opens_a_record(reader)? => Self::Json,
            _ => Self::Lines,
        })
    }
}

pub struct RecordReader {
    source: Source,
}

enum Source {
    Lines(LineReader, String),
    Json(json::JsonRecords),
    Table(table::TableRecords),
}

impl RecordReader {
    /// A table's header is its first row with one of the `wanted` fields. A plain line becomes a
    /// record with the first of them.
    pub fn new(reader: LineReader, layout: Layout, wanted: &[&str]) -> Result<Self, TextError> {
        let source = match layout {
            Layout::Lines => Source::Lines(reader, wanted[0].into()),
            Layout::Json => Source::Json(json::JsonRecords::new(reader)),
            Layout::Table => Source::Table(table::TableRecords::new(reader, wanted)?),
        };
        Ok(Self { source })
    }

    pub fn name(&self) -> &str {
        self.lines().name()
    }

    pub(crate) fn lines(&self) -> &LineReader {
        match &self.source {
            Source::Lines(reader, _) => reader,
            Source::Json(records) => &records.reader,
            Source::Table(records) => &records.reader,
        }
    }

    /// The next record, or `None` at the end. After a [`TextError::Line`], reading can go on.
    pub fn next_record(&mut self) -> Result<Option<Record>, TextError> {
        match &mut self.source {
            Source::Lines(reader, field) => {
                let line = reader.line_number() + 1;
                Ok(reader.next_line()?.map(|text| Record::at(line).with(field, &text)))
            }
            Source::Json(records) => records.next(),
            Source::Table(records) => records.next(),
        }
    }
}
