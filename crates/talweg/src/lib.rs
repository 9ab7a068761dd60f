//! Neural language models that train on a CPU in minutes, and score text fast.
//!
//! A [`Trainer`] makes a model file from text. A [`LanguageModel`] opens one, or one that the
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

#![warn(missing_docs)]

mod error;
mod model;
mod score;
mod trainer;

pub use error::Error;
pub use model::{LanguageModel, OpenOptions};
pub use score::{NextWord, Score, WordScore};
pub use talweg_text::ErrorKind;
pub use trainer::{Architecture, Trained, Trainer};
