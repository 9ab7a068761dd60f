//! Results go to standard output; progress and warnings go to standard error.

use std::fmt::Display;
use std::io::{self, BufWriter, Stdout, Write};

use serde::Serialize;

use crate::error::CliError;

pub struct Console {
    pub json: bool,
    pub notes: Notes,
    out: BufWriter<Stdout>,
}

impl Console {
    pub fn new(json: bool, quiet: bool) -> Self {
        Self { json, notes: Notes { quiet }, out: BufWriter::with_capacity(1 << 16, io::stdout()) }
    }

    pub fn line(&mut self, text: impl Display) -> Result<(), CliError> {
        Ok(writeln!(self.out, "{text}")?)
    }

    /// Whole lines that were printed elsewhere.
    pub fn write(&mut self, text: &[u8]) -> Result<(), CliError> {
        Ok(self.out.write_all(text)?)
    }

    pub fn json_line(&mut self, value: &impl Serialize) -> Result<(), CliError> {
        serde_json::to_writer(&mut self.out, value).map_err(io::Error::from)?;
        self.line("")
    }

    /// One result: `value` as JSON, or `rows` of a label and a text for people.
    pub fn record(
        &mut self,
        value: &impl Serialize,
        rows: &[(&str, String)],
    ) -> Result<(), CliError> {
        if self.json {
            return self.json_line(value);
        }
        let width = rows.iter().map(|row| row.0.len()).max().unwrap_or(0);
        rows.iter().try_for_each(|(label, text)| self.line(format_args!("{label:width$}  {text}")))
    }

    pub fn flush(&mut self) -> Result<(), CliError> {
        Ok(self.out.flush()?)
    }
}

#[derive(Clone, Copy)]
pub struct Notes {
    pub quiet: bool,
}

impl Notes {
    pub fn say(self, text: impl Display) {
        if !self.quiet {
            // A closed standard error is no reason to give up the work.
            let _ = writeln!(io::stderr(), "{text}");
        }
    }

    pub fn warn(self, text: impl Display) {
        self.say(format_args!("warning: {text}"));
    }
}
