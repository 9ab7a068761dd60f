//! Networks on candle's graph. Each hot layer is one fused operation with its own backward pass,
//! and candle does the rest.
//!
//! A [`Builder`] gives layers their [`Weights`], new or from a file. A [`Pass`] runs them on one
//! thread, and a [`Trainer`] gives each thread a shard of a [`Task`]'s batch. A [`Course`] trains all
//! the networks of a model.

mod attention;
#[cfg(feature = "checks")]
mod checks;
mod conv;
mod course;
mod crf;
mod dot_attention;
mod fused;
mod gru;
mod layers;
mod pass;
mod pool;
mod text_conv;
mod trainer;
mod transformer;
mod weights;
mod words;

pub use attention::Sight;
#[cfg(feature = "checks")]
pub use checks::check_all_move;
pub use conv::{ConvBlock, Frames};
pub use course::{Course, CourseEvent, CourseWarning, Lesson};
pub use crf::Crf;
pub use dot_attention::Attended;
pub use fused::spans;
pub use gru::{Directions, Gru};
pub use layers::{Embedding, Linear, Table, cross_entropy, log_softmax, softmax};
pub use pass::Pass;
pub use pool::{last_rows, repeat_rows, rows};
pub use text_conv::TextConv;
pub use trainer::{Optimizer, Schedule, Task, TaskState, Trainer, TrainerState};
pub use transformer::LayerNorm;
pub use weights::{Builder, Values, Weights};
pub use words::StartingWords;

use talweg_text::ErrorKind;

use crate::file::FileError;

pub type Result<T> = std::result::Result<T, GraphError>;

#[derive(Debug, thiserror::Error)]
pub enum GraphError {
    #[error(transparent)]
    Unfinished(#[from] crate::train::Unfinished),
    #[error("a fault in talweg's network code, which is worth reporting: {0}")]
    Candle(#[from] candle_core::Error),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(
        "the checkpoint {0} is of other data or other settings. Run the same command as before, or leave out --resume"
    )]
    OtherRun(std::path::PathBuf),
}

impl GraphError {
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Candle(_) => ErrorKind::Run,
            Self::File(error) => error.kind(),
            Self::Unfinished(error) => error.kind(),
            Self::OtherRun(_) => ErrorKind::Model,
        }
    }
}
