use std::path::PathBuf;

use talweg_lm::LmError;
use talweg_nn::file::FileError;
use talweg_nn::graph::GraphError;
use talweg_pretrained::PretrainedError;
use talweg_session::{BadOption, Unfinished};
use talweg_text::{ErrorKind, Stopped, TextError, WriteError};
use talweg_train::TrainError;

#[derive(Debug, thiserror::Error)]
pub enum WerError {
    #[error(transparent)]
    Text(#[from] TextError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Write(#[from] WriteError),
    #[error(transparent)]
    Graph(#[from] GraphError),
    #[error(transparent)]
    Pretrained(#[from] PretrainedError),
    #[error(transparent)]
    Lm(#[from] LmError),
    #[error(transparent)]
    Train(#[from] TrainError),
    #[error(transparent)]
    Stopped(#[from] Stopped),
    #[error(transparent)]
    BadOption(#[from] BadOption),
    #[error(
        "{0} is a folder, but not Kaldi's: it has no wav.scp, text or hyp. Name the manifests or Whisper's JSON files in it"
    )]
    NotKaldi(PathBuf),
    #[error(
        "{0} has no file named hyp. Name the recogniser's transcripts, in Kaldi's text format, with --hyp"
    )]
    NoHypotheses(PathBuf),
    #[error(
        "{0} is not a manifest: JSON Lines, a JSON array, CSV, TSV or Whisper's JSON. A table's name must end in .csv or .tsv, or else add --format csv"
    )]
    NotRecords(String),
    #[error(
        "the references of {0} have no spaces between their words, as in Chinese or Japanese. Add --characters, or cut both sides into words first"
    )]
    NoSpaces(String),
    #[error("{name} has {found} usable utterances, and {least} or more are needed")]
    TooFew { name: String, found: usize, least: usize },
    #[error(
        "the field {field:?} has {found} {what}, and 2 to {most} are needed. Name a field that sorts utterances into a few classes"
    )]
    Classes { field: String, found: usize, what: &'static str, most: usize },
    #[error(
        "all the utterances of {0} are of one speaker or recording, so they do not tell how the others differ. Check those that `wer sample` chooses"
    )]
    OneCluster(String),
    #[error(
        "{0} was trained before talweg marked wrong words. Train it again, or leave out --words"
    )]
    NoWordErrors(String),
    #[error(transparent)]
    Unfinished(#[from] Unfinished),
}

impl WerError {
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Text(error) => error.kind(),
            Self::File(error) => error.kind(),
            Self::Write(error) => error.kind(),
            Self::Graph(error) => error.kind(),
            Self::Lm(error) => error.kind(),
            Self::Pretrained(error) => error.kind(),
            Self::Unfinished(error) => error.kind(),
            Self::Train(error) => error.kind(),
            Self::Stopped(_) => ErrorKind::Interrupted,
            Self::BadOption(_) => ErrorKind::Usage,
            _ => ErrorKind::Data,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Warning {
    #[error(
        "only {0} utterances to learn from. Predictions and intervals will be rough: a thousand or more is better"
    )]
    FewUtterances(usize),
    #[error("the time limit left room to read only {read} of the {all} utterances")]
    PartlyRead { read: usize, all: usize },
    #[error(
        "the error rate is {as_written:.0}%, but {normalized:.0}% without case and punctuation. To ignore them, add --normalize"
    )]
    CaseAndPunctuation { as_written: f64, normalized: f64 },
    #[error(
        "the {part} of {share:.0}% of the utterances is unlike any that the model has seen, so its predictions may be far off. Check a sample by hand, and train on that too"
    )]
    Unfamiliar { part: &'static str, share: f64 },
    #[error(
        "the estimate is not calibrated for this collection, and may be far off on another recogniser or other speech. For a rate with an interval, check what `wer sample` chooses, and run `wer estimate`"
    )]
    NotCalibrated,
    #[error(
        "the records have no confidence, so the ranking rests on repetition and the speaking rate alone. Name a field with --confidence, or a speech model with --encoder"
    )]
    NoConfidence,
    #[error(
        "only {0} utterances are checked, so the interval may be too narrow. A hundred or more is better"
    )]
    FewChecked(usize),
    #[error(
        "the checked utterances do not look like a random sample, so the estimate may be biased. Check those that `wer sample` chooses, and not the worst or the first"
    )]
    SkewedSample,
    #[error(
        "the sample was drawn from {drawn_from} utterances, and there are {found} here. Give the collection that it was drawn from, and leave the sample's ids and transcripts as they were"
    )]
    OtherCollection { drawn_from: usize, found: usize },
    #[error(
        "{0} has learnt from the checked utterances, so the estimate does without it. It still holds. A model of other utterances would narrow it"
    )]
    ModelHasSeen(String),
    #[error(
        "{0} does not record what it has learnt from, so the estimate does without it. It still holds. Train the model again to use it here"
    )]
    ModelMayHaveSeen(String),
    #[error("no record has the field {0:?}")]
    NoSuchField(String),
    #[error("the probe of {field:?} leaves out {count} of its classes, for too few utterances")]
    RareClasses { field: String, count: usize },
}

impl Warning {
    /// From the error rate as written, and without case and punctuation.
    pub fn about_style(as_written: f64, normalized: f64) -> Option<Self> {
        (as_written > normalized + 0.03).then_some(Self::CaseAndPunctuation {
            as_written: 100.0 * as_written,
            normalized: 100.0 * normalized,
        })
    }
}
