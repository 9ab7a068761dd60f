//! Vectors for words and for the places of sentences, and the summary of a GRU's states.

use candle_core::Tensor;
use talweg_nn::graph::{Builder, Embedding, Pass, Result, Table, last_rows, rows, spans};
use talweg_text::Vocabulary;

use super::{Plan, join};
use crate::batch::Batch;
use crate::tune;

/// Small, so that the words in the training data stay near those that only the word vectors know.
const WORD_RATE: f32 = 0.008;
/// Word vectors are stored with small numbers, on which a GRU would start slowly.
const WORD_GAIN: f64 = 2.0;
/// Sentences further from the end than this share their vectors.
const PLACES: usize = 64;

pub(super) struct Words(pub Embedding);

impl Words {
    pub fn new(builder: &mut Builder, plan: Plan) -> Result<Self> {
        let table = Table { rate: tune("WR", WORD_RATE), ..Table::default() };
        Ok(Self(builder.table("words", [plan.words, plan.settings.embedding_dim], table)?))
    }

    /// `[words, embedding_dim]`. Training takes a `hidden` share of them for unknown.
    pub fn forward(
        &self,
        pass: &mut Pass,
        ids: impl IntoIterator<Item = u32>,
        hidden: f32,
    ) -> Result<Tensor> {
        let ids = pass.hide(ids.into_iter().collect(), Vocabulary::UNKNOWN, hidden);
        Ok((self.0.forward(pass, ids)? * WORD_GAIN)?)
    }

    /// For words of the `batch`, with dropout.
    pub fn of(
        &self,
        pass: &mut Pass,
        batch: &Batch,
        words: impl IntoIterator<Item = u32>,
    ) -> Result<Tensor> {
        let x = self.forward(pass, words.into_iter().map(|word| batch.data.token(word).id), 0.0)?;
        pass.dropout(&x, batch.data.settings.dropout)
    }
}

/// A vector for how far a sentence is from the end, and for whether its number is odd, which tells
/// the two speakers of a dialogue apart.
pub(super) struct Order(Embedding);

impl Order {
    pub fn new(builder: &mut Builder, name: &str, width: usize) -> Result<Self> {
        let table = Table { spread: 0.1, rate: 0.01 };
        Ok(Self(builder.table(name, [2 * PLACES, width], table)?))
    }

    /// `[sentences, width]`, for documents with these `counts` of sentences.
    pub fn forward(&self, pass: &mut Pass, counts: &[usize]) -> Result<Tensor> {
        let ids = counts.iter().flat_map(|&count| {
            (0..count).map(move |at| (2 * (count - 1 - at).min(PLACES - 1) + at % 2) as u32)
        });
        self.0.forward(pass, ids.collect())
    }
}

/// The last state of each direction of a GRU, for each sequence.
pub(super) fn final_states(states: &Tensor, lengths: &[usize]) -> Result<Tensor> {
    let units = states.dim(1)? / 2;
    let firsts = rows(states, spans(lengths).iter().map(|span| span.start))?;
    join(&[&last_rows(states, lengths)?.narrow(1, 0, units)?, &firsts.narrow(1, units, units)?])
}
