//! Writing a model, so that a crash at any moment leaves the old file or the new one.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::Path;

use safetensors::tensor::{Dtype, Metadata, TensorInfo};
use serde::Serialize;
use serde_json::value::to_raw_value;
use tempfile::NamedTempFile;

use super::{Content, Envelope, FORMAT_VERSION, FileError, METADATA_KEY};

/// Tensor data starts on a cache line.
const DATA_ALIGNMENT: usize = 64;

struct Tensor<'a> {
    name: String,
    dtype: Dtype,
    shape: Vec<usize>,
    bytes: &'a [u8],
}

/// Gathers borrowed tensors, so that saving copies none of them.
#[derive(Default)]
pub struct ModelWriter<'a> {
    tensors: Vec<Tensor<'a>>,
}

impl<'a> ModelWriter<'a> {
    pub fn floats(&mut self, name: &str, shape: &[usize], values: &'a [f32]) {
        self.push(name, Dtype::F32, shape, bytemuck::cast_slice(values));
    }

    pub fn integers(&mut self, name: &str, values: &'a [u32]) {
        self.push(name, Dtype::U32, &[values.len()], bytemuck::cast_slice(values));
    }

    pub fn bytes(&mut self, name: &str, values: &'a [u8]) {
        self.push(name, Dtype::U8, &[values.len()], values);
    }

    fn push(&mut self, name: &str, dtype: Dtype, shape: &[usize], bytes: &'a [u8]) {
        self.tensors.push(Tensor { name: name.into(), dtype, shape: shape.into(), bytes });
    }

    pub fn save(
        mut self,
        path: &Path,
        kind: &str,
        settings: &impl Serialize,
    ) -> Result<(), FileError> {
        // The format allows no padding, so byte tensors go last to keep the others aligned.
        self.tensors.sort_by_key(|tensor| tensor.dtype == Dtype::U8);
        let mut file = temporary_beside(path)?;
        let write = || -> io::Result<()> {
            let header = self.header(kind, settings)?;
            file.write_all(&(header.len() as u64).to_le_bytes())?;
            file.write_all(&header)?;
            self.tensors.iter().try_for_each(|tensor| file.write_all(tensor.bytes))?;
            // Without this, a power cut could keep the new name and lose the data.
            file.as_file().sync_all()?;
            file.persist(path)?;
            Ok(())
        };
        write().map_err(|source| FileError::Write { path: path.into(), source })
    }

    fn header(&self, kind: &str, settings: &impl Serialize) -> io::Result<Vec<u8>> {
        let checksum = |tensor: &Tensor| (tensor.name.clone(), crc32fast::hash(tensor.bytes));
        let content = to_raw_value(&Content {
            kind: kind.into(),
            checksums: self.tensors.iter().map(checksum).collect(),
            settings: to_raw_value(settings)?,
        })?;
        let checksum = crc32fast::hash(content.get().as_bytes());
        let envelope = Envelope { format_version: FORMAT_VERSION, checksum, content };
        let metadata = HashMap::from([(METADATA_KEY.into(), serde_json::to_string(&envelope)?)]);

        let mut end = 0;
        let layout = self.tensors.iter().map(|Tensor { name, dtype, shape, bytes }| {
            let data_offsets = (end, end + bytes.len());
            end += bytes.len();
            (name.clone(), TensorInfo { dtype: *dtype, shape: shape.clone(), data_offsets })
        });
        let layout = Metadata::new(Some(metadata), layout.collect()).map_err(io::Error::other)?;
        let mut header = serde_json::to_vec(&layout)?;
        let prefix = size_of::<u64>();
        header.resize((prefix + header.len()).next_multiple_of(DATA_ALIGNMENT) - prefix, b' ');
        Ok(header)
    }
}

/// Fails now, if saving to `path` would fail after the work is done.
pub fn check_writable(path: &Path) -> Result<(), FileError> {
    temporary_beside(path).map(drop)
}

fn temporary_beside(path: &Path) -> Result<NamedTempFile, FileError> {
    let names_a_folder = path.to_string_lossy().ends_with(std::path::is_separator);
    if names_a_folder || path.file_name().is_none() || path.exists() && !path.is_file() {
        return Err(FileError::NotAFile { path: path.into() });
    }
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    let folder = folder.unwrap_or(Path::new("."));
    if !folder.is_dir() {
        return Err(FileError::MissingFolder { path: path.into(), folder: folder.into() });
    }
    let mut builder = tempfile::Builder::new();
    builder.prefix(".talweg-").suffix(".tmp");
    // A temporary file is private, and a model should be as readable as the user's other files.
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    builder.tempfile_in(folder).map_err(|source| FileError::Write { path: path.into(), source })
}
