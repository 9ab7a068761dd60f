//! Language models: SOUL networks, n-grams and their mixtures. Internal to talweg: any release may
//! change this API.
//!
//! [`train`], [`train_ngram`] and [`mix`] make model files, [`LanguageModel`] opens one, and
//! [`LanguageModel::score_lines`] and [`Filter`] stream text through it.

mod dev;
mod embedded;
mod error;
mod feedforward;
mod filter;
mod lexicon;
mod mix;
mod mixture;
mod model;
mod ngram;
mod parameters;
mod score;
mod scorer;
mod settings;
mod stream;
mod train;

pub use embedded::EmbeddedSettings;
pub use error::{LmError, Warning};
pub use filter::{Contrast, Criteria, Document, Documents, Figures, Filter, Filtered};
pub use mix::{MixOptions, Mixed, mix};
pub use model::{
    ComponentFacts, Description, Facts, LanguageModel, NeuralFacts, NextWord, is_arpa_name,
    open_subwords,
};
pub use ngram::{Estimation, NgramSettings};
pub use settings::{Nonlinearity, Recipe, Shape, TrainingSummary};
pub use stream::{LineScore, Totals, WordScore};
pub use talweg_kernels::Precision;
pub use talweg_nn::Engine;
pub use train::{
    Event, Outlook, SubwordSource, TrainOptions, Trained, TrainedNgram, train, train_ngram,
};
