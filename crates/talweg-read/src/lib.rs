//! Answering questions on documents. Internal to talweg: any release may change this API.
//!
//! [`train`] makes a model file, and [`Reader`] opens one. It streams the [`Item`]s of an [`Input`]
//! through [`Reader::answer`] or [`Reader::explain`], and is measured by an [`Evaluation`].

mod answering;
mod batch;
mod calibration;
mod corpus;
mod encoded;
mod error;
mod evaluation;
mod explanation;
mod input;
mod jury;
mod network;
mod reader;
mod settings;
mod train;

pub use answering::{Answer, Doubt};
pub use error::{ReadError, Warning};
pub use evaluation::{Evaluation, Masking, Tally};
pub use explanation::{Explanation, Sentence, Word};
pub use input::{Format, Input, InputOptions, Item, Slots};
pub use reader::Reader;
pub use settings::{Architecture, Attacks, KIND, Protocol, Settings};
pub use train::{Event, TrainOptions, Trained, train};
