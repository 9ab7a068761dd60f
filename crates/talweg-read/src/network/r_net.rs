//! The variant of R-Net (section 3.3.2). Its attention is by scaled dot products.
//!
//! The paper lays all the last states side by side under the output layer, which needs documents
//! of one length. Here the question attends to those states instead.

use candle_core::Tensor;
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use talweg_kernels::Activation::{Identity, Tanh};
use talweg_nn::graph::{
    Builder, Directions, Embedding, Gru, Linear, Pass, Result, last_rows, rows, spans,
};
use talweg_text::words::folded;

use super::head::Head;
use super::inputs::{Words, final_states};
use super::{Design, Output, Plan, join};
use crate::batch::Batch;

/// A character's row is its code, modulo this.
const CHARACTERS: u32 = 4096;
const CHARACTER_DIM: usize = 16;
/// The GRU over a word's characters would forget any before these.
const LAST_CHARACTERS: usize = 32;

pub(super) struct RNet {
    words: Words,
    characters: Embedding,
    spelling: Gru,
    encoder: Gru,
    matching: Attending,
    self_matching: Attending,
    pooling: Linear,
    head: Head,
}

/// `RNN(g ⊙ [x, c])`, where `c` is what `x` finds by attention and `g` is a gate.
struct Attending {
    query: Linear,
    gate: Linear,
    gru: Gru,
}

impl Attending {
    fn new(
        builder: &mut Builder,
        name: &str,
        [width, units]: [usize; 2],
        directions: Directions,
    ) -> Result<Self> {
        Ok(Self {
            query: builder.projection(&format!("{name}.query"), [width, width])?,
            gate: builder.linear(&format!("{name}.gate"), [2 * width, 2 * width], Tanh)?,
            gru: builder.gru(&format!("{name}.gru"), [2 * width, units], directions, 1)?,
        })
    }

    /// Each sequence of `x` attends to its own range of the `memory`.
    fn forward(
        &self,
        pass: &mut Pass,
        (x, lengths): (&Tensor, &[usize]),
        (memory, ranges): (&Tensor, impl IntoIterator<Item = std::ops::Range<usize>>),
        dropout: f32,
    ) -> Result<Tensor> {
        let ranges = ranges.into_iter().zip(lengths);
        let ranges = ranges.flat_map(|(own, &words)| std::iter::repeat_n(own, words)).collect();
        let width = x.dim(1)?;
        let queries = (self.query.forward(pass, x)? / (width as f64).sqrt())?;
        let both = join(&[x, &pass.dot_attention((memory, width), &queries, ranges)?.values])?;
        let gated = (self.gate.forward(pass, &both)?.affine(0.5, 0.5)? * both)?;
        let gated = pass.dropout(&gated, dropout)?;
        self.gru.forward(pass, &gated, lengths, 0.0)
    }
}

impl RNet {
    pub fn new(builder: &mut Builder, plan: Plan) -> Result<Self> {
        let (units, inputs) = (plan.settings.units, plan.word_width() + CHARACTER_DIM);
        Ok(Self {
            words: Words::new(builder, plan)?,
            characters: builder.embedding("characters", [CHARACTERS as usize, CHARACTER_DIM])?,
            spelling: builder.gru("spelling", [CHARACTER_DIM; 2], Directions::Forward, 1)?,
            encoder: builder.gru("encoder", [inputs, units], Directions::Both, 1)?,
            matching: Attending::new(builder, "matching", [2 * units, units], Directions::Forward)?,
            self_matching: Attending::new(builder, "self", [units, units], Directions::Both)?,
            pooling: builder.linear("pooling", [2 * units; 2], Identity)?,
            head: Head::new(builder, plan, 4 * units)?,
        })
    }

    /// `[words, word_width + CHARACTER_DIM]`, for the documents and then the questions.
    fn embed(&self, pass: &mut Pass, batch: &Batch) -> Result<Tensor> {
        let documents = batch.documents.iter().flat_map(|own| batch.words_of(own));
        let words = documents.chain(batch.questions.concat());
        let mut distinct = IndexSet::<_, RandomState>::default();
        let places: Vec<_> = words.map(|word| distinct.insert_full(word).0).collect();
        let codes = |&word: &u32| {
            let spelling = folded(&batch.data.corpus.spellings[word as usize]) + " ";
            let codes: Vec<_> = spelling.chars().map(|own| own as u32 % CHARACTERS).collect();
            codes[codes.len().saturating_sub(LAST_CHARACTERS)..].to_vec()
        };
        let codes: Vec<_> = distinct.iter().map(codes).collect();
        let lengths: Vec<_> = codes.iter().map(Vec::len).collect();
        let characters = self.characters.forward(pass, codes.concat())?;
        let spellings =
            last_rows(&self.spelling.forward(pass, &characters, &lengths, 0.0)?, &lengths)?;
        let texts = batch.document_texts().chain(batch.question_texts());
        join(&[&self.words.of(pass, batch, texts)?, &rows(&spellings, places)?])
    }
}

impl Design for RNet {
    fn words(&self) -> Option<&Embedding> {
        self.words.table()
    }

    fn forward(&self, pass: &mut Pass, batch: &Batch) -> Result<Output> {
        let dropout = batch.data.settings.dropout;
        let sizes = [batch.document_lengths(), batch.question_lengths()].concat();
        let x = self.embed(pass, batch)?;
        let (u, texts) = (self.encoder.forward(pass, &x, &sizes, 0.0)?, spans(&sizes));

        let questions = batch.question_of.iter().map(|&at| batch.documents.len() + at);
        let lengths: Vec<_> = batch.document_of.iter().map(|&at| sizes[at]).collect();
        let own = rows(&u, batch.document_of.iter().flat_map(|&at| texts[at].clone()))?;
        let asked = questions.clone().map(|at| texts[at].clone());
        let v = self.matching.forward(pass, (&own, &lengths), (&u, asked), dropout)?;
        let h = self.self_matching.forward(pass, (&v, &lengths), (&v, spans(&lengths)), dropout)?;

        let question = rows(&final_states(&u, &sizes)?, questions)?;
        let query = self.pooling.forward(pass, &question)?;
        let found = pass.dot_attention((&h, h.dim(1)?), &query, spans(&lengths))?;
        let state = pass.dropout(&join(&[&found.values, &question])?, dropout)?;
        let attention = spans(&lengths).into_iter().filter(|_| batch.wants_attention);
        let attention = attention.map(|own| found.shares()[own].to_vec()).collect();
        Ok(Output { scores: self.head.forward(pass, batch, &state)?, attention })
    }
}
