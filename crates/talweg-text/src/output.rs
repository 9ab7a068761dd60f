//! Writing a file, so that a crash at any moment leaves the old one or the new one.

mod kind;
mod temporary;

use std::collections::HashSet;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

pub use self::kind::FileKind;
pub(crate) use self::temporary::temporary_prefix;
pub use self::temporary::{TemporaryFile, remove_temporary_files_and};
use crate::reader::identity;
use crate::{ErrorKind, Stopped};

/// A model's checkpoint has the model's name, and then this.
pub const CHECKPOINT_EXTENSION: &str = "checkpoint";
const COMPRESSED: [&str; 4] = ["gz", "xz", "zst", "bz2"];
/// As on Linux.
const MOST_LINKS: usize = 40;

/// A file that a command is to write.
pub type Output<'a> = (&'a Path, FileKind);

#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error("cannot write {path}: the folder {folder} does not exist. Create it first")]
    MissingFolder { path: PathBuf, folder: PathBuf },
    #[error("cannot write {0}: it is a folder, a device or standard output. Name a file")]
    NotAFile(PathBuf),
    #[error("{0} is both an input and an output. Name another output")]
    IsInput(PathBuf),
    #[error(
        "{path} exists and is {}, so it is not replaced by {wanted}. Name another output, or remove \
         it first",
        found.map_or("a file of another kind".into(), |found| found.to_string())
    )]
    OtherKind { path: PathBuf, found: Option<FileKind>, wanted: FileKind },
    #[error(
        "{0} holds an unfinished run, which this one would replace. To go on with it, add --resume. \
         To start afresh, remove it first"
    )]
    Unfinished(PathBuf),
    #[error(
        "{0} exists and may hold your edits, so it is not replaced. Name another output, or remove it first"
    )]
    TableExists(PathBuf),
    #[error("the name of a table must end in .xlsx or .csv, and that of {0} does not")]
    NotATable(PathBuf),
    #[error("cannot write {path}: {cause} Name a file that ends in .csv")]
    Workbook { path: PathBuf, cause: String },
    #[error(transparent)]
    Stopped(#[from] Stopped),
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
            Self::Stopped(_) => ErrorKind::Interrupted,
            Self::NotATable(_) => ErrorKind::Usage,
            _ => ErrorKind::Io,
        }
    }
}

/// Fails now, if writing `outputs` would fail after the work is done, or destroy one of `inputs` or
/// a file of another kind.
pub fn check_outputs(outputs: &[Output], inputs: &[impl AsRef<Path>]) -> Result<(), WriteError> {
    check_distinct_outputs(&outputs.iter().map(|output| output.0).collect::<Vec<_>>())?;
    for &(path, wanted) in outputs {
        TemporaryFile::beside(path)?;
        let own = identity(path);
        if own.is_some() && inputs.iter().any(|input| identity(input.as_ref()) == own) {
            return Err(WriteError::IsInput(path.into()));
        }
        // An empty file, such as `mktemp` makes, has nothing to lose.
        let found = FileKind::of(path);
        if found != Some(wanted) && path.metadata().is_ok_and(|facts| facts.len() > 0) {
            return Err(WriteError::OtherKind { path: path.into(), found, wanted });
        }
    }
    Ok(())
}

pub fn check_distinct_outputs(outputs: &[&Path]) -> Result<(), WriteError> {
    let place = |path: &Path| {
        let real = destination(path);
        Some(folder_of(&real).canonicalize().ok()?.join(real.file_name()?))
    };
    let mut places = HashSet::new();
    let repeated = outputs.iter().find(|path| place(path).is_some_and(|own| !places.insert(own)));
    repeated.map_or(Ok(()), |&path| Err(WriteError::Twice(path.into())))
}

/// Has `fill` write a temporary file, which then takes the place of `path`, or of what that links to.
pub fn write_file(
    path: &Path,
    fill: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
) -> Result<(), WriteError> {
    // A private file stays private, and so does the checkpoint of a private model.
    let model = (last_extension(path) == CHECKPOINT_EXTENSION).then(|| path.with_extension(""));
    let earlier = model.as_deref().into_iter().chain([path]).find_map(|own| own.metadata().ok());
    let temporary = TemporaryFile::to_become(path, earlier.map(|facts| facts.permissions()))?;
    let write = || -> io::Result<()> {
        let mut out = BufWriter::with_capacity(1 << 16, temporary.file());
        fill(&mut out)?;
        out.into_inner()?;
        temporary.replace(path)
    };
    write().map_err(|source| match source.downcast::<Stopped>() {
        Ok(stopped) => stopped.into(),
        Err(source) => WriteError::Io { path: path.into(), source },
    })
}

/// [`write_file`], compressed if the name ends in `.gz`, `.xz`, `.zst` or `.bz2`.
pub fn write_text(
    path: &Path,
    fill: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
) -> Result<(), WriteError> {
    fn through<W: Write + Send>(
        encoder: W,
        fill: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
    ) -> io::Result<W> {
        let mut out = BufWriter::new(encoder);
        fill(&mut out)?;
        out.into_inner().map_err(io::IntoInnerError::into_error)
    }
    write_file(path, |out| match last_extension(path).as_str() {
        "gz" => through(flate2::write::GzEncoder::new(out, flate2::Compression::new(3)), fill)?
            .finish()
            .map(drop),
        "xz" => through(liblzma::write::XzEncoder::new(out, 2), fill)?.finish().map(drop),
        "zst" => through(zstd::Encoder::new(out, 0)?, fill)?.finish().map(drop),
        "bz2" => {
            through(bzip2::write::BzEncoder::new(out, Default::default()), fill)?.finish().map(drop)
        }
        _ => fill(out),
    })
}

/// The extension that tells a file's format, in lower case: `csv` for `Table.CSV.gz`.
pub fn format_extension(path: &Path) -> String {
    last_extension(&compression_of(path).map_or(path.into(), |_| path.with_extension("")))
}

/// The extension that tells how a file is compressed, if it has one.
pub fn compression_of(path: &Path) -> Option<&'static str> {
    COMPRESSED.into_iter().find(|&own| own == last_extension(path))
}

fn last_extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Where `path` leads, if it is a symbolic link. That file need not exist yet.
pub fn destination(path: &Path) -> PathBuf {
    let follow = |link: &PathBuf| Some(folder_of(link).join(link.read_link().ok()?));
    std::iter::successors(Some(path.into()), follow).take(MOST_LINKS).last().unwrap_or_default()
}
