//! The SOUL language model. Internal to talweg: any release may change this API.
//!
//! [`train`] turns text files into a model file, [`LanguageModel`] opens one, and
//! [`LanguageModel::score_lines`] streams a text through it.

mod engine;
mod error;
mod feedforward;
mod model;
mod parameters;
mod score;
mod settings;
mod stream;
mod train;

pub use engine::Engine;
pub use error::{LmError, Warning};
pub use model::{Description, LanguageModel, NextWord};
pub use settings::{Nonlinearity, Recipe, Shape, TrainingSummary};
pub use stream::{LineScore, OnError, Totals, WordScore};
pub use talweg_kernels::Precision;
pub use train::{Event, Outlook, TrainOptions, Trained, train};
