//! The size of each kind of network and how long it learns, fitted to the data.

use super::TrainOptions;
use super::data::Data;
use crate::settings::Training;
use crate::{Architecture, Protocol, Settings};

/// Without word vectors.
const EMBEDDING_DIM: usize = 64;
/// Section 5.1.
const CORRUPTED: f32 = 0.3;
/// A table of hashed features has at most this many numbers.
const MOST_FEATURE_WEIGHTS: usize = 1 << 23;
/// An encoder that is fine-tuned keeps about 300 KB for each word of a batch.
const ENCODER_BATCH_WORDS: usize = 4000;

/// Completes the `found` settings, which have the data's answers and questions, and any new encoder.
pub(super) fn settings(
    options: &TrainOptions,
    base: Option<&Settings>,
    data: &Data,
    found: Settings,
) -> Settings {
    let (arch, questions) = (options.arch(base), data.train.len());
    let encoder = base.map_or(found.encoder, |base| base.encoder.clone());
    let (words, is_fine_tuned) =
        (data.words(), encoder.as_ref().is_some_and(|own| own.is_fine_tuned()));
    let is_small = words < 500_000;
    let (units, hops, dropout, learning_rate) = match arch {
        Architecture::Bigru if is_fine_tuned => (64, 2, 0.1, 2e-3),
        Architecture::Bigru if encoder.is_some() => (64, 2, 0.1, 1e-3),
        Architecture::Bigru => (64, 2, 0.25, 3e-3),
        Architecture::Memory => (64, 4, 0.1, 2e-3),
        Architecture::RNet => (32, 1, 0.1, 1e-2),
        Architecture::AttentionSum | Architecture::Logistic => (64, 1, 0.1, 2e-3),
    };
    let protocol = options.masking.protocol.unwrap_or_default();
    let corrupted = options.masking.corrupted.unwrap_or(CORRUPTED);
    let networks = match (arch, protocol) {
        (Architecture::Logistic, _) if !found.is_cloze => 0,
        _ if is_fine_tuned => 1,
        (_, Protocol::Adversarial) => 1,
        (Architecture::Bigru, _) if is_small => 5,
        (Architecture::Bigru, _) => 3,
        _ => 1,
    };
    let buckets = match found.is_cloze {
        true => (32 * questions).min(1 << 20),
        false => (512 * questions).min(1 << 20).min(MOST_FEATURE_WEIGHTS / found.answers.len()),
    };
    let new = Settings {
        arch,
        embedding_dim: EMBEDDING_DIM,
        buckets,
        units: options.model.hidden.unwrap_or(units),
        hops: options.model.hops.unwrap_or(hops),
        filters: options.model.filters.unwrap_or(32),
        networks: options.model.networks.unwrap_or(networks),
        ..Settings::default()
    };
    let mut batch_size = (if questions > 30_000 { 96 } else { 32 }).min(questions.div_ceil(8));
    if is_fine_tuned {
        batch_size = batch_size.min((ENCODER_BATCH_WORDS * questions).div_ceil(words));
    }
    Settings {
        encoder,
        is_cloze: found.is_cloze,
        answers: found.answers,
        questions: found.questions,
        dropout: options.model.dropout.unwrap_or(dropout),
        temperature: 1.0,
        blend: None,
        reward_shift: None,
        training: Training {
            protocol,
            exact: options.masking.exact,
            corrupted: if protocol == Protocol::Standard { 0.0 } else { corrupted },
            learning_rate: options.model.learning_rate.unwrap_or(learning_rate),
            l2: options.model.l2.unwrap_or(0.0),
            batch_size: options.model.batch_size.unwrap_or(batch_size),
            seed: options.run.seed(),
            questions,
            dev_questions: data.dev.len(),
            ..Training::default()
        },
        ..base.cloned().unwrap_or(new)
    }
}

/// The paper's readers and protocols are measured without one. So is a model that was trained without.
pub(super) fn has_linear_model(settings: &Settings, base: Option<&Settings>) -> bool {
    let is_default =
        settings.arch == Architecture::Bigru && settings.training.protocol == Protocol::Standard;
    settings.networks == 0
        || is_default && !settings.is_cloze && base.is_none_or(|own| own.blend.is_some())
}

/// About 20 for a thousand questions, 10 for ten thousand, and 5 for a hundred thousand. An encoder
/// that is fine-tuned needs a third.
pub(super) fn epochs(settings: &Settings) -> f64 {
    let Training { questions, protocol, .. } = settings.training;
    let usual = (20.0 * (1000.0 / questions as f64).powf(0.3)).clamp(2.0, 40.0);
    let is_fine_tuned = settings.encoder.as_ref().is_some_and(|own| own.is_fine_tuned());
    let usual = if is_fine_tuned { usual / 3.0 } else { usual };
    let epochs = if is_slow_learner(settings) { 3.0 * usual } else { usual };
    // A round teaches the reader four fifths of the data.
    if protocol == Protocol::Adversarial { 1.25 * epochs } else { epochs }
}

/// Dev checks without a new best. A few hundred dev questions make a noisy measure.
pub(super) fn patience(settings: &Settings) -> u32 {
    if is_slow_learner(settings) { 10 } else { 5 }
}

/// The memory network stays long at the commonest answers before its attention finds the sentences.
fn is_slow_learner(settings: &Settings) -> bool {
    settings.arch == Architecture::Memory && !settings.is_cloze
}
