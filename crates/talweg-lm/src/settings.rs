//! What a model file says about itself. These types are the stored format: a new field needs a
//! default, and none may be renamed.

use serde::{Deserialize, Serialize};
use talweg_kernels::Activation;
use talweg_nn::train::{Ending, RunState};
use talweg_text::Tokenizer;

use crate::NgramSettings;
use crate::lexicon::Lexicon;

pub(crate) const KIND: &str = "lm";

pub(crate) const MOST_ORDER: usize = 256;
pub(crate) const MOST_UNITS: usize = 1 << 14;
pub(crate) const MOST_LAYERS: usize = 16;

#[derive(Serialize, Deserialize)]
pub(crate) struct Header {
    pub tokenizer: Tokenizer,
    pub literal_unknown: bool,
    #[serde(flatten)]
    pub scorer: ScorerSettings,
}

impl Header {
    pub fn new(lexicon: &Lexicon, scorer: ScorerSettings) -> Self {
        Self {
            tokenizer: lexicon.cutter.tokenizer,
            literal_unknown: lexicon.literal_unknown,
            scorer,
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "arch", rename_all = "kebab-case")]
pub(crate) enum ScorerSettings {
    Feedforward(Box<Settings>),
    Ngram(NgramSettings),
    Mixture { components: Vec<ComponentSettings> },
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ComponentSettings {
    pub name: String,
    pub weight: f64,
    /// The size of its own vocabulary.
    pub words: usize,
    #[serde(flatten)]
    pub scorer: ScorerSettings,
}

/// Of a network.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Settings {
    pub output_layer: OutputLayer,
    pub shape: Shape,
    pub recipe: Recipe,
    pub training: TrainingSummary,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checkpoint: Option<Checkpoint>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum OutputLayer {
    Soul,
}

/// The activation of the hidden layers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Nonlinearity {
    SquaredRelu,
    Relu,
    Tanh,
}

/// The sizes of the feed-forward network.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    /// How many numbers of its embedding each context word gives, the nearest word first.
    pub context_dims: Vec<usize>,
    pub hidden: Vec<usize>,
    pub activation: Nonlinearity,
    /// The size of the projection under the output layer, if there is one.
    pub output_dim: Option<usize>,
}

impl Shape {
    pub fn order(&self) -> usize {
        self.context_dims.len() + 1
    }

    pub(crate) fn embedding_dim(&self) -> usize {
        self.context_dims[0]
    }

    /// The size of the vector from which the next word is predicted.
    pub(crate) fn state_dim(&self) -> usize {
        self.output_dim.unwrap_or(self.hidden[self.hidden.len() - 1])
    }

    /// The inputs, outputs and activation of each dense layer. The last is the tree's root.
    pub(crate) fn layers(&self, root_edges: usize) -> Vec<(usize, usize, Activation)> {
        let activation = match self.activation {
            Nonlinearity::SquaredRelu => Activation::SquaredRelu,
            Nonlinearity::Relu => Activation::Relu,
            Nonlinearity::Tanh => Activation::Tanh,
        };
        let hidden = self.hidden.iter().map(|&units| (units, activation));
        let linear = self.output_dim.into_iter().chain([root_edges]);
        let mut inputs = self.context_dims.iter().sum();
        (hidden.chain(linear.map(|units| (units, Activation::Identity))))
            .map(|(units, activation)| (std::mem::replace(&mut inputs, units), units, activation))
            .collect()
    }

    /// The cost of one word in the dense layers, which is nearly all of its cost.
    pub(crate) fn multiply_adds(&self, root_edges: usize) -> usize {
        self.layers(root_edges).iter().map(|(inputs, outputs, _)| inputs * outputs).sum()
    }

    pub(crate) fn is_valid(&self) -> bool {
        let mut sizes = self.context_dims.iter().chain(&self.hidden).chain(&self.output_dim);
        (2..=MOST_ORDER).contains(&self.order())
            && (1..=MOST_LAYERS).contains(&self.hidden.len())
            && sizes.all(|size| (1..=MOST_UNITS).contains(size))
            && self.context_dims.iter().all(|&dim| dim <= self.embedding_dim())
    }
}

/// How a model is trained.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    pub seed: u64,
    pub min_count: u64,
    /// The sizes asked of the tree. A small vocabulary needs less.
    pub shortlist: usize,
    pub classes: usize,
    pub tree_depth: usize,
    pub batch_size: usize,
    pub learning_rate: f32,
    pub dropout: f32,
    pub weight_decay: f32,
    /// The most steps that the run may take.
    pub steps: u64,
    /// How many words the run was expected to train on. It scales the side jobs.
    pub planned_words: u64,
}

/// What a model has been through.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TrainingSummary {
    /// CRC-32 of the corpus as ids, by which `--resume` knows it.
    pub corpus_checksum: u32,
    /// The tokens of one epoch.
    pub train_tokens: u64,
    pub steps: u64,
    pub words_seen: u64,
    /// The step whose weights were kept.
    pub best_step: u64,
    /// Without OOVs, on `dev_tokens` tokens.
    pub dev_perplexity: f64,
    pub dev_tokens: u64,
    /// `None` in a checkpoint.
    pub ending: Option<Ending>,
    /// `false` if the weights are from pre-training, when classes go by frequency.
    pub tree_learnt: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    pub state: RunState,
    pub had_time_limit: bool,
    /// Of the current weights. The summary speaks of the best ones.
    pub tree_learnt: bool,
}
