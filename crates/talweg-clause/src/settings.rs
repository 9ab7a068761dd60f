//! What a model is. All of it is part of the stored format.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use talweg_pretrained::EncoderSettings;
use talweg_text::names;
use talweg_train::Ending;
use talweg_train::Optimizer;

pub const KIND: &str = "clause";
pub(crate) const MOST_LABELS: usize = 200;
pub(crate) const MOST_GENRES: usize = 1000;
pub(crate) const MOST_WINDOW: usize = 5;
pub(crate) const UNITS: RangeInclusive<usize> = 1..=2048;
pub(crate) const LAYERS: RangeInclusive<usize> = 1..=8;
pub(crate) const NETWORKS: RangeInclusive<usize> = 1..=32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    Bigru,
    Bow,
    Loc,
    LocAtt,
    ConTok,
    ConLab,
    ConTokLab,
    AttentionCrf,
}

/// Each with the window that it has by default: the paper's best, or 0 if it takes none.
const FAMILIES: [(&str, Family, usize); 8] = [
    ("bigru", Family::Bigru, 0),
    ("bow", Family::Bow, 0),
    ("loc", Family::Loc, 0),
    ("loc-att", Family::LocAtt, 0),
    ("con-tok", Family::ConTok, 1),
    ("con-lab", Family::ConLab, 5),
    ("con-toklab", Family::ConTokLab, 1),
    ("attention-crf", Family::AttentionCrf, 0),
];

/// Written as in the paper, such as `con-lab5+gen`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Architecture {
    pub(crate) family: Family,
    /// How many earlier clauses a paper's model reads.
    pub(crate) window: usize,
    pub(crate) has_genre: bool,
}

impl Architecture {
    pub(crate) const DEFAULT: Self = Self { family: Family::Bigru, window: 0, has_genre: false };

    pub fn has_attention(self) -> bool {
        !matches!(self.family, Family::Bow | Family::Loc | Family::ConTokLab)
    }

    pub fn is_recurrent(self) -> bool {
        self.family != Family::Bow
    }
}

impl FromStr for Architecture {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let name = name.to_lowercase().replace('_', "-");
        let plain = name.strip_suffix("+gen").unwrap_or(&name);
        let stem = plain.trim_end_matches(|character: char| character.is_ascii_digit());
        let Some((_, family, usual)) = FAMILIES.into_iter().find(|entry| entry.0 == stem) else {
            let names = FAMILIES.map(|entry| entry.0).join(", ");
            return Err(format!("choose from {names}, as in loc-att+gen or con-lab5+gen"));
        };
        let window = match plain[stem.len()..].parse() {
            _ if stem == plain => usual,
            Ok(window @ 1..=MOST_WINDOW) if usual > 0 => window,
            _ => return Err(format!("only the con models take a window, from 1 to {MOST_WINDOW}")),
        };
        Ok(Self { family, window, has_genre: plain != name })
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let name = FAMILIES.iter().find(|entry| entry.1 == self.family).map_or("", |entry| entry.0);
        let window = if self.window > 0 { self.window.to_string() } else { String::new() };
        write!(out, "{name}{window}{}", if self.has_genre { "+gen" } else { "" })
    }
}

impl TryFrom<String> for Architecture {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

impl From<Architecture> for String {
    fn from(arch: Architecture) -> Self {
        arch.to_string()
    }
}

/// The settings that a search varies.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Recipe {
    pub units: usize,
    pub layers: usize,
    pub optimizer: Optimizer,
    pub learning_rate: f32,
    pub l2: f32,
    pub dropout: f32,
    /// In clauses.
    pub batch_size: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {
    pub arch: Architecture,
    pub labels: Vec<String>,
    /// Those that count as the last label, in a model of one against the rest.
    pub rest: Vec<String>,
    /// Empty unless the model uses them.
    pub genres: Vec<String>,
    /// If not, each clause is read as a document of its own.
    pub in_context: bool,
    pub embedding_dim: usize,
    /// The rows of a table that hashes lead to.
    pub buckets: usize,
    pub recipe: Recipe,
    pub networks: usize,
    pub has_segmenter: bool,
    #[serde(default)]
    pub encoder: Option<EncoderSettings>,
    pub training: Training,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Training {
    pub clauses: usize,
    pub dev_clauses: usize,
    pub dev_accuracy: f64,
    pub dev_boundary_f1: Option<f64>,
    pub epochs: f64,
    pub seed: u64,
    pub ending: Option<Ending>,
    /// Whether it has learnt from corrections, which then were its dev data too.
    #[serde(default)]
    pub is_corrected: bool,
    /// Of the dev data's words, the share that it lacks. An encoder lacks none.
    #[serde(default)]
    pub unknown_share: Option<f64>,
}

impl Settings {
    pub fn class(&self, label: &str) -> Option<usize> {
        let in_rest = || names::position(&self.rest, label).map(|_| self.labels.len() - 1);
        names::position(&self.labels, label).or_else(in_rest)
    }

    /// Of the vectors from which networks label clauses.
    pub(crate) fn word_width(&self) -> usize {
        self.encoder.as_ref().map_or(self.embedding_dim, EncoderSettings::width)
    }

    /// Whether training changes layers of a pretrained encoder.
    pub(crate) fn is_fine_tuning(&self) -> bool {
        self.encoder.as_ref().is_some_and(EncoderSettings::is_fine_tuned)
    }

    /// 0 stands for a missing or unknown one.
    pub(crate) fn genre_id(&self, genre: Option<&str>) -> u32 {
        genre.and_then(|genre| names::position(&self.genres, genre)).map_or(0, |at| at as u32 + 1)
    }

    pub(crate) fn is_sound(&self) -> bool {
        (2..=MOST_LABELS).contains(&self.labels.len())
            && UNITS.contains(&self.recipe.units)
            && LAYERS.contains(&self.recipe.layers)
            && NETWORKS.contains(&self.networks)
            && (1..=4096).contains(&self.embedding_dim)
            && (1..=1 << 24).contains(&self.buckets)
    }
}
