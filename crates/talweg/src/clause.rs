//! Cutting text into clauses, and labelling them by type.

pub use talweg_clause::{
    AddedFields, Analysis, AnalyzeOptions, Architecture, Attention, BUILT_IN, Comparison, Counts,
    Disagreement, Divergence, EvalOptions, Evaluation, Figures, Format, Gain, Genre, Genres,
    InputOptions, Measures, ModelOptions, Ngram, OfClass, OfGenre, Prediction, QuantizeOptions,
    Recipe, Settings, TagOptions, Tagged, Tagger, TrainFigures, TrainOptions, Training, Trial,
    Weighted,
};
pub use talweg_pretrained::EncoderOptions;
pub use talweg_train::Optimizer;

use crate::{Error, Info, InfoOptions, Session, Sink, TrainingResult, info, run};

/// Learns to cut text into clauses and to label them, and saves the model.
pub fn train(
    options: &TrainOptions,
    session: &Session,
) -> Result<TrainingResult<TrainFigures>, Error> {
    run(session, |session| talweg_clause::train(options, session))
}

/// Cuts text into clauses and labels them, or labels records that are clauses already.
pub fn tag(options: &TagOptions, session: &Session, sink: Sink<Tagged>) -> Result<(), Error> {
    run(session, |session| talweg_clause::tag(options, session, sink))
}

/// Measures a model on labelled clauses, or compares two.
pub fn evaluate(options: &EvalOptions, session: &Session) -> Result<Evaluation, Error> {
    run(session, |session| talweg_clause::evaluate(options, session))
}

/// Finds how genres differ in their clause types, and what a model attends to.
pub fn analyze(options: &AnalyzeOptions, session: &Session) -> Result<Analysis, Error> {
    run(session, |session| talweg_clause::analyze(options, session))
}

/// Saves a copy of a model with int8 weights, which is about a quarter of the size.
pub fn quantize(options: &QuantizeOptions, session: &Session) -> Result<Info, Error> {
    run(session, |session| talweg_clause::quantize(options, session))?;
    info(&InfoOptions { model: options.output.clone(), verify: true }, session)
}
