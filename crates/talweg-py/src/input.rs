//! What Python holds for commands to read: data in memory, and open models.

use std::any::Any;
use std::io::{self, Cursor, Read};
use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use talweg::{Content, Input, Samples, clause, read, tm, wer};

use crate::error::exception;

#[pyclass(frozen, module = "talweg._native")]
pub struct Data(pub Input);

#[pymethods]
impl Data {
    /// `source` is the bytes, or a function that gives some at each call and none at the end.
    #[new]
    fn new(name: &str, content: &str, source: Bound<PyAny>) -> Self {
        let content = match content {
            "text" => Content::Text,
            "records" => Content::JsonLines,
            _ => Content::Bytes,
        };
        Self(match source.extract::<&[u8]>() {
            Ok(bytes) => Input::whole(name, content, bytes),
            Err(_) => Input::stream(
                name,
                content,
                Blocks { next: source.unbind(), block: Cursor::default() },
            ),
        })
    }

    /// `samples` are 32-bit floats.
    fn attach_sound(&self, name: &str, rate: u32, samples: &[u8]) {
        self.0.attach_sound(name, Samples { rate, values: bytemuck::pod_collect_to_vec(samples) });
    }
}

struct Blocks {
    next: Py<PyAny>,
    block: Cursor<Vec<u8>>,
}

impl Read for Blocks {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.block.position() == self.block.get_ref().len() as u64 {
            let block = Python::try_attach(|py| {
                Some(self.next.bind(py).call0().ok()?.extract::<&[u8]>().ok()?.to_vec())
            });
            // Python has the cause, and raises that.
            self.block =
                Cursor::new(block.flatten().ok_or(io::Error::other("the call has ended"))?);
        }
        self.block.read(buffer)
    }
}

/// A model of any task, which stands in for its file.
#[pyclass(frozen, module = "talweg._native")]
pub struct OpenModel {
    pub path: PathBuf,
    pub model: Arc<dyn Any + Send + Sync>,
}

#[pymethods]
impl OpenModel {
    #[new]
    fn open(py: Python, task: &str, path: PathBuf) -> PyResult<Self> {
        let open = || -> Result<Arc<dyn Any + Send + Sync>, talweg::Error> {
            Ok(match task {
                "tm" => Arc::new(tm::TranslationModel::open(&path)?),
                "wer" => Arc::new(wer::Predictor::open(&path)?),
                "clause" => Arc::new(clause::Tagger::open(&path)?),
                _ => Arc::new(read::Reader::open(&path)?),
            })
        };
        Ok(Self { model: py.detach(open).map_err(exception)?, path })
    }
}
