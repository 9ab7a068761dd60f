//! What `wer train` is asked to do, and whether that can be done.

use std::path::PathBuf;

use talweg_nn::graph::Optimizer;
use talweg_nn::train::{RunOptions, within};
use talweg_text::{Claim, LineReader};

use crate::{Architecture, Counting, Head, InputOptions, WerError, files_of};

/// What is left out is fitted to the data, or taken from the model that is adapted.
#[derive(Clone, Debug, Default)]
pub struct TrainOptions {
    pub manifests: Vec<PathBuf>,
    pub dev: Option<PathBuf>,
    pub input: InputOptions,
    pub counting: Counting,
    pub run: RunOptions,

    pub no_audio: bool,
    /// No durations either.
    pub text_only: bool,
    pub confidence: Vec<String>,
    pub tags: Option<String>,
    pub lexicon: Option<PathBuf>,
    pub language_model: Option<PathBuf>,
    pub vectors: Option<PathBuf>,
    /// A Whisper model, and the code of the language that it is to expect.
    pub encoder: Option<String>,
    pub language: Option<String>,

    pub arch: Option<Architecture>,
    pub head: Option<Head>,
    /// The fields of multi-task learning.
    pub labels: Vec<String>,
    pub networks: Option<usize>,
    pub optimizer: Option<Optimizer>,
    pub learning_rate: Option<f32>,
    pub batch_size: Option<usize>,
    /// Where to write the explicit features.
    pub save_features: Option<PathBuf>,
}

impl TrainOptions {
    pub fn inputs(&self) -> Vec<PathBuf> {
        let others = [
            &self.dev,
            &self.input.kaldi_transcripts,
            &self.lexicon,
            &self.language_model,
            &self.vectors,
            &self.run.init,
        ];
        files_of(self.manifests.iter().chain(others.into_iter().flatten()))
    }

    pub(super) fn check(&self, arch: Architecture) -> Result<Claim, WerError> {
        self.run.budget.check()?;
        within("--networks", self.networks, 1..=100)?;
        within("--learning-rate", self.learning_rate, 1e-8..=100.0)?;
        within("--batch-size", self.batch_size, 2..=4096)?;
        let given =
            |flags: &[(&'static str, bool)]| flags.iter().find(|flag| flag.1).map(|flag| flag.0);
        let of_features = given(&[
            ("--confidence", !self.confidence.is_empty()),
            ("--tags", self.tags.is_some()),
            ("--lexicon", self.lexicon.is_some()),
            ("--lm", self.language_model.is_some()),
            ("--encoder", self.encoder.is_some()),
        ]);
        let of_shape = given(&[
            ("--head", self.head.is_some()),
            ("--label", !self.labels.is_empty()),
            ("--networks", self.networks.is_some()),
        ]);
        let of_steps = given(&[
            ("--epochs", self.run.budget.epochs.is_some()),
            ("--steps", self.run.budget.steps.is_some()),
            ("--optimizer", self.optimizer.is_some()),
            ("--learning-rate", self.learning_rate.is_some()),
            ("--batch-size", self.batch_size.is_some()),
        ]);
        let of_audio = given(&[("--no-audio", self.no_audio), ("--text-only", self.text_only)]);
        let of_vectors = given(&[("--vectors", self.vectors.is_some())]);
        let unusable = [
            of_features.filter(|_| !arch.has_trees()),
            of_shape.or(of_steps).filter(|_| arch == Architecture::Trees),
            of_vectors.filter(|_| !arch.has_text_network()),
            of_audio.filter(|_| arch.needs_audio()),
        ];
        if let Some(flag) = of_audio.filter(|_| self.encoder.is_some()) {
            return Err(WerError::BadOption(format!(
                "--encoder needs the audio, so leave out {flag}"
            )));
        }
        if let Some(flag) = unusable.into_iter().flatten().next() {
            return Err(WerError::BadOption(format!(
                "{flag} does not go with --arch {}. Leave one of the two out",
                arch.name()
            )));
        }
        let of_counting = given(&[
            ("--characters", self.counting.characters),
            ("--normalize", self.counting.normalize),
            ("--arch", self.arch.is_some()),
        ]);
        if let Some(flag) = of_features
            .or(of_shape)
            .or(of_audio)
            .or(of_vectors)
            .or(of_counting)
            .filter(|_| self.run.init.is_some())
        {
            return Err(WerError::BadOption(format!(
                "the model of --init keeps its inputs and its shape, so leave out {flag}"
            )));
        }
        [&self.lexicon, &self.vectors]
            .into_iter()
            .flatten()
            .try_for_each(|path| LineReader::check(path))?;
        let features =
            self.save_features.as_deref().map(|path| (path, talweg_text::FileKind::Features));
        Ok(self.run.claim(crate::KIND, features.as_slice(), &self.inputs())?)
    }
}
