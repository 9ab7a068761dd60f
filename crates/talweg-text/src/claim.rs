//! A long run's hold on its output, so that no second run replaces its checkpoint and model.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use crate::output::temporary_prefix;
use crate::{WriteError, folder_of};

/// It ends when it is dropped, or with the process.
pub struct Claim {
    path: PathBuf,
    _locked: File,
}

impl Claim {
    /// Also removes what a killed run has left half-written of `output` and the `others`.
    pub fn new(output: &Path, others: &[&Path]) -> Result<Self, WriteError> {
        let folder = folder_of(output);
        let path = folder.join(temporary_prefix(output) + "lock");
        let unwritable = |source| WriteError::Io { path: output.into(), source };
        let locked = loop {
            let file = File::options().append(true).create(true).open(&path).map_err(unwritable)?;
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => return Err(WriteError::Claimed(output.into())),
                // Some cluster file systems have no locks, and training must still work there.
                Err(TryLockError::Error(_)) => return Ok(Self { path, _locked: file }),
                // Its last holder may have removed it just now.
                Ok(()) if !path.exists() => {}
                Ok(()) => break file,
            }
        };
        let prefixes: Vec<_> =
            others.iter().copied().chain([output]).map(temporary_prefix).collect();
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.ends_with(".tmp") && prefixes.iter().any(|prefix| name.starts_with(prefix)) {
                _ = fs::remove_file(entry.path());
            }
        }
        Ok(Self { path, _locked: locked })
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        // One that stays does no harm, since it is the lock that counts.
        _ = fs::remove_file(&self.path);
    }
}
