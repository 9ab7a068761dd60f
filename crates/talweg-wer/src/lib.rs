//! Predicting a recogniser's error rate without references. Internal to talweg: any release may
//! change this API.
//!
//! [`train`] makes a model file, and [`Predictor`] opens one. [`predict`], [`summarize`],
//! [`evaluate`] and [`probe`] each stream utterances through an ensemble of such models.

mod audio;
mod calibration;
mod charts;
mod describer;
mod ensemble;
mod error;
mod evaluation;
mod features;
mod forest;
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

use ensemble::{Ensemble, Prediction};
use error::Warning;
pub use error::WerError;
pub use evaluation::{Comparison, EvalOptions, Evaluation, Figures, ModelFigures, evaluate};
pub use input::InputOptions;
use input::{Utterance, Utterances};
pub use predict::{Overview, PredictOptions, predict, summarize};
pub use predictor::Predictor;
pub use probe::{FieldProbe, LayerProbe, ProbeOptions, Probes, probe};
pub use settings::{Architecture, Head, Inputs, KIND, Settings};
pub use summary::{Estimate, Group};
pub use train::{TrainFigures, TrainOptions, train};
pub use truth::Counting;
use truth::MOST_RATE;

type Result<T, E = WerError> = std::result::Result<T, E>;
