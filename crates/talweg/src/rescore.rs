//! Choosing better hypotheses from N-best lists: the `rescore` commands.

pub use talweg_metrics::Metric;
pub use talweg_rescore::{ApplyOptions, Choice, Evaluation, ListOptions, TuneOptions, Tuned};
use talweg_tm::FOR_RESCORING;

use crate::{Error, Session, Sink, run};

/// Finds the weights that choose best by MERT, and saves them.
pub fn tune(options: &TuneOptions, session: &Session) -> Result<Tuned, Error> {
    run(session, |session| talweg_rescore::tune(options, session, &FOR_RESCORING))
}

/// Chooses the best hypothesis of each sentence.
pub fn apply(options: &ApplyOptions, session: &Session, sink: Sink<Choice>) -> Result<(), Error> {
    run(session, |session| talweg_rescore::apply(options, session, &FOR_RESCORING, sink))
}

/// Measures what tuned weights gain on a list with references.
pub fn evaluate(options: &ApplyOptions, session: &Session) -> Result<Evaluation, Error> {
    run(session, |session| talweg_rescore::evaluate(options, session, &FOR_RESCORING))
}
