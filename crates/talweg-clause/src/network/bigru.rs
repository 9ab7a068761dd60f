//! The default network.
//!
//! ```text
//! words and their spelling → a bidirectional GRU over a few clauses at a time
//!   → for each clause, the maximum of its states plus their attended mean
//!   → with the genre, a bidirectional GRU over the passage's clauses → logits
//! ```
//!
//! A pretrained encoder's states take the place of the words' vectors. They are pooled too, beside
//! the GRU's, so that the encoder need not wait for the GRU to learn.

use std::ops::Range;

use candle_core::Tensor;
use talweg_kernels::Activation;
use talweg_nn::graph::{Builder, Directions, Gru, Linear, Pass, Result};

use super::inputs::{ClauseWords, GENRE_DIM, Genres, Spelling};
use super::{Batch, Encoded, Output, WordSource};
use crate::Settings;
use crate::windows::Reach;

/// Without an encoder, and with one.
const STRETCH_TOKENS: [usize; 2] = [80, 160];

pub(super) struct Bigru {
    pub words: ClauseWords,
    spelling: Spelling,
    over_words: Gru,
    attention: Linear,
    genres: Option<Genres>,
    over_clauses: Gru,
    output: Linear,
    dropout: f32,
}

impl Bigru {
    pub const REACH: Reach = Reach { size: 96, margin: 4 };

    pub fn new(builder: &mut Builder, settings: &Settings, words: WordSource) -> Result<Self> {
        let (recipe, inputs) = (settings.recipe, settings.word_width() + Spelling::WIDTH);
        let over_words =
            builder.gru("over_words", [inputs, recipe.units], Directions::Both, recipe.layers)?;
        let width = over_words.outputs() + settings.encoder.as_ref().map_or(0, |own| own.width());
        let genres = Genres::new(builder, settings)?;
        let sizes = [width + genres.as_ref().map_or(0, |_| GENRE_DIM), recipe.units.div_ceil(2)];
        let over_clauses = builder.gru("over_clauses", sizes, Directions::Both, 1)?;
        let sizes = [width + over_clauses.outputs(), settings.labels.len()];
        Ok(Self {
            words: ClauseWords::new(builder, settings, words)?,
            spelling: Spelling::new(builder, settings)?,
            over_words,
            attention: builder.linear("attention", [width, 1], Activation::Identity)?,
            genres,
            over_clauses,
            output: builder.linear("output", sizes, Activation::Identity)?,
            dropout: recipe.dropout,
        })
    }

    pub fn forward(&self, pass: &mut Pass, batch: &Batch) -> Result<Output> {
        let (lengths, dropout) = (batch.lengths(), self.dropout);
        let tokens = batch.clauses().flat_map(|Encoded { tokens, .. }| {
            let numbered = tokens.iter().zip(1..);
            numbered.map(|(token, place)| (token, [place == 1, place == tokens.len()]))
        });
        let stretches = self.stretches(batch);
        let words = self.words.forward(pass, &stretches, dropout)?;
        let x = Tensor::cat(&[&words, &self.spelling.forward(pass, tokens, dropout)?], 1)?;
        let sizes = stretches.iter().map(|own| own.iter().map(|clause| clause.tokens.len()).sum());
        let mut states = self.over_words.forward(pass, &x, &sizes.collect::<Vec<_>>(), dropout)?;
        if self.has_encoder() {
            states = Tensor::cat(&[states, words], 1)?;
        }

        let (attended, attention) =
            pass.attend(&states, &self.attention.forward(pass, &states)?, &lengths)?;
        let clauses = pass.dropout(&(attended + pass.max(&states, &lengths)?)?, dropout)?;
        let genres = self.genres.as_ref().map(|genres| genres.forward(pass, batch)).transpose()?;
        let x = Tensor::cat(&[&clauses].into_iter().chain(&genres).collect::<Vec<_>>(), 1)?;
        let context = self.over_clauses.forward(pass, &x, &batch.sizes(), 0.0)?;
        let top = Tensor::cat(&[clauses, pass.dropout(&context, dropout)?], 1)?;
        Ok(Output { logits: self.output.forward(pass, &top)?, attention })
    }

    fn has_encoder(&self) -> bool {
        matches!(self.words, ClauseWords::Encoder(_))
    }

    /// Many short runs of whole clauses make better use of a processor than a few long ones.
    pub fn stretches<'a>(&self, batch: &Batch<'a>) -> Vec<&'a [Encoded]> {
        let most = STRETCH_TOKENS[usize::from(self.has_encoder())];
        let of_passage = |passage: &Range<usize>| {
            let mut length = 0;
            batch.run.items[passage.clone()].chunk_by(move |clause, next| {
                length += clause.tokens.len();
                let fits = length + next.tokens.len() <= most;
                length = if fits { length } else { 0 };
                fits
            })
        };
        batch.passages.iter().flat_map(of_passage).collect()
    }
}
