//! Skipping and counting the lines of a stream that cannot be read.

use crate::TextError;

/// What to do at a line that cannot be read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum OnError {
    #[default]
    Stop,
    Skip,
}

pub struct Faults {
    on_error: OnError,
    pub skipped: u64,
    report: Box<dyn FnMut(u64, TextError) + Send>,
}

/// The first fault stops the reading.
impl Default for Faults {
    fn default() -> Self {
        Self::new(OnError::Stop, |_, _| {})
    }
}

impl Faults {
    /// `report` hears of each line that is skipped, and of how many that makes.
    pub fn new(on_error: OnError, report: impl FnMut(u64, TextError) + Send + 'static) -> Self {
        Self { on_error, skipped: 0, report: Box::new(report) }
    }

    /// For a second reading.
    pub fn silenced(&self) -> Self {
        Self::new(self.on_error, |_, _| {})
    }

    /// Gives the fault back if reading must stop.
    pub fn skip(&mut self, fault: TextError) -> Result<(), TextError> {
        if self.on_error == OnError::Stop || !matches!(fault, TextError::Line { .. }) {
            return Err(fault);
        }
        self.skipped += 1;
        (self.report)(self.skipped, fault);
        Ok(())
    }
}
