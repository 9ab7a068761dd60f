//! Language models: networks, n-grams and their mixtures. Internal to talweg: any release may
//! change this API.
//!
//! [`train`] and [`mix`] make model files, and [`LanguageModel`] opens one. [`score`], [`evaluate`]
//! and [`filter`] stream text through it, and a decoder calls [`LanguageModel::step`].

mod blocks;
mod candidates;
mod commands;
mod contexts;
mod derived;
mod dev;
mod distill;
mod embedded;
mod error;
mod export;
mod filter;
mod hybrid;
mod influence;
mod kenlm;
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
mod prefixes;
mod sampler;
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

pub use candidates::{
    Candidate, CandidateError, FeatureNames, Features, PairModel, SPELLING_FEATURE,
};
pub use commands::convert::{
    ExportOptions, ImportOptions, PruneOptions, QuantizeOptions, Saved, export, import, prune,
    quantize,
};
pub use commands::eval::{EvalOptions, Evaluation, evaluate};
pub use commands::influence::{InfluenceOptions, influence};
pub use commands::next::{NextOptions, next};
pub use commands::sample::{SampleOptions, Sampled, sample};
pub use commands::score::{ScoreOptions, ScoredBlock, ScoredLine, score};
pub use commands::vectors::{
    Neighbor, NeighborsOptions, Similarity, SimilarityOptions, SpaceOptions, VectorsOptions,
    WrittenVectors, neighbors, similarity, vectors,
};
pub use commands::{TextOptions, open_cut_models, open_models};
pub use embedded::{Container, EmbeddedSettings};
pub use error::{LmError, Warning};
pub use filter::{
    Bucket, Classifier, ClassifierError, FilterOptions, Filtered, Kept, Labeller, Percent, filter,
};
pub use influence::Influence;
pub use lexicon::{CuttingOptions, SOURCE_MARK};
pub use mix::{MixOptions, Mixed, mix};
pub use model::{
    ComponentFacts, Description, Facts, LanguageModel, MODEL, NeuralFacts, NextWord, open_subwords,
    tokenizer_row,
};
pub use ngram::{Estimation, NgramSettings};
pub use score::Reach;
pub use settings::{Initialization, OutputLayer, Recipe, TrainingSummary, TreeKind};
pub use shape::{Architecture, Nonlinearity, Shape};
pub use spaces::{Agreement, Space, WordClass, WordSpace};
pub use state::State;
pub use stream::Oovs;
pub use talweg_kernels::Precision;
pub use talweg_nn::{Cell, Engine};
pub use totals::{LineScore, TokenScore, Totals, WordScore, perplexity};
pub use train::{
    Memory, ModelKind, ModelOptions, NetworkFigures, NetworkOptions, Pooling, Spaces, TrainFigures,
    TrainOptions, WordOptions, note_tokenizer, report_reading, train, train_in,
};
pub use words::{WordCost, WordStep};

type Result<T, E = LmError> = std::result::Result<T, E>;
