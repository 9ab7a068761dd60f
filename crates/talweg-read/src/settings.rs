//! What a model is. All of it is part of the stored format.

use std::fmt;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use talweg_pretrained::EncoderSettings;
use talweg_train::Ending;

pub const KIND: &str = "read";
pub(crate) const MOST_ANSWERS: usize = 10_000;
pub(crate) const UNITS: RangeInclusive<usize> = 4..=1024;
pub(crate) const HOPS: RangeInclusive<usize> = 1..=12;
pub(crate) const NETWORKS: RangeInclusive<usize> = 1..=32;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Architecture {
    /// GRUs over words and sentences, which can point at an answer, with logistic regression beside them
    #[default]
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
    /// Logistic regression alone, which is the fastest by far
    #[value(aliases = ["bow", "logreg"])]
    Logistic,
}

impl Architecture {
    /// In words and punctuation marks. Self-attention grows with the square of the length.
    pub fn longest_document(self) -> usize {
        if self == Self::RNet { 5_000 } else { 20_000 }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Protocol {
    /// No masks
    #[default]
    Standard,
    /// Masks at random
    Uniform,
    /// A second network learns which masks fool the reader
    Adversarial,
}

impl fmt::Display for Architecture {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}

impl fmt::Display for Protocol {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Settings {
    pub arch: Architecture,
    /// Whether each question brings its own candidates.
    pub is_cloze: bool,
    /// Those to choose from. For cloze questions, the candidates that have weights of their own.
    pub answers: Vec<String>,
    /// Empty unless training saw the same few again and again.
    pub questions: Vec<String>,
    pub embedding_dim: usize,
    /// The rows of a table of hashed features.
    pub buckets: usize,
    pub units: usize,
    pub hops: usize,
    /// Of each width.
    pub filters: usize,
    pub dropout: f32,
    pub networks: usize,
    /// The log probabilities are divided by it.
    pub temperature: f32,
    /// If there is a linear model.
    #[serde(default)]
    pub blend: Option<Blend>,
    /// For each answer, whether its documents nearly always name it, as they do a slot's value.
    #[serde(default)]
    pub named_answers: Vec<bool>,
    /// The chance that such an answer is right where the document does not name it.
    #[serde(default)]
    pub unnamed_accuracy: f32,
    /// If there is an obfuscator, this is added to its log odds. It undoes the oversampling of
    /// rewards.
    pub reward_shift: Option<f32>,
    #[serde(default)]
    pub encoder: Option<EncoderSettings>,
    pub training: Training,
}

/// The weights of the networks' and the linear model's log probabilities, whose sum is an answer's score.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Blend {
    pub networks: f32,
    pub linear: f32,
    /// What each answer gains, which is more for a rare one. It may be empty.
    pub offsets: Vec<f32>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Training {
    pub protocol: Protocol,
    pub exact: bool,
    /// The fraction of the questions whose document has a word masked.
    pub corrupted: f32,
    pub learning_rate: f32,
    pub l2: f32,
    /// In questions.
    pub batch_size: usize,
    pub seed: u64,
    pub questions: usize,
    pub dev_questions: usize,
    pub dev_accuracy: f64,
    /// That of the linear model alone.
    #[serde(default)]
    pub linear_accuracy: Option<f64>,
    /// In adversarial training, the rounds.
    pub epochs: f64,
    pub attacks: Option<Attacks>,
    pub ending: Option<Ending>,
}

/// Masks on questions that the reader had right, and how many of them fooled it.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Attacks {
    /// By the obfuscator.
    pub chosen: usize,
    pub chosen_fooled: usize,
    pub random: usize,
    pub random_fooled: usize,
}

impl Settings {
    pub(crate) fn is_sound(&self) -> bool {
        (if self.is_cloze { 0 } else { 2 }..=MOST_ANSWERS).contains(&self.answers.len())
            && UNITS.contains(&self.units)
            && UNITS.contains(&self.filters)
            && HOPS.contains(&self.hops)
            && (NETWORKS.contains(&self.networks) || self.networks == 0 && self.blend.is_some())
            && !(self.is_cloze && self.blend.is_some())
            && (1..=4096).contains(&self.embedding_dim)
            && (1..=1 << 24).contains(&self.buckets)
            && self.temperature > 0.0
    }
}
