//! Cutting text into clauses and labelling them. Internal to talweg: any release may change this API.
//!
//! Each command is a function: [`train`], [`tag`], [`evaluate`], [`analyze`] and [`quantize`]. The model
//! is a [`Tagger`].

mod analysis;
mod corpus;
mod cutting;
mod description;
mod ensemble;
mod error;
mod evaluation;
mod glossary;
mod input;
mod language;
mod memory;
mod network;
mod quantize;
mod settings;
mod tag;
mod tagger;
mod train;
mod windows;

pub use analysis::{
    Analysis, AnalyzeOptions, Attention, Counts, Divergence, Genre, Genres, Ngram, Weighted,
    analyze,
};
use corpus::Corpus;
pub use ensemble::Prediction;
pub use error::ClauseError;
use error::Warning;
pub use evaluation::{
    Comparison, Disagreement, EvalOptions, Evaluation, Figures, Gain, Measures, OfClass, OfGenre,
    evaluate,
};
use input::Clause;
pub use input::{Format, InputOptions};
pub use quantize::{QuantizeOptions, quantize};
pub use settings::{Architecture, KIND, Recipe, Settings, Training};
pub use tag::{AddedFields, TagOptions, Tagged, tag};
pub use tagger::{BUILT_IN, Tagger, open_file};
pub use train::{ModelOptions, TrainFigures, TrainOptions, Trial, train};

type Result<T, E = ClauseError> = std::result::Result<T, E>;
