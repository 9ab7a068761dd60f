//! The flags that `lm train` and `tm train` share.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use talweg_lm::{Nonlinearity, TrainOptions, TreeKind};

use crate::flags::{DeviceFlag, PrecisionFlag};
use crate::training::BudgetFlags;

#[derive(Args)]
pub struct RunFlags {
    /// Where to save the model
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    #[command(flatten)]
    budget: BudgetFlags,
    /// Go on from the checkpoint of an interrupted run, or train a finished model further
    #[arg(long)]
    resume: bool,
    /// Adapt this trained model to the text, whose new words it learns
    #[arg(long, value_name = "MODEL")]
    init: Option<PathBuf>,
    /// Write an HTML report with the learning curve
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    /// The seed of all randomness [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    #[command(flatten)]
    pub precision: PrecisionFlag,
    #[command(flatten)]
    pub device: DeviceFlag,
}

#[derive(Args)]
#[command(next_help_heading = "Network")]
pub struct NetworkFlags {
    /// The size of a word's embedding
    #[arg(long, value_name = "N")]
    embedding_dim: Option<usize>,
    /// Use the whole embedding of far context words too
    #[arg(long)]
    no_taper: bool,
    /// The sizes of the hidden layers, such as 512 or 512,256
    #[arg(long, value_name = "SIZES", value_delimiter = ',')]
    hidden: Option<Vec<usize>>,
    /// The activation of feed-forward hidden layers [default: squared-relu, or relu for over 2]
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
    /// How words come into classes [default: learnt]
    #[arg(long, value_enum)]
    tree: Option<TreeName>,
    /// The most softmaxes on the way to a word, the first included [default: 3]
    #[arg(long, value_name = "N")]
    tree_depth: Option<usize>,
    #[command(flatten)]
    optimizer: OptimizerFlags,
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
enum ActivationName {
    SquaredRelu,
    Relu,
    Tanh,
}

#[derive(Clone, Copy, ValueEnum)]
enum TreeName {
    /// By the contexts in which they come
    #[value(alias = "learned")]
    Learnt,
    /// By how often they come
    Frequency,
}

impl RunFlags {
    pub fn into_options(self, network: NetworkFlags) -> TrainOptions {
        let (budget, optimizer) = (self.budget.budget(self.report.is_some()), network.optimizer);
        TrainOptions {
            output: self.output,
            time_limit: budget.time_limit,
            epochs: budget.epochs,
            steps: budget.steps,
            seed: self.seed,
            resume: self.resume,
            init: self.init,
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
            tree: network.tree.map(|name| match name {
                TreeName::Learnt => TreeKind::Learnt,
                TreeName::Frequency => TreeKind::Frequency,
            }),
            tree_depth: network.tree_depth,
            batch_size: optimizer.batch_size,
            learning_rate: optimizer.learning_rate,
            dropout: optimizer.dropout,
            weight_decay: optimizer.weight_decay,
            ..TrainOptions::default()
        }
    }
}
