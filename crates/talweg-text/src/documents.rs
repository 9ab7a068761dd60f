//! The texts of a file or a folder: its plain lines, or one field of each of its records.

use std::sync::Arc;

use crate::{Encoding, Input, Layout, LineReader, Record, RecordReader, TextError};

const USUAL_FIELD: &str = "text";

/// How files hold their texts.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct TextFormat {
    /// The field of a record that holds its text [default: text]
    #[arg(long, value_name = "NAME", alias = "text-field")]
    pub field: Option<String>,
    /// The text's format [default: by each file's name and first line]
    #[arg(long = "format", value_name = "FORMAT")]
    pub layout: Option<Layout>,
    /// The text's encoding
    #[arg(long, default_value = "utf-8", value_name = "NAME")]
    pub encoding: Encoding,
}

impl TextFormat {
    pub fn field(&self) -> &str {
        self.field.as_deref().unwrap_or(USUAL_FIELD)
    }
}

pub struct Document {
    /// That of a record may have several lines.
    pub text: String,
    /// The name of its file, if that is one of a folder's.
    pub file: Option<Arc<str>>,
    /// Whether it is the first of a file that follows another.
    pub starts_file: bool,
    /// Where it starts in its file, from 1.
    pub line: u64,
    /// `None` for a plain line.
    pub record: Option<Record>,
}

impl Document {
    /// About the memory that it takes.
    pub fn size_in_bytes(&self) -> usize {
        self.record.as_ref().map_or(self.text.len(), Record::size_in_bytes)
    }
}

pub struct DocumentReader {
    format: TextFormat,
    source: Source,
    /// In a folder, the file that is being read and those after it.
    file: Option<Arc<str>>,
    files_to_come: std::vec::IntoIter<Input>,
    /// Since the last document.
    has_changed_file: bool,
}

enum Source {
    /// They do not go through records, which would double the time of fast scoring.
    Lines(LineReader),
    Records(RecordReader),
}

impl DocumentReader {
    /// A folder stands for its [files](Input::files).
    pub fn open(input: impl Into<Input>, format: &TextFormat) -> Result<Self, TextError> {
        let input = input.into();
        let mut files = input.files()?.into_iter();
        let first = files.next().ok_or_else(|| TextError::EmptyFolder(input.to_string()))?;
        let reader = Self::new(LineReader::open(&first, format.encoding)?, format)?;
        let file = input.is_folder().then(|| reader.name().into());
        Ok(Self { file, files_to_come: files, ..reader })
    }

    pub fn new(reader: LineReader, format: &TextFormat) -> Result<Self, TextError> {
        let source = Source::new(reader, format)?;
        Ok(Self {
            format: format.clone(),
            source,
            file: None,
            files_to_come: Default::default(),
            has_changed_file: false,
        })
    }

    /// Fails now if a file of `input` cannot be opened.
    pub fn check(input: &Input) -> Result<(), TextError> {
        input.files()?.iter().try_for_each(LineReader::check)
    }

    /// Of the file that gave the last document.
    pub fn name(&self) -> &str {
        self.lines().name()
    }

    /// Whether the next document has yet to arrive, as when a program awaits each answer.
    pub fn is_drained(&self) -> bool {
        self.files_to_come.len() == 0 && self.lines().is_drained()
    }

    /// The next document, or `None` at the end. After a [`TextError::Line`], reading can go on.
    pub fn next_document(&mut self) -> Result<Option<Document>, TextError> {
        loop {
            if let Some(document) = self.source.next(self.format.field())? {
                let starts_file = std::mem::take(&mut self.has_changed_file);
                return Ok(Some(Document { file: self.file.clone(), starts_file, ..document }));
            }
            let Some(path) = self.files_to_come.next() else { return Ok(None) };
            self.source =
                Source::new(LineReader::open(&path, self.format.encoding)?, &self.format)?;
            (self.file, self.has_changed_file) = (Some(self.name().into()), true);
        }
    }

    fn lines(&self) -> &LineReader {
        match &self.source {
            Source::Lines(reader) => reader,
            Source::Records(reader) => reader.lines(),
        }
    }
}

impl Source {
    fn new(reader: LineReader, format: &TextFormat) -> Result<Self, TextError> {
        let (mut reader, field) = (reader.streamed(), format.field());
        match format.layout.map_or_else(|| Layout::of(&mut reader), Ok)? {
            Layout::Lines if format.layout.is_none() && field != USUAL_FIELD => {
                Err(TextError::NoRecords { name: reader.name().into(), field: field.into() })
            }
            Layout::Lines => Ok(Self::Lines(reader)),
            // To skip a table's header would be to skip the whole file.
            layout => RecordReader::new(reader, layout, &[field])
                .map(Self::Records)
                .map_err(TextError::derailing),
        }
    }

    fn next(&mut self, field: &str) -> Result<Option<Document>, TextError> {
        match self {
            Self::Lines(reader) => {
                let Some(text) = reader.next_line()?.map(String::from) else { return Ok(None) };
                Ok(Some(Document {
                    text,
                    file: None,
                    starts_file: false,
                    line: reader.line_number(),
                    record: None,
                }))
            }
            Self::Records(reader) => {
                let Some(record) = reader.next_record()? else { return Ok(None) };
                let text =
                    record.text(&[field]).map_err(|fault| fault.at(reader.name(), record.line))?;
                Ok(Some(Document {
                    text,
                    file: None,
                    starts_file: false,
                    line: record.line,
                    record: Some(record),
                }))
            }
        }
    }
}
