//! Layer A1: filters over word embeddings (equation 2), and the mean of each one's top 4 values.

use std::iter::repeat_n;

use candle_core::{Device, Tensor};
use rand::RngExt;
use talweg_kernels::TOP;
use talweg_nn::graph::{Builder, Embedding, Pass, Result, TextConv};
use talweg_text::Vocabulary;

use crate::describer::Example;
use crate::features::WORD_FEATURES;

/// The widths, and the number of filters of each.
const PAPER: (&[usize], usize) = (&[1, 3, 5, 7, 9], 256);
const SMALL: (&[usize], usize) = (&[1, 3, 5], 48);
/// The share of words that the small network sees as unknown in training.
const HIDDEN_WORDS: f64 = 0.3;

pub(super) struct TextConvolutions {
    pub embedding: Embedding,
    pub units: usize,
    filters: Vec<TextConv>,
    widest: usize,
    /// A word then comes with its explicit features.
    is_small: bool,
}

impl TextConvolutions {
    pub fn new(builder: &mut Builder, table: [usize; 2], is_small: bool) -> Result<Self> {
        let (widths, count) = if is_small { SMALL } else { PAPER };
        let embedding = builder.embedding("embeddings", table)?;
        let inputs = table[1] + if is_small { WORD_FEATURES } else { 0 };
        let filter =
            |&width: &usize| builder.text_conv(&format!("A1.{width}"), [inputs, count], width);
        let filters = widths.iter().map(filter).collect::<Result<_>>()?;
        let (units, widest) = (widths.len() * count, widths[widths.len() - 1]);
        Ok(Self { embedding, units, filters, widest, is_small })
    }

    /// `[examples, units]`
    pub fn forward(&self, pass: &mut Pass, examples: &[&Example]) -> Result<Tensor> {
        let (mut ids, mut features, mut lengths) = (Vec::new(), Vec::new(), Vec::new());
        for example in examples {
            // The paper pads to the longest transcript. This much gives each filter its 4 windows,
            // and leaves a prediction independent of the other utterances.
            let before = self.widest / 2;
            let after =
                before.max((self.widest + TOP - 1).saturating_sub(before + example.ids.len()));
            let words = example.ids.iter().map(|&id| {
                let is_hidden = self.is_small
                    && pass.random().is_some_and(|random| random.random_bool(HIDDEN_WORDS));
                if is_hidden { Vocabulary::UNKNOWN } else { id }
            });
            let [start, end] = [before, after].map(|words| repeat_n(Vocabulary::END, words));
            ids.extend(start.chain(words).chain(end));
            let [start, end] = [before, after].map(|words| repeat_n(0.0, words * WORD_FEATURES));
            features.extend(start.chain(example.word_features.iter().copied()).chain(end));
            lengths.push(before + example.ids.len() + after);
        }
        let mut x = self.embedding.forward(pass, ids)?;
        if self.is_small {
            let features = Tensor::from_vec(features, (x.dim(0)?, WORD_FEATURES), &Device::Cpu)?;
            x = Tensor::cat(&[x, features], 1)?;
        }
        let parts = self.filters.iter().map(|filters| filters.forward(pass, &x, &lengths));
        Ok(Tensor::cat(&parts.collect::<Result<Vec<_>>>()?, 1)?)
    }
}
