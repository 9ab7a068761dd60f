//! Layers, optimisers, the one training loop and the one model file. Internal to talweg: any
//! release may change this API.
//!
//! Layers borrow their weights as slices, so the same code trains on owned buffers and scores on a
//! mapped file. With the `twins` feature, each has a definition in plain candle operations.

mod dense;
mod embedding;
mod engine;
pub mod file;
pub mod folds;
pub mod graph;
mod optimizer;
pub mod projection;
pub mod random;
mod recurrent;
pub mod train;
pub mod tree;
#[cfg(feature = "twins")]
pub mod twin;

pub use dense::Dense;
pub use embedding::{RowGradients, gather_windows};
pub use engine::{Engine, ThreadError, keep_candle_on_our_threads};
pub use optimizer::{Adam, update_sparse_rows};
pub use recurrent::{Cell, Recurrent, Traces};
