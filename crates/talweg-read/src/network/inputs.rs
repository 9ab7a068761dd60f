//! Vectors for words and for the places of sentences, and the summary of a GRU's states.

use candle_core::Tensor;
use talweg_nn::graph::{Builder, Embedding, Pass, Result, Table, last_rows, rows, spans};
use talweg_pretrained::{FineTuned, Pieces};

use super::{Plan, join};
use crate::Architecture;
use crate::batch::{Batch, Text};
use crate::encoded::Choice;

/// Word vectors are stored with small numbers, on which a GRU would start slowly.
const WORD_GAIN: f64 = 2.0;
/// Of [`order`].
pub(super) const ORDER_DIM: usize = 8;

pub(super) enum Words {
    Table(Embedding),
    Encoder(FineTuned),
}

impl Words {
    pub fn new(builder: &mut Builder, plan: Plan) -> Result<Self> {
        if let Some(encoder) = plan.encoder {
            return FineTuned::new(builder, encoder, plan.settings.training.learning_rate)
                .map(Self::Encoder);
        }
        // A low rate keeps the words of the training data near those that only the word vectors
        // know. The paper's readers cannot point at a word, and must learn each answer's vector.
        let rate = match plan.settings.arch {
            Architecture::Memory | Architecture::RNet => 0.05,
            _ => 0.008,
        };
        let table = Table { rate, ..Table::default() };
        builder.table("words", [plan.words, plan.settings.embedding_dim], table).map(Self::Table)
    }

    pub fn table(&self) -> Option<&Embedding> {
        match self {
            Self::Table(table) => Some(table),
            Self::Encoder(_) => None,
        }
    }

    /// `[words, word_width]`, for the same words as `ids` and as `texts`. An encoder reads each
    /// text alone.
    pub fn forward<'a>(
        &self,
        pass: &mut Pass,
        ids: impl IntoIterator<Item = u32>,
        texts: impl Iterator<Item = &'a Pieces>,
    ) -> Result<Tensor> {
        match self {
            Self::Table(table) => {
                Ok((table.forward(pass, ids.into_iter().collect())? * WORD_GAIN)?)
            }
            Self::Encoder(encoder) => encoder.forward(pass, texts.map(std::iter::once)),
        }
    }

    /// For texts of the `batch`, with dropout.
    pub fn of<'a>(
        &self,
        pass: &mut Pass,
        batch: &Batch,
        texts: impl Iterator<Item = Text<'a>>,
    ) -> Result<Tensor> {
        let texts: Vec<_> = texts.collect();
        let ids = texts.iter().flat_map(|own| own.words).map(|&word| batch.data.token(word).id);
        let x = self.forward(pass, ids, texts.iter().map(|own| own.pieces))?;
        pass.dropout(&x, batch.data.settings.dropout)
    }

    /// `[choices, word_width]`, by the first word of each.
    pub fn of_choices(&self, pass: &mut Pass, choices: &[&Choice]) -> Result<Tensor> {
        let ids = choices.iter().flat_map(|own| &own.tokens).map(|token| token.id);
        let x = self.forward(pass, ids, choices.iter().map(|own| &own.pieces))?;
        let lengths: Vec<_> = choices.iter().map(|own| own.tokens.len()).collect();
        rows(&x, spans(&lengths).iter().map(|span| span.start))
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
