//! Language models: the `lm` commands. [`crate::LanguageModel`] scores single lines.

pub use talweg_lm::{
    Agreement, Cell, Description, EvalOptions, Evaluation, ExportOptions, FilterOptions,
    ImportOptions, Influence, InfluenceOptions, Initialization, Kept, LanguageModel as Model,
    MixOptions, Mixed, ModelKind, ModelOptions, Neighbor, NeighborsOptions, NetworkFigures,
    NetworkOptions, NextOptions, Nonlinearity, OutputLayer, Percent, Pooling, QuantizeOptions,
    Saved, ScoreOptions, ScoredBlock, ScoredLine, Similarity, SimilarityOptions, Space,
    SpaceOptions, Spaces, TextOptions, TrainFigures, TrainOptions, TreeKind, VectorsOptions,
    WordOptions, WrittenVectors,
};
#[doc(hidden)]
pub use talweg_lm::{Engine, Oovs, WordStep};

use crate::{Error, NextWord, Session, Sink, TrainingResult, run};

/// Trains a network or an n-gram model, and saves it.
pub fn train(
    options: &TrainOptions,
    session: &Session,
) -> Result<TrainingResult<TrainFigures>, Error> {
    run(session, || talweg_lm::train(options, session))
}

/// Measures the perplexity of a text.
pub fn evaluate(options: &EvalOptions, session: &Session) -> Result<Evaluation, Error> {
    run(session, || talweg_lm::evaluate(options, session))
}

/// Scores each line or record.
pub fn score(
    options: &ScoreOptions,
    session: &Session,
    sink: Sink<ScoredBlock>,
) -> Result<(), Error> {
    run(session, || talweg_lm::score(options, session, sink))
}

/// Keeps the documents that a model finds likely.
pub fn filter(
    options: &FilterOptions,
    session: &Session,
    sink: Sink<Vec<Kept>>,
) -> Result<(), Error> {
    run(session, || talweg_lm::filter(options, session, sink))
}

/// Lists the likeliest next words.
pub fn next(options: &NextOptions, session: &Session) -> Result<Vec<NextWord>, Error> {
    run(session, || talweg_lm::next(options, session))
}

/// Joins models into one.
pub fn mix(options: &MixOptions, session: &Session) -> Result<Mixed, Error> {
    run(session, || talweg_lm::mix(options, session))
}

/// Writes a network's word vectors, or a map of its words.
pub fn vectors(options: &VectorsOptions, session: &Session) -> Result<WrittenVectors, Error> {
    run(session, || talweg_lm::vectors(options, session))
}

/// Lists the words whose vectors are nearest to a word's.
pub fn neighbors(
    options: &NeighborsOptions,
    session: &Session,
    sink: Sink<Neighbor>,
) -> Result<(), Error> {
    run(session, || talweg_lm::neighbors(options, session, sink))
}

/// Compares a network's vectors with ratings of how alike words are.
pub fn similarity(
    options: &SimilarityOptions,
    session: &Session,
) -> Result<Vec<Similarity>, Error> {
    run(session, || talweg_lm::similarity(options, session))
}

/// Measures how much each place of the context counts.
pub fn influence(options: &InfluenceOptions, session: &Session) -> Result<Influence, Error> {
    run(session, || talweg_lm::influence(options, session))
}

/// Writes a copy of a network with int8 tables.
pub fn quantize(options: &QuantizeOptions, session: &Session) -> Result<Saved, Error> {
    run(session, || talweg_lm::quantize(options, session))
}

/// Turns an ARPA file into a model file.
pub fn import(options: &ImportOptions, session: &Session) -> Result<Saved, Error> {
    run(session, || talweg_lm::import(options, session))
}

/// Writes an n-gram model as an ARPA file.
pub fn export(options: &ExportOptions, session: &Session) -> Result<Saved, Error> {
    run(session, || talweg_lm::export(options, session))
}
