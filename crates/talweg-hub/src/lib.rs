//! Files from a Hugging Face hub, in the cache that its other clients use. Internal to talweg: any
//! release may change this API.
//!
//! The client is our own because hf-hub 1.0 checks no hash, sets no timeout and does not resume a
//! transfer. It would also add over 100 crates to the build, with tokio and aws-lc among them.

mod cache;
mod checksum;
mod client;
mod error;
mod exchange;
mod limits;
mod metadata;
mod model;
mod retry;
mod settings;
mod token;
mod transfer;

pub use error::{Fault, HubError};
pub use limits::Limits;
pub use model::{Download, Model};
pub use settings::Settings;
