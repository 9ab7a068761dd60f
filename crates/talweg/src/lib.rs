//! Small neural language tools that train on a CPU in minutes.
//!
//! A [`Trainer`] makes a language model from text. A [`LanguageModel`] opens one, or one that the
//! `talweg` program made, or an ARPA file. Build with `--release`: without it, both are many times
//! slower.
//!
//! ```
//! use talweg::{LanguageModel, Trainer};
//!
//! # let folder = tempfile::tempdir()?;
//! # std::env::set_current_dir(&folder)?;
//! std::fs::write("corpus.txt", "the river rose\nthe ferry waits\n".repeat(200))?;
//! Trainer::new(["corpus.txt"]).steps(100).train("model.talweg")?;
//!
//! let model = LanguageModel::open("model.talweg")?;
//! let scores = model.score_batch(&["the river rose", "rose river the"]);
//! assert!(scores[0].perplexity() < scores[1].perplexity());
//! assert_eq!(model.next_words("the ferry", 1)[0].word, "waits");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Every command
//!
//! Each command of the program is a function in the module of its task. It takes a struct of options,
//! whose fields are the command's flags, and a [`Session`]. An [`Input`] is a file or data in memory.
//! A result serialises to the command's `--json`. A command with a result for each input hands them
//! to a [`Sink`] as they come.
//!
//! ```
//! use talweg::{Input, Precision, Session, clause};
//!
//! let session = Session::new(None, Precision::Auto)?;
//! let inputs = vec![Input::text("story", "The ferry left at noon. Rivers are wet.")];
//! let mut clauses = Vec::new();
//! clause::tag(&clause::TagOptions { inputs, ..Default::default() }, &session, &mut |tagged| {
//!     clauses.push(tagged);
//!     Ok(())
//! })?;
//! assert_eq!(clauses[1].text, "Rivers are wet.");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A release may add options, so end each struct with `..Default::default()`.

#![warn(missing_docs)]

pub mod clause;
pub mod ctc;
mod error;
mod info;
pub mod lm;
pub mod metrics;
mod model;
pub mod read;
pub mod rescore;
mod score;
pub mod tm;
mod trainer;
pub mod wer;

pub use error::Error;
pub use info::{Info, InfoOptions, info};
pub use model::{LanguageModel, OpenOptions};
pub use score::{Score, WordScore};
pub use talweg_lm::{ModelKind as Architecture, NextWord, Precision, State};
#[doc(hidden)]
pub use talweg_nn::{keep_candle_on_our_threads, settle_candle_threads};
pub use talweg_report::{Summarize, Summary};
pub use talweg_session::{ModelRef, Notice, Progress, Session, Sink};
pub use talweg_text::{
    Content, Encoding, ErrorKind, Input, Layout, OnError, Preprocess, Record, Samples, Splitting,
    Stopped, TextFormat,
};
pub use talweg_train::{Ending, RunOptions, Trained as TrainingResult, parse_time};
pub use trainer::{Trained, Trainer};

/// Runs a command so that its reading gives way when the session is stopped.
fn run<T, E: Into<Error>>(
    session: &Session,
    command: impl FnOnce(&Session) -> Result<T, E>,
) -> Result<T, Error> {
    session.interruption().clone().during(|| command(&session.for_command())).map_err(Into::into)
}
