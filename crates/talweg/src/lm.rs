//! Language models: the `lm` commands. [`crate::LanguageModel`] scores single lines.

pub use talweg_lm::{
    Agreement, Bucket, Cell, CuttingOptions, Description, EvalOptions, Evaluation, ExportOptions,
    FilterOptions, Filtered, ImportOptions, Influence, InfluenceOptions, Initialization, Kept,
    LanguageModel as Model, Memory, MixOptions, Mixed, ModelKind, ModelOptions, Neighbor,
    NeighborsOptions, NetworkFigures, NetworkOptions, NextOptions, Nonlinearity, OutputLayer,
    Percent, Pooling, PruneOptions, QuantizeOptions, SampleOptions, Sampled, Saved, ScoreOptions,
    ScoredBlock, ScoredLine, Similarity, SimilarityOptions, Space, SpaceOptions, Spaces,
    TextOptions, TrainFigures, TrainOptions, TreeKind, VectorsOptions, WordOptions, WrittenVectors,
};
#[doc(hidden)]
pub use talweg_lm::{Engine, Oovs, WordStep, open_cut_models};
use talweg_read::FOR_FILTERING;

use crate::{Error, NextWord, Session, Sink, TrainingResult, run};

/// Trains a network or an n-gram model, and saves it.
pub fn train(
    options: &TrainOptions,
    session: &Session,
) -> Result<TrainingResult<TrainFigures>, Error> {
    run(session, |session| talweg_lm::train(options, session))
}

/// Measures the perplexity of a text.
pub fn evaluate(options: &EvalOptions, session: &Session) -> Result<Evaluation, Error> {
    run(session, |session| talweg_lm::evaluate(options, session))
}

/// Scores each line or record.
pub fn score(
    options: &ScoreOptions,
    session: &Session,
    sink: Sink<ScoredBlock>,
) -> Result<(), Error> {
    run(session, |session| talweg_lm::score(options, session, sink))
}

/// Keeps the documents that a language model finds likely, or that a classifier gives a label.
pub fn filter(
    options: &FilterOptions,
    session: &Session,
    sink: Sink<Vec<Kept>>,
) -> Result<(), Error> {
    run(session, |session| talweg_lm::filter(options, session, &FOR_FILTERING, sink).map(drop))
}

/// [`filter`] for options that name an output, which gets the documents.
pub fn filter_to_output(options: &FilterOptions, session: &Session) -> Result<Filtered, Error> {
    run(session, |session| talweg_lm::filter(options, session, &FOR_FILTERING, &mut |_| Ok(())))
}

/// Draws sentences from a model.
pub fn sample(
    options: &SampleOptions,
    session: &Session,
    sink: Sink<Vec<Sampled>>,
) -> Result<(), Error> {
    run(session, |session| talweg_lm::sample(options, session, sink))
}

/// Lists the likeliest next words.
pub fn next(options: &NextOptions, session: &Session) -> Result<Vec<NextWord>, Error> {
    run(session, |session| talweg_lm::next(options, session))
}

/// Joins models into one.
pub fn mix(options: &MixOptions, session: &Session) -> Result<Mixed, Error> {
    run(session, |session| talweg_lm::mix(options, session))
}

/// Writes a network's word vectors, or a map of its words.
pub fn vectors(options: &VectorsOptions, session: &Session) -> Result<WrittenVectors, Error> {
    run(session, |session| talweg_lm::vectors(options, session))
}

/// Lists the words whose vectors are nearest to a word's.
pub fn neighbors(
    options: &NeighborsOptions,
    session: &Session,
    sink: Sink<Neighbor>,
) -> Result<(), Error> {
    run(session, |session| talweg_lm::neighbors(options, session, sink))
}

/// Compares a network's vectors with ratings of how alike words are.
pub fn similarity(
    options: &SimilarityOptions,
    session: &Session,
) -> Result<Vec<Similarity>, Error> {
    run(session, |session| talweg_lm::similarity(options, session))
}

/// Measures how much each place of the context counts.
pub fn influence(options: &InfluenceOptions, session: &Session) -> Result<Influence, Error> {
    run(session, |session| talweg_lm::influence(options, session))
}

/// Writes a smaller copy of an n-gram model.
pub fn prune(options: &PruneOptions, session: &Session) -> Result<Saved, Error> {
    run(session, |session| talweg_lm::prune(options, session))
}

/// Writes a copy of a model with its numbers in 8 bits.
pub fn quantize(options: &QuantizeOptions, session: &Session) -> Result<Saved, Error> {
    run(session, |session| talweg_lm::quantize(options, session))
}

/// Turns an ARPA file or a KenLM binary into a model file.
pub fn import(options: &ImportOptions, session: &Session) -> Result<Saved, Error> {
    run(session, |session| talweg_lm::import(options, session))
}

/// Writes any model as an ARPA file or a KenLM binary.
pub fn export(options: &ExportOptions, session: &Session) -> Result<Saved, Error> {
    run(session, |session| talweg_lm::export(options, session))
}
