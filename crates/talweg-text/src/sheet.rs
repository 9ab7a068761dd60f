//! Records as a table that a spreadsheet opens safely: CSV, or Excel's workbook.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::path::Path;

use indexmap::IndexSet;
use rust_xlsxwriter::{Format, Workbook, XlsxError};

use crate::office::WORKBOOK;
use crate::reader::BYTE_ORDER_MARK;
use crate::{Record, TemporaryFile, WriteError, compression_of, format_extension, write_file};

/// Where a spreadsheet that expects another separator starts a new cell, even inside quotes.
const OTHER_SEPARATORS: [char; 4] = [';', '\t', '\n', '\r'];
/// In pixels.
const WIDEST_COLUMN: u32 = 500;
/// Excel keeps 15 digits, so a longer id stays text.
const LARGEST_NUMBER: f64 = 1e15;

/// Its text, and its value if it is a number.
type Cell = (String, Option<f64>);

/// Any record may bring a new column, so the rows wait in a temporary file until the last has come.
#[derive(Default)]
pub struct Sheet {
    columns: IndexSet<String>,
    /// A JSON list of cells on each line.
    rows: Option<BufWriter<File>>,
    is_beyond_ascii: bool,
}

impl Sheet {
    /// A table that is there may hold its user's corrections, so none is replaced.
    pub fn check_path(path: &Path) -> Result<(), WriteError> {
        if compression_of(path).is_some() || ![WORKBOOK, "csv"].contains(&&*format_extension(path))
        {
            return Err(WriteError::NotATable(path.into()));
        }
        TemporaryFile::beside(path)?;
        match path.metadata().is_ok_and(|facts| facts.len() > 0) {
            true => Err(WriteError::TableExists(path.into())),
            false => Ok(()),
        }
    }

    pub fn add(&mut self, record: &Record) -> io::Result<()> {
        for name in record.names() {
            if !self.columns.contains(name) {
                self.is_beyond_ascii |= !name.is_ascii();
                self.columns.insert(name.into());
            }
        }
        let cell = |name: &String| {
            let text = record.shown(name);
            let number = text.as_ref().and_then(|_| record.get::<f64>(&[name], "").ok());
            (text.unwrap_or_default(), number.filter(|own| own.abs() < LARGEST_NUMBER))
        };
        let cells: Vec<Cell> = self.columns.iter().map(cell).collect();
        self.is_beyond_ascii |= cells.iter().any(|cell| !cell.0.is_ascii());

        let rows = match &mut self.rows {
            Some(rows) => rows,
            none => none.insert(BufWriter::new(tempfile::tempfile()?)),
        };
        serde_json::to_writer(&mut *rows, &cells)?;
        writeln!(rows)
    }

    /// Its lines, of which there are none if no record was added. Excel takes CSV for UTF-8 only
    /// after a byte-order mark, so one that is `for_a_file` has that wherever it matters.
    pub fn into_csv(
        self,
        for_a_file: bool,
    ) -> io::Result<impl Iterator<Item = io::Result<String>>> {
        let mut mark = (for_a_file && self.is_beyond_ascii).then_some(BYTE_ORDER_MARK);
        let mut line = move |cells: Vec<Cell>| {
            String::from_iter(mark.take()) + &row(cells.iter().map(|cell| &*cell.0))
        };
        Ok(self.into_rows()?.map(move |cells| cells.map(&mut line)))
    }

    /// In the format that the name tells.
    pub fn save(self, path: &Path) -> Result<(), WriteError> {
        Self::check_path(path)?;
        if format_extension(path) != WORKBOOK {
            return write_file(path, |out| {
                self.into_csv(true)?.try_for_each(|line| writeln!(out, "{}", line?))
            });
        }
        let mut book = self.into_workbook().map_err(|cause| WriteError::Workbook {
            path: path.into(),
            cause: cause.to_string(),
        })?;
        write_file(path, |out| book.save_to_writer(out).map_err(io::Error::other))
    }

    /// Text is stored as text, so none is taken for a formula.
    fn into_workbook(self) -> Result<Workbook, XlsxError> {
        let (mut book, bold) = (Workbook::new(), Format::new().set_bold());
        let sheet = book.add_worksheet().set_freeze_panes(1, 0)?.set_row_format(0, &bold)?;
        for (cells, row) in self.into_rows()?.zip(0..) {
            for ((text, number), column) in cells?.into_iter().zip(0..=u16::MAX) {
                match number {
                    Some(number) => sheet.write_number(row, column, number)?,
                    None => sheet.write_string(row, column, text)?,
                };
            }
        }
        sheet.set_autofit_max_width(WIDEST_COLUMN).autofit();
        Ok(book)
    }

    /// The header first, and all of one width.
    fn into_rows(self) -> io::Result<impl Iterator<Item = io::Result<Vec<Cell>>>> {
        let mut file = self.rows.map(BufWriter::into_inner).transpose()?;
        file.as_mut().map_or(Ok(()), Seek::rewind)?;
        let width = self.columns.len();
        let header =
            file.as_ref().map(|_| Ok(self.columns.into_iter().map(|name| (name, None)).collect()));
        let cells = move |line: io::Result<String>| {
            let mut cells: Vec<Cell> = serde_json::from_str(&line?)?;
            cells.resize(width, Cell::default());
            Ok(cells)
        };
        Ok(header
            .into_iter()
            .chain(file.into_iter().flat_map(|own| BufReader::new(own).lines()).map(cells)))
    }
}

fn row<'a>(cells: impl Iterator<Item = &'a str>) -> String {
    let quoted = |cell: String| match cell.contains([',', '"']) || cell.contains(OTHER_SEPARATORS) {
        true => format!("\"{}\"", cell.replace('"', "\"\"")),
        false => cell,
    };
    cells.map(harmless).map(quoted).collect::<Vec<_>>().join(",")
}

/// An apostrophe keeps a spreadsheet from running a cell as a formula.
fn harmless(cell: &str) -> String {
    let guarded = |part: &str| {
        let start = part.trim_start_matches(|own: char| own.is_whitespace() || own == '"');
        let may_run = start.starts_with(['=', '+', '-', '@']);
        if may_run && !cell.parse().is_ok_and(f64::is_finite) {
            format!("'{part}")
        } else {
            part.into()
        }
    };
    cell.split_inclusive(OTHER_SEPARATORS).map(guarded).collect()
}
