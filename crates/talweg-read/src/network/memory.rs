//! The gated end-to-end memory network (section 3.3.1).

use candle_core::Tensor;
use talweg_kernels::Activation::{Identity, Tanh};
use talweg_nn::graph::{
    Builder, Directions, Embedding, Gru, Linear, Pass, Result, TextConv, rows, spans,
};

use super::head::Head;
use super::inputs::{ORDER_DIM, Words, final_states, order};
use super::{Design, Output, Plan};
use crate::batch::{Batch, Text};

const WIDTHS: [usize; 4] = [2, 3, 5, 8];

pub(super) struct Memory {
    words: Words,
    /// `Φ`
    filters: Vec<TextConv>,
    /// `Ψ`
    question: Gru,
    b: Linear,
    hops: Vec<Hop>,
    head: Head,
}

struct Hop {
    /// `A` and `C`, side by side.
    cells: Linear,
    order: Linear,
    /// `σ(x)` is `(1 + tanh(x / 2)) / 2`.
    gate: Linear,
}

impl Memory {
    pub fn new(builder: &mut Builder, plan: Plan) -> Result<Self> {
        let (settings, words) = (plan.settings, Words::new(builder, plan)?);
        let (inputs, d) = (plan.word_width(), settings.units);
        let filters = WIDTHS.iter().map(|&width| {
            let layer = builder.text_conv(&format!("F.{width}"), [inputs, settings.filters], width);
            layer.map(TextConv::with_max_pooling)
        });
        let filters = filters.collect::<Result<_>>()?;
        let hop = |k| {
            let shape = [WIDTHS.len() * settings.filters, 2 * d];
            Ok(Hop {
                cells: builder.linear(&format!("AC.{k}"), shape, Identity)?,
                order: builder.linear(&format!("order.{k}"), [ORDER_DIM, 2 * d], Identity)?,
                gate: builder.linear(&format!("T.{k}"), [d, d], Tanh)?,
            })
        };
        Ok(Self {
            words,
            filters,
            hops: (0..settings.hops).map(hop).collect::<Result<_>>()?,
            question: builder.gru("question", [inputs, d.div_ceil(2)], Directions::Both, 1)?,
            b: builder.projection("B", [2 * d.div_ceil(2), d])?,
            head: Head::new(builder, plan, d)?,
        })
    }

    /// Equations 6 and 7: `[sentences, 4 · filters]`. A short sentence is padded to the widest filter.
    fn sentences(&self, pass: &mut Pass, batch: &Batch) -> Result<Tensor> {
        let lengths: Vec<_> = batch.sentences.iter().map(|own| own.len().max(WIDTHS[3])).collect();
        let texts = lengths.iter().enumerate().flat_map(|(at, &length)| {
            let padding = std::iter::repeat_n(Text::NOTHING, length - batch.sentences[at].len());
            [batch.sentence_text(at)].into_iter().chain(padding)
        });
        let x = self.words.of(pass, batch, texts)?;
        let features = self.filters.iter().map(|layer| layer.forward(pass, &x, &lengths));
        let features = Tensor::cat(&features.collect::<Result<Vec<_>>>()?, 1)?;
        pass.dropout(&features, batch.data.settings.dropout)
    }
}

impl Design for Memory {
    fn words(&self) -> Option<&Embedding> {
        self.words.table()
    }

    fn forward(&self, pass: &mut Pass, batch: &Batch) -> Result<Output> {
        let (sentences, lengths) = (self.sentences(pass, batch)?, batch.question_lengths());
        let x = self.words.of(pass, batch, batch.question_texts())?;
        let question = final_states(&self.question.forward(pass, &x, &lengths, 0.0)?, &lengths)?;
        let mut u = rows(&self.b.forward(pass, &question)?, batch.question_of.iter().copied())?;

        let counts: Vec<_> = batch.documents.iter().map(Vec::len).collect();
        let (documents, places, d) = (spans(&counts), order(&counts)?, u.dim(1)?);
        let ranges: Vec<_> = batch.document_of.iter().map(|&at| documents[at].clone()).collect();
        let (mut support, mut shares) =
            (u.clone(), vec![0.0; batch.sentence_counts().iter().sum()]);
        for hop in &self.hops {
            let cells = rows(&hop.cells.forward(pass, &sentences)?, batch.documents.concat())?;
            let cells = (cells + hop.order.forward(pass, &places)?)?;
            let o = pass.dot_attention((&cells, d), &u, ranges.clone())?;
            pass.cpu.add_scaled(&mut shares, 1.0 / self.hops.len() as f32, o.shares());
            // Equations 3 and 4. After the last hop, equation 5 adds `o` to the gated state.
            let gate = hop.gate.forward(pass, &u)?.affine(0.5, 0.5)?;
            u = (&u + ((&o.values - &u)? * gate)?)?;
            support = o.values;
        }
        let scores = self.head.forward(pass, batch, &(support + u)?)?;

        // A sentence's share, averaged over the hops, is spread evenly over its words.
        let mut shares = shares.into_iter();
        let of_query = |query| {
            let own = batch.document(query).iter().map(|&at| batch.sentences[at].len());
            let own = own.zip(&mut shares);
            own.flat_map(|(words, share)| std::iter::repeat_n(share / words as f32, words))
                .collect()
        };
        let queries = (0..batch.queries.len()).filter(|_| batch.wants_attention);
        Ok(Output { scores, attention: queries.map(of_query).collect() })
    }
}
