use talweg_hub::HubError;
use talweg_nn::graph::GraphError;
use talweg_session::{BadOption, Unfinished};
use talweg_text::{ErrorKind, TextError};

#[derive(Debug, thiserror::Error)]
pub enum PretrainedError {
    #[error(transparent)]
    Text(#[from] TextError),
    #[error(transparent)]
    Graph(#[from] GraphError),
    #[error(transparent)]
    BadOption(#[from] BadOption),
    #[error(transparent)]
    Unfinished(#[from] Unfinished),
    #[error(
        "--encoder {0} is no folder, nor the name of a model such as sentence-transformers/all-MiniLM-L6-v2. Check the path"
    )]
    NoSuchFolder(String),
    #[error(
        "{name} has no {file}. With the transformers library, load the model and its tokeniser, call save_pretrained on both, and name that folder"
    )]
    MissingFile { name: String, file: &'static str },
    #[error(transparent)]
    Hub(HubError),
    #[error("cannot use the encoder {name}: {reason}")]
    Unusable { name: String, reason: String },
    #[error("{name} does not know the language {language:?}. Give a code such as en or de")]
    Language { name: String, language: String },
}

impl PretrainedError {
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Text(error) => error.kind(),
            Self::Graph(error) => error.kind(),
            Self::Unfinished(error) => error.kind(),
            Self::BadOption(_) | Self::Language { .. } => ErrorKind::Usage,
            Self::NoSuchFolder(_) => ErrorKind::NotFound,
            Self::Hub(error) => hub_kind(error),
            Self::MissingFile { .. } | Self::Unusable { .. } => ErrorKind::Model,
        }
    }
}

fn hub_kind(error: &HubError) -> ErrorKind {
    match error {
        HubError::Endpoint | HubError::Token { .. } => ErrorKind::Usage,
        HubError::Name(_) | HubError::Offline { .. } | HubError::Refused { .. } => {
            ErrorKind::NotFound
        }
        HubError::Download { .. } | HubError::Cache { .. } => ErrorKind::Io,
        HubError::MissingFile { .. } => ErrorKind::Model,
        HubError::TimeLimit { .. } => ErrorKind::Run,
        HubError::Stopped => ErrorKind::Interrupted,
    }
}

/// What can also happen to a model in a folder is told in the same words.
impl From<HubError> for PretrainedError {
    fn from(error: HubError) -> Self {
        match error {
            HubError::Name(name) => Self::NoSuchFolder(name),
            HubError::MissingFile { name, file } => Self::MissingFile { name, file },
            HubError::Stopped => Unfinished::InterruptedEarly.into(),
            error => Self::Hub(error),
        }
    }
}
