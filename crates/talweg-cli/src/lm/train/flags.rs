//! The flags of `lm train`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use talweg_lm::{Nonlinearity, SubwordSource, TrainOptions};

use crate::flags::{EncodingFlag, PrecisionFlag, TokenizerFlags};
use crate::training::BudgetFlags;

/// Train a language model on text
///
/// Settings that you leave out are fitted to the text and the time allowed. Ctrl-C saves the best
/// model so far.
#[derive(Args)]
#[command(after_help = "Example:\n  talweg lm train corpus.txt -o model.talweg --time-limit 5m")]
pub struct Train {
    /// The text, a sentence on each line: files (plain, gzip, xz or zstd), or - for standard input
    #[arg(required = true, value_name = "TEXT")]
    texts: Vec<PathBuf>,
    /// Where to save the model. An n-gram model named *.arpa is written as ARPA text
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// Each text's share of the training examples, such as 1,3 [default: by their sizes]
    #[arg(long, value_name = "W,W", value_delimiter = ',')]
    weights: Option<Vec<f64>>,
    /// Text on which to choose the best model [default: a held-out part of TEXT]
    #[arg(long, value_name = "TEXT")]
    dev: Option<PathBuf>,
    #[command(flatten)]
    budget: BudgetFlags,
    /// Go on from the checkpoint of an interrupted run, or train a finished model further
    #[arg(long)]
    resume: bool,
    /// Adapt this trained network to the text, whose new words it learns
    #[arg(long, value_name = "MODEL")]
    init: Option<PathBuf>,
    /// Write an HTML report with the learning curve
    #[arg(long, value_name = "FILE.html")]
    pub(super) report: Option<PathBuf>,
    /// The seed of all randomness [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    #[command(flatten)]
    pub(super) precision: PrecisionFlag,
    #[command(flatten)]
    text: TextFlags,
    #[command(flatten)]
    pub(super) network: NetworkFlags,
    #[command(flatten)]
    optimizer: OptimizerFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Text")]
struct TextFlags {
    #[command(flatten)]
    tokenizer: TokenizerFlags,
    /// Learn this many sub-word pieces from the text, by byte-pair encoding
    #[arg(long, value_name = "N", conflicts_with = "subwords")]
    bpe: Option<usize>,
    /// Treat words seen fewer times than this as unknown [default: 1]
    #[arg(long, value_name = "N")]
    min_count: Option<u64>,
    #[command(flatten)]
    encoding: EncodingFlag,
}

#[derive(Args)]
#[command(next_help_heading = "Model")]
pub(super) struct NetworkFlags {
    /// The kind of model
    #[arg(long, value_enum, default_value = "feedforward")]
    pub arch: Architecture,
    /// The kind of output layer
    #[arg(long, value_parser = ["soul"], default_value = "soul")]
    output_layer: String,
    /// Predict each word from the N - 1 before it [default: 10, or 5 for ngram]
    #[arg(long, value_name = "N")]
    order: Option<usize>,
    /// For ngram: drop n-grams seen at most this often, by order, such as 0,0,1
    #[arg(long, value_name = "N,N", value_delimiter = ',')]
    prune: Vec<u32>,
    /// The size of a word's embedding
    #[arg(long, value_name = "N")]
    embedding_dim: Option<usize>,
    /// Use the whole embedding of far context words too
    #[arg(long)]
    no_taper: bool,
    /// The sizes of the hidden layers, such as 512 or 512,256
    #[arg(long, value_name = "SIZES", value_delimiter = ',')]
    hidden: Option<Vec<usize>>,
    /// The activation of the hidden layers [default: squared-relu]
    #[arg(long, value_enum)]
    activation: Option<ActivationName>,
    /// The size of the projection under the output layer; 0 leaves it out
    #[arg(long, value_name = "N")]
    output_dim: Option<usize>,
    /// How many frequent words the first softmax predicts directly
    #[arg(long, value_name = "N")]
    shortlist: Option<usize>,
    /// How many top classes the other words fall into
    #[arg(long, value_name = "N")]
    classes: Option<usize>,
    /// The most softmaxes on the way to a word, the first included [default: 3]
    #[arg(long, value_name = "N")]
    tree_depth: Option<usize>,
}

#[derive(Args)]
#[command(next_help_heading = "Optimisation")]
struct OptimizerFlags {
    /// Words in each step
    #[arg(long, value_name = "N")]
    batch_size: Option<usize>,
    /// The peak learning rate
    #[arg(long, value_name = "X")]
    learning_rate: Option<f32>,
    /// The share of each layer's inputs that is dropped in training
    #[arg(long, value_name = "X")]
    dropout: Option<f32>,
    /// Decoupled weight decay, as in AdamW
    #[arg(long, value_name = "X")]
    weight_decay: Option<f32>,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Architecture {
    /// A feed-forward network
    Feedforward,
    /// Interpolated modified Kneser-Ney
    Ngram,
}

#[derive(Clone, Copy, ValueEnum)]
enum ActivationName {
    SquaredRelu,
    Relu,
    Tanh,
}

impl Train {
    pub(super) fn into_options(self) -> TrainOptions {
        let Self { text, network, optimizer, .. } = self;
        let budget = self.budget.budget(self.report.is_some());
        let splitting = text.tokenizer.splitting();
        TrainOptions {
            texts: self.texts,
            weights: self.weights,
            dev: self.dev,
            output: self.output,
            encoding: text.encoding.encoding,
            splitting,
            lowercase: text.tokenizer.lowercase,
            subwords: text
                .bpe
                .map(SubwordSource::Bpe)
                .or(text.tokenizer.subwords.map(SubwordSource::File)),
            min_count: text.min_count,
            time_limit: budget.time_limit,
            epochs: budget.epochs,
            steps: budget.steps,
            seed: self.seed,
            resume: self.resume,
            init: self.init,
            order: network.order,
            prune: network.prune,
            embedding_dim: network.embedding_dim,
            no_taper: network.no_taper,
            hidden: network.hidden,
            activation: network.activation.map(|name| match name {
                ActivationName::SquaredRelu => Nonlinearity::SquaredRelu,
                ActivationName::Relu => Nonlinearity::Relu,
                ActivationName::Tanh => Nonlinearity::Tanh,
            }),
            output_dim: network.output_dim,
            shortlist: network.shortlist,
            classes: network.classes,
            tree_depth: network.tree_depth,
            batch_size: optimizer.batch_size,
            learning_rate: optimizer.learning_rate,
            dropout: optimizer.dropout,
            weight_decay: optimizer.weight_decay,
        }
    }
}
