//! What every `train` command shares: its limits, and the showing of progress.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, ValueEnum};
use indicatif::{ProgressBar, ProgressStyle};
use talweg_nn::graph::Optimizer;
use talweg_nn::train::Budget;
use talweg_text::check_outputs;

use crate::console::Notes;
use crate::error::CliError;

const BAR_LENGTH: u64 = 1000;

#[derive(Args)]
pub struct BudgetFlags {
    /// End the whole command within this time, such as 90s, 5m or 2h
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    time_limit: Option<Duration>,
    /// Pass over the data at most this many times
    #[arg(long, value_name = "N")]
    epochs: Option<f64>,
    /// Train on at most this many batches
    #[arg(long, value_name = "N")]
    steps: Option<u64>,
}

impl BudgetFlags {
    /// A report takes its time from the limit too.
    pub fn budget(&self, has_report: bool) -> Budget {
        let shorter = |limit: Duration| {
            if has_report && limit.as_secs() > 0 {
                limit - Duration::from_millis(200)
            } else {
                limit
            }
        };
        Budget { time_limit: self.time_limit.map(shorter), epochs: self.epochs, steps: self.steps }
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum OptimizerName {
    Adam,
    Adadelta,
    Adagrad,
}

impl From<OptimizerName> for Optimizer {
    fn from(name: OptimizerName) -> Self {
        match name {
            OptimizerName::Adam => Self::Adam,
            OptimizerName::Adadelta => Self::Adadelta,
            OptimizerName::Adagrad => Self::Adagrad,
        }
    }
}

/// A bare number is seconds.
fn parse_time(text: &str) -> Result<Duration, String> {
    let with_unit = if text.parse::<f64>().is_ok() { &format!("{text}s") } else { text };
    humantime::parse_duration(with_unit).map_err(|_| "write a time such as 90s, 5m or 1h30m".into())
}

/// Fails now if the report cannot be written beside the other `outputs`.
pub fn check_report(
    report: Option<&PathBuf>,
    outputs: Vec<PathBuf>,
    inputs: &[&Path],
) -> Result<(), CliError> {
    let Some(report) = report else { return Ok(()) };
    Ok(check_outputs(
        &outputs.iter().chain([report]).map(PathBuf::as_path).collect::<Vec<_>>(),
        inputs,
    )?)
}

/// A bar on a terminal, and otherwise a line now and then.
pub struct Meter {
    notes: Notes,
    bar: Option<ProgressBar>,
}

impl Meter {
    pub fn new(notes: Notes) -> Self {
        Self { notes, bar: None }
    }

    pub fn show(&mut self, fraction: f64, is_worth_a_line: bool, text: impl Fn() -> String) {
        if self.bar.is_none() && !self.notes.quiet && io::stderr().is_terminal() {
            let style = ProgressStyle::with_template("{wide_bar} {msg}");
            self.bar = style.ok().map(|style| ProgressBar::new(BAR_LENGTH).with_style(style));
        }
        let text = || format!("{:3.0}%  {}", 100.0 * fraction, text());
        match &self.bar {
            Some(bar) => {
                bar.set_position((fraction * BAR_LENGTH as f64) as u64);
                bar.set_message(text());
            }
            None if is_worth_a_line => self.notes.say(text()),
            None => {}
        }
    }

    pub fn clear(&mut self) {
        self.bar.take().inspect(|bar| bar.finish_and_clear());
    }
}
