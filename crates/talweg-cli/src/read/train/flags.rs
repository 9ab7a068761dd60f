//! The flags of `read train`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use talweg_read::{Architecture, Protocol, TrainOptions};

use crate::encoder::EncoderFlags;
use crate::error::CliError;
use crate::read::flags::InputFlags;
use crate::training::RunFlags;

/// Learn to answer questions on documents, from answered ones
///
/// Each record needs a document, a question and an answer. The model chooses among the answers that
/// it has seen, or among each question's own candidates. Ctrl-C saves the best model so far.
#[derive(Args)]
#[command(after_help = "Examples:
  talweg read train answered.csv -o read.talweg --vectors glove.txt
  talweg read train answered.csv -o read.talweg --encoder sentence-transformers/all-MiniLM-L6-v2
  talweg read train CamRest676.json -o paper.talweg --arch memory --protocol adversarial")]
pub struct Train {
    /// Answered questions: JSON Lines, CSV, TSV, bAbI, CBT or CamRest; - for standard input
    #[arg(required = true, value_name = "DATA")]
    data: Vec<PathBuf>,
    /// Questions on which to choose the best model and calibrate it [default: held-out documents]
    #[arg(long, value_name = "DATA")]
    dev: Option<PathBuf>,
    /// Start the embeddings from word vectors: word2vec, GloVe or fastText's .vec
    #[arg(long, value_name = "FILE")]
    vectors: Option<PathBuf>,
    #[command(flatten)]
    pub(super) run: RunFlags,
    #[command(flatten)]
    pub(super) input: InputFlags,
    #[command(flatten)]
    protocol: ProtocolFlags,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    encoder: EncoderFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Protocol")]
struct ProtocolFlags {
    /// Whether training masks words, and who chooses them [default: standard]
    #[arg(long, value_enum)]
    protocol: Option<ProtocolName>,
    /// The share of the questions whose document has a word masked [default: 0.3]
    #[arg(long, value_name = "X")]
    corrupted: Option<f32>,
    /// Play the adversarial game as published: try every word, and train each obfuscator afresh on
    /// all rewards. It is much slower
    #[arg(long)]
    exact: bool,
    /// Wind down after this many dev checks without a new best [default: 5, or up to 10 for memory]
    #[arg(long, value_name = "N")]
    patience: Option<u32>,
}

#[derive(Clone, Copy, ValueEnum)]
enum ProtocolName {
    /// No masks
    Standard,
    /// Masks at random
    Uniform,
    /// A second network learns which masks fool the reader
    Adversarial,
}

#[derive(Args)]
#[command(next_help_heading = "Model")]
struct ModelFlags {
    /// The kind of reader [default: bigru]
    #[arg(long, value_enum)]
    arch: Option<ArchName>,
    /// How many networks to train and average [default: 3 to 5 for bigru, unless adversarial or
    /// tuning an encoder, or else 1]
    #[arg(long, value_name = "N")]
    networks: Option<usize>,
    /// The size of a GRU or a memory cell [default: 32 for r-net, or else 64]
    #[arg(long, value_name = "N")]
    hidden: Option<usize>,
    /// Passes over the sentences [default: 2 for bigru, 4 for memory]
    #[arg(long, value_name = "K")]
    hops: Option<usize>,
    /// The memory network's filters of each width [default: 32]
    #[arg(long, value_name = "N")]
    filters: Option<usize>,
    /// The peak learning rate [default: 0.001 to 0.01, by --arch and --encoder]
    #[arg(long, value_name = "X")]
    learning_rate: Option<f32>,
    /// The L2 penalty on the weights, embeddings aside [default: 0]
    #[arg(long, value_name = "X")]
    l2: Option<f32>,
    /// The share of values that training hides [default: 0.25 for bigru without --encoder, or else 0.1]
    #[arg(long, value_name = "X")]
    dropout: Option<f32>,
    /// Questions in each step [default: 32; 96 for much data]
    #[arg(long, value_name = "N")]
    batch_size: Option<usize>,
}

#[derive(Clone, Copy, ValueEnum)]
enum ArchName {
    /// GRUs over words and sentences, which can point at an answer
    Bigru,
    /// The gated end-to-end memory network of Grail et al.
    #[value(aliases = ["gmemn2n", "memn2n"])]
    Memory,
    /// Their variant of R-Net
    #[value(alias = "rnet")]
    RNet,
    /// The Attention-Sum reader, a baseline
    #[value(alias = "asr")]
    AttentionSum,
    /// Logistic regression, a baseline
    #[value(aliases = ["bow", "logreg"])]
    Logistic,
}

impl Train {
    pub(super) fn into_options(self) -> Result<TrainOptions, CliError> {
        let Self { model, protocol, input, .. } = self;
        let read = self.data.iter().chain(&self.dev).chain(&self.vectors);
        Ok(TrainOptions {
            input: input.options(read, None)?,
            data: self.data,
            dev: self.dev,
            run: self.run.options(),
            vectors: self.vectors,
            encoder: self.encoder.options(),
            protocol: protocol.protocol.map(|name| match name {
                ProtocolName::Standard => Protocol::Standard,
                ProtocolName::Uniform => Protocol::Uniform,
                ProtocolName::Adversarial => Protocol::Adversarial,
            }),
            exact: protocol.exact,
            corrupted: protocol.corrupted,
            patience: protocol.patience,
            arch: model.arch.map(|name| match name {
                ArchName::Bigru => Architecture::Bigru,
                ArchName::Memory => Architecture::Memory,
                ArchName::RNet => Architecture::RNet,
                ArchName::AttentionSum => Architecture::AttentionSum,
                ArchName::Logistic => Architecture::Logistic,
            }),
            networks: model.networks,
            units: model.hidden,
            hops: model.hops,
            filters: model.filters,
            learning_rate: model.learning_rate,
            l2: model.l2,
            dropout: model.dropout,
            batch_size: model.batch_size,
        })
    }
}
