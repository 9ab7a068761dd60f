//! Measuring transcripts and translations against their references.

pub use talweg_metrics::{
    AlignedPair, Bleu, BleuOptions, BleuScore, BleuTokenizer, CommonError, CommonErrors, Confusion,
    Convention, Difference, Edit, ErrorCounts, GroupScore, Rate, SystemScore, Unit, UtteranceScore,
    WerOptions, WerScore,
};
pub use talweg_text::{BlankReferences, Pairing, TranscriptFormat};

use crate::{Error, Session, run};

/// The word or character error rate, as jiwer or sclite gives it, with an analysis of the errors.
pub fn wer(options: &WerOptions, session: &Session) -> Result<WerScore, Error> {
    run(session, |session| talweg_metrics::score_wer(options, session))
}

/// BLEU, as sacreBLEU gives it.
pub fn bleu(options: &BleuOptions, session: &Session) -> Result<BleuScore, Error> {
    run(session, |session| talweg_metrics::score_bleu(options, session))
}
