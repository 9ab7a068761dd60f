//! Layers, the thread pool and the one model file. Internal to talweg: any
//! release may change this API.
//!
//! Layers borrow their weights as slices, so the same code trains on owned buffers and scores on a
//! mapped file. Each has a [`twin`] in plain candle operations.

mod dense;
mod embedding;
mod engine;
pub mod file;
pub mod graph;
pub mod projection;
pub mod random;
mod recurrent;
mod table;
pub mod tree;
pub mod twin;

pub use dense::{Dense, PackedDense};
pub use embedding::{RowGradients, gather_windows};
pub use engine::{Engine, EngineError, keep_candle_on_our_threads, settle_candle_threads};
pub use recurrent::{Cell, PackedCell, Recurrent, Traces};
pub use table::{Held, QuantizedTable, Rows, Stored};
