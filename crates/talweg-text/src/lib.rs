//! Reading and writing, tokenising and vocabularies. Internal to talweg: any release may change
//! this API.
//!
//! A [`LineReader`] turns a file into lines and a [`RecordReader`] those into records. A
//! [`DocumentReader`] gives the texts of either. A [`Tokenizer`] turns a line into [`Token`]s,
//! and a [`Vocabulary`] turns words into ids.

mod claim;
mod documents;
mod error;
mod error_kind;
mod faults;
mod input;
mod interruption;
pub mod names;
pub mod office;
mod output;
pub mod parquet;
mod reader;
mod records;
mod sentences;
mod sheet;
mod subwords;
mod tokenizer;
mod transcripts;
mod vectors;
mod vocabulary;
mod word_pairs;
pub mod words;
mod wrapping;

pub use claim::Claim;
pub use documents::{Document, DocumentReader, TextFormat};
pub use error::{LineFault, TextError};
pub use error_kind::ErrorKind;
pub use faults::{Faults, OnError};
pub use input::{Content, Input, Samples};
pub use interruption::{Interruption, InterruptionGuard, Stopped};
pub use output::{
    CHECKPOINT_EXTENSION, FileKind, Output, TemporaryFile, WriteError, check_distinct_outputs,
    check_outputs, compression_of, destination, folder_of, format_extension,
    remove_temporary_files_and, write_file, write_text,
};
pub use reader::{Encoding, LineReader, MAX_LINE_BYTES, Source, source_name};
pub use records::{Layout, Record, RecordReader, field_names};
pub use sentences::{is_sentence_mark, sentences};
pub use sheet::Sheet;
pub use subwords::{HubTokenizer, Subwords, WORD_START};
pub use tokenizer::{
    Preprocess, Splitting, TextKind, Token, Tokenizer, split_chunk, with_straight_quotes,
};
pub use transcripts::{
    BlankReferences, HYPOTHESIS_FIELDS, ID_FIELDS, Paired, Pairing, PairingError, REFERENCE_FIELDS,
    SPEAKER_FIELDS, TranscriptFormat, Transcripts, id_of,
};
pub use vectors::WordVectors;
pub use vocabulary::{END_MARK, START_MARK, UNKNOWN_WORD, Vocabulary};
pub use word_pairs::WordPair;
pub use wrapping::{paragraphs, unwrapped};
