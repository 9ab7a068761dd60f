//! Networks on candle's graph. Each hot layer is one fused operation with its own backward pass,
//! and candle does the rest.
//!
//! A [`Builder`] gives layers their [`Weights`], new or from a file. A [`Pass`] runs them on one
//! thread.

mod attention;
mod conv;
mod crf;
mod dot_attention;
mod fused;
mod gru;
mod layers;
mod pass;
mod pool;
mod text_conv;
mod transformer;
mod weights;
mod words;

pub use attention::Sight;
pub use conv::{ConvBlock, Frames};
pub use crf::Crf;
pub use dot_attention::Attended;
pub use fused::{change, spans, with_slices};
pub use gru::{Directions, Gru};
pub use layers::{Embedding, Linear, Table, cross_entropy, log_softmax, softmax};
pub use pass::Pass;
pub use pool::{last_rows, repeat_rows, rows};
pub use text_conv::TextConv;
pub use transformer::LayerNorm;
pub use weights::{Builder, Role, Values, Weight, Weights};
pub use words::StartingWords;

use talweg_text::ErrorKind;

use crate::file::FileError;

pub type Result<T> = std::result::Result<T, GraphError>;

#[derive(Debug, thiserror::Error)]
pub enum GraphError {
    #[error("a fault in talweg's network code, which is worth reporting: {0}")]
    Candle(#[from] candle_core::Error),
    #[error(transparent)]
    File(#[from] FileError),
}

impl GraphError {
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Candle(_) => ErrorKind::Run,
            Self::File(error) => error.kind(),
        }
    }
}
