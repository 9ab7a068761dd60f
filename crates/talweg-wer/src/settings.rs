//! What a model file says about itself. These types are the stored format: a new field needs a
//! default, and none may be renamed.

use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use talweg_pretrained::ListenerSettings;
use talweg_report::format::{count, points, printable};
use talweg_train::{Ending, Schedule};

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Architecture {
    // Trees and small networks, on all that talweg measures.
    Ensemble,
    // After TranscRater.
    Trees,
    // The networks of Elloumi et al.
    Text,
    Raw,
    Mel,
    Mfcc,
    #[serde(rename = "text+raw")]
    #[value(name = "text+raw")]
    TextRaw,
    #[serde(rename = "text+mel")]
    #[value(name = "text+mel")]
    TextMel,
    #[serde(rename = "text+mfcc")]
    #[value(name = "text+mfcc")]
    TextMfcc,
}

/// What a signal network reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum View {
    Raw,
    Mel,
    Mfcc,
    /// Fewer bands than `Mel`, over the whole utterance.
    Whole,
}

impl Architecture {
    pub fn name(self) -> String {
        self.to_possible_value().unwrap_or_default().get_name().into()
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

impl Inputs {
    /// For people.
    pub(crate) fn describe(&self) -> String {
        let measured = match (self.audio, self.duration) {
            (true, _) => "transcripts and audio",
            (false, true) => "transcripts and durations",
            (false, false) => "transcripts",
        };
        let opinion = self.encoder.as_ref().map(|own| {
            let language = own.language.as_deref().unwrap_or("en");
            format!("the opinion of {} (language {language})", own.name)
        });
        let fields = self.confidence.iter().chain(&self.tags).chain(&opinion);
        let fields: Vec<_> = fields.map(|field| printable(field)).collect();
        if fields.is_empty() {
            measured.into()
        } else {
            format!("{measured}, with {}", fields.join(", "))
        }
    }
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Head {
    // The expectation of six fixed rates.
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

impl Training {
    pub(crate) fn describe(&self) -> String {
        format!("{} utterances, {}", count(self.utterances), Ending::describe(self.ending))
    }

    pub(crate) fn describe_dev(&self) -> String {
        format!("{} points on {} utterances", points(self.dev_mae), count(self.dev_utterances))
    }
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
