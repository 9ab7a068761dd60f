//! The networks. Each scores the choices of a [`Batch`] of queries or, as an obfuscator, whether
//! the reader will fail on them.

mod attention_sum;
mod bigru;
mod head;
mod inputs;
mod logistic;
mod memory;
mod r_net;
#[cfg(test)]
mod tests;
mod word_overlap;

use std::sync::Arc;

use candle_core::Tensor;
use talweg_nn::graph::{Builder, Embedding, Pass, Result, StartingWords, Weights};
use talweg_pretrained::TextEncoder;

use crate::batch::Batch;
use crate::{Architecture, Settings};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Reader,
    /// Its two scores are for the reader's success and for its failure.
    Obfuscator,
}

pub(crate) struct Output {
    /// `[choices of all queries, 1]`, or `[queries, 2]` from an obfuscator.
    pub scores: Tensor,
    /// If the batch wants it: for each query, the share of each word of its document.
    pub attention: Vec<Vec<f32>>,
}

trait Design: Send + Sync {
    fn forward(&self, pass: &mut Pass, batch: &Batch) -> Result<Output>;
    fn words(&self) -> Option<&Embedding>;
}

/// What a design is built for.
#[derive(Clone, Copy)]
struct Plan<'a> {
    settings: &'a Settings,
    /// The size of the vocabulary.
    words: usize,
    /// It takes the place of a table of words.
    encoder: Option<&'a Arc<TextEncoder>>,
    role: Role,
}

impl Plan<'_> {
    /// Of a word's vector.
    fn word_width(&self) -> usize {
        self.encoder.map_or(self.settings.embedding_dim, |own| own.settings.width())
    }
}

pub(crate) struct Network {
    pub weights: Weights,
    pub role: Role,
    design: Box<dyn Design>,
}

impl Network {
    pub fn new(
        mut builder: Builder,
        settings: &Settings,
        (words, encoder): (usize, Option<&Arc<TextEncoder>>),
        role: Role,
    ) -> Result<Self> {
        let (plan, with) = (Plan { settings, words, encoder, role }, &mut builder);
        let design: Box<dyn Design> = match settings.arch {
            Architecture::Bigru => Box::new(bigru::Bigru::new(with, plan)?),
            Architecture::Memory => Box::new(memory::Memory::new(with, plan)?),
            Architecture::RNet => Box::new(r_net::RNet::new(with, plan)?),
            Architecture::AttentionSum => Box::new(attention_sum::AttentionSum::new(with, plan)?),
            Architecture::Logistic => Box::new(logistic::Logistic::new(with, settings)?),
        };
        Ok(Self { weights: builder.finish(), role, design })
    }

    pub fn start_from(&self, words: &StartingWords) -> Result<()> {
        self.design.words().map_or(Ok(()), |table| words.fill(table))
    }

    /// The scores have a row for each query. A short list of choices is padded with ones that have
    /// no chance.
    pub fn forward(&self, pass: &mut Pass, batch: &Batch) -> Result<Output> {
        let output = self.design.forward(pass, batch)?;
        match self.role {
            Role::Reader => Ok(Output { scores: head::by_query(&output.scores, batch)?, ..output }),
            Role::Obfuscator => Ok(output),
        }
    }
}

/// Side by side.
fn join(parts: &[&Tensor]) -> Result<Tensor> {
    Ok(Tensor::cat(parts, 1)?)
}
