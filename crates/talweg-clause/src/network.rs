//! The networks that label clauses, and the one that finds them. Their sizes are part of the stored
//! format.

mod bigru;
mod inputs;
mod paper;
mod segmenter;
mod sparse;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::Arc;

use candle_core::Tensor;
use talweg_nn::graph::{Builder, Pass, Result, StartingWords, Weights};
use talweg_pretrained::{Pieces, TextEncoder};

use self::bigru::Bigru;
use self::paper::Paper;
pub(crate) use self::segmenter::Segmenter;
use self::sparse::Bag;
pub(crate) use self::sparse::Chain;
use crate::Settings;
use crate::settings::Family;
use crate::windows::{Reach, Run};
use talweg_text::words::Token;

/// A clause, as a network reads it.
#[derive(Clone)]
pub(crate) struct Encoded {
    /// Never empty.
    pub tokens: Vec<Token>,
    /// For a pretrained encoder.
    pub pieces: Pieces,
    pub genre: u32,
}

/// What a model's networks know words by.
#[derive(Clone, Copy)]
pub(crate) enum WordSource<'a> {
    /// The size of the vocabulary.
    Table(usize),
    Encoder(&'a Arc<TextEncoder>),
}

/// Passages, each within one document.
pub(crate) struct Batch<'a> {
    pub run: &'a Run<Encoded>,
    pub passages: Vec<Range<usize>>,
}

impl Batch<'_> {
    pub fn indices(&self) -> impl Iterator<Item = usize> + Clone {
        self.passages.iter().flat_map(Range::clone)
    }

    pub fn clauses(&self) -> impl Iterator<Item = &Encoded> + Clone {
        self.indices().map(|index| &self.run.items[index])
    }

    /// Of the clauses, in tokens.
    pub fn lengths(&self) -> Vec<usize> {
        self.clauses().map(|clause| clause.tokens.len()).collect()
    }

    /// Of the passages, in clauses.
    pub fn sizes(&self) -> Vec<usize> {
        self.passages.iter().map(Range::len).collect()
    }
}

pub(crate) struct Output {
    /// `[clauses, labels]`
    pub logits: Tensor,
    /// For each token, if the network has attention. A clause's sum to 1.
    pub attention: Vec<f32>,
}

pub(crate) struct Network {
    pub weights: Weights,
    layers: Layers,
}

enum Layers {
    Bigru(Box<Bigru>),
    Paper(Box<Paper>),
    Bag(Bag),
}

impl Network {
    pub fn new(mut builder: Builder, settings: &Settings, words: WordSource) -> Result<Self> {
        let layers = match settings.arch.family {
            Family::Bigru => Layers::Bigru(Bigru::new(&mut builder, settings, words)?.into()),
            Family::Bow => Layers::Bag(Bag::new(&mut builder, settings)?),
            _ => Layers::Paper(Paper::new(&mut builder, settings, words)?.into()),
        };
        Ok(Self { weights: builder.finish(), layers })
    }

    pub fn start_from(&self, words: &StartingWords) -> Result<()> {
        match &self.layers {
            Layers::Bigru(own) => own.words.start_from(words),
            Layers::Paper(own) => own.words.start_from(words),
            Layers::Bag(_) => Ok(()),
        }
    }

    /// The runs of clauses whose words it reads together.
    pub fn stretches<'a>(&self, batch: &Batch<'a>) -> Vec<&'a [Encoded]> {
        match &self.layers {
            Layers::Bigru(own) => own.stretches(batch),
            _ => batch.indices().map(|index| &batch.run.items[index..=index]).collect(),
        }
    }

    pub fn reach(&self) -> Reach {
        match self.layers {
            Layers::Bigru(_) => Bigru::REACH,
            Layers::Paper(_) | Layers::Bag(_) => Reach { size: 1, margin: 0 },
        }
    }

    /// All but [`Network::of_earlier_labels`].
    pub fn forward(&self, pass: &mut Pass, batch: &Batch) -> Result<Output> {
        match &self.layers {
            Layers::Bigru(own) => own.forward(pass, batch),
            Layers::Paper(own) => own.forward(pass, batch),
            Layers::Bag(own) => own.forward(pass, batch),
        }
    }

    /// What the labels before each clause add to its logits, if the network reads them.
    /// `distribution` gives them by their index in the run.
    pub fn of_earlier_labels(
        &self,
        pass: &mut Pass,
        batch: &Batch,
        distribution: impl Fn(usize) -> Vec<f32>,
    ) -> Result<Option<Tensor>> {
        match &self.layers {
            Layers::Paper(own) => own.of_earlier_labels(pass, batch, distribution),
            Layers::Bigru(_) | Layers::Bag(_) => Ok(None),
        }
    }
}
