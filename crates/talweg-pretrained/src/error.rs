use std::path::PathBuf;

use talweg_nn::graph::GraphError;
use talweg_nn::train::{OutOfRange, Unfinished};
use talweg_text::{ErrorKind, TextError, WriteError};

const FROM_A_FOLDER: &str =
    "put the model's config.json, tokenizer.json and model.safetensors in a folder, and name that";

#[derive(Debug, thiserror::Error)]
pub enum PretrainedError {
    #[error(transparent)]
    Text(#[from] TextError),
    #[error(transparent)]
    Graph(#[from] GraphError),
    #[error(transparent)]
    OutOfRange(#[from] OutOfRange),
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
    #[error(
        "{name} is not in the cache {cache}, and {variable} forbids downloading it. Unset that, or {FROM_A_FOLDER}"
    )]
    Offline { name: String, cache: PathBuf, variable: &'static str },
    #[error(
        "{name} is no folder here, and {endpoint} has no such model, or refuses it (status {status}). Check the name, which starts with its owner. A private model needs HF_TOKEN"
    )]
    Refused { name: String, endpoint: String, status: u16 },
    #[error(
        "cannot download {name} from {endpoint}: {cause}. Check the network and try again, or set HF_ENDPOINT to a mirror, or {FROM_A_FOLDER}"
    )]
    Download { name: String, endpoint: String, cause: String },
    #[error("{0}. To keep downloads elsewhere, set HF_HOME")]
    Cache(#[from] WriteError),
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
            Self::OutOfRange(_) | Self::Language { .. } => ErrorKind::Usage,
            Self::NoSuchFolder(_) | Self::Offline { .. } | Self::Refused { .. } => {
                ErrorKind::NotFound
            }
            Self::Download { .. } | Self::Cache(_) => ErrorKind::Io,
            Self::MissingFile { .. } | Self::Unusable { .. } => ErrorKind::Model,
        }
    }
}
