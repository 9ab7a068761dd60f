//! A table for people, which the console and a report both show.

use talweg_report::{HeatMap, Report};
use unicode_width::UnicodeWidthStr;

use crate::console::Console;
use crate::error::CliError;
use crate::format::printable;

/// The first column names a row, and the others hold numbers.
pub struct Table {
    columns: Vec<String>,
    rows: Vec<Vec<String>>,
    ends_in_text: bool,
}

impl Table {
    pub fn new(columns: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Self {
        Self {
            columns: columns.iter().map(ToString::to_string).collect(),
            rows: rows.into_iter().collect(),
            ends_in_text: false,
        }
    }

    pub fn of(map: &HeatMap) -> Self {
        let row = |(name, values): &(String, Vec<_>)| {
            [name.clone()].into_iter().chain(values.iter().map(|&value| map.cell(value))).collect()
        };
        let columns: Vec<_> =
            [&map.corner].into_iter().chain(&map.columns).map(String::as_str).collect();
        Self::new(&columns, map.rows.iter().map(row))
    }

    pub fn ending_in_text(self) -> Self {
        Self { ends_in_text: true, ..self }
    }

    /// After an empty line.
    pub fn print(&self, console: &mut Console) -> Result<(), CliError> {
        let rows = || [&self.columns].into_iter().chain(&self.rows);
        let widths: Vec<_> = (0..self.columns.len())
            .map(|column| rows().map(|row| printable(&row[column]).width()).max().unwrap_or(0))
            .collect();
        console.line("")?;
        for row in rows() {
            let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, width))| {
                let (cell, gap) = (printable(cell), " ".repeat(width - printable(cell).width()));
                match column {
                    0 => format!("{cell}{gap}"),
                    _ if self.ends_in_text && column + 1 == row.len() => format!("  {cell}"),
                    _ => format!("  {gap}{cell}"),
                }
            });
            console.line(cells.collect::<String>().trim_end())?;
        }
        Ok(())
    }

    pub fn add_to(&self, report: &mut Report) {
        let columns: Vec<_> = self.columns.iter().map(String::as_str).collect();
        if self.ends_in_text {
            report.listing(&columns, self.rows.clone())
        } else {
            report.table(&columns, self.rows.clone())
        };
    }
}
