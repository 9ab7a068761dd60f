//! The flags of `clause train`.

use std::path::PathBuf;

use clap::Args;
use talweg_clause::{Architecture, TrainOptions};

use crate::clause::flags::InputFlags;
use crate::encoder::EncoderFlags;
use crate::error::CliError;
use crate::training::{OptimizerName, RunFlags};

/// Learn to cut text into clauses and to label them, from labelled clauses
///
/// Each record needs a text and a label, and records must be in the order of the text. Any language
/// and any labels will do. Ctrl-C saves the best model so far.
#[derive(Args)]
#[command(after_help = "Examples:
  talweg clause train clauses.csv -o clause.talweg --vectors glove.txt
  talweg clause train clauses.csv -o clause.talweg --encoder sentence-transformers/all-MiniLM-L6-v2
  talweg clause train clauses.csv -o clause.talweg --init builtin:en
  talweg clause train corpus/*.xml -o paper.talweg --arch con-lab5+gen")]
pub struct Train {
    /// Labelled clauses: JSON Lines, CSV, TSV or the situation entity corpus's XML; - for standard
    /// input
    #[arg(required = true, value_name = "DATA")]
    data: Vec<PathBuf>,
    /// Clauses on which to choose the best model [default: held-out documents]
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
    model: ModelFlags,
    #[command(flatten)]
    encoder: EncoderFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Model")]
struct ModelFlags {
    /// bigru, or a model of Becker et al.: bow, loc, loc-att, con-tokN, con-labN, con-toklabN or
    /// attention-crf, with a window N of 1 to 5. Add +gen to use genres [default: bigru, with +gen if
    /// the data has genres]
    #[arg(long, value_name = "NAME")]
    arch: Option<Architecture>,
    /// Tell only this label from all the others
    #[arg(long, value_name = "LABEL")]
    one_vs_rest: Option<String>,
    /// Leave out the segmenter, which only plain text needs
    #[arg(long)]
    no_segmenter: bool,
    /// Read each clause alone, for records that are not running text
    #[arg(long)]
    no_context: bool,
    /// How many networks to train and average [default: 3 for bigru without --encoder, or else 1]
    #[arg(long, value_name = "N")]
    networks: Option<usize>,
    /// First try this many random values of the settings below, but for those that are given
    #[arg(long, value_name = "N")]
    search: Option<usize>,
    /// The size of a GRU [default: 96 for bigru, or else 350]
    #[arg(long, value_name = "N")]
    hidden: Option<usize>,
    /// Its layers [default: 1 for bigru, or else 2]
    #[arg(long, value_name = "N")]
    layers: Option<usize>,
    /// How weights are updated [default: adam]
    #[arg(long, value_enum)]
    optimizer: Option<OptimizerName>,
    /// The peak learning rate [default: 0.003 for bigru, or else 0.002; 0.05 for adagrad]
    #[arg(long, value_name = "X")]
    learning_rate: Option<f32>,
    /// The L2 penalty on the weights, embeddings aside [default: 0]
    #[arg(long, value_name = "X")]
    l2: Option<f32>,
    /// The share of values that training hides [default: 0.3 for bigru without --encoder, or else 0.15]
    #[arg(long, value_name = "X")]
    dropout: Option<f32>,
    /// Clauses in each step [default: 256 for bigru, 128 with --encoder, or else 100; fewer for
    /// little data]
    #[arg(long, value_name = "N")]
    batch_size: Option<usize>,
}

impl Train {
    pub(super) fn into_options(self) -> Result<TrainOptions, CliError> {
        let Self { model, input, .. } = self;
        Ok(TrainOptions {
            input: input.options(self.data.iter().chain(&self.dev).chain(&self.vectors), None)?,
            data: self.data,
            dev: self.dev,
            run: self.run.options(),
            vectors: self.vectors,
            encoder: self.encoder.options(),
            arch: model.arch,
            one_vs_rest: model.one_vs_rest,
            no_segmenter: model.no_segmenter,
            no_context: model.no_context,
            networks: model.networks,
            search: model.search,
            units: model.hidden,
            layers: model.layers,
            optimizer: model.optimizer.map(Into::into),
            learning_rate: model.learning_rate,
            l2: model.l2,
            dropout: model.dropout,
            batch_size: model.batch_size,
        })
    }
}
