//! The flags of `wer train`.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use talweg_wer::{Architecture, Counting, Head, TrainOptions};

use crate::error::CliError;
use crate::training::{OptimizerName, RunFlags};
use crate::wer::flags::ManifestFlags;

/// Learn to predict a recogniser's error rate, from transcripts that have been checked
///
/// Each record needs the recogniser's transcript and the reference. The model also uses the audio
/// and the durations, if the records have them. Ctrl-C saves the best model so far.
#[derive(Args)]
#[command(after_help = "Examples:
  talweg wer train checked.jsonl -o wer.talweg
  talweg wer train checked.jsonl -o wer.talweg --encoder openai/whisper-tiny
  talweg wer train checked.jsonl -o wer.talweg --confidence avg_logprob --normalize")]
pub struct Train {
    /// Records on which to choose the best model and calibrate it [default: held-out speakers]
    #[arg(long, value_name = "MANIFEST")]
    dev: Option<PathBuf>,
    /// Count errors without regard to case and punctuation
    #[arg(long)]
    normalize: bool,
    /// Count errors in characters instead of words
    #[arg(long)]
    characters: bool,
    #[command(flatten)]
    pub(super) run: RunFlags,
    /// Write each utterance's explicit features, as JSON Lines
    #[arg(long, value_name = "FILE")]
    save_features: Option<PathBuf>,
    #[command(flatten)]
    pub(super) input: ManifestFlags,
    #[command(flatten)]
    evidence: EvidenceFlags,
    #[command(flatten)]
    model: ModelFlags,
}

#[derive(Args)]
#[command(next_help_heading = "What the model reads")]
struct EvidenceFlags {
    /// Leave out the audio
    #[arg(long)]
    no_audio: bool,
    /// Leave out the audio and the durations
    #[arg(long)]
    text_only: bool,
    /// Use the recogniser's own confidence, from these fields, such as avg_logprob
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    confidence: Vec<String>,
    /// Get a second opinion from a Whisper model, from a folder or downloaded from Hugging Face, such
    /// as openai/whisper-tiny. It is copied into the model
    #[arg(long, value_name = "NAME_OR_FOLDER")]
    encoder: Option<String>,
    /// The language that it is to expect, such as en or de [default: what it hears in the data]
    #[arg(long, value_name = "CODE", requires = "encoder")]
    language: Option<String>,
    /// Use part-of-speech tags of the transcript, from this field
    #[arg(long, value_name = "FIELD")]
    tags: Option<String>,
    /// Use this pronunciation lexicon: a word and its phones on each line
    #[arg(long, value_name = "FILE")]
    lexicon: Option<PathBuf>,
    /// Use this language model or ARPA file too. It is copied into the model
    #[arg(long, value_name = "MODEL")]
    lm: Option<PathBuf>,
    /// Start the embeddings from word vectors: word2vec, GloVe or fastText's .vec
    #[arg(long, value_name = "FILE")]
    vectors: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Model")]
struct ModelFlags {
    /// Trees and small networks together, trees alone, or a network of Elloumi et al.
    /// [default: ensemble]
    #[arg(long, value_parser = architecture())]
    arch: Option<Architecture>,
    /// How a network gives its rate [default: softmax]
    #[arg(long, value_enum)]
    head: Option<HeadName>,
    /// Learn to predict these fields too, such as accent
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    label: Vec<String>,
    /// How many networks to train and average [default: 4 in an ensemble, or else 1]
    #[arg(long, value_name = "N")]
    networks: Option<usize>,
    /// How weights are updated [default: adam]
    #[arg(long, value_enum)]
    optimizer: Option<OptimizerName>,
    /// The peak learning rate [default: 0.001; 0.0003 for raw, mel and mfcc; 1 for adadelta; 0.01
    /// for adagrad]
    #[arg(long, value_name = "X")]
    learning_rate: Option<f32>,
    /// Utterances in each step [default: 32]
    #[arg(long, value_name = "N")]
    batch_size: Option<usize>,
}

#[derive(Clone, Copy, ValueEnum)]
enum HeadName {
    Softmax,
    Relu,
}

fn architecture() -> impl TypedValueParser<Value = Architecture> {
    let named = |name: String| {
        Architecture::ALL
            .into_iter()
            .find(|entry| entry.0 == name)
            .map(|entry| entry.1)
            .ok_or("not a kind of model")
    };
    PossibleValuesParser::new(Architecture::ALL.map(|entry| entry.0)).try_map(named)
}

impl Train {
    pub(super) fn into_options(self) -> Result<TrainOptions, CliError> {
        let Self { evidence, model, .. } = self;
        Ok(TrainOptions {
            input: self.input.options(self.dev.as_ref())?,
            manifests: self.input.manifests,
            dev: self.dev,
            counting: Counting { characters: self.characters, normalize: self.normalize },
            run: self.run.options(),
            no_audio: evidence.no_audio,
            text_only: evidence.text_only,
            confidence: evidence.confidence,
            encoder: evidence.encoder,
            language: evidence.language,
            tags: evidence.tags,
            lexicon: evidence.lexicon,
            language_model: evidence.lm,
            vectors: evidence.vectors,
            arch: model.arch,
            head: model.head.map(|name| match name {
                HeadName::Softmax => Head::Softmax,
                HeadName::Relu => Head::Relu,
            }),
            labels: model.label,
            networks: model.networks,
            optimizer: model.optimizer.map(Into::into),
            learning_rate: model.learning_rate,
            batch_size: model.batch_size,
            save_features: self.save_features,
        })
    }
}
