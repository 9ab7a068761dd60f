//! The files of a training run: its model, its checkpoint, and an earlier model of that name.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use talweg_text::{Claim, WriteError, check_outputs};

use super::{Ending, Unfinished};
use crate::file::{FileError, ModelFile};

pub fn checkpoint_path(model: &Path) -> PathBuf {
    with_suffix(model, ".checkpoint")
}

/// Where a run that is cut short keeps the file that its model replaces.
pub fn previous_path(model: &Path) -> PathBuf {
    with_suffix(model, ".previous")
}

fn with_suffix(model: &Path, suffix: &str) -> PathBuf {
    let mut path = model.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}

/// Fails now if the run could not write its files and the `further` ones, or would destroy one of
/// `inputs`, or if another run is making the same `model`.
pub fn claim(
    model: &Path,
    further: &[&Path],
    inputs: &[impl AsRef<Path>],
) -> Result<Claim, WriteError> {
    let checkpoint = checkpoint_path(model);
    check_outputs(&[&[model, &checkpoint], further].concat(), inputs)?;
    Claim::new(model, &[&checkpoint])
}

impl Ending {
    fn is_cut_short(self) -> bool {
        matches!(self, Self::Interrupted | Self::Diverged)
    }

    /// What is to do before the `model` is saved: a half-trained one must not cost the user a good one.
    pub fn keep_previous(self, model: &Path) -> Result<(), FileError> {
        if !self.is_cut_short()
            || !model.exists()
            || ending_of(model).is_some_and(Self::is_cut_short)
        {
            return Ok(());
        }
        let path = previous_path(model);
        _ = fs::remove_file(&path);
        // A link needs no room on the disk, but not every file system has them.
        let kept = fs::hard_link(model, &path).or_else(|_| fs::copy(model, &path).map(drop));
        Ok(kept.map_err(|source| WriteError::Io { path, source })?)
    }

    /// What is left to do once the `model` is saved.
    pub fn conclude(self, model: &Path) -> Result<(), Unfinished> {
        match self {
            Self::Diverged => return Err(Unfinished::Diverged(model.into())),
            Self::Interrupted => {}
            // Most runs never wrote one, and one that cannot be removed does no harm.
            Self::Finished | Self::EarlyStop => _ = fs::remove_file(checkpoint_path(model)),
        }
        Ok(())
    }
}

/// Every task stores it so, in its settings or in one part of them.
fn ending_of(model: &Path) -> Option<Ending> {
    let settings: Value = ModelFile::open(model).ok()?.settings_of_any_kind().ok()?;
    let mut parts = std::iter::once(&settings).chain(settings.as_object()?.values());
    let ending = parts.find_map(|part| part.pointer("/training/ending"))?;
    serde_json::from_value(ending.clone()).ok()
}
