//! Opening a command's models, unless its caller has them open already.

use std::any::Any;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use talweg_clause::Tagger;
use talweg_lm::LanguageModel;
use talweg_read::Reader;
use talweg_tm::TranslationModel;
use talweg_wer::Predictor;

use crate::error::CliError;

pub trait Model: Any + Send + Sync + Sized {
    fn load(path: &Path) -> Result<Self, CliError>;
}

macro_rules! models {
    ($($model:ty),*) => {$(
        impl Model for $model {
            fn load(path: &Path) -> Result<Self, CliError> {
                Ok(Self::open(path)?)
            }
        }
    )*};
}

models!(LanguageModel, TranslationModel, Predictor, Tagger, Reader);

/// A model of any task, which stands in for its file.
#[derive(Clone)]
pub struct OpenModel {
    path: PathBuf,
    model: Arc<dyn Any + Send + Sync>,
}

impl OpenModel {
    pub fn new(path: PathBuf, model: Arc<impl Model>) -> Self {
        Self { path, model }
    }

    /// `task` is the name of the command that trains it.
    pub fn open(task: &str, path: PathBuf) -> Result<Self, CliError> {
        let model: Arc<dyn Any + Send + Sync> = match task {
            "tm" => Arc::new(TranslationModel::load(&path)?),
            "wer" => Arc::new(Predictor::load(&path)?),
            "clause" => Arc::new(Tagger::load(&path)?),
            "read" => Arc::new(Reader::load(&path)?),
            _ => return Err(CliError::Usage(format!("{task:?} has no such model"))),
        };
        Ok(Self { path, model })
    }
}

#[derive(Clone, Default)]
pub struct Models(pub Vec<OpenModel>);

impl Models {
    pub fn open<M: Model>(&self, path: &Path) -> Result<Arc<M>, CliError> {
        let mut same = self.0.iter().filter(|open| open.path == path);
        let found = same.find_map(|open| open.model.clone().downcast().ok());
        found.map_or_else(|| M::load(path).map(Arc::new), Ok)
    }
}
