//! Translation models on SOUL outputs (chapter 6 of Le's thesis). Internal to talweg: any release
//! may change this API.
//!
//! A word-aligned [`Pair`] is cut into tuples, and those into a line of [`Units`], which a network
//! of `talweg-lm` predicts. [`train`] makes a model file, and [`TranslationModel`] opens one.

mod aligner;
mod error;
mod links;
mod model;
mod pairs;
mod score;
mod train;
mod tuples;
mod units;

pub use error::{TmError, Warning};
pub use links::Links;
pub use model::{KIND, PairScore, Settings, TranslationModel};
pub use pairs::{Pair, PairOptions, PairReader};
pub use score::{Evaluation, FOR_RESCORING, ScoreOptions, ScoredPair, evaluate, score};
pub use train::{TrainOptions, train};
pub use units::Units;
