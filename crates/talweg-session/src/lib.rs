//! What a task runs in: its threads, its clock and its observer. Internal to talweg: any release may
//! change this API.
//!
//! Every command is a function of its options and a [`Session`]. It returns a typed result, or hands
//! results to a [`Sink`] as they come. Whatever else it has to say goes to the session's observer.

mod clock;
mod model_ref;
mod session;

use std::fmt::Display;
use std::ops::RangeInclusive;

pub use clock::{Clock, Unfinished};
pub use model_ref::ModelRef;
pub use session::{Notice, Progress, Session};
use talweg_text::Stopped;

/// Takes a command's results in order. By failing, it ends the command.
pub type Sink<'a, T> = &'a mut dyn FnMut(T) -> Result<(), Stopped>;

/// An option is out of range, or at odds with another.
///
/// Like every message, it names an option as `--time-limit`, and each front end spells that its own way.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadOption(pub String);

/// Checks the value of an `option`, if it is given.
pub fn within<T: PartialOrd + Display>(
    option: &str,
    value: Option<T>,
    range: RangeInclusive<T>,
) -> Result<(), BadOption> {
    match value.filter(|value| !range.contains(value)) {
        Some(value) => Err(BadOption(format!(
            "{option} must be from {} to {}, and {value} is not",
            range.start(),
            range.end()
        ))),
        None => Ok(()),
    }
}

/// Refuses two options that are both given. Each comes with whether it is.
pub fn not_both(first: (&str, bool), second: (&str, bool)) -> Result<(), BadOption> {
    match first.1 && second.1 {
        true => Err(BadOption(format!("{} cannot be used with {}", first.0, second.0))),
        false => Ok(()),
    }
}

/// Refuses an `option` that is given without the one that it has `need` of.
pub fn needs(option: (&str, bool), need: (&str, bool)) -> Result<(), BadOption> {
    match option.1 && !need.1 {
        true => Err(BadOption(format!("{} needs {}", option.0, need.0))),
        false => Ok(()),
    }
}
