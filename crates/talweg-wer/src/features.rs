//! The explicit features. Each has a name, whose first part is its group.
//!
//! A stored model lists the names that it uses. So a release may add features, but must never
//! change what a name means.

mod lexicon;
mod opinion;
mod precision;
mod sound;
mod text;
mod view;

use indexmap::IndexMap;
use talweg_kernels::Cpu;
use talweg_pretrained::{Listener, Opinion};
use talweg_text::LineFault;

pub(crate) use self::lexicon::Lexicon;
pub(crate) use self::precision::are_wrong;
pub(crate) use self::sound::Sound;
pub(crate) use self::text::{Resources, Statistics, StoredModels, TrainingPair, WORD_FEATURES};
pub(crate) use self::view::{RAW_FRAME, channels, frames, signal};
use crate::excess::Excess;
use crate::word_errors::WordClues;
use crate::{Settings, Utterance};

/// The groups that TranscRater has no counterpart of.
const BEYOND_BASELINE: [&str; 4] = ["repeat.", "trust.", "noise.", "speech."];
const OF_AUDIO: [&str; 4] = ["mfcc.", "energy.", "pitch.", "noise."];
const OF_TEXT: [&str; 4] = ["length.", "lm.", "repeat.", "trust."];

#[derive(Clone, Default)]
pub(crate) struct Features(pub IndexMap<String, f32, foldhash::fast::RandomState>);

impl Features {
    fn add(&mut self, name: impl Into<String>, value: f32) {
        self.0.insert(name.into(), if value.is_finite() { value } else { 0.0 });
    }

    fn add_each(&mut self, name: &str, values: impl IntoIterator<Item = f32>) {
        for (index, value) in values.into_iter().enumerate() {
            self.add(format!("{name}.{index}"), value);
        }
    }

    /// What a series over an utterance is like.
    fn add_series(&mut self, name: &str, values: &[f32]) {
        let [first, last] =
            [values.first(), values.last()].map(|value| value.copied().unwrap_or(0.0));
        let least = values.iter().copied().fold(first, f32::min);
        let parts = [
            ("sum", values.iter().sum()),
            ("mean", mean(values)),
            ("spread", spread(values)),
            ("least", least),
            ("first", first),
            ("last", last),
        ];
        parts.into_iter().for_each(|(part, value)| self.add(format!("{name}.{part}"), value));
    }
}

pub(crate) fn is_in_baseline(name: &str) -> bool {
    !BEYOND_BASELINE.iter().any(|group| name.starts_with(group))
}

/// Whether it means the same for any kind of speech: it is not learnt from the training data, and
/// does not grow with the length.
pub(crate) fn is_portable(name: &str) -> bool {
    match name.split('.').collect::<Vec<_>>()[..] {
        ["opinion", "audio"] => false,
        ["opinion" | "repeat", ..] | ["confidence", _] => true,
        [group, _, unit] => {
            ["rate", "speech"].contains(&group) && ["words", "letters"].contains(&unit)
        }
        _ => false,
    }
}

/// Whether a feature is of the text alone, or of the audio alone.
pub(crate) fn parts_of(name: &str) -> [bool; 2] {
    [OF_TEXT, OF_AUDIO].map(|groups| groups.iter().any(|group| name.starts_with(group)))
}

/// All that a model may know of an utterance.
pub(crate) struct Evidence {
    pub words: Vec<String>,
    pub seconds: Option<f32>,
    pub sound: Option<Sound>,
    /// Whether it lacks the length and the sound that the model reads.
    pub is_text_alone: bool,
    pub excess: Excess,
    opinion: Option<Opinion>,
    /// See [`opinion::of_words`].
    word_opinions: Vec<[f32; 2]>,
    confidences: Vec<f32>,
    tags: Vec<String>,
}

