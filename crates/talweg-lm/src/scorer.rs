//! The kinds of model, behind one interface on word ids.

use talweg_kernels::Cpu;
use talweg_nn::file::{FileError, ModelFile, ModelWriter};

use crate::Reach;
use crate::mixture::Mixture;
use crate::neural::Neural;
use crate::ngram::Ngram;
use crate::settings::ScorerSettings;

pub(crate) enum Scorer {
    Neural(Box<Neural>),
    Ngram(Ngram),
    Mixture(Mixture),
}

impl Scorer {
    /// The natural-log probability of each of `ids`, which are whole sentences with their end
    /// marks. Runs on the current pool.
    pub fn log_probabilities(&self, how: (Cpu, Reach), ids: &[u32]) -> Vec<f32> {
        match self {
            Self::Neural(neural) => neural.log_probabilities(how, ids, 0),
            Self::Ngram(ngram) => ngram.log_probabilities(ids),
            Self::Mixture(mixture) => mixture.log_probabilities(how, ids),
        }
    }

    /// The probability of each word coming after `ids`.
    pub fn distribution(&self, cpu: Cpu, ids: &[u32]) -> Vec<f64> {
        match self {
            Self::Neural(neural) => neural.distribution(cpu, ids),
            Self::Ngram(ngram) => ngram.distribution(ids),
            Self::Mixture(mixture) => mixture.distribution(cpu, ids),
        }
    }

    /// Whether [`Reach::Document`] makes a difference.
    pub fn reads_across_lines(&self) -> bool {
        match self {
            Self::Neural(neural) => neural.parameters.network.context.crosses_lines(),
            Self::Ngram(_) => false,
            Self::Mixture(mixture) => {
                mixture.components.iter().any(|own| own.scorer.reads_across_lines())
            }
        }
    }

    pub fn networks(&mut self) -> Vec<&mut Neural> {
        match self {
            Self::Neural(neural) => vec![neural],
            Self::Ngram(_) => Vec::new(),
            Self::Mixture(mixture) => {
                mixture.components.iter_mut().flat_map(|own| own.scorer.networks()).collect()
            }
        }
    }

    /// Adds the tensors under `prefix`, and returns the settings that go with them.
    pub fn write<'a>(&'a self, prefix: &str, writer: &mut ModelWriter<'a>) -> ScorerSettings {
        match self {
            Self::Neural(neural) => ScorerSettings::Network(neural.write(prefix, writer).into()),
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
            ScorerSettings::Network(settings) => {
                Self::Neural(Neural::read(file, prefix, *settings, words)?.into())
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
