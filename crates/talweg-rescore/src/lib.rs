//! Rescoring N-best lists. Internal to talweg: any release may change this API.
//!
//! An [`NbestList`] holds hypotheses and their features, to which models add theirs. A [`Judge`]
//! compares them with [`References`], MERT finds the [`Weights`] that choose best, and an
//! [`Evaluation`] says how much that gains.

mod commands;
mod error;
mod evaluation;
mod features;
mod job;
mod judge;
mod list;
mod mert;
mod report;
mod tune;
mod weights;

pub use commands::{ApplyOptions, Choice, TuneOptions, Tuned, apply, evaluate, tune};
pub use error::RescoreError;
pub use evaluation::{Evaluation, Judged};
pub use job::ListOptions;
pub use judge::{Judge, References};
pub use list::{Hypothesis, ListFormat, NbestList, WORD_COUNT};
pub use tune::best_weights;
pub use weights::{ModelEntry, Weights, choose, dot};

type Result<T, E = RescoreError> = std::result::Result<T, E>;
