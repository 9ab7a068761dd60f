//! Predicting a recogniser's error rate without references. Internal to talweg: any release may
//! change this API.
//!
//! [`train`] makes a model file, and [`Predictor`] opens one. [`predict`], [`summarize`],
//! [`evaluate`] and [`probe`] each stream utterances through an ensemble of such models.
//! [`sample`] chooses utterances to check, and [`estimate`] infers a collection's rate from them.

mod audio;
mod calibration;
mod charts;
mod conformal;
mod describer;
mod ensemble;
mod error;
mod estimate;
mod evaluation;
mod excess;
mod features;
mod forest;
mod input;
mod listening;
mod network;
mod novelty;
mod predict;
mod predictor;
mod probe;
mod risk;
mod sample;
mod settings;
mod summary;
mod train;
mod truth;
mod word_errors;

use ensemble::{Ensemble, Prediction};
use error::Warning;
pub use error::WerError;
pub use estimate::{CheckedEstimate, EstimateOptions, Estimation, estimate};
pub use evaluation::{Comparison, EvalOptions, Evaluation, Figures, ModelFigures, evaluate};
pub use input::InputOptions;
use input::{Utterance, Utterances};
pub use predict::{Overview, PredictOptions, predict, summarize};
pub use predictor::Predictor;
pub use probe::{FieldProbe, LayerProbe, ProbeOptions, Probes, probe};
pub use sample::{SampleOptions, sample};
pub use settings::{Architecture, Head, Inputs, KIND, Settings};
pub use summary::{Estimate, Group};
pub use train::{TrainFigures, TrainOptions, train};
pub use truth::Counting;
use truth::MOST_RATE;

type Result<T, E = WerError> = std::result::Result<T, E>;
