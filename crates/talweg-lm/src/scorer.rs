//! The kinds of model, behind one interface on word ids.

use talweg_kernels::Cpu;
use talweg_nn::file::{FileError, Mapped, ModelFile, ModelWriter};

use crate::mixture::Mixture;
use crate::ngram::Ngram;
use crate::parameters::Parameters;
use crate::settings::{ScorerSettings, Settings};

pub(crate) enum Scorer {
    Neural(Box<Neural>),
    Ngram(Ngram),
    Mixture(Mixture),
}

/// Its weights stay in the mapped file.
pub(crate) struct Neural {
    pub settings: Settings,
    pub parameters: Parameters<Mapped<f32>>,
}

impl Scorer {
    /// The natural-log probability of each of `ids`, which are whole sentences with their end
    /// marks. Runs on the current pool.
    pub fn log_probabilities(&self, cpu: Cpu, ids: &[u32]) -> Vec<f32> {
        match self {
            Self::Neural(neural) => {
                neural.parameters.log_probabilities(cpu, ids, &(0..ids.len()).collect::<Vec<_>>())
            }
            Self::Ngram(ngram) => ngram.log_probabilities(ids),
            Self::Mixture(mixture) => mixture.log_probabilities(cpu, ids),
        }
    }

    /// The probability of each word coming after `ids`.
    pub fn distribution(&self, cpu: Cpu, ids: &[u32]) -> Vec<f64> {
        match self {
            Self::Neural(neural) => neural.parameters.distribution(cpu, ids),
            Self::Ngram(ngram) => ngram.distribution(ids),
            Self::Mixture(mixture) => mixture.distribution(cpu, ids),
        }
    }

    /// Adds the tensors under `prefix`, and returns the settings that go with them.
    pub fn write<'a>(&'a self, prefix: &str, writer: &mut ModelWriter<'a>) -> ScorerSettings {
        match self {
            Self::Neural(neural) => {
                neural.parameters.write(prefix, writer);
                ScorerSettings::Feedforward(
                    Settings { checkpoint: None, ..neural.settings.clone() }.into(),
                )
            }
            Self::Ngram(ngram) => ScorerSettings::Ngram(ngram.write(prefix, writer)),
            Self::Mixture(mixture) => {
                ScorerSettings::Mixture { components: mixture.write(prefix, writer) }
            }
        }
    }

    pub fn read(
        file: &ModelFile,
        prefix: &str,
        settings: ScorerSettings,
        words: usize,
    ) -> Result<Self, FileError> {
        Ok(match settings {
            ScorerSettings::Feedforward(settings) => {
                if !settings.shape.is_valid() {
                    return Err(file.damaged("its layer sizes are out of range"));
                }
                let parameters =
                    Parameters::read(file, prefix, (&settings.shape, words), |map| map)?;
                Self::Neural(Box::new(Neural { settings: *settings, parameters }))
            }
            ScorerSettings::Ngram(settings) => {
                Self::Ngram(Ngram::read(file, prefix, settings, words)?)
            }
            ScorerSettings::Mixture { components } => {
                Self::Mixture(Mixture::read(file, prefix, components, words)?)
            }
        })
    }
}
