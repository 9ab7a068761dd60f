//! Answering questions on documents.

pub use talweg_pretrained::EncoderOptions;
pub use talweg_read::{
    AnswerOptions, Answered, Architecture, Attacks, Blend, Doubt, EvalOptions, Evaluation,
    ExplainOptions, Explanation, Format, InputOptions, Masking, ModelOptions, Protocol,
    ProtocolOptions, Reader, Sentence, Settings, Slots, Tally, Threshold, TrainFigures,
    TrainOptions, Training, Word, WordMap,
};

use crate::{Error, Session, Sink, TrainingResult, run};

/// Learns to answer questions on documents from answered ones, and saves the model.
pub fn train(
    options: &TrainOptions,
    session: &Session,
) -> Result<TrainingResult<TrainFigures>, Error> {
    run(session, |session| talweg_read::train(options, session))
}

/// Answers questions on documents, each with a confidence.
pub fn answer(
    options: &AnswerOptions,
    session: &Session,
    sink: Sink<Answered>,
) -> Result<(), Error> {
    run(session, |session| talweg_read::answer(options, session, sink))
}

/// Measures a model on answered questions: by question, by confidence, and with a word masked.
pub fn evaluate(options: &EvalOptions, session: &Session) -> Result<Evaluation, Error> {
    run(session, |session| talweg_read::evaluate(options, session))
}

/// Answers questions, and finds the words that decided each answer.
pub fn explain(
    options: &ExplainOptions,
    session: &Session,
    sink: Sink<Explanation>,
) -> Result<(), Error> {
    run(session, |session| talweg_read::explain(options, session, sink))
}
