//! What a transcript is like, against what the training data has taught.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use talweg_kernels::Cpu;
use talweg_lm::{EmbeddedSettings, LanguageModel, LmError};
use talweg_nn::file::{FileError, ModelFile, ModelWriter};

use super::lexicon::add_shares;
use super::opinion::{self, Difficulty};
use super::precision::{WordPrecision, WordStatistics};
use super::{Evidence, Features, Lexicon, mean};

/// How many numbers describe each word to a network.
pub(crate) const WORD_FEATURES: usize = 8;
/// Some ARPA files give an unknown word next to no probability.
const LEAST_LOG_PROB: f32 = -25.0;

/// An utterance and its reference, to learn from.
pub(crate) struct TrainingPair<'a> {
    pub reference: &'a [String],
    pub evidence: &'a Evidence,
    pub rate: f32,
}

/// What is learnt from references. It flatters the utterances that it was learnt from.
pub(crate) struct Statistics {
    words: LanguageModel,
    letters: LanguageModel,
    tags: LanguageModel,
    precision: WordPrecision,
    difficulty: Option<Difficulty>,
}

/// What the user supplies.
#[derive(Default)]
pub(crate) struct Resources {
    pub language_model: Option<Arc<LanguageModel>>,
    pub lexicon: Option<Lexicon>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredModels {
    words: EmbeddedSettings,
    letters: EmbeddedSettings,
    tags: EmbeddedSettings,
    supplied: Option<EmbeddedSettings>,
}

impl Statistics {
    /// From at least one pair.
    pub fn learn(pairs: &[&TrainingPair]) -> Result<Self, LmError> {
        let model = |order, line: fn(&TrainingPair) -> String| {
            let lines: indexmap::IndexSet<_> = pairs.iter().map(|pair| line(pair)).collect();
            LanguageModel::of_lines(lines.iter().map(String::as_str), order)
        };
        Ok(Self {
            words: model(3, |pair| pair.reference.join(" "))?,
            letters: model(5, |pair| spelt_out(pair.reference))?,
            tags: model(3, |pair| pair.evidence.tags.join(" "))?,
            precision: WordPrecision::learn(pairs),
            difficulty: Difficulty::learn(pairs),
        })
    }

    /// All features, and `[words, WORD_FEATURES]`.
    pub fn describe(
        &self,
        cpu: Cpu,
        resources: &Resources,
        evidence: &Evidence,
    ) -> (Features, Vec<f32>) {
        let (words, mut features) = (&evidence.words, Features::default());
        add_form(&mut features, words);
        let mut score = |name, model: &LanguageModel, line: &str| {
            let tokens = model.score_tokens(cpu, line);
            add_scores(&mut features, name, &tokens);
            tokens
        };
        let tokens = score("lm.words", &self.words, &words.join(" "));
        let letters = score("lm.letters", &self.letters, &spelt_out(words));
        if let Some(model) = &resources.language_model {
            score("lm.supplied", model, &words.join(" "));
        }
        if !evidence.tags.is_empty() {
            score("tags.lm", &self.tags, &evidence.tags.join(" "));
            let tags: Vec<_> = evidence.tags.iter().map(String::as_str).collect();
            add_shares(&mut features, "tags.share", &tags);
        }
        features.add_series("lm.unigram", &tokens.iter().map(|token| token.1).collect::<Vec<_>>());
        resources.lexicon.as_ref().inspect(|lexicon| lexicon.describe(words, &mut features));

        let word_statistics =
            self.precision.word_statistics(words, tokens.iter().map(|token| !token.2));
        let column = |value: fn(&WordStatistics) -> f32| {
            word_statistics.iter().map(value).collect::<Vec<_>>()
        };
        features.add_series("trust.word", &column(|word| word.right[0]));
        features.add_series("trust.context", &column(|word| word.right[1]));
        features.add("trust.word_rate", mean(&column(|word| word.rate[0])));
        features.add("trust.context_rate", mean(&column(|word| word.rate[1])));
        features.add("trust.sightings", mean(&column(|word| word.sightings.ln_1p())));
        features.add("trust.unseen", mean(&column(|word| f32::from(word.sightings == 0.0))));
        evidence.add_rates(&mut features);
        if let Some(own) = &evidence.opinion {
            opinion::describe(own, &mut features);
            self.difficulty.iter().for_each(|model| features.add("opinion.audio", model.of(own)));
        }

        let mut letters = letters.iter().map(|letter| letter.0);
        let mut each_word = Vec::new();
        for ((word, (score, alone, is_oov)), known) in
            words.iter().zip(tokens).zip(&word_statistics)
        {
            let spelling: Vec<_> = letters.by_ref().take(word.chars().count() + 1).collect();
            let [right, in_context] = known.right.map(|chance| 4.0 * (chance - 0.6));
            let row: [f32; WORD_FEATURES] = [
                score / 3.0 + 2.0,
                (score - alone) / 2.0,
                f32::from(is_oov),
                mean(&spelling) + 2.0,
                right,
                in_context,
                5.0 * (known.rate[1] - 0.4),
                known.sightings.ln_1p() / 2.0,
            ];
            each_word.extend(row);
        }
        (features, each_word)
    }

