//! The weights file, and choosing by weights. `docs/rescoring.md` describes the format.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use talweg_text::{Encoding, LineReader, folder_of, write_text};

use crate::{Judge, NbestList, RescoreError, Result};

const FORMAT_VERSION: u32 = 1;

/// A stored format: a new field needs a default, and none may be renamed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Weights {
    format_version: u32,
    #[serde(flatten)]
    pub judge: Judge,
    /// In the order of their features.
    pub models: Vec<ModelEntry>,
    /// The fields of records that `--feature` named.
    #[serde(default)]
    pub fields: Vec<String>,
    /// The features that a list may lack, since some hypotheses of the tuning list did.
    #[serde(default)]
    sparse: Vec<String>,
    /// How many hypotheses each sentence had, if the list was NeMo's beams.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub beams: Option<usize>,
    pub weights: IndexMap<String, f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModelEntry {
    /// In the file, a relative one starts from the file's folder.
    pub path: PathBuf,
    /// CRC-32 of the file's start, where a model has the checksums of all its weights.
    pub checksum: Option<u32>,
}

impl ModelEntry {
    pub fn of(path: &Path) -> Self {
        let mut start = Vec::new();
        // Reading a pipe would use it up.
        let is_read = path.is_file()
            && File::open(path).and_then(|file| file.take(1 << 16).read_to_end(&mut start)).is_ok();
        Self { path: path.into(), checksum: is_read.then(|| crc32fast::hash(&start)) }
    }
}

impl Weights {
    /// `values` has a weight for each feature of `list`.
    pub fn new(
        judge: Judge,
        models: Vec<ModelEntry>,
        fields: Vec<String>,
        (list, values): (&NbestList, &[f64]),
    ) -> Self {
        let weights = list.feature_names().map(String::from).zip(values.iter().copied()).collect();
        let (sparse, beams) = (list.sparse_features().cloned().collect(), list.beams);
        Self { format_version: FORMAT_VERSION, judge, models, fields, sparse, beams, weights }
    }

    pub fn read(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format_version: u32,
        }
        let (name, text) = LineReader::open(path, Encoding::default())?.read_whole()?;
        let unusable = |error: serde_json::Error| RescoreError::NotWeights {
            name: name.clone(),
            cause: error.to_string(),
        };
        let Version { format_version } = serde_json::from_str(&text).map_err(unusable)?;
        if format_version > FORMAT_VERSION {
            return Err(RescoreError::NewerWeights { name, found: format_version });
        }
        let mut weights: Self = serde_json::from_str(&text).map_err(unusable)?;
        weights.models.iter_mut().for_each(|model| model.path = folder_of(path).join(&model.path));
        Ok(weights)
    }

    /// Models in or below the file's folder are named from there, so that the folder can move.
    pub fn write(&self, path: &Path) -> Result<()> {
        Ok(write_text(path, |out| {
            let (folder, mut stored) = (folder_of(path).canonicalize()?, self.clone());
            for model in &mut stored.models {
                let name = model.path.file_name().unwrap_or_default();
                let whole = folder_of(&model.path).canonicalize()?.join(name);
                model.path = match whole.strip_prefix(&folder) {
                    // Every system reads a slash.
                    Ok(below) => below.to_string_lossy().replace(MAIN_SEPARATOR, "/").into(),
                    Err(_) => whole,
                };
            }
            writeln!(out, "{}", serde_json::to_string_pretty(&stored)?)
        })?)
    }

    /// Refuses `paths` that are not the models of the tuning.
    pub fn check_models(&self, paths: &[PathBuf]) -> Result<()> {
        let differs = |(path, tuned): &(&PathBuf, &ModelEntry)| {
            ModelEntry::of(path).checksum.zip(tuned.checksum).is_some_and(|(now, then)| now != then)
        };
        let other = paths.iter().zip(&self.models).find(differs);
        other.map_or(Ok(()), |(path, _)| Err(RescoreError::OtherModel(path.clone())))
    }

    /// Refuses a list that lacks a feature with a weight, other than those `to_come`.
    pub fn check(&self, list: &NbestList, to_come: &[String]) -> Result<()> {
        let own: HashSet<_> =
            list.feature_names().chain(self.sparse.iter().map(String::as_str)).collect();
        let is_missing = |(name, weight): &(&String, &f64)| {
            **weight != 0.0 && !to_come.contains(name) && !own.contains(name.as_str())
        };
        let Some((feature, _)) = self.weights.iter().find(is_missing) else { return Ok(()) };
        let found = list.feature_names().take(20).collect::<Vec<_>>().join(", ");
        let (name, feature) = (list.name.clone(), feature.clone());
        Err(RescoreError::MissingFeature { name, feature, found })
    }

    /// The weight of each feature of `list`. One that tuning never saw has 0.
    pub fn values_for(&self, list: &NbestList) -> Vec<f64> {
        list.feature_names().map(|name| self.weights.get(name).copied().unwrap_or(0.0)).collect()
    }
}

pub fn dot(weights: &[f64], features: &[f64]) -> f64 {
    weights.iter().zip(features).map(|(weight, feature)| weight * feature).sum()
}

/// The index of each sentence's best hypothesis. Of those that tie, it is the first.
pub fn choose(list: &NbestList, weights: &[f64]) -> Vec<usize> {
    let best = |hypotheses: &Vec<crate::Hypothesis>| {
        let scores = hypotheses.iter().map(|own| dot(weights, &own.features)).enumerate();
        let higher = |best: (_, f64), next: (_, f64)| if next.1 > best.1 { next } else { best };
        scores.fold((0, f64::NEG_INFINITY), higher).0
    };
    list.sentences.values().map(best).collect()
}
