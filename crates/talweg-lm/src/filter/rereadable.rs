//! Reading an input twice: once to rank its documents, and once to hand on the best.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, Write};

use talweg_text::{DocumentReader, Input, LineReader, Source, TextError, TextFormat};

use crate::{LmError, Result};

pub(super) struct Rereadable<'a> {
    input: &'a Input,
    format: &'a TextFormat,
    /// The file itself, so that it cannot be replaced meanwhile, or a temporary copy of a pipe.
    file: Option<File>,
}

impl<'a> Rereadable<'a> {
    /// A file stays open only if it `is_alone`, since a process may hold only so many.
    pub fn new(input: &'a Input, format: &'a TextFormat, is_alone: bool) -> Result<Self> {
        let is_converted = input.is_parquet() || input.office_extension().is_some();
        let is_reopened = input.is_folder() || is_converted || input.is_file() && !is_alone;
        let file = if is_reopened || input.is_whole_in_memory() {
            None
        } else if input.is_file() {
            let unopened = |source| TextError::Open { name: input.to_string(), source };
            Some(File::open(input).map_err(unopened)?)
        } else {
            Some(copy_of_pipe(input)?)
        };
        Ok(Self { input, format, file })
    }

    pub fn open(&self) -> Result<DocumentReader> {
        let Some(mut file) = self.file.as_ref() else {
            return Ok(DocumentReader::open(self.input, self.format)?);
        };
        let file = file.rewind().and_then(|()| file.try_clone()).map_err(spool_error)?;
        let reader = LineReader::of_copy(self.input, file, self.format.encoding)?;
        Ok(DocumentReader::new(reader, self.format)?)
    }
}

fn copy_of_pipe(input: &Input) -> Result<File> {
    let mut pipe = BufReader::with_capacity(1 << 16, Source::open(input)?);
    let mut copy = tempfile::tempfile().map_err(spool_error)?;
    loop {
        let block =
            pipe.fill_buf().map_err(|error| TextError::unreadable(&input.to_string(), 1, error))?;
        copy.write_all(block).map_err(spool_error)?;
        match block.len() {
            0 => return Ok(copy),
            length => pipe.consume(length),
        }
    }
}

fn spool_error(source: io::Error) -> LmError {
    LmError::Spool { folder: std::env::temp_dir(), source }
}
