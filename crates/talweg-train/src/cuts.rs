//! Where a time limit cut a run's data short. A resumed run needs the same data, so it makes the
//! same cuts, whatever its own limit.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use talweg_session::{Clock, Unfinished};

/// A stored format: a stage may not be renamed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Cuts {
    /// How far each stage that was cut got.
    places: BTreeMap<String, u64>,
    #[serde(skip)]
    is_repeating: bool,
}

impl Cuts {
    /// For a run that goes on from the one that made these.
    pub fn to_repeat(&self) -> Self {
        Self { is_repeating: true, ..self.clone() }
    }

    pub fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    /// Whether `stage` ends with this much `done`. In a new run it does once it `is_late`.
    pub fn ends(
        &mut self,
        (stage, done): (&str, u64),
        clock: &Clock,
        is_late: bool,
    ) -> Result<bool, Unfinished> {
        clock.check_not_stopped()?;
        if self.is_repeating {
            clock.check_time_to_resume()?;
            return Ok(self.places.get(stage).is_some_and(|&place| done >= place));
        }
        if is_late {
            self.places.insert(stage.into(), done);
        }
        Ok(is_late)
    }
}
