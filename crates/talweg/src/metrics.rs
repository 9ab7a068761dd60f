//! Measuring transcripts and translations against their references.

pub use talweg_metrics::{
    AlignedPair, Bleu, BleuOptions, BleuScore, BleuTokenizer, Confusion, Edit, ErrorCounts, Unit,
    UtteranceScore, WerOptions, WerScore,
};
pub use talweg_text::{BlankReferences, Pairing, TranscriptFormat};

use crate::{Error, Session, run};

/// The word or character error rate, as jiwer gives it.
pub fn wer(options: &WerOptions, session: &Session) -> Result<WerScore, Error> {
    run(session, || talweg_metrics::score_wer(options, session))
}

/// BLEU, as sacreBLEU gives it.
pub fn bleu(options: &BleuOptions, session: &Session) -> Result<BleuScore, Error> {
    run(session, || talweg_metrics::score_bleu(options, session))
}
