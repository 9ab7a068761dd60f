//! Translation models, which score sentence pairs: the `tm` commands.

pub use talweg_tm::{
    Evaluation, PairOptions, ScoreOptions, ScoredPair, TrainOptions, TranslationModel, Units,
};

use crate::lm::TrainFigures;
use crate::{Error, Session, Sink, TrainingResult, run};

/// Trains a model on sentence pairs, and saves it.
pub fn train(
    options: &TrainOptions,
    session: &Session,
) -> Result<TrainingResult<TrainFigures>, Error> {
    run(session, |session| talweg_tm::train(options, session))
}

/// Measures the perplexity of sentence pairs.
pub fn evaluate(options: &ScoreOptions, session: &Session) -> Result<Evaluation, Error> {
    run(session, |session| talweg_tm::evaluate(options, session))
}

/// Scores each sentence pair.
pub fn score(
    options: &ScoreOptions,
    session: &Session,
    sink: Sink<ScoredPair>,
) -> Result<(), Error> {
    run(session, |session| talweg_tm::score(options, session, sink))
}
