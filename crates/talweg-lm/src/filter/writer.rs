//! Writing documents to a file, in the format that its name has.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use talweg_text::parquet::{self, Column};
use talweg_text::{Input, WriteError, format_extension, write_text};

use super::kept::Field;
use super::{Bucket, FilterOptions, Kept};
use crate::Result;

pub(super) struct Writer<'a> {
    path: &'a Path,
    out: &'a mut (dyn Write + Send),
    format: Format,
}

enum Format {
    /// A plain line stays one, unless the file `needs_json`.
    Lines { needs_json: bool },
    /// The rows are copied at the end, from the input.
    Parquet { rows: Vec<u64>, added: Vec<(Field, (String, Column))> },
}

/// Lets `work` fill the file, if there is one. It takes its name only if all goes well.
pub(super) fn writing(
    (path, input): (Option<&PathBuf>, &Input),
    options: &FilterOptions,
    work: impl FnOnce(Option<&mut Writer>) -> Result<()>,
) -> Result<()> {
    let Some(path) = path else { return work(None) };
    let mut fault = None;
    let written = write_text(path, |out| {
        let mut writer = Writer { path, out, format: Format::of(path, options) };
        fault = work(Some(&mut writer)).err();
        if fault.is_some() { Err(io::ErrorKind::Other.into()) } else { writer.finish(input) }
    });
    fault.map_or(written.map_err(Into::into), Err)
}

impl Format {
    fn of(path: &Path, options: &FilterOptions) -> Self {
        let extension = format_extension(path);
        if extension != parquet::EXTENSION {
            return Self::Lines { needs_json: extension.contains("json") };
        }
        let empty = |(field, name)| {
            let column = match field {
                Field::Perplexity | Field::Probability | Field::Difference => {
                    Column::Floats(Vec::new())
                }
                Field::Tokens => Column::Integers(Vec::new()),
                Field::Bucket => Column::Texts(Vec::new()),
            };
            (field, (format!("{}{name}", options.prefix), column))
        };
        Self::Parquet { rows: Vec::new(), added: Field::all(options).map(empty).collect() }
    }
}

impl Writer<'_> {
    pub fn add(&mut self, documents: Vec<Kept>) -> Result<()> {
        let written = documents.iter().try_for_each(|document| self.add_one(document));
        Ok(written.map_err(|source| WriteError::Io { path: self.path.into(), source })?)
    }

    fn add_one(&mut self, document: &Kept) -> io::Result<()> {
        match &mut self.format {
            Format::Lines { needs_json: false } if document.record.is_none() => {
                writeln!(self.out, "{}", document.text)
            }
            Format::Lines { .. } => {
                serde_json::to_writer(&mut self.out, document)?;
                writeln!(self.out)
            }
            Format::Parquet { rows, added } => {
                rows.push(document.line - 1);
                for (field, (_, column)) in added {
                    match (field, column) {
                        (Field::Difference, Column::Floats(all)) => {
                            all.extend(document.cross_entropy_difference)
                        }
                        (Field::Probability, Column::Floats(all)) => {
                            all.extend(document.probability)
                        }
                        (_, Column::Floats(all)) => all.push(document.perplexity),
                        (_, Column::Integers(all)) => all.push(document.tokens as i64),
                        (_, Column::Texts(all)) => all.extend(document.bucket.map(Bucket::name)),
                    }
                }
                Ok(())
            }
        }
    }

    fn finish(self, input: &Input) -> io::Result<()> {
        let Format::Parquet { rows, added } = self.format else { return Ok(()) };
        let added: Vec<_> = added.into_iter().map(|own| own.1).collect();
        parquet::copy_rows(File::open(input)?, self.out, &rows, &added)
    }
}
