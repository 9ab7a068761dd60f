//! Rescoring N-best lists. Internal to talweg: any release may change this API.
//!
//! An [`NbestList`] holds hypotheses and their features. A [`Judge`] compares them with
//! [`References`], [`tune`] finds the [`Weights`] that choose best, and an [`Evaluation`] says
//! how much that gains. Models are the caller's affair: here they are columns of numbers.

mod error;
mod evaluation;
mod judge;
mod line_search;
mod list;
mod tune;
mod weights;

pub use error::RescoreError;
pub use evaluation::{Evaluation, Judged};
pub use judge::{Judge, References};
pub use list::{Hypothesis, ListOptions, NbestList, WORD_COUNT};
pub use tune::tune;
pub use weights::{ModelEntry, Weights, choose, dot};
