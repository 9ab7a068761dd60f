//! A model as the `transformers` library saves it, in a folder or on a hub.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use talweg_nn::train::Clock;
use talweg_text::{Encoding, LineReader, Subwords};

use crate::hub::{Hub, is_model_name};
use crate::import::Import;
use crate::{Download, PretrainedError};

pub(crate) struct Source<'a> {
    /// Of a folder, or of a model on the hub.
    pub name: &'a str,
    pub clock: &'a Clock<'a>,
    pub observe: &'a mut dyn FnMut(Download),
}

#[derive(serde::Deserialize)]
struct Family {
    model_type: String,
}

impl Source<'_> {
    fn file(&mut self, file: &'static str) -> Result<PathBuf, PretrainedError> {
        let (folder, name) = (Path::new(self.name), self.name.to_owned());
        if folder.is_dir() {
            let path = Some(folder.join(file)).filter(|path| path.is_file());
            path.ok_or(PretrainedError::MissingFile { name, file })
        } else if is_model_name(self.name) && !folder.exists() {
            Hub::new(self.name).get(file, self.clock, self.observe)
        } else {
            Err(PretrainedError::NoSuchFolder(name))
        }
    }

    /// What a model file calls it. Of a folder that is the last part, so that no path is stored.
    pub(crate) fn title(&self) -> String {
        let folder = Path::new(self.name).canonicalize().ok();
        let last = folder.as_deref().and_then(Path::file_name);
        last.map_or(self.name.into(), |last| last.to_string_lossy().into())
    }

    /// Fails unless the model is of one of these `types`, before its weights are fetched.
    pub(crate) fn config<C: DeserializeOwned>(
        &mut self,
        types: &[&str],
        example: &str,
    ) -> Result<C, PretrainedError> {
        let (_, text) =
            LineReader::open(&self.file("config.json")?, Encoding::default())?.read_whole()?;
        let unreadable = |error| self.unusable(format!("its config.json cannot be read ({error})"));
        let Family { model_type } = serde_json::from_str(&text).map_err(unreadable)?;
        if !types.contains(&model_type.as_str()) {
            return Err(self.unusable(format!(
                "its type is {model_type:?}, and this command takes {}. Try {example}",
                types.join(", ")
            )));
        }
        serde_json::from_str(&text).map_err(unreadable)
    }

    /// Its ids must be below `pieces`.
    pub(crate) fn subwords(&mut self, pieces: usize) -> Result<Subwords, PretrainedError> {
        let subwords = Subwords::open(&self.file("tokenizer.json")?)?;
        match (subwords.highest_id() as usize) < pieces {
            true => Ok(subwords),
            false => Err(self.unusable("its tokenizer.json has more pieces than the model")),
        }
    }

    pub(crate) fn import(&mut self) -> Result<Import, PretrainedError> {
        Import::open(self.name, &self.file("model.safetensors")?)
    }

    pub(crate) fn unusable(&self, reason: impl Into<String>) -> PretrainedError {
        PretrainedError::Unusable { name: self.name.into(), reason: reason.into() }
    }
}
