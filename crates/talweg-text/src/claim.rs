//! A long run's hold on its output, so that no second run replaces its checkpoint and model.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::output::{destination, temporary_prefix};
use crate::{WriteError, folder_of};

/// It ends when it is dropped, or with the process.
pub struct Claim {
    output: PathBuf,
    locked: File,
    /// The stamp of the file at `output`, if a killed run was to replace that. It is read before the
    /// lock is taken, since on Windows a lock keeps out readers too.
    outdated: Option<String>,
}

impl Claim {
    /// Also removes what a killed run has left half-written of `output` and the `others`.
    pub fn new(output: &Path, others: &[&Path]) -> Result<Self, WriteError> {
        let path = lock_path(output);
        let unwritable = |source| WriteError::Io { path: output.into(), source };
        let noted = fs::read_to_string(&path).unwrap_or_default();
        let outdated = stamp(output).filter(|stamp| noted.lines().any(|line| line == stamp));
        let claim = |locked| Self { output: output.into(), locked, outdated };
        let locked = loop {
            // Windows locks no file that is open for appending alone.
            let file = File::options()
                .read(true)
                .append(true)
                .create(true)
                .open(&path)
                .map_err(unwritable)?;
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => return Err(WriteError::Claimed(output.into())),
                // Some cluster file systems have no locks, and training must still work there.
                Err(TryLockError::Error(_)) => return Ok(claim(file)),
                // Its last holder may have removed it just now.
                Ok(()) if !path.exists() => {}
                Ok(()) => break file,
            }
        };
        for written in others.iter().copied().chain([output]).map(destination) {
            let prefix = temporary_prefix(&written);
            for entry in fs::read_dir(folder_of(&written)).into_iter().flatten().flatten() {
                let name = entry.file_name().to_string_lossy().into_owned();
                if name.ends_with(".tmp") && name.starts_with(&prefix) {
                    _ = fs::remove_file(entry.path());
                }
            }
        }
        Ok(claim(locked))
    }

    /// Notes that this run starts afresh, so that the file now at its output is not its own.
    pub fn start_afresh(&mut self) -> Result<(), WriteError> {
        let Some(stamp) = stamp(&self.output) else { return Ok(()) };
        let noted = writeln!(self.locked, "{stamp}");
        noted.map_err(|source| WriteError::Io { path: self.output.clone(), source })
    }

    /// Whether a run that started afresh was killed before it could replace the file now at the output.
    pub fn was_to_be_replaced(&self) -> bool {
        self.outdated.is_some() && self.outdated == stamp(&self.output)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        // A run that fails must not wipe out what the killed one has noted.
        if !self.was_to_be_replaced() {
            // One that stays does no harm, since it is the lock that counts.
            _ = fs::remove_file(lock_path(&self.output));
        }
    }
}

fn lock_path(output: &Path) -> PathBuf {
    let real = destination(output);
    folder_of(&real).join(temporary_prefix(&real) + "lock")
}

fn stamp(path: &Path) -> Option<String> {
    let facts = path.metadata().ok()?;
    Some(format!("{} {:?}", facts.len(), facts.modified().ok()?))
}
