//! Records as CSV, which a spreadsheet can open safely.

use std::io;

use talweg_text::Record;

use crate::console::Console;
use crate::error::CliError;

/// The first record's fields are the columns.
#[derive(Default)]
pub struct Sheet {
    columns: Vec<String>,
    has_warned: bool,
}

impl Sheet {
    pub fn write(&mut self, record: &Record, console: &mut Console) -> Result<(), CliError> {
        if self.columns.is_empty() {
            self.columns = record.names().map(String::from).collect();
            row(self.columns.iter().cloned(), console)?;
        }
        let extra = record.names().find(|name| self.columns.iter().all(|column| column != name));
        if let Some(name) = extra.filter(|_| !self.has_warned) {
            self.has_warned = true;
            console.notes.warn(format_args!("the CSV leaves out fields that the first record lacks, such as {name:?}. --json keeps all"));
        }
        row(self.columns.iter().map(|name| record.shown(name).unwrap_or_default()), console)
    }
}

/// An apostrophe keeps a spreadsheet from running a cell as a formula.
fn row(cells: impl Iterator<Item = String>, console: &mut Console) -> Result<(), CliError> {
    let harmless = |cell: String| {
        let may_run = cell.trim_start().starts_with(['=', '+', '-', '@']);
        if may_run && !cell.parse().is_ok_and(f64::is_finite) { format!("'{cell}") } else { cell }
    };
    let mut bytes = Vec::new();
    csv::Writer::from_writer(&mut bytes)
        .write_record(cells.map(harmless))
        .map_err(io::Error::from)?;
    console.users_line(String::from_utf8_lossy(&bytes).trim_end_matches('\n'))
}
