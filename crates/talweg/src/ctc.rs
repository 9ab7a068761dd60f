//! Decoding a CTC recogniser's output with a language model: the `ctc` commands.

#[doc(hidden)]
pub use talweg_ctc::{Alphabet, Decoder, Frames, HotWords, Hypothesis, Pruning, Search, Settings};
pub use talweg_ctc::{
    DecodeOptions, Decoded, DecoderOptions, TimedWord, TuneOptions, Tuned, Weights,
};

use crate::{Error, Session, Sink, run};

/// Finds the text of each utterance.
pub fn decode(
    options: &DecodeOptions,
    session: &Session,
    sink: Sink<Decoded>,
) -> Result<(), Error> {
    run(session, |session| talweg_ctc::decode(options, session, sink))
}

/// Finds the weights that make the fewest errors, and saves them.
pub fn tune(options: &TuneOptions, session: &Session) -> Result<Tuned, Error> {
    run(session, |session| talweg_ctc::tune(options, session))
}
