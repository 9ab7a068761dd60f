//! Language models: networks, n-grams and their mixtures. Internal to talweg: any release may
//! change this API.
//!
//! [`train`], [`train_ngram`] and [`mix`] make model files, [`LanguageModel`] opens one, and
//! [`LanguageModel::score_each`] and [`Filter`] stream text through it. A decoder calls
//! [`LanguageModel::step`].

mod blocks;
mod contexts;
mod derived;
mod dev;
mod embedded;
mod error;
mod filter;
mod influence;
mod layers;
mod lexicon;
mod mix;
mod mixture;
mod model;
mod network;
mod neural;
mod ngram;
mod parameters;
mod precomputed;
mod score;
mod scorer;
mod settings;
mod shape;
mod spaces;
mod spelling;
mod state;
mod stream;
mod totals;
mod train;
mod words;

pub use embedded::{EmbeddedSettings, Host};
pub use error::{LmError, Warning};
pub use filter::{Criteria, Figures, Filter, Filtered};
pub use influence::Influence;
pub use lexicon::SOURCE_MARK;
pub use mix::{MixOptions, Mixed, mix};
pub use model::{
    ComponentFacts, Description, Facts, LanguageModel, MODEL, NeuralFacts, NextWord, is_arpa_name,
    open_subwords,
};
pub use ngram::{Estimation, NgramSettings};
pub use score::Reach;
pub use settings::{Initialization, OutputLayer, Recipe, TrainingSummary, TreeKind};
pub use shape::{Architecture, Nonlinearity, Shape};
pub use spaces::{Agreement, Neighbor, Space, WordClass, WordSpace};
pub use state::State;
pub use stream::Oovs;
pub use talweg_kernels::Precision;
pub use talweg_nn::{Cell, Engine};
pub use totals::{LineScore, TokenScore, Totals, WordScore, perplexity};
pub use train::{
    Event, Outlook, SubwordSource, TrainOptions, Trained, TrainedNgram, train, train_in,
    train_ngram,
};
pub use words::WordStep;
