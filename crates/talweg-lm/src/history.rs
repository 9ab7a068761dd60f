//! Scoring word by word from a state that the caller keeps, as a decoder does.
//!
//! A word here is whatever lies between ASCII spaces, as in KenLM. If the model cuts it further, it
//! gets the sum of its tokens' scores.

use std::f32::consts::{LN_10, LOG10_E};

use talweg_text::{END_MARK, START_MARK, Token, UNKNOWN_WORD, Vocabulary};

use crate::contexts::LEAD_IN;
use crate::scorer::Scorer;
use crate::{Engine, LanguageModel, Oovs, Reach};

/// The last tokens, as many as the model reads. The default has none, not even the start-of-sentence token.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct History(Vec<u32>);

impl History {
    pub fn sentence_start() -> Self {
        Self(vec![Vocabulary::END])
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct WordStep {
    pub log10_prob: f32,
    /// The tokens that its last token's probability depends on, with that token.
    pub ngram_length: usize,
    /// Whether any of its tokens is the unknown word.
    pub oov: bool,
}

impl LanguageModel {
    /// The most tokens that a [`WordStep`] depends on.
    pub fn order(&self) -> usize {
        self.scorer.order()
    }

    pub fn knows(&self, word: &str) -> bool {
        let mut ids = Vec::new();
        self.push_ids(word, true, &mut ids);
        !ids.contains(&Vocabulary::UNKNOWN)
    }

    /// Scores `words` after `history`, and moves that on. `</s>` is predicted and leaves no history,
    /// and `<s>` starts a sentence at no cost.
    pub fn advance(
        &self,
        engine: &Engine,
        history: &mut History,
        words: &[&str],
        cost: Oovs,
    ) -> Vec<WordStep> {
        // A history may come from another model.
        let size = self.lexicon.vocabulary.size() as u32;
        history.0.iter_mut().filter(|id| **id >= size).for_each(|id| *id = Vocabulary::UNKNOWN);
        let mut steps = Vec::with_capacity(words.len());
        for stretch in words.split_inclusive(|&word| word == START_MARK || word == END_MARK) {
            let (ids, mut ends) = (&mut history.0, Vec::with_capacity(stretch.len()));
            let (from, mut oovs) = (ids.len(), Vec::new());
            for word in stretch {
                oovs.extend(self.push_ids(word, ids[..] == [Vocabulary::END], ids));
                ends.push(ids.len());
            }
            let (mut scores, mut start) = (self.scorer.continuation(engine, ids, from), from);
            if cost == Oovs::Spelt && !oovs.is_empty() {
                let words: Vec<_> = oovs.iter().map(|oov| oov.1.as_str()).collect();
                for (oov, spelling) in
                    oovs.iter().zip(engine.install(|| self.lexicon.spell(&words)))
                {
                    scores[oov.0 - from].0 += spelling;
                }
            }
            steps.extend(ends.into_iter().map(|end| {
                let own = &scores[start - from..end - from];
                WordStep {
                    log10_prob: LOG10_E * own.iter().map(|score| score.0).sum::<f32>(),
                    ngram_length: own.last().map_or(1, |score| score.1),
                    oov: ids[std::mem::replace(&mut start, end)..end]
                        .contains(&Vocabulary::UNKNOWN),
                }
            }));
            match stretch.last().copied() {
                Some(START_MARK) => *history = History::sentence_start(),
                Some(END_MARK) => ids.clear(),
                _ => drop(ids.drain(..ids.len().saturating_sub(self.order() - 1))),
            }
        }
        steps
    }

    /// Returns the OOVs among the word's tokens, each with its place in `ids`.
    fn push_ids(
        &self,
        word: &str,
        starts_sentence: bool,
        ids: &mut Vec<u32>,
    ) -> Vec<(usize, String)> {
        let mut oovs = Vec::new();
        let mut push = |token: Token| {
            let (id, is_oov) = self.lexicon.look_up(token);
            if let (Token::Word(spelling), true) = (token, is_oov) {
                oovs.push((ids.len(), spelling.into()));
            }
            ids.push(id);
        };
        if word == END_MARK {
            push(Token::End);
        } else if word.is_empty() || word.contains(|own: char| own.is_ascii_whitespace()) {
            push(Token::Word(UNKNOWN_WORD));
        } else {
            self.lexicon.cutter.cut_word(word, starts_sentence, push);
        }
        oovs
    }
}

impl Scorer {
    fn order(&self) -> usize {
        match self {
            Self::Ngram(ngram) => ngram.settings.order,
            Self::Neural(neural) => {
                let backoff = neural.backoff.as_ref().map_or(0, |own| own.ngram.settings.order);
                neural.settings.shape.order().unwrap_or(LEAD_IN + 1).max(backoff)
            }
            Self::Mixture(mixture) => {
                mixture.components.iter().map(|own| own.scorer.order()).max().unwrap_or(1)
            }
        }
    }

    /// The natural-log probability and n-gram length of each of `ids[from..]`.
    fn continuation(&self, engine: &Engine, ids: &[u32], from: usize) -> Vec<(f32, usize)> {
        let places = from..ids.len();
        match self {
            _ if places.is_empty() => Vec::new(),
            // Handing so little work to the pool would take longer than doing it.
            Self::Ngram(ngram) => places
                .map(|at| ngram.look_up(&ids[..at], ids[at]))
                .map(|(log10_prob, length)| (LN_10 * log10_prob, length))
                .collect(),
            Self::Neural(neural) => {
                // A network cannot back off. With no start-of-sentence token, it reads on from an unknown word.
                let (text, from) = match ids {
                    [Vocabulary::END, rest @ ..] if from > 0 => (rest.to_vec(), from - 1),
                    _ => ([&[Vocabulary::UNKNOWN], ids].concat(), from + 1),
                };
                let how = (engine.cpu, Reach::Line);
                let scores = engine.install(|| neural.log_probabilities(how, &text, from));
                scores.into_iter().zip(places.map(|at| self.order().min(at + 1))).collect()
            }
            Self::Mixture(mixture) => {
                let mut sums = vec![(0.0, 0); places.len()];
                for component in &mixture.components {
                    let ids = component.translate(ids);
                    let scores = component.scorer.continuation(engine, &ids, from);
                    for ((sum, own), &id) in sums.iter_mut().zip(scores).zip(&ids[from..]) {
                        sum.0 += component.weight * component.shared(f64::from(own.0).exp(), id);
                        sum.1 = own.1.max(sum.1);
                    }
                }
                sums.into_iter().map(|(sum, length)| (sum.ln() as f32, length)).collect()
            }
        }
    }
}
