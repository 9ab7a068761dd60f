//! Predicting a speech recogniser's error rate without references.

pub use talweg_wer::{
    Architecture, CheckedEstimate, Comparison, Counting, Estimate, EstimateOptions, Estimation,
    EvalOptions, Evaluation, FieldProbe, Figures, Group, Head, InputOptions, Inputs, KIND,
    LayerProbe, ModelFigures, Overview, PredictOptions, Predictor, ProbeOptions, Probes,
    SampleOptions, Settings, TrainFigures, TrainOptions,
};

use crate::{Error, Record, Session, Sink, TrainingResult, run};

/// Learns to predict error rates from transcripts that have been checked, and saves the model.
pub fn train(
    options: &TrainOptions,
    session: &Session,
) -> Result<TrainingResult<TrainFigures>, Error> {
    run(session, |session| talweg_wer::train(options, session))
}

/// Hands `sink` each record, with `predicted_wer` and `wer_interval` added. With no model, it adds `risk`.
pub fn predict(
    options: &PredictOptions,
    session: &Session,
    sink: Sink<Record>,
) -> Result<(), Error> {
    run(session, |session| talweg_wer::predict(options, session, sink))
}

/// Estimates the rate of a collection and of its groups, and finds the worst utterances.
pub fn summarize(options: &PredictOptions, session: &Session) -> Result<Overview, Error> {
    run(session, |session| talweg_wer::summarize(options, session))
}

/// Hands `sink` the records to check, for [`estimate`].
pub fn sample(options: &SampleOptions, session: &Session, sink: Sink<Record>) -> Result<(), Error> {
    run(session, |session| talweg_wer::sample(options, session, sink))
}

/// Infers the rate of a collection, with an interval, from a checked sample of it.
pub fn estimate(options: &EstimateOptions, session: &Session) -> Result<Estimation, Error> {
    run(session, |session| talweg_wer::estimate(options, session))
}

/// Measures predictions against transcripts that have been checked.
pub fn evaluate(options: &EvalOptions, session: &Session) -> Result<Evaluation, Error> {
    run(session, |session| talweg_wer::evaluate(options, session))
}

/// Finds out what each layer of a model knows of some fields.
pub fn probe(options: &ProbeOptions, session: &Session) -> Result<Probes, Error> {
    run(session, |session| talweg_wer::probe(options, session))
}
