//! `wer score` and `bleu score`: the metrics on files of references and hypotheses.

mod analysis;
mod bleu;
mod system;
mod wer;
mod wer_report;

use talweg_session::{BadOption, Session, not_both};
use talweg_text::{ErrorKind, Input, Paired, Pairing, TextError, WriteError};

pub use self::analysis::{CommonError, CommonErrors, Difference, GroupScore, Rate, SystemScore};
pub use self::bleu::{BleuOptions, BleuScore, score_bleu};
pub use self::wer::{AlignedPair, Convention, UtteranceScore, WerOptions, WerScore, score_wer};
use crate::{NeedsTokenizer, TooLong, has_joined_words, is_decomposed};

#[derive(Debug, thiserror::Error)]
pub enum MetricsError {
    #[error(transparent)]
    BadOption(#[from] BadOption),
    #[error(transparent)]
    Text(#[from] TextError),
    #[error(transparent)]
    TooLong(#[from] TooLong),
    #[error(transparent)]
    NeedsTokenizer(#[from] NeedsTokenizer),
    #[error(
        "the references have no spaces between their words, as in Chinese or Japanese. Add \
         --characters, or --words to count what lies between spaces all the same"
    )]
    NoSpaces,
    #[error(
        "an utterance has {0} words or characters, which is too many for sclite's alignment. Add --like jiwer"
    )]
    TooLongForSclite(usize),
    #[error("{0} and {1} do not have the same utterances, so they cannot be compared")]
    OtherUtterances(String, String),
    #[error(transparent)]
    Write(#[from] WriteError),
}

impl MetricsError {
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::BadOption(_) => ErrorKind::Usage,
            Self::Text(error) => error.kind(),
            Self::Write(error) => error.kind(),
            _ => ErrorKind::Data,
        }
    }
}

fn read(
    pairing: &Pairing,
    references: &[Input],
    hypotheses: Option<&Input>,
    labels: &[&str],
) -> Result<Paired, MetricsError> {
    not_both(("--kaldi", pairing.kaldi), ("--format", pairing.format.is_some()))?;
    if references.is_empty() {
        return Err(BadOption("give the references".into()).into());
    }
    let paired = pairing.read(references, hypotheses, labels)?;
    if paired.hypotheses.is_empty() {
        return Err(TextError::NothingToScore(paired.name).into());
    }
    Ok(paired)
}

/// The metrics compare characters as their peers do, so both sides must write accents alike.
pub fn warn_of_decomposed<'a>(session: &Session, sides: [impl IntoIterator<Item = &'a String>; 2]) {
    let [references, hypotheses] =
        sides.map(|texts| texts.into_iter().any(|text| is_decomposed(text)));
    if references != hypotheses {
        session.warn(format_args!(
            "only the {} have decomposed accents, which do not match composed ones. Convert them, as with: uconv -x nfc",
            if references { "references" } else { "hypotheses" }
        ));
    }
}

pub fn warn_of_joined_words<'a>(session: &Session, texts: impl IntoIterator<Item = &'a String>) {
    if let Some(text) = texts.into_iter().find(|text| has_joined_words(text)) {
        let start: String = text.chars().take(60).collect();
        session.warn(format_args!(
            "a lone tab or no-break space does not split words, as in jiwer, unless you add --normalize. \
             There is one in the text that starts {start:?}"
        ));
    }
}
