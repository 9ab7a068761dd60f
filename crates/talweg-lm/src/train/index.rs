//! The counts that a hybrid keeps of its training text.

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use super::corpus::Corpus;
use crate::Result;
use crate::hybrid::NgramIndex;
use crate::settings::Settings;

/// 128 MB of the file, and thrice that of memory for a few seconds.
const MOST_TOKENS: u64 = 1 << 25;
/// Any run has time for so many.
const LEAST_TOKENS: u64 = 1 << 20;
/// Counting a token costs about a hundredth of training on it, so this is a twentieth of the run.
const TOKENS_PER_TRAINED_WORD: u64 = 5;
/// They take about a fifth of a second.
const TOKENS_PER_SECOND_LEFT: f64 = 1e6;

/// `None` for any other network. The sentences of a `base` fill the room that the corpus leaves.
pub(super) fn build(
    corpus: &Corpus,
    Settings { shape, recipe, .. }: &Settings,
    base: Option<&NgramIndex>,
    time_left: Option<Duration>,
    stop: &AtomicBool,
) -> Result<Option<NgramIndex>> {
    let Some(order) = shape.ngram_order else { return Ok(None) };
    let affordable = recipe.planned_words.saturating_mul(TOKENS_PER_TRAINED_WORD);
    let wanted = affordable.saturating_add(base.map_or(0, |base| base.tokens() as u64));
    // A resumed or fine-tuning run may have far less time than the one before it.
    let in_time =
        time_left.map_or(f64::INFINITY, |left| TOKENS_PER_SECOND_LEFT * left.as_secs_f64());
    let most = wanted.min(in_time as u64).clamp(LEAST_TOKENS, MOST_TOKENS);

    // An epoch has each source at its share.
    let epochs = (most as f64 / corpus.train_tokens as f64).min(1.0);
    let mut ids = corpus.training_ids(|source| (epochs * source.per_epoch as f64).ceil() as u64)?;
    if let Some(base) = base {
        base.append_sentences((most as usize).saturating_sub(ids.len()), &mut ids);
    }
    Ok(Some(NgramIndex::build((&ids, corpus.lexicon.vocabulary.size()), order, stop)?))
}
