//! The network that says at which words a clause starts: a bidirectional GRU over words and their
//! spelling.

use std::ops::Range;

use candle_core::Tensor;
use rayon::prelude::*;
use talweg_kernels::{Activation, Cpu};
use talweg_nn::graph::{Builder, Directions, Gru, Linear, Pass, Result, StartingWords, Weights};

use super::inputs::{Spelling, Words};
use crate::Settings;
use crate::windows::{Reach, Run, Window};
use talweg_text::words::Token;

const MOST_UNITS: usize = 64;
const LAYERS: usize = 2;
const DROPOUT: f32 = 0.2;
const WINDOWS_AT_ONCE: usize = 16;

pub(crate) struct Segmenter {
    pub weights: Weights,
    words: Words,
    spelling: Spelling,
    gru: Gru,
    output: Linear,
}

impl Segmenter {
    pub const REACH: Reach = Reach { size: 224, margin: 12 };

    pub fn new(mut builder: Builder, settings: &Settings, words: usize) -> Result<Self> {
        let sizes =
            [settings.embedding_dim + Spelling::WIDTH, settings.recipe.units.min(MOST_UNITS)];
        let gru = builder.gru("over_words", sizes, Directions::Both, LAYERS)?;
        Ok(Self {
            words: Words::new(&mut builder, settings, words)?,
            spelling: Spelling::new(&mut builder, settings)?,
            output: builder.linear("output", [gru.outputs(), 2], Activation::Identity)?,
            gru,
            weights: builder.finish(),
        })
    }

    pub fn start_from(&self, words: &StartingWords) -> Result<()> {
        words.fill(&self.words.table)
    }

    /// `[tokens, 2]`: the logits of going on with a clause, and of starting one.
    pub fn forward(
        &self,
        pass: &mut Pass,
        run: &Run<Token>,
        stretches: &[Range<usize>],
    ) -> Result<Tensor> {
        let tokens = stretches.iter().flat_map(|stretch| &run.items[stretch.clone()]);
        let words = self.words.forward(pass, tokens.clone(), DROPOUT)?;
        let spelling =
            self.spelling.forward(pass, tokens.map(|token| (token, [false; 2])), DROPOUT)?;
        let lengths: Vec<_> = stretches.iter().map(Range::len).collect();
        let states =
            self.gru.forward(pass, &Tensor::cat(&[words, spelling], 1)?, &lengths, DROPOUT)?;
        self.output.forward(pass, &states)
    }

    /// The log-odds that a clause starts, at each kept token. Runs on the current pool.
    pub fn odds(&self, cpu: Cpu, run: &Run<Token>, windows: &[Window]) -> Result<Vec<f32>> {
        let some = |windows: &[Window]| {
            let stretches: Vec<_> = windows.iter().map(|window| window.read.clone()).collect();
            let logits = self.forward(&mut Pass::predicting(cpu), run, &stretches)?;
            let logits = logits.flatten_all()?.to_vec1::<f32>()?;
            let odds = &mut logits.chunks(2).map(|pair| pair[1] - pair[0]);
            Ok(windows.iter().flat_map(|window| window.keep(odds)).collect())
        };
        Ok(windows.par_chunks(WINDOWS_AT_ONCE).map(some).collect::<Result<Vec<Vec<_>>>>()?.concat())
    }
}
