//! The files of a training run: its model, its checkpoint, and an earlier model of that name.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use talweg_nn::file::ModelFile;
use talweg_text::{
    CHECKPOINT_EXTENSION, Claim, FileKind, Output, WriteError, check_outputs, destination,
};

use crate::{Ending, RunState};

pub(crate) const CHECKPOINT_KIND: &str = "checkpoint";

/// The header of every checkpoint: where the loop stands, and what its `learner` needs to go on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checkpoint<T> {
    pub state: RunState,
    #[serde(flatten)]
    pub learner: T,
}

pub fn checkpoint_path(model: &Path) -> PathBuf {
    with_extension(model, CHECKPOINT_EXTENSION)
}

/// Where a run that is cut short keeps the file that its model replaces.
pub(crate) fn previous_path(model: &Path) -> PathBuf {
    with_extension(model, "previous")
}

fn with_extension(model: &Path, extension: &str) -> PathBuf {
    let mut path = model.as_os_str().to_owned();
    path.push(format!(".{extension}"));
    path.into()
}

/// What `--resume` goes on from: the checkpoint, or else the model, unless that is older than a
/// run that was killed before its first checkpoint.
pub(crate) fn path_to_resume(model: &Path, claim: &Claim) -> Option<PathBuf> {
    let finished = (!claim.was_to_be_replaced()).then(|| model.to_owned());
    [checkpoint_path(model)].into_iter().chain(finished).find(|path| path.exists())
}

pub(crate) fn claim(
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

/// A half-trained model must not cost the user a good one.
pub(crate) fn keep_previous(ending: Ending, model: &Path) -> Result<(), WriteError> {
    let is_cut_short = |ending| matches!(ending, Ending::Interrupted | Ending::Diverged);
    if !is_cut_short(ending) || ending_of(model).is_some_and(is_cut_short) {
        return Ok(());
    }
    let (path, model) = (previous_path(model), &destination(model));
    let Some(wanted) = FileKind::of(model) else { return Ok(()) };

    // The name may be taken by a file of the user's.
    let found = FileKind::of(&path);
    if path.exists() && found != Some(wanted) {
        return Err(WriteError::OtherKind { path, found, wanted });
    }
    _ = fs::remove_file(&path);

    // A link needs no room on the disk, but not every file system has them.
    let kept = fs::hard_link(model, &path).or_else(|_| fs::copy(model, &path).map(drop));
    kept.map_err(|source| WriteError::Io { path, source })
}

/// Every task stores it so, in its settings or in one part of them.
fn ending_of(model: &Path) -> Option<Ending> {
    let settings: Value = ModelFile::open(model).ok()?.settings_of_any_kind().ok()?;
    let mut parts = std::iter::once(&settings).chain(settings.as_object()?.values());
    let ending = parts.find_map(|part| part.pointer("/training/ending"))?;
    serde_json::from_value(ending.clone()).ok()
}
