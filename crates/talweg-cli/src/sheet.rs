//! Records as CSV, which a spreadsheet can open safely.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};

use indexmap::IndexSet;
use talweg::Record;

use crate::console::Console;
use crate::error::CliError;

/// Where a spreadsheet that expects another separator starts a new cell, even inside quotes.
const OTHER_SEPARATORS: [char; 4] = [';', '\t', '\n', '\r'];

/// Any record may bring a new column, so the rows wait in a temporary file until the last has come.
#[derive(Default)]
pub struct Sheet {
    columns: IndexSet<String>,
    /// A JSON list of cells on each line.
    rows: Option<BufWriter<File>>,
}

impl Sheet {
    pub fn add(&mut self, record: &Record) -> Result<(), CliError> {
        for name in record.names() {
            if !self.columns.contains(name) {
                self.columns.insert(name.into());
            }
        }
        let cells: Vec<_> =
            self.columns.iter().map(|name| record.shown(name).unwrap_or_default()).collect();
        let mut keep = || {
            let rows = match &mut self.rows {
                Some(rows) => rows,
                none => none.insert(BufWriter::new(tempfile::tempfile()?)),
            };
            serde_json::to_writer(&mut *rows, &cells)?;
            writeln!(rows)
        };
        keep().map_err(CliError::Spool)
    }

    /// Prints nothing if no record was added.
    pub fn print(self, console: &mut Console) -> Result<(), CliError> {
        let Some(rows) = self.rows else { return Ok(()) };
        let mut file = rows.into_inner().map_err(|error| CliError::Spool(error.into()))?;
        file.rewind().map_err(CliError::Spool)?;
        console.users_line(&row(self.columns.iter().map(String::as_str)))?;
        for line in BufReader::new(file).lines() {
            let cells = line.and_then(|line| serde_json::from_str(&line).map_err(io::Error::from));
            let mut cells: Vec<String> = cells.map_err(CliError::Spool)?;
            cells.resize(self.columns.len(), String::new());
            console.users_line(&row(cells.iter().map(String::as_str)))?;
        }
        Ok(())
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
