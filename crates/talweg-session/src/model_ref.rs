use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A model that a command is to use: its file, or the model itself if that is open already.
pub struct ModelRef<M> {
    pub path: PathBuf,
    open: Option<Arc<M>>,
}

impl<M> ModelRef<M> {
    /// Messages and reports call it `path`.
    pub fn of_open(path: impl Into<PathBuf>, model: Arc<M>) -> Self {
        Self { path: path.into(), open: Some(model) }
    }

    /// `open` is called only if the model is not open yet.
    pub fn open_with<E>(&self, open: impl FnOnce(&Path) -> Result<M, E>) -> Result<Arc<M>, E> {
        match &self.open {
            Some(model) => Ok(model.clone()),
            None => open(&self.path).map(Arc::new),
        }
    }
}

impl<M> Clone for ModelRef<M> {
    fn clone(&self) -> Self {
        Self { path: self.path.clone(), open: self.open.clone() }
    }
}

impl<M> Default for ModelRef<M> {
    fn default() -> Self {
        PathBuf::new().into()
    }
}

impl<M> fmt::Display for ModelRef<M> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.path.display().fmt(out)
    }
}

impl<M> fmt::Debug for ModelRef<M> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "ModelRef({self})")
    }
}

impl<M> From<PathBuf> for ModelRef<M> {
    fn from(path: PathBuf) -> Self {
        Self { path, open: None }
    }
}

impl<M> From<OsString> for ModelRef<M> {
    fn from(path: OsString) -> Self {
        PathBuf::from(path).into()
    }
}

impl<M> From<&str> for ModelRef<M> {
    fn from(path: &str) -> Self {
        PathBuf::from(path).into()
    }
}
