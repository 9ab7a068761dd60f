//! The kinds of model, behind one interface on word ids.

use talweg_kernels::Cpu;
use talweg_nn::file::{FileError, ModelFile, ModelWriter};

use crate::Reach;
use crate::mixture::Mixture;
use crate::neural::Neural;
use crate::ngram::Ngram;
use crate::settings::ScorerSettings;
use crate::state::{Context, Prediction, StateSize};

pub(crate) enum Scorer {
    Neural(Box<Neural>),
    Ngram(Ngram),
    Mixture(Mixture),
}

impl Scorer {
    /// The natural-log probability of each of `ids` from `first` on, which are whole sentences with
    /// their end-of-sentence tokens. It is the fast path of [`Scorer::predict`]. Runs on the current pool.
    pub fn log_probabilities(&self, how: (Cpu, Reach), ids: &[u32], first: usize) -> Vec<f32> {
        match self {
            Self::Neural(neural) => neural.log_probabilities(how, ids, first),
            Self::Ngram(ngram) => ngram.log_probabilities(&ids[first..]),
            Self::Mixture(mixture) => mixture.log_probabilities(how, ids, first),
        }
    }

    pub fn state_size(&self) -> StateSize {
        match self {
            Self::Neural(neural) => neural.state_size(),
            Self::Ngram(ngram) => ngram.state_size(),
            Self::Mixture(mixture) => mixture.state_size(),
        }
    }

    pub fn predict(&self, cpu: Cpu, context: Context, word: u32) -> Prediction {
        match self {
            // A batch would take longer to make than the look-up.
            Self::Ngram(ngram) => ngram.predict(context.tokens, word),
            _ => self.predict_batch(cpu, &[(context, word)]).remove(0),
        }
    }

    pub fn predict_batch(&self, cpu: Cpu, queries: &[(Context, u32)]) -> Vec<Prediction> {
        match self {
            _ if queries.is_empty() => Vec::new(),
            Self::Neural(neural) => neural.predict_batch(cpu, queries),
            Self::Ngram(ngram) => {
                queries.iter().map(|&(context, word)| ngram.predict(context.tokens, word)).collect()
            }
            Self::Mixture(mixture) => mixture.predict_batch(cpu, queries),
        }
    }

    /// The probability of each word coming next.
    pub fn distribution(&self, cpu: Cpu, context: Context) -> Vec<f64> {
        match self {
            Self::Neural(neural) => neural.distribution(cpu, context),
            Self::Ngram(ngram) => ngram.distribution(context.tokens),
            Self::Mixture(mixture) => mixture.distribution(cpu, context),
        }
    }

    /// Whether [`Reach::Document`] makes a difference.
    pub fn reads_across_lines(&self) -> bool {
        match self {
            Self::Neural(neural) => neural.hybrid.is_some() || neural.parameters.shape.across_lines,
            Self::Ngram(_) => false,
            Self::Mixture(mixture) => {
                mixture.components.iter().any(|own| own.scorer.reads_across_lines())
            }
        }
    }

    /// [`Reach::Document`] if a network of it was trained on text that was read so.
    pub fn trained_reach(&self) -> Reach {
        match self {
            Self::Neural(neural) => neural.parameters.shape.reach(),
            Self::Ngram(_) => Reach::Line,
            Self::Mixture(mixture) => mixture
                .components
                .iter()
                .map(|own| own.scorer.trained_reach())
                .fold(Reach::Line, Ord::max),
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
