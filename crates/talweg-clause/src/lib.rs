//! Cutting text into clauses and labelling them. Internal to talweg: any release may change this API.
//!
//! [`train`] makes a model file from a [`Corpus`], and [`Tagger`] opens one. It streams text or
//! records through [`Tagger::tag`], and is measured by an [`Evaluation`].

pub mod analysis;
mod corpus;
mod cutting;
mod error;
mod evaluation;
mod input;
mod labelling;
mod network;
mod settings;
mod tag;
mod tagger;
mod train;
mod windows;

pub use corpus::Corpus;
pub use error::{ClauseError, Warning};
pub use evaluation::{Comparison, Documents, Evaluation, Figures};
pub use input::{Clause, Format, InputOptions};
pub use labelling::Verdict;
pub use settings::{Architecture, KIND, Recipe, Settings};
pub use tag::{TagOptions, Tagged};
pub use tagger::{BUILT_IN, Tagger, open_file};
pub use train::{Event, Part, TrainOptions, Trained, Trial, train};
