//! What can go wrong in any training, and what its user should know.

use std::path::PathBuf;

use talweg_nn::file::FileError;
use talweg_nn::graph::GraphError;
use talweg_session::{BadOption, Unfinished};
use talweg_text::{ErrorKind, WriteError};

#[derive(Debug, thiserror::Error)]
pub enum TrainError {
    #[error(transparent)]
    BadOption(#[from] BadOption),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Write(#[from] WriteError),
    #[error(transparent)]
    Graph(#[from] GraphError),
    #[error(transparent)]
    Unfinished(#[from] Unfinished),
    #[error(
        "the checkpoint {0} is of other data or other settings. Run the same command as before, or remove it to start afresh"
    )]
    OtherRun(PathBuf),
    #[error(
        "training diverged. The best model so far is saved as {0}. Try a lower --learning-rate"
    )]
    Diverged(PathBuf),
    #[error(
        "interrupted. The best model so far is saved as {0}. To go on, run the same command with --resume"
    )]
    Interrupted(PathBuf),
}

impl TrainError {
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::BadOption(_) => ErrorKind::Usage,
            Self::File(error) => error.kind(),
            Self::Write(error) => error.kind(),
            Self::Graph(error) => error.kind(),
            Self::Unfinished(error) => error.kind(),
            Self::OtherRun(_) => ErrorKind::Model,
            Self::Diverged(_) => ErrorKind::Run,
            Self::Interrupted(_) => ErrorKind::Interrupted,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Warning {
    #[error(
        "the time limit left room for only {0:.0}% of a network's training, so the model is weaker than it could be. Allow more time"
    )]
    CutShort(f64),
    #[error("there is no checkpoint {0} to resume, so training starts afresh")]
    NothingToResume(PathBuf),
    /// With what it was measured against, such as "a constant guess".
    #[error("on the dev data the model does no better than {0}. It needs more data or more time")]
    NothingLearnt(&'static str),
    #[error(
        "training did not improve on the model of --init. Try more data, or a lower --learning-rate"
    )]
    NothingGained,
    #[error(
        "further training did not improve the model, which keeps its weights. More data would help"
    )]
    NothingAdded,
    #[error("{0} has had all its training. For more, give a larger --epochs or a --time-limit")]
    AlreadyTrained(PathBuf),
}
