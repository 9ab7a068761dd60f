//! The files of a training run: its model, its checkpoint, and an earlier model of that name.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use talweg_text::{
    CHECKPOINT_EXTENSION, Claim, FileKind, Output, WriteError, check_outputs, destination,
};

use super::{Ending, Unfinished};
use crate::file::{FileError, ModelFile};

pub(crate) const CHECKPOINT_KIND: &str = "checkpoint";

pub fn checkpoint_path(model: &Path) -> PathBuf {
    with_extension(model, CHECKPOINT_EXTENSION)
}

/// Where a run that is cut short keeps the file that its model replaces.
pub fn previous_path(model: &Path) -> PathBuf {
    with_extension(model, "previous")
}

fn with_extension(model: &Path, extension: &str) -> PathBuf {
    let mut path = model.as_os_str().to_owned();
    path.push(format!(".{extension}"));
    path.into()
}

/// What `--resume` goes on from: the checkpoint, or else the model, unless that is older than a
/// run that was killed before its first checkpoint.
pub fn path_to_resume(model: &Path) -> Option<PathBuf> {
    let finished = (!Claim::was_to_be_replaced(model)).then(|| model.to_owned());
    [checkpoint_path(model)].into_iter().chain(finished).find(|path| path.exists())
}

/// Fails now if the run could not write its `model` and the `further` files, or would destroy one
/// of `inputs` or an unfinished run, or if another run is making the same model.
pub fn claim(
    (model, kind): Output,
    resume: bool,
    further: &[Output],
    inputs: &[impl AsRef<Path>],
) -> Result<Claim, WriteError> {
    let checkpoint = checkpoint_path(model);
    // That of a language model is itself a model.
    let own = FileKind::of(&checkpoint).filter(|&found| found == kind);
    let files = [(model, kind), (&checkpoint, own.unwrap_or(FileKind::Model(CHECKPOINT_KIND)))];
    check_outputs(&[&files, further].concat(), inputs)?;
    let mut claim = Claim::new(model, &[&checkpoint])?;
    if !resume {
        if checkpoint.exists() {
            return Err(WriteError::Unfinished(checkpoint));
        }
        claim.start_afresh()?;
    }
    Ok(claim)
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
        let (found, model) = (FileKind::of(&path), &destination(model));
        // Nothing is worth keeping of an empty file, and the name may be taken by one of the user's.
        let Some(wanted) = FileKind::of(model) else { return Ok(()) };
        if path.exists() && found != Some(wanted) {
            return Err(WriteError::OtherKind { path, found, wanted }.into());
        }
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
