//! Results go to standard output; progress and warnings go to standard error.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use serde::Serialize;
use talweg_text::Interruption;

use crate::error::CliError;
use crate::format::harmless;
use crate::models::{Models, OpenModel};

const BUFFER_BYTES: usize = 1 << 16;

/// What a program gives a command that runs inside it.
pub struct Caller {
    /// Takes the results, as JSON Lines.
    pub output: File,
    /// Setting it ends training as Ctrl-C does, and any other command when it next reads.
    pub stop: Arc<AtomicBool>,
    pub models: Vec<OpenModel>,
    pub on_warning: fn(&str),
}

pub struct Console {
    pub json: bool,
    pub notes: Notes,
    pub models: Models,
    out: BufWriter<Box<dyn Write + Send + Sync>>,
    is_terminal: bool,
    pub interruption: Interruption,
    /// Whether a signal is to let the command save its work.
    pub saves_on_signal: Arc<AtomicBool>,
}

impl Console {
    pub fn new(json: bool, quiet: bool) -> Self {
        Self {
            json,
            notes: Notes { quiet, on_warning: None },
            models: Models::default(),
            out: BufWriter::with_capacity(BUFFER_BYTES, Box::new(io::stdout())),
            is_terminal: io::stdout().is_terminal(),
            interruption: Interruption::default(),
            saves_on_signal: Arc::default(),
        }
    }

    pub fn of(caller: Caller, quiet: bool) -> Self {
        Self {
            json: true,
            notes: Notes { quiet, on_warning: Some(caller.on_warning) },
            models: Models(caller.models),
            out: BufWriter::with_capacity(BUFFER_BYTES, Box::new(caller.output)),
            is_terminal: false,
            interruption: Interruption { stop: caller.stop, deadline: None },
            saves_on_signal: Arc::default(),
        }
    }

    /// Fails once the command has been asked to stop.
    pub fn go_on(&self) -> Result<(), CliError> {
        Ok(self.interruption.check()?)
    }

    pub fn line(&mut self, text: impl Display) -> Result<(), CliError> {
        Ok(writeln!(self.out, "{text}")?)
    }

    /// Text that passes through: unchanged for a file or a pipe, but unable to steer a terminal.
    pub fn users_line(&mut self, text: &str) -> Result<(), CliError> {
        self.line(if self.is_terminal { harmless(text) } else { text.into() })
    }

    /// Whole lines that were printed elsewhere.
    pub fn write(&mut self, text: &[u8]) -> Result<(), CliError> {
        if self.is_terminal {
            return Ok(write!(self.out, "{}", harmless(&String::from_utf8_lossy(text)))?);
        }
        Ok(self.out.write_all(text)?)
    }

    pub fn json_line(&mut self, value: &impl Serialize) -> Result<(), CliError> {
        if self.is_terminal {
            return self.users_line(&serde_json::to_string(value).map_err(io::Error::from)?);
        }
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
        rows.iter()
            .try_for_each(|(label, text)| self.line(harmless(&format!("{label:width$}  {text}"))))
    }

    pub fn flush(&mut self) -> Result<(), CliError> {
        Ok(self.out.flush()?)
    }
}

#[derive(Clone, Copy)]
pub struct Notes {
    pub quiet: bool,
    on_warning: Option<fn(&str)>,
}

impl Notes {
    pub fn say(self, text: impl Display) {
        if !self.quiet {
            // A closed standard error is no reason to give up the work.
            let _ = writeln!(io::stderr(), "{}", harmless(&text.to_string()));
        }
    }

    pub fn warn(self, text: impl Display) {
        match self.on_warning {
            Some(on_warning) => on_warning(&text.to_string()),
            None => self.say(format_args!("warning: {text}")),
        }
    }
}
