//! The limits that a user sets on any training run.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// A run ends at the first of these that it meets.
#[derive(Clone, Copy, Debug, Default)]
pub struct Budget {
    /// For the whole command.
    pub time_limit: Option<Duration>,
    pub epochs: Option<f64>,
    pub steps: Option<u64>,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct OutOfRange(String);

impl Budget {
    pub fn check(&self) -> Result<(), OutOfRange> {
        within(
            "--time-limit, in seconds,",
            self.time_limit.map(|limit| limit.as_secs_f64()),
            0.1..=1e8,
        )?;
        within("--epochs", self.epochs, 1e-6..=1e6)?;
        within("--steps", self.steps, 1..=1_000_000_000_000)
    }
}

/// Checks the value of a `flag`, if it is given.
pub fn within<T: PartialOrd + Display>(
    flag: &str,
    value: Option<T>,
    range: RangeInclusive<T>,
) -> Result<(), OutOfRange> {
    match value.filter(|value| !range.contains(value)) {
        Some(value) => Err(OutOfRange(format!(
            "{flag} must be from {} to {}, and {value} is not",
            range.start(),
            range.end()
        ))),
        None => Ok(()),
    }
}

pub fn checkpoint_path(model: &Path) -> PathBuf {
    let mut path = model.as_os_str().to_owned();
    path.push(".checkpoint");
    path.into()
}
