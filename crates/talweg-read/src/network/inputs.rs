//! Vectors for words and for the places of sentences, and the summary of a GRU's states.

use candle_core::Tensor;
use talweg_nn::graph::{Builder, Embedding, Pass, Result, Table, last_rows, rows, spans};
use talweg_text::Vocabulary;

use super::{Plan, join};
use crate::Architecture;
use crate::batch::Batch;

/// Word vectors are stored with small numbers, on which a GRU would start slowly.
const WORD_GAIN: f64 = 2.0;
/// Of [`order`].
pub(super) const ORDER_DIM: usize = 8;

pub(super) struct Words(pub Embedding);

impl Words {
    pub fn new(builder: &mut Builder, plan: Plan) -> Result<Self> {
        // A low rate keeps the words of the training data near those that only the word vectors
        // know. The paper's readers cannot point at a word, and must learn each answer's vector.
        let rate = match plan.settings.arch {
            Architecture::Memory | Architecture::RNet => 0.05,
            _ => 0.008,
        };
        let table = Table { rate, ..Table::default() };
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

/// `[sentences, ORDER_DIM]`, for documents with these `counts` of sentences: how near the end each
/// is, on several scales, and whether its number is odd, which tells the speakers of a dialogue apart.
pub(super) fn order(counts: &[usize]) -> Result<Tensor> {
    let one = |at: usize, count: usize| {
        let nearness = (0..ORDER_DIM as i32 - 1)
            .map(move |scale| 2.0 * (-((count - 1 - at) as f32) / 2f32.powi(scale)).exp() - 1.0);
        nearness.chain([if at.is_multiple_of(2) { 1.0 } else { -1.0 }])
    };
    let all = counts.iter().flat_map(|&count| (0..count).flat_map(move |at| one(at, count)));
    Ok(Tensor::from_iter(all, &candle_core::Device::Cpu)?.reshape(((), ORDER_DIM))?)
}

/// The last state of each direction of a GRU, for each sequence.
pub(super) fn final_states(states: &Tensor, lengths: &[usize]) -> Result<Tensor> {
    let units = states.dim(1)? / 2;
    let firsts = rows(states, spans(lengths).iter().map(|span| span.start))?;
    join(&[&last_rows(states, lengths)?.narrow(1, 0, units)?, &firsts.narrow(1, units, units)?])
}
