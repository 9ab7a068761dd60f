//! The texts of a file or a folder: its plain lines, or one field of each of its records.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use same_file::Handle;
use walkdir::{DirEntry, WalkDir};

use crate::{Encoding, Layout, LineReader, Record, RecordReader, TextError, source_name};

const USUAL_FIELD: &str = "text";
/// Models and checkpoints, which people save beside their texts.
const OWN_EXTENSIONS: [&str; 3] = ["talweg", "checkpoint", "previous"];

/// How files hold their texts.
#[derive(Clone, Debug, Default)]
pub struct TextFormat {
    pub encoding: Encoding,
    /// `None` tells it from each file.
    pub layout: Option<Layout>,
    /// The field of a record that has its text, if that is not `text`.
    pub field: Option<String>,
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
    files_to_come: std::vec::IntoIter<PathBuf>,
}

enum Source {
    /// They do not go through records, which would double the time of fast scoring.
    Lines(LineReader),
    Records(RecordReader),
}

impl DocumentReader {
    /// Opens a file, the [`files_of`] a folder, or standard input for `-`.
    pub fn open(path: &Path, format: &TextFormat) -> Result<Self, TextError> {
        let mut files = files_of(path)?.into_iter();
        let first = files.next().ok_or_else(|| TextError::EmptyFolder(source_name(path)))?;
        let reader = Self::new(LineReader::open(&first, format.encoding)?, format)?;
        Ok(Self {
            file: (first != path).then(|| reader.name().into()),
            files_to_come: files,
            ..reader
        })
    }

    pub fn new(reader: LineReader, format: &TextFormat) -> Result<Self, TextError> {
        let source = Source::new(reader, format)?;
        Ok(Self { format: format.clone(), source, file: None, files_to_come: Default::default() })
    }

    /// Fails now if a file of `path` cannot be opened.
    pub fn check(path: &Path) -> Result<(), TextError> {
        files_of(path)?.iter().try_for_each(|file| LineReader::check(file))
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
                return Ok(Some(Document { file: self.file.clone(), ..document }));
            }
            let Some(path) = self.files_to_come.next() else { return Ok(None) };
            self.source =
                Source::new(LineReader::open(&path, self.format.encoding)?, &self.format)?;
            self.file = Some(self.name().into());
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
                let text = reader.next_line()?.map(String::from);
                Ok(text.map(|text| Document {
                    text,
                    file: None,
                    line: reader.line_number(),
                    record: None,
                }))
            }
            Self::Records(reader) => {
                let Some(record) = reader.next_record()? else { return Ok(None) };
                let text =
                    record.text(&[field]).map_err(|fault| fault.at(reader.name(), record.line))?;
                Ok(Some(Document { text, file: None, line: record.line, record: Some(record) }))
            }
        }
    }
}

/// The files in and below a folder, by their names, without hidden ones and talweg's own. Any
/// other path is its only file.
pub fn files_of(path: &Path) -> Result<Vec<PathBuf>, TextError> {
    if path == Path::new("-") || !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let is_wanted = |entry: &DirEntry| {
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        let is_own = entry
            .path()
            .extension()
            .is_some_and(|found| OWN_EXTENSIONS.iter().any(|&own| found == own));
        entry.depth() == 0 || !(is_hidden || is_own)
    };
    // After `> folder/scores.txt`, a command would read its own output for ever.
    let outputs: Vec<_> = [Handle::stdout(), Handle::stderr()].into_iter().flatten().collect();
    let is_output = |file: &Path| Handle::from_path(file).is_ok_and(|own| outputs.contains(&own));
    let mut files = Vec::new();
    for entry in WalkDir::new(path)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_wanted)
    {
        let entry = entry.map_err(|error| TextError::Open {
            name: source_name(error.path().unwrap_or(path)),
            source: error.into(),
        })?;
        if entry.file_type().is_file() && !is_output(entry.path()) {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}
