//! How the unknown word is learnt while every word stays in the vocabulary: in training, rare
//! words stand in for it part of the time.

use rand::RngExt;
use talweg_nn::random::Generator;
use talweg_text::Vocabulary;

use super::corpus::Corpus;
use crate::contexts::unknown_like;

/// By Good-Turing, the words seen once show where unseen ones will occur. They keep the other half
/// of their occurrences, which is about the mass that they have in new text.
const SINGLETON_SHARE: f32 = 0.5;

pub(super) struct UnknownWords {
    /// For each word, the chance that it is hidden in a context.
    hiding: Vec<f32>,
    is_singleton: Vec<bool>,
    /// The share of all targets that become the unknown word.
    base_rate: f32,
    /// The part of that which falls on any word, so that a closed vocabulary allows for it too.
    floor_rate: f32,
}

impl UnknownWords {
    /// The words that were known before this text are never hidden, however rare it has them.
    pub fn new(Corpus { counts, given, .. }: &Corpus) -> Self {
        let is_word = |id: usize| id >= *given;
        let hiding = |(id, &count): (usize, &u64)| {
            if is_word(id) { (1.0 + count as f32).recip() } else { 0.0 }
        };
        let is_singleton: Vec<_> =
            counts.iter().enumerate().map(|(id, &count)| is_word(id) && count == 1).collect();
        let singletons = is_singleton.iter().filter(|&&is| is).count() as f32;
        let tokens = counts.iter().sum::<u64>() as f32;
        Self {
            hiding: counts.iter().enumerate().map(hiding).collect(),
            is_singleton,
            base_rate: SINGLETON_SHARE * (singletons + 1.0) / tokens,
            floor_rate: SINGLETON_SHARE / tokens,
        }
    }

    /// Turns some words of one example into the unknown word.
    pub fn hide(
        &self,
        sides: &[u8],
        (context, target): (&mut [u32], &mut u32),
        random: &mut Generator,
    ) {
        let mut any_hidden = false;
        for id in context {
            if random.random::<f32>() < self.hiding[*id as usize] {
                (*id, any_hidden) = (unknown_like(sides, *id), true);
            }
        }
        // Rare words come in runs, such as foreign quotations. A model that learnt this would find
        // gibberish likely, so after a hidden word the unknown one comes at its average rate.
        let chance = match (any_hidden, self.is_singleton[*target as usize]) {
            (true, _) => self.base_rate,
            (false, true) => SINGLETON_SHARE,
            (false, false) => self.floor_rate,
        };
        if random.random::<f64>() < f64::from(chance) {
            *target = unknown_like(sides, *target);
        }
    }

    /// How often each word is expected as a target in an epoch. None is zero.
    pub fn expected_counts(&self, corpus: &Corpus) -> Vec<f64> {
        let epoch = corpus.train_tokens as f64;
        let least = f64::from(self.floor_rate) * epoch;
        let kept =
            |is_singleton: bool| if is_singleton { f64::from(1.0 - SINGLETON_SHARE) } else { 1.0 };
        let expected = |(frequency, &is_singleton)| least.max(frequency * kept(is_singleton));
        let mut expected: Vec<_> =
            corpus.frequencies.iter().zip(&self.is_singleton).map(expected).collect();
        expected[Vocabulary::UNKNOWN as usize] += f64::from(self.base_rate) * epoch;
        expected
    }
}
