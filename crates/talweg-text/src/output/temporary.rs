//! Temporary files beside an output, which a signal must not leave behind.

use std::fs::{self, File, Permissions};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::NamedTempFile;

use super::{WriteError, destination, folder_of};

static EXISTING: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn existing() -> MutexGuard<'static, Vec<PathBuf>> {
    EXISTING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes all temporary files, and lets none be made until `end` has ended the process.
pub fn remove_temporary_files_and(end: impl FnOnce()) {
    let existing = existing();
    existing.iter().for_each(|path| _ = fs::remove_file(path));
    end();
}

/// If the process is killed outright, the next [`crate::Claim`] of its output removes it.
pub struct TemporaryFile {
    file: NamedTempFile,
    _listed: Listed,
}

struct Listed(PathBuf);

impl Drop for Listed {
    fn drop(&mut self) {
        existing().retain(|path| *path != self.0);
    }
}

impl TemporaryFile {
    /// Only its owner can read it.
    pub fn beside(output: &Path) -> Result<Self, WriteError> {
        Self::new(output, &tempfile::Builder::new())
    }

    /// With these `permissions`, or else as readable as the user's other files.
    pub(super) fn to_become(
        output: &Path,
        permissions: Option<Permissions>,
    ) -> Result<Self, WriteError> {
        #[cfg_attr(not(unix), allow(unused_mut))]
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        if permissions.is_none() {
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        }
        let temporary = Self::new(output, &builder)?;
        // Not every file system knows of such things.
        _ = permissions.map(|own| temporary.file().set_permissions(own));
        Ok(temporary)
    }

    fn new(output: &Path, builder: &tempfile::Builder) -> Result<Self, WriteError> {
        let names_no_file = output.to_string_lossy().ends_with(std::path::is_separator)
            || output.file_name().is_none()
            || output == Path::new("-");
        let real = destination(output);
        // A link such as /dev/stdout leads to whatever the shell has opened.
        let is_device = output.starts_with("/dev") && output.is_symlink() || real.is_symlink();
        if names_no_file || is_device || output.exists() && !output.is_file() {
            return Err(WriteError::NotAFile(output.into()));
        }
        if output.metadata().is_ok_and(|facts| facts.permissions().readonly()) {
            return Err(WriteError::ReadOnly(output.into()));
        }
        let (folder, prefix) = (folder_of(&real), temporary_prefix(&real));
        if !folder.is_dir() {
            return Err(WriteError::MissingFolder { path: output.into(), folder: folder.into() });
        }
        let mut existing = existing();
        let file = builder.clone().prefix(&prefix).suffix(".tmp").tempfile_in(folder);
        let file = file.map_err(|source| WriteError::Io { path: output.into(), source })?;
        existing.push(file.path().into());
        Ok(Self { _listed: Listed(file.path().into()), file })
    }

    pub fn file(&self) -> &File {
        self.file.as_file()
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    pub(super) fn replace(self, output: &Path) -> io::Result<()> {
        // Without this, a power cut could keep the new name and lose the data.
        self.file().sync_all()?;
        let (_, path) = self.file.keep()?;
        move_over(&path, &destination(output)).inspect_err(|_| _ = fs::remove_file(&path))
    }
}

/// Windows may refuse to replace a file that another job has open or mapped, but lets it move aside.
fn move_over(new: &Path, old: &Path) -> io::Result<()> {
    match fs::rename(new, old) {
        Err(error) if cfg!(windows) && error.kind() == io::ErrorKind::PermissionDenied => {
            let aside = new.with_extension("old.tmp");
            fs::rename(old, &aside).map_err(|_| error)?;
            fs::rename(new, old).inspect_err(|_| _ = fs::rename(&aside, old))?;
            // If it stays, the next claim of this output removes it.
            _ = fs::remove_file(aside);
            Ok(())
        }
        result => result,
    }
}

/// How the hidden files that belong to `path` start. A hash, since a name's length is limited.
pub(crate) fn temporary_prefix(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    format!(".talweg-{:08x}.", crc32fast::hash(name))
}
