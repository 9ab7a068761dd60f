//! What can go wrong, and what the user can do about it.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

const FROM_A_FOLDER: &str =
    "put the model's config.json, tokenizer.json and model.safetensors in a folder, and name that";

#[derive(Debug, thiserror::Error)]
pub enum HubError {
    #[error("{0} is not the name of a model. Give one in the form owner/model")]
    Name(String),
    #[error("HF_ENDPOINT is not a web address. Give one that starts with https://, or unset it")]
    Endpoint,
    #[error(
        "the token in {place} has a space or another character that no token has. Copy it again, or remove it"
    )]
    Token { place: String },
    #[error(
        "{file} of {name} is not in the cache {cache}, and {variable} forbids downloading it. Unset that, or {FROM_A_FOLDER}"
    )]
    Offline { name: String, file: &'static str, cache: PathBuf, variable: &'static str },
    #[error(
        "{name} is no folder here, and {endpoint} has no such model, or refuses it (status {status}). Check the name, which starts with its owner. {advice}"
    )]
    Refused { name: String, endpoint: String, status: u16, advice: String },
    #[error("{name} has no {file}. Choose a model that has one")]
    MissingFile { name: String, file: &'static str },
    #[error(
        "cannot download {file} of {name} from {endpoint}: {fault}. Check the network and try again, or set HF_ENDPOINT to a mirror, or {FROM_A_FOLDER}"
    )]
    Download { name: String, file: &'static str, endpoint: String, fault: Box<Fault> },
    #[error(
        "--time-limit passed during the download of {file} of {name}. Allow more time. The files that were complete are kept"
    )]
    TimeLimit { name: String, file: &'static str },
    #[error("the download was interrupted")]
    Stopped,
    #[error(
        "cannot write to the cache {cache}: {cause}. To keep downloads elsewhere, set HF_HUB_CACHE"
    )]
    Cache { cache: PathBuf, cause: io::Error },
}

/// What the network or the server did wrong.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("{0}")]
    Connection(ureq::Error),
    #[error("nothing arrived for {} s (HF_HUB_DOWNLOAD_TIMEOUT allows longer)", .0.as_secs_f32())]
    Stalled(Duration),
    #[error("the transfer broke off")]
    CutOff,
    #[error("it answers with status {status}")]
    Busy { status: u16, wait: Option<Duration> },
    #[error("it is busy, and asks for a wait of {} s", .0.as_secs())]
    LongWait(Duration),
    #[error("it answers with status {0}")]
    Status(u16),
    #[error("its redirects lead nowhere")]
    Redirects,
    #[error("it does not answer as a model hub does, so a proxy may be in the way")]
    NotAHub,
    #[error("it offers the files of different commits")]
    OtherCommit,
    #[error("what arrived differs from the size or hash that the hub gives, and was not kept")]
    WrongContent,
}

/// Why a step ended. [`crate::Model`] adds the names that make a [`HubError`] of it.
pub(crate) enum Failure {
    Stopped,
    TimeLimit,
    Endpoint,
    Token { place: String },
    Refused(u16),
    MissingFile,
    Fault(Fault),
    Cache(io::Error),
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Cache(error)
    }
}
