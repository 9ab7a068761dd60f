//! What every `train` command shares: its flags, its end, and the showing of progress.

use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use clap::{Args, ValueEnum};
use indicatif::{ProgressBar, ProgressStyle};
use talweg_nn::Engine;
use talweg_nn::graph::Optimizer;
use talweg_nn::train::{Budget, Ending, RunOptions, checkpoint_path, previous_path};
use talweg_text::{Interruption, check_distinct_outputs, check_outputs};

use crate::console::{Console, Notes};
use crate::error::CliError;
use crate::flags::{PrecisionFlag, report_output};

const BAR_LENGTH: u64 = 1000;

#[derive(Args)]
pub struct RunFlags {
    /// Where to save the model
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// End the whole command within this time, such as 90s, 5m or 2h
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    time_limit: Option<Duration>,
    /// Pass over the data at most this many times
    #[arg(long, value_name = "N")]
    epochs: Option<f64>,
    /// Train on at most this many batches
    #[arg(long, value_name = "N")]
    steps: Option<u64>,
    /// Go on from the checkpoint of an interrupted run
    #[arg(long)]
    resume: bool,
    /// Adapt this trained model to the data, whose words, labels or answers may be new
    #[arg(long, value_name = "MODEL")]
    init: Option<PathBuf>,
    /// The seed of all randomness [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Write an HTML report with the learning curves
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    #[command(flatten)]
    precision: PrecisionFlag,
}

impl RunFlags {
    pub fn start(
        &self,
        threads: Option<NonZeroUsize>,
        console: &Console,
    ) -> Result<Start, CliError> {
        let time = Instant::now();
        console.saves_on_signal.store(true, Ordering::Relaxed);
        // A little early, so that the message too comes within the limit.
        let deadline = self.time_limit.and_then(|limit| time.checked_add(limit - limit / 20));
        Ok(Start {
            time,
            engine: self.precision.engine(threads)?,
            report: self.report.clone(),
            interruption: Interruption { deadline, ..console.interruption.clone() },
        })
    }

    /// A report takes its time from the limit too.
    pub fn options(&self) -> RunOptions {
        let shorter = |limit: Duration| match self.report.is_some() && limit.as_secs() > 0 {
            true => limit - Duration::from_millis(200),
            false => limit,
        };
        let time_limit = self.time_limit.map(shorter);
        RunOptions {
            output: self.output.clone(),
            budget: Budget { time_limit, epochs: self.epochs, steps: self.steps },
            seed: self.seed.unwrap_or(0),
            resume: self.resume,
            init: self.init.clone(),
        }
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

/// The start of a `train` command, from which its time limit counts.
pub struct Start {
    pub time: Instant,
    pub engine: Engine,
    pub report: Option<PathBuf>,
    interruption: Interruption,
}

impl Start {
    /// Fails now if the report cannot be written beside the `model` and the `further` output.
    pub fn check_report(
        &self,
        (model, further): (&Path, Option<&Path>),
        inputs: &[impl AsRef<Path>],
    ) -> Result<(), CliError> {
        let Some(report) = report_output(&self.report) else { return Ok(()) };
        let checkpoint = checkpoint_path(model);
        check_distinct_outputs(&[&[model, &checkpoint, report.0], further.as_slice()].concat())?;
        Ok(check_outputs(&[report], inputs)?)
    }

    /// `train` gets the flag that ends it early. Its reading ends with the time limit.
    pub fn run<R>(&self, train: impl FnOnce(&AtomicBool) -> R) -> R {
        self.interruption.clone().during(|| train(&self.interruption.stop))
    }
}

/// The end of a command that has saved its `model` and `printed` its results, or failed to.
pub fn conclude(
    (ending, model): (Option<Ending>, &Path),
    printed: Result<(), CliError>,
    notes: Notes,
) -> Result<(), CliError> {
    let previous = previous_path(model);
    if ending != Some(Ending::Interrupted) {
        return printed;
    } else if previous.exists() {
        notes.say(format_args!("the earlier model is kept as {}", previous.display()));
    }
    Err(CliError::Interrupted(model.into()))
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
        let text = || format!("{:3.0}%  {}", 100.0 * fraction, text());
        self.draw("{wide_bar} {msg}", fraction, is_worth_a_line, text);
    }

    /// For work whose length is not known. [`Meter::clear`] must follow, before a bar is shown.
    pub fn show_endless(&mut self, is_worth_a_line: bool, text: impl Fn() -> String) {
        self.draw("{msg}", 0.0, is_worth_a_line, text);
    }

    fn draw(
        &mut self,
        template: &str,
        fraction: f64,
        is_worth_a_line: bool,
        text: impl Fn() -> String,
    ) {
        if self.bar.is_none() && !self.notes.quiet && io::stderr().is_terminal() {
            let style = ProgressStyle::with_template(template);
            self.bar = style.ok().map(|style| ProgressBar::new(BAR_LENGTH).with_style(style));
        }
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
