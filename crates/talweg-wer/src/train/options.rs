//! What `wer train` is asked to do, and whether that can be done.

use std::path::PathBuf;

use talweg_lm::LanguageModel;
use talweg_session::{BadOption, ModelRef, needs, within};
use talweg_text::Input;
use talweg_train::{Optimizer, RunOptions};

use crate::{Architecture, Head, InputOptions};

const READS: &str = "What the model reads";
const MODEL: &str = "Model";

/// What is left out is fitted to the data, or taken from the model that is fine-tuned.
#[derive(clap::Args, Clone, Debug, Default)]
#[command(about = None, long_about = None)]
pub struct TrainOptions {
    /// Records on which to choose the best model and calibrate it [default: held-out speakers]
    #[arg(long, value_name = "MANIFEST")]
    pub dev: Option<Input>,
    /// Count errors without regard to case and punctuation
    #[arg(long)]
    pub normalize: bool,
    /// Count errors in characters instead of words
    #[arg(long)]
    pub characters: bool,
    #[command(flatten)]
    pub run: RunOptions,
    /// Write each utterance's explicit features, as JSON Lines
    #[arg(long, value_name = "FILE")]
    pub save_features: Option<PathBuf>,
    #[command(flatten)]
    pub input: InputOptions,
    /// Leave out the audio
    #[arg(long, help_heading = READS)]
    pub no_audio: bool,
    /// Leave out the audio and the durations
    #[arg(long, help_heading = READS)]
    pub text_only: bool,
    /// Use the recogniser's own confidence, from these fields, such as avg_logprob
    #[arg(long, value_name = "FIELD", value_delimiter = ',', help_heading = READS)]
    pub confidence: Vec<String>,
    /// Get a second opinion from a Whisper model, from a folder or downloaded from Hugging Face, such
    /// as openai/whisper-tiny. It is copied into the model
    #[arg(long, value_name = "NAME_OR_FOLDER", help_heading = READS)]
    pub encoder: Option<String>,
    /// The language that it is to expect, such as en or de [default: what it detects in the data]
    #[arg(long, value_name = "CODE", help_heading = READS)]
    pub language: Option<String>,
    /// Use part-of-speech tags of the transcript, from this field
    #[arg(long, value_name = "FIELD", help_heading = READS)]
    pub tags: Option<String>,
    /// Use this pronunciation lexicon: a word and its phones on each line
    #[arg(long, value_name = "FILE", help_heading = READS)]
    pub lexicon: Option<Input>,
    /// Use this language model or ARPA file too. It is copied into the model
    #[arg(long, value_name = "MODEL", help_heading = READS)]
    pub lm: Option<ModelRef<LanguageModel>>,
    /// Start the embeddings from word vectors: word2vec, GloVe or fastText's .vec
    #[arg(long, value_name = "FILE", help_heading = READS)]
    pub vectors: Option<Input>,
    /// Trees and small networks together, trees alone, or a network of Elloumi et al.
    /// [default: ensemble]
    #[arg(long, help_heading = MODEL)]
    pub arch: Option<Architecture>,
    /// How a network gives its rate [default: softmax]
    #[arg(long, help_heading = MODEL)]
    pub head: Option<Head>,
    /// Learn to predict these fields too, such as accent
    #[arg(long, value_name = "FIELD", value_delimiter = ',', help_heading = MODEL)]
    pub label: Vec<String>,
    /// How many networks to train and average [default: 4 in an ensemble, or else 1]
    #[arg(long, value_name = "N", help_heading = MODEL)]
    pub networks: Option<usize>,
    /// How weights are updated [default: adam]
    #[arg(long, help_heading = MODEL)]
    pub optimizer: Option<Optimizer>,
    /// The peak learning rate [default: 0.001; 0.0003 for raw, mel and mfcc; 1 for adadelta; 0.01
    /// for adagrad]
    #[arg(long, value_name = "X", help_heading = MODEL)]
    pub learning_rate: Option<f32>,
    /// Utterances in each step [default: 32]
    #[arg(long, value_name = "N", help_heading = MODEL)]
    pub batch_size: Option<usize>,
}

impl TrainOptions {
    /// Those that it reads.
    pub(super) fn files(&self) -> Vec<PathBuf> {
        let mut files = self.input.files(self.dev.as_ref());
        files.extend(self.lexicon.iter().chain(&self.vectors).map(|own| own.as_ref().into()));
        files.extend(self.lm.iter().map(|model| model.path.clone()).chain(self.run.init.clone()));
        files
    }

    pub(super) fn check(&self, arch: Architecture) -> Result<(), BadOption> {
        needs(("--language", self.language.is_some()), ("--encoder", self.encoder.is_some()))?;
        within("--networks", self.networks, 1..=100)?;
        within("--learning-rate", self.learning_rate, 1e-8..=100.0)?;
        within("--batch-size", self.batch_size, 2..=4096)?;

        let given =
            |flags: &[(&'static str, bool)]| flags.iter().find(|flag| flag.1).map(|flag| flag.0);
        let of_features = given(&[
            ("--confidence", !self.confidence.is_empty()),
            ("--tags", self.tags.is_some()),
            ("--lexicon", self.lexicon.is_some()),
            ("--lm", self.lm.is_some()),
            ("--encoder", self.encoder.is_some()),
        ]);
        let of_shape = given(&[
            ("--head", self.head.is_some()),
            ("--label", !self.label.is_empty()),
            ("--networks", self.networks.is_some()),
        ]);
        let of_steps = given(&[
            ("--epochs", self.run.epochs.is_some()),
            ("--steps", self.run.steps.is_some()),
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
            return Err(BadOption(format!("--encoder needs the audio, so leave out {flag}")));
        }
        if let Some(flag) = unusable.into_iter().flatten().next() {
            let arch = arch.name();
            let fault = format!("{flag} does not go with --arch {arch}. Leave one of the two out");
            return Err(BadOption(fault));
        }

        let of_counting = given(&[
            ("--characters", self.characters),
            ("--normalize", self.normalize),
            ("--arch", self.arch.is_some()),
        ]);
        match of_features.or(of_shape).or(of_audio).or(of_vectors).or(of_counting) {
            Some(flag) if self.run.init.is_some() => Err(BadOption(format!(
                "the model of --init keeps its inputs and its shape, so leave out {flag}"
            ))),
            _ => Ok(()),
        }
    }
}
