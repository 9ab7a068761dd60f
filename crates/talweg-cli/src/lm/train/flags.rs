//! The flags of `lm train`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use talweg_lm::{Architecture, Cell, Initialization, OutputLayer, SubwordSource, TrainOptions};

use super::NetworkFlags;
use crate::flags::{FormatFlags, TokenizerFlags};
use crate::training::RunFlags;

/// Train a language model on text
///
/// Settings that you leave out are fitted to the text and the time allowed. With no limit, a run
/// takes a few minutes. Ctrl-C saves the best model so far.
#[derive(Args)]
#[command(after_help = "Examples:
  talweg lm train corpus.txt -o model.talweg
  talweg lm train articles.jsonl.gz --field body -o model.talweg --time-limit 1h")]
#[command(mut_arg("output", |arg| arg.help("Where to save the model. An n-gram model named *.arpa is written as ARPA text")))]
pub struct Train {
    /// Raw or tokenised text, as lines, JSON Lines, CSV or TSV: files, folders, or - for standard input
    #[arg(required = true, value_name = "TEXT")]
    texts: Vec<PathBuf>,
    /// Each text's share of the training examples, such as 1,3 [default: by their sizes]
    #[arg(long, value_name = "X,X", value_delimiter = ',')]
    shares: Option<Vec<f64>>,
    /// Text on which to choose the best model [default: a held-out part of TEXT]
    #[arg(long, value_name = "TEXT")]
    dev: Option<PathBuf>,
    #[command(flatten)]
    pub(super) run: RunFlags,
    #[command(flatten)]
    text: TextFlags,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    network: NetworkFlags,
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
    format: FormatFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Model")]
struct ModelFlags {
    /// The kind of model [default: feedforward]
    #[arg(long, value_enum)]
    arch: Option<ArchName>,
    /// The kind of output layer [default: soul]
    #[arg(long, value_enum)]
    output_layer: Option<OutputName>,
    /// Predict each word from the N - 1 before it [default: 10, or 5 for ngram and --self-normalize]
    #[arg(long, value_name = "N")]
    order: Option<usize>,
    /// For feedforward: train for --fast scoring. The layers of --hidden then lie side by side
    #[arg(long, alias = "self-normalise")]
    self_normalize: bool,
    /// More brings fast scores nearer to exact ones, and raises perplexity [default: 0.3]
    #[arg(long, value_name = "X", requires = "self_normalize", alias = "normaliser-weight")]
    normalizer_weight: Option<f32>,
    /// For ngram: drop n-grams seen at most this often, by order, such as 0,0,1
    #[arg(long, value_name = "N,N", value_delimiter = ',')]
    prune: Vec<u32>,
    /// For recurrent and pseudo-recurrent: the cell [default: gru]
    #[arg(long, value_enum)]
    cell: Option<CellName>,
    /// For recurrent: learn to read on from the lines before. An empty line parts documents
    #[arg(long)]
    across_lines: bool,
    /// For feedforward: how the first layer joins the context's words [default: sum]
    #[arg(long, value_enum)]
    pooling: Option<PoolingName>,
    /// Whether a word has one vector or two [default: shared for log-bilinear, or else separate]
    #[arg(long, value_enum)]
    spaces: Option<SpacesName>,
    /// What the embeddings start from [default: random]
    #[arg(long, value_enum, alias = "initialisation")]
    initialization: Option<InitializationName>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum ArchName {
    /// Hidden layers over a window of words
    Feedforward,
    /// A linear map of the window
    LogBilinear,
    /// A cell that reads the whole line
    Recurrent,
    /// A cell that reads the window
    PseudoRecurrent,
    /// Interpolated modified Kneser-Ney
    Ngram,
}

#[derive(Clone, Copy, ValueEnum)]
enum OutputName {
    /// Frequent words, and a tree of classes for the others
    Soul,
    /// Frequent words, and a 4-gram model for the others
    Shortlist,
    /// One softmax over all words
    Full,
}

#[derive(Clone, Copy, ValueEnum)]
enum CellName {
    Gru,
    Elman,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum PoolingName {
    /// As usual
    Sum,
    /// For `lm influence`
    Max,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum SpacesName {
    /// Its embedding is its row of the output layer
    Shared,
    /// One for contexts, and one for predicting it
    Separate,
}

#[derive(Clone, Copy, ValueEnum)]
enum InitializationName {
    /// A vector for each word
    Random,
    /// The same vector for all
    OneVector,
    /// The prediction vectors of the run's first quarter
    Reinit,
    /// The same, after each epoch of that quarter
    Iterative,
}

impl Train {
    pub(super) fn is_ngram(&self) -> bool {
        self.model.arch == Some(ArchName::Ngram)
    }

    pub(super) fn into_options(self) -> TrainOptions {
        let Self { text, model, .. } = self;
        TrainOptions {
            texts: self.texts,
            weights: self.shares,
            dev: self.dev,
            format: text.format.format(),
            splitting: text.tokenizer.words.splitting(),
            lowercase: text.tokenizer.words.lowercase,
            subwords: text
                .bpe
                .map(SubwordSource::Bpe)
                .or(text.tokenizer.subwords.map(SubwordSource::File)),
            min_count: text.min_count,
            arch: model.arch.and_then(|name| match name {
                ArchName::Feedforward => Some(Architecture::Feedforward),
                ArchName::LogBilinear => Some(Architecture::LogBilinear),
                ArchName::Recurrent => Some(Architecture::Recurrent),
                ArchName::PseudoRecurrent => Some(Architecture::PseudoRecurrent),
                ArchName::Ngram => None,
            }),
            output_layer: model.output_layer.map(|name| match name {
                OutputName::Soul => OutputLayer::Soul,
                OutputName::Shortlist => OutputLayer::Shortlist,
                OutputName::Full => OutputLayer::Full,
            }),
            self_normalize: model.self_normalize,
            normalizer_weight: model.normalizer_weight,
            order: model.order,
            prune: model.prune,
            cell: model.cell.map(|name| match name {
                CellName::Gru => Cell::Gru,
                CellName::Elman => Cell::Elman,
            }),
            across_lines: model.across_lines,
            max_pooling: model.pooling.map(|name| name == PoolingName::Max),
            shared_space: model.spaces.map(|name| name == SpacesName::Shared),
            initialization: model.initialization.map(|name| match name {
                InitializationName::Random => Initialization::Random,
                InitializationName::OneVector => Initialization::OneVector,
                InitializationName::Reinit => Initialization::Reinit,
                InitializationName::Iterative => Initialization::Iterative,
            }),
            ..self.network.into_options(&self.run)
        }
    }
}