    pub fn write<'a>(
        &'a self,
        resources: &'a Resources,
        writer: &mut ModelWriter<'a>,
    ) -> StoredModels {
        self.precision.write(writer);
        self.difficulty.iter().for_each(|own| own.write(writer));
        if let Some(lexicon) = &resources.lexicon {
            writer.bytes("lexicon", lexicon.text.as_bytes());
        }
        let supplied = resources.language_model.as_ref();
        StoredModels {
            words: self.words.embed("lm.words.", writer),
            letters: self.letters.embed("lm.letters.", writer),
            tags: self.tags.embed("lm.tags.", writer),
            supplied: supplied.map(|model| model.embed("lm.supplied.", writer)),
        }
    }

    pub fn read(file: &ModelFile, stored: StoredModels) -> Result<(Self, Resources), FileError> {
        let model = |prefix, settings| LanguageModel::embedded_in(file, prefix, settings);
        let statistics = Self {
            words: model("lm.words.", stored.words)?,
            letters: model("lm.letters.", stored.letters)?,
            tags: model("lm.tags.", stored.tags)?,
            precision: WordPrecision::read(file)?,
            difficulty: Difficulty::read(file)?,
        };
        let lexicon = file.bytes("lexicon").ok().map(String::from_utf8_lossy);
        let lexicon = lexicon.map(|text| Lexicon::from_text(&text));
        let supplied = stored.supplied.map(|settings| model("lm.supplied.", settings));
        let language_model = supplied.transpose()?.map(Arc::new);
        Ok((statistics, Resources { language_model, lexicon }))
    }
}

/// Letters as words, with a mark after each word.
fn spelt_out(words: &[String]) -> String {
    let letters = words.iter().flat_map(|word| word.chars().chain(['_']));
    letters.flat_map(|letter| [letter, ' ']).collect()
}

fn add_scores(features: &mut Features, name: &str, tokens: &[(f32, f32, bool)]) {
    let column = |value: fn(&(f32, f32, bool)) -> f32| tokens.iter().map(value).collect::<Vec<_>>();
    features.add_series(name, &column(|token| token.0.max(LEAST_LOG_PROB)));
    let gains = column(|token| token.0.max(LEAST_LOG_PROB) - token.1.max(LEAST_LOG_PROB));
    features.add(format!("{name}.gain"), mean(&gains));
    features.add(format!("{name}.unknown"), mean(&column(|token| f32::from(token.2))));
}

fn add_form(features: &mut Features, words: &[String]) {
    let lengths: Vec<_> = words.iter().map(|word| word.chars().count() as f32).collect();
    let share = |count: usize| count as f32 / words.len().max(1) as f32;
    features.add("length.words", words.len() as f32);
    features.add("length.letters", lengths.iter().sum());
    features.add("length.word", mean(&lengths));
    features.add("length.longest", lengths.iter().copied().fold(0.0, f32::max));
    let single_letters = lengths.iter().filter(|&&length| length == 1.0).count();
    features.add("length.single_letters", share(single_letters));
    let apostrophes = words.iter().filter(|word| word.contains('\'')).count();
    features.add("length.apostrophes", share(apostrophes));
    features.add("length.distinct", share(distinct(words, 1)));

    let mut counts = HashMap::<_, usize>::default();
    words.iter().for_each(|word| *counts.entry(word).or_default() += 1);
    let letters: Vec<_> = words.join(" ").chars().collect();
    let repeated = |all: usize, distinct: usize| (all - distinct) as f32 / all.max(1) as f32;
    features.add("repeat.commonest", share(counts.into_values().max().unwrap_or(0)));
    features.add("repeat.pairs", repeated(words.windows(2).len(), distinct(words, 2)));
    features.add("repeat.letters", repeated(letters.windows(4).len(), distinct(&letters, 4)));
}

pub(super) fn distinct<T: Eq + std::hash::Hash>(items: &[T], run: usize) -> usize {
    items.windows(run).collect::<HashSet<_>>().len()
}
