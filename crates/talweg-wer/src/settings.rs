//! What a model file says about itself. These types are the stored format: a new field needs a
//! default, and none may be renamed.

use serde::{Deserialize, Serialize};
use talweg_nn::graph::Schedule;
use talweg_nn::train::Ending;
use talweg_pretrained::ListenerSettings;

use crate::Counting;

pub const KIND: &str = "wer";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {
    pub arch: Architecture,
    pub inputs: Inputs,
    pub counting: Counting,
    /// Of each network.
    pub shape: Option<Shape>,
    pub networks: usize,
    /// The trees' part in a prediction. The networks share the rest.
    pub tree_weight: f32,
    pub training: Training,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Architecture {
    /// Trees and small networks, on all that talweg measures.
    Ensemble,
    /// After TranscRater.
    Trees,
    // The networks of Elloumi et al.
    Text,
    Raw,
    Mel,
    Mfcc,
    #[serde(rename = "text+raw")]
    TextRaw,
    #[serde(rename = "text+mel")]
    TextMel,
    #[serde(rename = "text+mfcc")]
    TextMfcc,
}

/// What a signal network hears.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum View {
    Raw,
    Mel,
    Mfcc,
    /// Fewer bands than `Mel`, over the whole utterance.
    Whole,
}

impl Architecture {
    pub const ALL: [(&str, Self); 9] = [
        ("ensemble", Self::Ensemble),
        ("trees", Self::Trees),
        ("text", Self::Text),
        ("raw", Self::Raw),
        ("mel", Self::Mel),
        ("mfcc", Self::Mfcc),
        ("text+raw", Self::TextRaw),
        ("text+mel", Self::TextMel),
        ("text+mfcc", Self::TextMfcc),
    ];

    pub fn name(self) -> &'static str {
        Self::ALL.iter().find(|entry| entry.1 == self).map_or("", |entry| entry.0)
    }

    pub fn has_trees(self) -> bool {
        matches!(self, Self::Ensemble | Self::Trees)
    }

    pub(crate) fn needs_audio(self) -> bool {
        self.view(false).is_some()
    }

    pub(crate) fn has_text_network(self) -> bool {
        !matches!(self, Self::Trees | Self::Raw | Self::Mel | Self::Mfcc)
    }

    pub(crate) fn view(self, has_audio: bool) -> Option<View> {
        match self {
            Self::Ensemble => has_audio.then_some(View::Whole),
            Self::Trees | Self::Text => None,
            Self::Raw | Self::TextRaw => Some(View::Raw),
            Self::Mel | Self::TextMel => Some(View::Mel),
            Self::Mfcc | Self::TextMfcc => Some(View::Mfcc),
        }
    }
}

/// All that a prediction reads, beside the transcript.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Inputs {
    pub audio: bool,
    /// The audio's own, if there is audio.
    pub duration: bool,
    /// The fields with the recogniser's confidence.
    pub confidence: Vec<String>,
    /// The field with a part-of-speech tag for each word.
    pub tags: Option<String>,
    /// The speech model that gives a second opinion.
    #[serde(default)]
    pub encoder: Option<ListenerSettings>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shape {
    pub head: Head,
    pub embedding_dim: usize,
    /// The further outputs of multi-task learning.
    pub tasks: Vec<LabelTask>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LabelTask {
    pub field: String,
    pub classes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Head {
    /// The expectation of six fixed rates.
    Softmax,
    Relu,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Training {
    pub utterances: usize,
    pub dev_utterances: usize,
    pub schedule: Option<Schedule>,
    /// The mean over the networks.
    pub epochs: f64,
    pub ending: Option<Ending>,
    pub dev_mae: f64,
}

impl Settings {
    pub(crate) fn view(&self) -> Option<View> {
        self.arch.view(self.inputs.audio)
    }

    pub fn tasks(&self) -> &[LabelTask] {
        self.shape.as_ref().map_or(&[], |shape| &shape.tasks)
    }

    /// Whether a file with these settings can be used at all.
    pub(crate) fn is_sound(&self) -> bool {
        let has_networks = self.arch != Architecture::Trees;
        let is_usable = |shape: &Shape| {
            (1..=1 << 16).contains(&shape.embedding_dim)
                && shape.tasks.iter().all(|task| !task.classes.is_empty())
        };
        [self.shape.as_ref().is_some_and(is_usable), self.shape.is_some(), self.networks > 0]
            == [has_networks; 3]
            && (self.inputs.audio || !self.arch.needs_audio())
    }
}
