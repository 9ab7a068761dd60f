//! Answering questions on documents. Internal to talweg: any release may change this API.
//!
//! Each command is a function: [`train`], [`answer`], [`evaluate`] and [`explain`]. The model is a
//! [`Reader`].

mod answering;
mod batch;
mod calibration;
mod corpus;
mod description;
mod encoded;
mod ensemble;
mod error;
mod evaluation;
mod explanation;
mod filtering;
mod input;
mod linear;
mod network;
mod reader;
mod settings;
mod train;

use answering::Answer;
pub use answering::{AnswerOptions, Answered, Doubt, answer};
pub use error::ReadError;
use error::Warning;
pub use evaluation::{EvalOptions, Evaluation, Masking, Tally, Threshold, evaluate};
pub use explanation::{ExplainOptions, Explanation, Sentence, Word, WordMap, explain};
pub use filtering::FOR_FILTERING;
pub use input::{Format, InputOptions, Slots};
use input::{Item, Questions};
pub use reader::Reader;
pub use settings::{Architecture, Attacks, Blend, KIND, Protocol, Settings, Training};
pub use train::{ModelOptions, ProtocolOptions, TrainFigures, TrainOptions, train};

type Result<T, E = ReadError> = std::result::Result<T, E>;
