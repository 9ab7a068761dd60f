//! Filtering by a classifier, which another task provides.

use std::error::Error;
use std::path::Path;

use talweg_session::Session;
use talweg_text::{ErrorKind, FileKind};

/// A kind of model that gives a text the probability of a label.
pub struct Classifier {
    pub kind: FileKind,
    /// Takes the model's path, and the label if one is named.
    pub open: fn(&Path, Option<&str>) -> Result<Labeller, ClassifierError>,
}

/// Gives each text the label's probability, and its number of words.
pub type Labeller =
    Box<dyn Fn(&Session, &[&str]) -> Result<Vec<(f32, u32)>, ClassifierError> + Send + Sync>;

#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct ClassifierError {
    pub cause: Box<dyn Error + Send + Sync>,
    pub kind: ErrorKind,
}
