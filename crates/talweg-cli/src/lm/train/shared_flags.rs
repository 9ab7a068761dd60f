//! The flags that `lm train` and `tm train` share.

use clap::{Args, ValueEnum};
use talweg_lm::{Nonlinearity, TrainOptions, TreeKind};
use talweg_nn::train::RunOptions;

use crate::training::RunFlags;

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

impl NetworkFlags {
    pub fn into_options(self, run: &RunFlags) -> TrainOptions {
        let (RunOptions { output, budget, resume, init, .. }, optimizer) =
            (run.options(), self.optimizer);
        TrainOptions {
            output,
            time_limit: budget.time_limit,
            epochs: budget.epochs,
            steps: budget.steps,
            seed: run.seed,
            resume,
            init,
            embedding_dim: self.embedding_dim,
            no_taper: self.no_taper,
            hidden: self.hidden,
            activation: self.activation.map(|name| match name {
                ActivationName::SquaredRelu => Nonlinearity::SquaredRelu,
                ActivationName::Relu => Nonlinearity::Relu,
                ActivationName::Tanh => Nonlinearity::Tanh,
            }),
            output_dim: self.output_dim,
            shortlist: self.shortlist,
            classes: self.classes,
            tree: self.tree.map(|name| match name {
                TreeName::Learnt => TreeKind::Learnt,
                TreeName::Frequency => TreeKind::Frequency,
            }),
            tree_depth: self.tree_depth,
            batch_size: optimizer.batch_size,
            learning_rate: optimizer.learning_rate,
            dropout: optimizer.dropout,
            weight_decay: optimizer.weight_decay,
            ..TrainOptions::default()
        }
    }
}
