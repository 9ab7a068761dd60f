//! Networks on candle's graph. Each hot layer is one fused operation with its own backward pass,
//! and candle does the rest.
//!
//! A [`Builder`] gives layers their [`Weights`], new or from a file. A [`Pass`] runs them on one
//! thread, and a [`Trainer`] shares a [`Task`]'s batches among threads.

mod conv;
mod fused;
mod layers;
mod pass;
mod text_conv;
mod trainer;
mod weights;

pub use conv::{ConvBlock, Frames};
pub use layers::{Embedding, Linear, cross_entropy, softmax};
pub use pass::Pass;
pub use text_conv::TextConv;
pub use trainer::{Optimizer, Schedule, Task, Trainer, TrainerState};
pub use weights::{Builder, Values, Weights};

use crate::file::FileError;

pub type Result<T> = std::result::Result<T, GraphError>;

#[derive(Debug, thiserror::Error)]
pub enum GraphError {
    #[error("a fault in talweg's network code, which is worth reporting: {0}")]
    Candle(#[from] candle_core::Error),
    #[error(transparent)]
    File(#[from] FileError),
}
