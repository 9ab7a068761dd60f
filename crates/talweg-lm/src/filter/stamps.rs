//! What `lm filter` notes of each shard, so that a later run can leave it alone.
//!
//! An output folder has a hidden one, with a *stamp* for each shard. It is written before the shard,
//! so a file without one is someone else's, and again after it, with a hash of all that went into it.

use std::fmt::Debug;
use std::fs;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use talweg_text::{Claim, Input, WriteError, folder_of, write_file};

use super::judge::Scored;
use super::{FilterOptions, Filtered};
use crate::kenlm::word_hash;
use crate::{LmError, Result};

const STAMPS: &str = ".talweg-filter";
const EXTENSION: &str = "stamp";

pub(super) struct Shard {
    /// With no links in it.
    pub source: PathBuf,
    /// The file of the documents that are kept, and that of the others if it has one.
    pub outputs: Vec<PathBuf>,
    stamps: Vec<PathBuf>,
    /// Of all that its scores depend on, and of all that its outputs do.
    scoring: u64,
    filtering: u64,
}

#[derive(Serialize, Deserialize)]
struct Stamp {
    source: String,
    hash: u64,
    result: Option<Filtered>,
}

impl Shard {
    /// One for each of the `files`, which come with their names in each of the output `folders`.
    pub fn all(
        options: &FilterOptions,
        files: &[(Input, PathBuf)],
        folders: &[&Path],
    ) -> Vec<Self> {
        let FilterOptions { model, against, cutting, format, on_error, fast, label, .. } = options;
        let models =
            [model].into_iter().chain(against).map(|own| &own.path).chain(&cutting.subwords);
        let models: Vec<_> = models.map(|own| version_of(own)).collect();
        let reading = (cutting.preprocess, format, on_error, fast, label);
        let scoring = hash_of((env!("CARGO_PKG_VERSION"), models, reading));
        // A rank depends on every other shard.
        let rivals = files.iter().filter(|_| options.ranks()).map(|own| version_of(own.0.as_ref()));
        let filtering = hash_of((options.choices(), rivals.collect::<Vec<_>>()));

        let shard = |(input, name): &(Input, PathBuf)| {
            let path: &Path = input.as_ref();
            let mut stamp = Path::new(STAMPS).join(name).into_os_string();
            stamp.extend([".", EXTENSION].map(std::ffi::OsStr::new));
            let scoring = hash_of((scoring, version_of(path)));
            Self {
                source: path.canonicalize().unwrap_or_else(|_| path.into()),
                outputs: folders.iter().map(|folder| folder.join(name)).collect(),
                stamps: folders.iter().map(|folder| folder.join(&stamp)).collect(),
                scoring,
                filtering: hash_of((scoring, filtering)),
            }
        };
        files.iter().map(shard).collect()
    }

    /// What an earlier run found, if its work still holds. Fails if an output is not this shard's own.
    pub fn done(&self) -> Result<Option<Filtered>> {
        let mut results = Vec::new();
        for (role, (output, stamp)) in self.outputs.iter().zip(&self.stamps).enumerate() {
            // A corpus that has been moved is still the same one.
            let is_own = |own: &Stamp| {
                own.source == self.source.to_string_lossy() || !Path::new(&own.source).exists()
            };
            let stamp = Stamp::read(stamp).filter(is_own);
            if output.exists() && stamp.is_none() {
                return Err(LmError::InTheWay(output.clone()));
            }
            let holds =
                |own: &Stamp| own.hash == hash_of((self.filtering, role)) && output.exists();
            results.push(stamp.filter(holds).and_then(|own| own.result));
        }
        Ok(results.into_iter().collect::<Option<Vec<_>>>().and_then(|mut all| all.pop()))
    }

    /// Stamps what `write` does.
    pub fn run(&self, write: impl FnOnce() -> Result<Filtered>) -> Result<Filtered> {
        self.outputs.iter().try_for_each(|output| create_folder(folder_of(output)))?;
        self.stamp(None)?;
        let result = write()?;
        self.stamp(Some(&result))?;
        Ok(result)
    }

    fn stamp(&self, result: Option<&Filtered>) -> Result<()> {
        for (role, path) in self.stamps.iter().enumerate() {
            let (source, hash) =
                (self.source.to_string_lossy().into(), hash_of((self.filtering, role)));
            let bytes = serde_json::to_vec(&Stamp { source, hash, result: result.cloned() });
            save(path, &bytes.expect("its keys are strings"))?;
        }
        Ok(())
    }

    pub fn saved_scores(&self) -> Option<Vec<Scored>> {
        let bytes = fs::read(self.file_of_scores()).ok()?;
        Some(bytemuck::pod_collect_to_vec(bytes.strip_prefix(&self.scoring.to_le_bytes())?))
    }

    pub fn save_scores(&self, scores: &[Scored]) -> Result<()> {
        save(
            &self.file_of_scores(),
            &[&self.scoring.to_le_bytes(), bytemuck::cast_slice(scores)].concat(),
        )
    }

    pub fn remove_scores(&self) {
        _ = fs::remove_file(self.file_of_scores());
    }

    fn file_of_scores(&self) -> PathBuf {
        self.stamps[0].with_extension("scores")
    }
}

impl Stamp {
    fn read(path: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(path).ok()?).ok()
    }
}

/// Keeps other runs out of the `folders`, and removes what a killed one has left of the `unfinished` files.
pub(super) fn claim(folders: &[&Path], unfinished: &[PathBuf]) -> Result<Claim> {
    folders.iter().try_for_each(|folder| create_folder(&folder.join(STAMPS)))?;
    let unfinished: Vec<_> = unfinished.iter().map(PathBuf::as_path).collect();
    Ok(Claim::new(&folders[0].join(STAMPS).join("shards"), &unfinished)?)
}

/// Removes what these `shards` were written as under other names, which would have their documents
/// twice. Returns the number of shards in the `folder` that come from other inputs.
pub(super) fn remove_renamed(folder: &Path, shards: &[&Shard]) -> Result<usize> {
    let own: HashSet<_> =
        shards.iter().flat_map(|shard| &shard.stamps).map(PathBuf::as_path).collect();
    let sources: HashSet<_> = shards.iter().map(|shard| shard.source.as_path()).collect();
    let (stamps, mut others) = (folder.join(STAMPS), 0);
    for file in Input::from(&stamps).files()? {
        let path: &Path = file.as_ref();
        let Some(stamp) = (!own.contains(path)).then(|| Stamp::read(path)).flatten() else {
            continue;
        };
        let output = folder.join(path.strip_prefix(&stamps).unwrap_or(path)).with_extension("");
        let is_an_input = output.canonicalize().is_ok_and(|own| sources.contains(own.as_path()));
        if sources.contains(Path::new(&stamp.source))
            && !is_an_input
            && fs::remove_file(&output).is_ok()
        {
            _ = fs::remove_file(path);
        }
        others += usize::from(output.exists());
    }
    Ok(others)
}

/// What changes when a file does.
fn version_of(path: &Path) -> impl Debug + use<> {
    let facts = path.metadata().ok();
    (path.file_name().map(ToOwned::to_owned), facts.map(|own| (own.len(), own.modified().ok())))
}

fn hash_of(value: impl Debug) -> u64 {
    word_hash(&format!("{value:?}"))
}

fn create_folder(path: &Path) -> Result<(), WriteError> {
    fs::create_dir_all(path).map_err(|source| WriteError::Io { path: path.into(), source })
}

fn save(path: &Path, bytes: &[u8]) -> Result<()> {
    create_folder(folder_of(path))?;
    Ok(write_file(path, |out| out.write_all(bytes))?)
}
