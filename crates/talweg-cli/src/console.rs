//! Standard output, where results go.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Stdout, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use clap::{Args, ColorChoice};
use serde::Serialize;
use talweg::{Sink, Stopped, Summarize, TrainingResult};
use talweg_report::Table;
use talweg_report::format::harmless;

use crate::error::CliError;
use crate::notices::Notices;

const BUFFER_BYTES: usize = 1 << 16;

pub struct Console {
    pub json: bool,
    pub notices: Arc<Notices>,
    /// Whether a signal is to let the command save its work.
    pub saves_on_signal: Arc<AtomicBool>,
    out: BufWriter<Stdout>,
    pub is_terminal: bool,
    has_heading: bool,
}

#[derive(Args)]
pub struct ColorFlag {
    /// Whether to print in colour
    #[arg(long, value_name = "WHEN", default_value = "auto", alias = "colour")]
    color: ColorChoice,
}

impl ColorFlag {
    pub fn is_on(&self) -> bool {
        let is_allowed = std::env::var_os("NO_COLOR").is_none_or(|set| set.is_empty());
        // A console of Windows prints the codes of colours as text, until it is asked not to.
        let has_colors = anstyle_query::windows::enable_ansi_colors().unwrap_or(true);
        match self.color {
            ColorChoice::Auto => io::stdout().is_terminal() && is_allowed && has_colors,
            choice => choice == ColorChoice::Always,
        }
    }
}

impl Console {
    pub fn new(json: bool, quiet: bool) -> Self {
        Self {
            json,
            notices: Notices::new(quiet).into(),
            saves_on_signal: Arc::default(),
            out: BufWriter::with_capacity(BUFFER_BYTES, io::stdout()),
            is_terminal: io::stdout().is_terminal(),
            has_heading: false,
        }
    }

    /// One result: as JSON, or its rows and tables for people.
    pub fn summary(&mut self, result: &(impl Serialize + Summarize)) -> Result<(), CliError> {
        self.notices.clear();
        if self.json {
            return self.json_line(result);
        }
        let summary = result.summary();
        let width = summary.rows.iter().map(|row| row.0.len()).max().unwrap_or(0);
        for (label, text) in &summary.rows {
            self.line(harmless(&format!("{label:width$}  {text}")))?;
        }
        summary.tables.iter().try_for_each(|table| self.table(table))
    }

    /// A signal lets `train` save its model. That is a failure only once the result is printed.
    pub fn train<F: Serialize>(
        &mut self,
        train: impl FnOnce() -> Result<TrainingResult<F>, talweg::Error>,
    ) -> Result<(), CliError> {
        self.saves_on_signal.store(true, Ordering::Relaxed);
        let trained = train()?;
        let printed = self.summary(&trained);
        trained.check_not_interrupted().map_err(talweg::Error::from)?;
        printed
    }

    /// Prints each result of `command` at once, since another program may be waiting for it.
    pub fn each<T, R>(
        &mut self,
        command: impl FnOnce(Sink<T>) -> Result<R, talweg::Error>,
        mut print: impl FnMut(&mut Self, T) -> Result<(), CliError>,
    ) -> Result<R, CliError> {
        let mut printed = Ok(());
        let result = command(&mut |item| {
            printed = print(self, item).and_then(|()| self.flush());
            if printed.is_ok() { Ok(()) } else { Err(Stopped) }
        });
        printed?;
        Ok(result?)
    }

    /// The names of columns, which only a terminal gets, and only once.
    pub fn heading(&mut self, text: impl Display) -> Result<(), CliError> {
        let is_wanted = self.is_terminal && !self.json && !self.has_heading;
        self.has_heading = true;
        if is_wanted { self.line(text) } else { Ok(()) }
    }

    /// It follows an empty line.
    pub fn table(&mut self, table: &Table) -> Result<(), CliError> {
        self.line("")?;
        table.lines().iter().try_for_each(|line| self.line(line))
    }

    pub fn line(&mut self, text: impl Display) -> Result<(), CliError> {
        Ok(writeln!(self.out, "{text}")?)
    }

    /// Text that passes through: unchanged for a file or a pipe, but unable to steer a terminal.
    pub fn write(&mut self, text: &str) -> Result<(), CliError> {
        let text = if self.is_terminal { harmless(text) } else { text.into() };
        Ok(self.out.write_all(text.as_bytes())?)
    }

    pub fn users_line(&mut self, text: &str) -> Result<(), CliError> {
        self.write(text)?;
        self.line("")
    }

    pub fn json_line(&mut self, value: &impl Serialize) -> Result<(), CliError> {
        if self.is_terminal {
            return self.users_line(&serde_json::to_string(value).map_err(io::Error::from)?);
        }
        serde_json::to_writer(&mut self.out, value).map_err(io::Error::from)?;
        self.line("")
    }

    pub fn flush(&mut self) -> Result<(), CliError> {
        Ok(self.out.flush()?)
    }
}
