use std::io;

use crate::ErrorKind;
use crate::reader::{MAX_LINE_BYTES, MAX_WHOLE_BYTES};

/// Why a text could not be read.
#[derive(Debug, thiserror::Error)]
pub enum TextError {
    #[error("cannot open {name}: {source}. Check the path")]
    Open { name: String, source: io::Error },
    #[error("{name} is a folder. Name the text files in it")]
    Folder { name: String },
    #[error("the folder {0} has no files to read")]
    EmptyFolder(String),
    #[error(
        "{name} looks like plain lines, which have no field {field:?}. Add --format csv or --format \
         json if it has records, or leave out --field"
    )]
    NoRecords { name: String, field: String },
    #[error("cannot read {name} at line {line}: {source}. The file may be damaged or cut off")]
    Read { name: String, line: u64, source: io::Error },
    /// A fault in one line. The reader can go on with the next.
    #[error("{name}, line {line}: {fault}")]
    Line { name: String, line: u64, fault: LineFault },
    /// A fault after which it is not known where the next record starts, so it cannot be skipped.
    #[error("{name}, line {line}: {fault}")]
    Derailed { name: String, line: u64, fault: LineFault },
    #[error("unknown encoding {0:?}. Use a name such as utf-8, latin1, utf-16le or shift_jis")]
    UnknownEncoding(String),
    #[error("{0} is larger than the limit of {MAX_WHOLE_BYTES} bytes. Is it the right file?")]
    TooLarge(String),
    #[error(
        "{name} gives no usable sub-word tokeniser ({cause}). Name a Hugging Face tokenizer.json"
    )]
    Subwords { name: String, cause: String },
    #[error(
        "{name} gives no word vectors: {cause}. Name a file in word2vec's, GloVe's or fastText's .vec format"
    )]
    Vectors { name: String, cause: String },
    #[error("{0} has none of the training data's words. Is it for this language?")]
    NoWordsInCommon(String),
    #[error("{name} has the id {id:?} on two lines. Each utterance needs its own")]
    RepeatedId { name: String, id: String },
    #[error(
        "{} has {} lines or records and {} has {}{example}. Each utterance must be in both, even \
         if it is empty",
        names.0, counts.0, names.1, counts.1
    )]
    Mismatch { names: (String, String), counts: (usize, usize), example: String },
}

/// What is wrong with one line.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum LineFault {
    #[error(
        "the bytes are not valid {0}. If this is text in another encoding, name it with \
         --encoding, such as --encoding latin1; a binary file cannot be used"
    )]
    BadBytes(&'static str),
    #[error(
        "there is a NUL byte, so this looks like a binary file and not like text. If it is \
         UTF-16, add --encoding utf-16le"
    )]
    Binary,
    #[error(
        "the line is longer than the limit of {} MiB. Put one sentence or paragraph on each line",
        MAX_LINE_BYTES >> 20
    )]
    TooLong,
    #[error(
        "the line is longer than the limit of {} MiB. Put each record on a line of its own, as \
         `jq -c '.[]'` does for an array",
        MAX_LINE_BYTES >> 20
    )]
    TooLongForJson,
    #[error(
        "a record is still open here, past the limit of {} MiB. Look for a missing }} above",
        MAX_LINE_BYTES >> 20
    )]
    UnclosedRecord,
    #[error("lines end in a carriage return alone. Save the file with LF or CRLF line ends")]
    CarriageReturns,
    #[error(
        "there is no field {wanted:?}, only {found}. Rename one, or name it with a flag (see --help)"
    )]
    MissingField { wanted: String, found: String },
    #[error(
        "the record has a field {0:?} of its own, which a result would replace. Give the results \
         other names with --prefix, such as --prefix lm_"
    )]
    FieldTaken(String),
    /// The line does not follow its file's format.
    #[error("{0}")]
    Malformed(String),
}

impl TextError {
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Open { source, .. } => source.into(),
            Self::Folder { .. } => ErrorKind::Io,
            Self::UnknownEncoding(_) => ErrorKind::Usage,
            _ => ErrorKind::Data,
        }
    }

    pub(crate) fn derailing(self) -> Self {
        match self {
            Self::Line { name, line, fault } => Self::Derailed { name, line, fault },
            other => other,
        }
    }
}

impl LineFault {
    pub fn at(self, name: &str, line: u64) -> TextError {
        TextError::Line { name: name.into(), line, fault: self }
    }
}