impl Evidence {
    pub fn of(
        utterance: &Utterance,
        audio: Option<(&[f32], &Sound)>,
        Settings { inputs, counting, .. }: &Settings,
        (cpu, listener): (Cpu, Option<&Listener>),
    ) -> Result<Self, LineFault> {
        let has_no_length = utterance.duration().is_ok_and(|seconds| seconds == Some(0.0));
        let audio = audio.filter(|_| !has_no_length);
        let sound = audio.filter(|_| inputs.audio).map(|(_, sound)| sound.clone());
        let no_duration = || {
            LineFault::Malformed(
                "the record has no duration. Add one, or use a model trained with --text-only"
                    .into(),
            )
        };
        let seconds = match &sound {
            Some(sound) => Some(sound.seconds),
            None if inputs.duration && !has_no_length => match utterance.duration()? {
                None if !utterance.is_open_ended() => return Err(no_duration()),
                seconds => seconds.map(|own| own as f32),
            },
            None => None,
        };
        let record = &utterance.record;
        let confidence =
            |field: &String| record.number(field).map(|own| own.clamp(-1e9, 1e9) as f32);
        let tags = inputs.tags.as_deref().map(|field| {
            const KIND: &str = "a string or a list of tags";
            let listed = |_| record.get::<Vec<String>>(&[field], KIND).map(|tags| tags.join(" "));
            let written = record.get(&[field], KIND).or_else(listed);
            written.map(|tags: String| tags.split_whitespace().map(String::from).collect())
        });
        let opinion = |(listener, (samples, _)): (&Listener, (&[f32], _))| {
            let opinion = listener.opinion(cpu, samples, &utterance.transcript);
            opinion.map_err(|error| LineFault::Malformed(error.to_string()))
        };
        let (words, opinion) =
            (counting.words(&utterance.transcript)?, listener.zip(audio).map(opinion).transpose()?);
        let of_words = |own| opinion::of_words(own, &utterance.transcript, *counting);
        Ok(Self {
            excess: Excess::of(&words, counting.gap(), seconds),
            words,
            word_opinions: opinion.as_ref().map(of_words).unwrap_or_default(),
            is_text_alone: inputs.duration && seconds.is_none(),
            seconds,
            sound,
            confidences: inputs.confidence.iter().map(confidence).collect::<Result<_, _>>()?,
            tags: tags.transpose()?.unwrap_or_default(),
            opinion,
        })
    }

    /// `features` are `[words, WORD_FEATURES]`.
    pub fn word_clues(&self, features: &[f32]) -> WordClues {
        WordClues::new(&self.words, features, &self.word_opinions, &self.excess.words)
    }

    /// About how many words were spoken. A loop adds few, since its word triples are not new.
    pub fn plausible_words(&self) -> f32 {
        const WORDS_A_SECOND: [f32; 2] = [1.0, 15.0];
        let words = (text::distinct(&self.words, 3) + self.words.len().min(2)) as f32;
        let seconds = self.sound.as_ref().map(|sound| sound.speech_seconds).or(self.seconds);
        let [least, most] = seconds
            .map_or([0.0, f32::INFINITY], |seconds| WORDS_A_SECOND.map(|rate| rate * seconds));
        if self.words.is_empty() { least } else { words.min(most) }.max(1.0)
    }

    /// How much was written for how much was said. Invented and dropped words both show here.
    fn add_rates(&self, features: &mut Features) {
        let letters = self.words.iter().map(|word| word.chars().count() + 1).sum::<usize>() as f32;
        let mut against = |name: &str, amount: f32| {
            features.add(name, amount);
            features.add(format!("{name}.words"), self.words.len() as f32 / (amount + 0.1));
            features.add(format!("{name}.letters"), letters / (amount + 0.1));
        };
        self.seconds.inspect(|&seconds| against("rate.seconds", seconds));
        if let Some(sound) = &self.sound {
            against("speech.seconds", sound.speech_seconds);
            against("speech.span", sound.speech_span);
            against("speech.peaks", sound.peaks + 1.0);
            features.add("speech.tempo", sound.peaks / (sound.speech_span + 0.1));
            features.0.extend(sound.features.0.clone());
        }
        // A mean over few words says less than one over many, and a sum tells of the worst word.
        features.add_each("confidence", self.confidences.iter().copied());
        let tokens = (self.words.len() + 1) as f32;
        features.add_each("confidence.sum", self.confidences.iter().map(|value| value * tokens));
    }
}

pub(crate) fn mean(values: &[f32]) -> f32 {
    (values.iter().copied().map(f64::from).sum::<f64>() / values.len().max(1) as f64) as f32
}

/// The standard deviation.
pub(crate) fn spread(values: &[f32]) -> f32 {
    let centre = mean(values);
    let squares: f64 = values.iter().map(|value| f64::from(value - centre).powi(2)).sum();
    (squares / values.len().max(1) as f64).sqrt() as f32
}

/// The values below which these shares lie, or zeros if there are none.
pub(crate) fn quantiles<const N: usize>(mut values: Vec<f32>, shares: [f32; N]) -> [f32; N] {
    values.sort_unstable_by(f32::total_cmp);
    let last = values.len().saturating_sub(1) as f32;
    shares.map(|share| values.get((share * last).round() as usize).copied().unwrap_or(0.0))
}

#[cfg(test)]
mod tests {
    #[test]
    fn lengths_and_what_training_has_taught_are_not_portable() {
        let portable =
            ["opinion.word.below.0", "repeat.pairs", "speech.span.words", "confidence.0"];
        let others =
            ["opinion.audio", "length.words", "rate.seconds", "lm.words.mean", "confidence.sum.0"];
        assert_eq!(portable.map(super::is_portable), [true; 4]);
        assert_eq!(others.map(super::is_portable), [false; 5]);
    }
}
