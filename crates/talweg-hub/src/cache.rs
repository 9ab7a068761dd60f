//! One model's folder, in the layout of huggingface_hub's cache.
//!
//! `blobs/HASH` holds a file, `snapshots/COMMIT/FILE` links to it, and `refs/main` names a commit.
//! Everything gets its name by a rename, so other programs see it whole and no lock is needed.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::{Builder, NamedTempFile};

use crate::checksum::Checksum;

/// It holds only hexadecimal digits, because it becomes the name of a folder.
#[derive(Clone, PartialEq)]
pub(crate) struct Commit(String);

impl Commit {
    pub fn new(text: &str) -> Option<Self> {
        let is_hash =
            (1..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_hash.then(|| Self(text.into()))
    }

    pub fn digits(&self) -> &str {
        &self.0
    }
}

pub(crate) struct Cache {
    folder: PathBuf,
}

impl Cache {
    pub fn new(root: &Path, name: &str) -> Self {
        Self { folder: root.join(format!("models--{}", name.replace('/', "--"))) }
    }

    pub fn main(&self) -> Option<Commit> {
        Commit::new(fs::read_to_string(self.folder.join("refs/main")).ok()?.trim())
    }

    pub fn set_main(&self, commit: &Commit) -> io::Result<()> {
        let mut draft = self.draft()?;
        draft.write_all(commit.digits().as_bytes())?;
        publish(draft, &self.folder.join("refs/main"))
    }

    pub fn path(&self, commit: &Commit, file: &str) -> PathBuf {
        self.folder.join("snapshots").join(commit.digits()).join(file)
    }

    pub fn has_all(&self, commit: &Commit, files: &[&str]) -> bool {
        files.iter().all(|file| self.path(commit, file).is_file())
    }

    pub fn blob(&self, checksum: &Checksum) -> PathBuf {
        self.folder.join("blobs").join(checksum.digits())
    }

    /// A file that is removed unless it is stored.
    pub fn draft(&self) -> io::Result<NamedTempFile> {
        let blobs = self.folder.join("blobs");
        fs::create_dir_all(&blobs)?;
        // The library's own files are private to the user, but a cache may be shared.
        Builder::new().suffix(".incomplete").make_in(blobs, |path| File::create_new(path))
    }

    /// Without symbolic links the snapshot holds the file itself, as it does for huggingface_hub.
    pub fn store(
        &self,
        draft: NamedTempFile,
        checksum: Option<&Checksum>,
        path: &Path,
    ) -> io::Result<()> {
        let Some(checksum) = checksum else { return publish(draft, path) };
        publish(draft, &self.blob(checksum))?;
        link(checksum, path).or_else(|_| fs::rename(self.blob(checksum), path))
    }

    /// Puts a blob that is already here into one more snapshot.
    pub fn reuse(&self, checksum: &Checksum, path: &Path) -> io::Result<()> {
        link(checksum, path).or_else(|_| {
            let mut draft = self.draft()?;
            io::copy(&mut File::open(self.blob(checksum))?, &mut draft)?;
            publish(draft, path)
        })
    }
}

fn make_parent(path: &Path) -> io::Result<&Path> {
    let parent = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    fs::create_dir_all(parent).map(|()| parent)
}

fn publish(draft: NamedTempFile, path: &Path) -> io::Result<()> {
    draft.as_file().sync_all()?;
    make_parent(path)?;
    Ok(draft.into_temp_path().persist(path)?)
}

/// The link is relative, so that the cache can be moved.
fn link(checksum: &Checksum, path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    use std::os::unix::fs::symlink;
    #[cfg(windows)]
    use std::os::windows::fs::symlink_file as symlink;

    let blob: PathBuf = ["..", "..", "blobs", checksum.digits()].iter().collect();
    let draft = Builder::new().make_in(make_parent(path)?, |own| symlink(&blob, own))?;
    Ok(draft.into_temp_path().persist(path)?)
}
