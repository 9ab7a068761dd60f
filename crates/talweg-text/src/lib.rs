//! Reading, tokenising and vocabularies. Internal to talweg: any release may change this API.
//!
//! A [`LineReader`] turns a file into lines, a [`Tokenizer`] turns a line into [`Token`]s, and a
//! [`Vocabulary`] turns words into ids.

mod error;
mod reader;
mod tokenizer;
mod vocabulary;

pub use error::{LineFault, TextError};
pub use reader::{Encoding, LineReader, MAX_LINE_BYTES, source_name};
pub use tokenizer::{Splitting, Token, Tokenizer};
pub use vocabulary::{END_MARK, START_MARK, UNKNOWN_WORD, Vocabulary};
