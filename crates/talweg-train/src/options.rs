//! What every kind of training is told, beside its data and its model's settings.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use talweg_session::{BadOption, Unfinished, within};

/// A run ends at the first of its limits that it meets.
#[derive(Args, Clone, Debug, Default)]
#[command(about = None, long_about = None)]
pub struct RunOptions {
    /// Where to save the model
    #[arg(short, long, value_name = "MODEL")]
    pub output: PathBuf,
    /// End the whole command within this time, such as 90s, 5m or 2h
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    pub time_limit: Option<Duration>,
    /// Pass over the data at most this many times
    #[arg(long, value_name = "N")]
    pub epochs: Option<f64>,
    /// Train on at most this many batches
    #[arg(long, value_name = "N")]
    pub steps: Option<u64>,
    /// Go on from the checkpoint of an interrupted run
    #[arg(long)]
    pub resume: bool,
    /// Fine-tune this trained model on the data, whose words, labels or answers may be new
    #[arg(long, value_name = "MODEL")]
    pub init: Option<PathBuf>,
    /// The seed of all randomness [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Write an HTML report with the learning curves
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
}

impl RunOptions {
    pub(crate) fn check(&self) -> Result<(), BadOption> {
        let seconds = self.time_limit.map(|limit| limit.as_secs_f64());
        within("--time-limit, in seconds,", seconds, 0.1..=1e8)?;
        within("--epochs", self.epochs, 1e-6..=1e6)?;
        within("--steps", self.steps, 1..=1_000_000_000_000)
    }

    pub fn seed(&self) -> u64 {
        self.seed.unwrap_or(0)
    }

    pub fn has_limit(&self) -> bool {
        self.time_limit.is_some() || self.epochs.is_some() || self.steps.is_some()
    }

    /// The steps that its limits allow, or else those of the `usual_epochs`.
    pub fn steps_for(&self, examples: usize, batch_size: usize, usual_epochs: f64) -> u64 {
        let steps_of = |epochs: f64| (epochs * examples as f64 / batch_size as f64).ceil() as u64;
        let given = self.steps.into_iter().chain(self.epochs.map(steps_of)).min();
        given.unwrap_or(steps_of(usual_epochs))
    }
}

/// A bare number is seconds.
pub fn parse_time(text: &str) -> Result<Duration, String> {
    let with_unit = if text.parse::<f64>().is_ok() { &format!("{text}s") } else { text };
    humantime::parse_duration(with_unit).map_err(|_| "write a time such as 90s, 5m or 1h30m".into())
}

/// Refuses a run whose least work takes `seconds`, if that is clearly more than is `left`.
pub fn check_time_for_a_step(seconds: f64, left: Option<Duration>) -> Result<(), Unfinished> {
    match left.is_some_and(|left| seconds > left.as_secs_f64() + 1.0) {
        true => Err(Unfinished::NoTimeForAStep(seconds)),
        false => Ok(()),
    }
}

/// To a slow disk.
pub fn saving_time(bytes: usize) -> Duration {
    const BYTES_PER_SECOND: f64 = 80e6;
    Duration::from_secs_f64(bytes as f64 / BYTES_PER_SECOND)
}
