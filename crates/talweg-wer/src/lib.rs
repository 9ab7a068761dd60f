//! Predicting a recogniser's error rate without references. Internal to talweg: any release may
//! change this API.
//!
//! [`Utterances`] reads manifests, [`train`] makes a model file, and [`Predictor`] opens one.
//! A [`Panel`] of predictors streams utterances into a [`Summary`] or an [`Evaluation`], or probes
//! what a network's layers know.

mod calibration;
mod describer;
mod error;
mod evaluation;
mod features;
mod forest;
mod hearing;
mod input;
mod network;
mod novelty;
mod predict;
mod predictor;
mod probe;
mod settings;
mod summary;
mod train;
mod truth;

pub use error::{Warning, WerError};
pub use evaluation::{Evaluation, Figures, Marked};
pub use input::{InputOptions, Utterance, Utterances, files_of};
pub use predict::{Panel, Prediction};
pub use predictor::Predictor;
pub use probe::{FieldProbe, LayerProbe, ProbeOptions};
pub use settings::{Architecture, Head, Inputs, KIND, Settings};
pub use summary::{BIN, BINS, Estimate, Summary, bin};
pub use train::{Event, TrainOptions, Trained, train};
pub use truth::{Counting, MOST_RATE};
