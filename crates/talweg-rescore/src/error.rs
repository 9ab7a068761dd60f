use std::path::PathBuf;

use talweg_lm::LmError;
use talweg_metrics::{NeedsTokenizer, TooLong};
use talweg_session::BadOption;
use talweg_text::{ErrorKind, Stopped, TextError, WriteError};

#[derive(Debug, thiserror::Error)]
pub enum RescoreError {
    #[error(transparent)]
    Text(#[from] TextError),
    #[error(transparent)]
    Write(#[from] WriteError),
    #[error(transparent)]
    TooLong(#[from] TooLong),
    #[error(transparent)]
    NeedsTokenizer(#[from] NeedsTokenizer),
    #[error(transparent)]
    Model(#[from] LmError),
    #[error(transparent)]
    BadOption(#[from] BadOption),
    #[error(transparent)]
    Stopped(#[from] Stopped),
    #[error(
        "the weights were tuned with the model {0}, which is no longer there. Name each model with --model"
    )]
    ModelMoved(PathBuf),
    #[error("{list}, sentence {id:?}: {fault}")]
    Untranslatable { list: String, id: String, fault: String },
    #[error("{0} is empty: it has no hypotheses")]
    EmptyList(String),
    #[error("--feature names a field of JSON Lines records, and {0} is another kind of list")]
    NoFields(String),
    #[error(
        "{folder} is not a folder of Kaldi N-best archives: it has no {wanted}. Name a Moses or \
         JSON Lines list, or add that file"
    )]
    MissingArchive { folder: PathBuf, wanted: &'static str },
    #[error(
        "{name} has {lines} lines of a text and a score, as NeMo writes its beams, and it is not \
         clear where a sentence ends. Check that each has a reference, or give its number of lines with --beams"
    )]
    BeamSize { name: String, lines: usize },
    #[error(
        "{0} has files that talweg has not written. Name a new or empty folder for the archives"
    )]
    FolderInUse(PathBuf),
    #[error(
        "{0} is not the model that the weights were tuned with, so they may choose badly. Tune \
         again or, for a copy in another form, add --allow-other-models"
    )]
    OtherModel(PathBuf),
    #[error("{folder} has archives.{last} and no archives.{job}. Did that job fail?")]
    MissingJob { folder: PathBuf, job: usize, last: usize },
    #[error("{name} has no cost for {key:?}. Each archive needs a line for each hypothesis")]
    MissingCost { name: String, key: String },
    #[error(
        "{name} is not a file of rescoring weights ({cause}). Name one that `rescore tune` wrote"
    )]
    NotWeights { name: String, cause: String },
    #[error(
        "the weights {name} have format version {found}, which is newer than this talweg reads. Upgrade talweg"
    )]
    NewerWeights { name: String, found: u32 },
    #[error(
        "the weights are for a feature {feature:?}, and {name} has only {found}. Tune on a list \
         from the same system"
    )]
    MissingFeature { name: String, feature: String, found: String },
}

impl RescoreError {
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Text(error) => error.kind(),
            Self::Write(error) => error.kind(),
            Self::Model(error) => error.kind(),
            Self::BadOption(_) => ErrorKind::Usage,
            Self::Stopped(_) => ErrorKind::Interrupted,
            Self::ModelMoved(_) => ErrorKind::NotFound,
            Self::NotWeights { .. } | Self::NewerWeights { .. } | Self::OtherModel(_) => {
                ErrorKind::Model
            }
            Self::FolderInUse(_) => ErrorKind::Io,
            _ => ErrorKind::Data,
        }
    }
}
