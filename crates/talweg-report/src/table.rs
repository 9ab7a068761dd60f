//! A result for people, which a terminal and a report both show.

use unicode_width::UnicodeWidthStr;

use crate::format::printable;
use crate::{Block, HeatMap, Report};

/// Labels, each with its text.
pub type Rows = Vec<(&'static str, String)>;

#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub rows: Rows,
    pub tables: Vec<Table>,
}

/// A result that people read. Programs read what it serialises to.
pub trait Summarize {
    fn summary(&self) -> Summary;
}

impl From<Rows> for Summary {
    fn from(rows: Rows) -> Self {
        Self { rows, tables: Vec::new() }
    }
}

/// The first column names a row, and the others hold numbers.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Table {
    columns: Vec<String>,
    rows: Vec<Vec<String>>,
    ends_in_text: bool,
}

impl Table {
    pub fn new(columns: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Self {
        let columns = columns.iter().map(ToString::to_string).collect();
        Self { columns, rows: rows.into_iter().collect(), ends_in_text: false }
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

    /// With its columns aligned, for a terminal.
    pub fn lines(&self) -> Vec<String> {
        let rows = || [&self.columns].into_iter().chain(&self.rows);
        let widths: Vec<_> = (0..self.columns.len())
            .map(|column| rows().map(|row| printable(&row[column]).width()).max().unwrap_or(0))
            .collect();
        let mut lines = Vec::new();
        for row in rows() {
            let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, width))| {
                let (cell, gap) = (printable(cell), " ".repeat(width - printable(cell).width()));
                match column {
                    0 => format!("{cell}{gap}"),
                    _ if self.ends_in_text && column + 1 == row.len() => format!("  {cell}"),
                    _ => format!("  {gap}{cell}"),
                }
            });
            lines.push(cells.collect::<String>().trim_end().into());
        }
        lines
    }

    pub fn add_to(&self, report: &mut Report) {
        report.push(Block::Table(self.clone()));
    }
}
