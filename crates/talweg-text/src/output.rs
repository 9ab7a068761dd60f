//! Writing a file, so that a crash at any moment leaves the old one or the new one.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use same_file::Handle;
use tempfile::NamedTempFile;

use crate::ErrorKind;

#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error("cannot write {path}: the folder {folder} does not exist. Create it first")]
    MissingFolder { path: PathBuf, folder: PathBuf },
    #[error("cannot write {0}: it is a folder, a device or standard output. Name a file")]
    NotAFile(PathBuf),
    #[error("{0} is both an input and an output. Name another output")]
    IsInput(PathBuf),
    #[error("{0} is named for two outputs. Give each its own name")]
    Twice(PathBuf),
    #[error("cannot write {0}: it is read-only. Name another output, or remove it first")]
    ReadOnly(PathBuf),
    #[error("another run is making {0}. Wait for it to end, or name another output")]
    Claimed(PathBuf),
    #[error("cannot write {path}: {source}. Check the folder's permissions and free space")]
    Io { path: PathBuf, source: io::Error },
}

impl WriteError {
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::MissingFolder { .. } => ErrorKind::NotFound,
            _ => ErrorKind::Io,
        }
    }
}

/// Fails now, if writing `outputs` would fail after the work is done or destroy one of `inputs`.
pub fn check_outputs(outputs: &[&Path], inputs: &[impl AsRef<Path>]) -> Result<(), WriteError> {
    let place = |path: &Path| {
        (folder_of(path).canonicalize().ok(), path.file_name().map(Path::new).map(Path::to_owned))
    };
    for (index, &output) in outputs.iter().enumerate() {
        temporary_beside(output)?;
        let is_output = |input: &Path| {
            let input = match input == Path::new("-") {
                true => Handle::stdin(),
                // Opening a pipe to compare it would use it up.
                false if !input.is_file() => return false,
                false => Handle::from_path(input),
            };
            input.is_ok_and(|input| Handle::from_path(output).is_ok_and(|own| own == input))
        };
        if inputs.iter().map(AsRef::as_ref).any(is_output) {
            return Err(WriteError::IsInput(output.into()));
        }
        if outputs[..index].iter().any(|other| place(other) == place(output)) {
            return Err(WriteError::Twice(output.into()));
        }
    }
    Ok(())
}

/// Has `fill` write a temporary file, which then takes the place of `path`.
pub fn write_file(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), WriteError> {
    let file = temporary_beside(path)?;
    let write = || -> io::Result<()> {
        let mut out = BufWriter::with_capacity(1 << 16, file);
        fill(&mut out)?;
        let file = out.into_inner()?;
        if let Ok(earlier) = path.metadata() {
            // A private file stays private, where the file system knows of such things.
            _ = file.as_file().set_permissions(earlier.permissions());
        }
        // Without this, a power cut could keep the new name and lose the data.
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    };
    write().map_err(|source| WriteError::Io { path: path.into(), source })
}

/// [`write_file`], compressed if the name ends in `.gz`, `.xz` or `.zst`.
pub fn write_text(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), WriteError> {
    fn through<W: Write>(
        encoder: W,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<W> {
        let mut out = BufWriter::new(encoder);
        fill(&mut out)?;
        out.into_inner().map_err(io::IntoInnerError::into_error)
    }
    write_file(path, |out| match last_extension(path).as_str() {
        "gz" => through(flate2::write::GzEncoder::new(out, Default::default()), fill)?
            .finish()
            .map(drop),
        "xz" => through(liblzma::write::XzEncoder::new(out, 2), fill)?.finish().map(drop),
        "zst" => through(zstd::Encoder::new(out, 0)?, fill)?.finish().map(drop),
        _ => fill(out),
    })
}

/// The extension that tells a file's format, in lower case: `csv` for `Table.CSV.gz`.
pub fn format_extension(path: &Path) -> String {
    match last_extension(path).as_str() {
        "gz" | "xz" | "zst" => last_extension(&path.with_extension("")),
        other => other.into(),
    }
}

fn last_extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// How the hidden files that belong to `path` start. A hash, since a name's length is limited.
pub(crate) fn temporary_prefix(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    format!(".talweg-{:08x}.", crc32fast::hash(name))
}

/// If the process is killed, the next [`crate::Claim`] of `path` removes it.
pub fn temporary_beside(path: &Path) -> Result<NamedTempFile, WriteError> {
    let names_no_file = path.to_string_lossy().ends_with(std::path::is_separator)
        || path.file_name().is_none()
        || path == Path::new("-");
    if names_no_file || path.exists() && !path.is_file() {
        return Err(WriteError::NotAFile(path.into()));
    }
    if path.metadata().is_ok_and(|facts| facts.permissions().readonly()) {
        return Err(WriteError::ReadOnly(path.into()));
    }
    let folder = folder_of(path);
    if !folder.is_dir() {
        return Err(WriteError::MissingFolder { path: path.into(), folder: folder.into() });
    }
    let (prefix, mut builder) = (temporary_prefix(path), tempfile::Builder::new());
    builder.prefix(&prefix).suffix(".tmp");
    // A temporary file is private, and an output should be as readable as the user's other files.
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    builder.tempfile_in(folder).map_err(|source| WriteError::Io { path: path.into(), source })
}
