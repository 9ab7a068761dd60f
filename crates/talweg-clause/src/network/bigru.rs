//! The default network.
//!
//! ```text
//! words and their spelling → a bidirectional GRU over a few clauses at a time
//!   → for each clause, the maximum of its states plus their attended mean
//!   → with the genre, a bidirectional GRU over the passage's clauses → logits
//! ```

use candle_core::Tensor;
use talweg_kernels::Activation;
use talweg_nn::graph::{Builder, Directions, Gru, Linear, Pass, Result};

use super::inputs::{GENRE_DIM, Genres, Spelling, Words};
use super::{Batch, Encoded, Output};
use crate::Settings;
use crate::windows::Reach;

const STRETCH_TOKENS: usize = 80;

pub(super) struct Bigru {
    pub words: Words,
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

    pub fn new(builder: &mut Builder, settings: &Settings, words: usize) -> Result<Self> {
        let (recipe, inputs) = (settings.recipe, settings.embedding_dim + Spelling::WIDTH);
        let over_words =
            builder.gru("over_words", [inputs, recipe.units], Directions::Both, recipe.layers)?;
        let (width, genres) = (over_words.outputs(), Genres::new(builder, settings)?);
        let sizes = [width + genres.as_ref().map_or(0, |_| GENRE_DIM), recipe.units.div_ceil(2)];
        let over_clauses = builder.gru("over_clauses", sizes, Directions::Both, 1)?;
        let sizes = [width + over_clauses.outputs(), settings.labels.len()];
        Ok(Self {
            words: Words::new(builder, settings, words)?,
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
            tokens
                .iter()
                .zip(1..)
                .map(|(token, place)| (token, [place == 1, place == tokens.len()]))
        });
        let words = self.words.forward(pass, tokens.clone().map(|token| token.0), dropout)?;
        let x = Tensor::cat(&[words, self.spelling.forward(pass, tokens, dropout)?], 1)?;
        let states = self.over_words.forward(pass, &x, &stretches(batch), dropout)?;

        let (attended, attention) =
            pass.attend(&states, &self.attention.forward(pass, &states)?, &lengths)?;
        let clauses = pass.dropout(&(attended + pass.max(&states, &lengths)?)?, dropout)?;
        let genres = self.genres.as_ref().map(|genres| genres.forward(pass, batch)).transpose()?;
        let x = Tensor::cat(&[&clauses].into_iter().chain(&genres).collect::<Vec<_>>(), 1)?;
        let context = self.over_clauses.forward(pass, &x, &batch.sizes(), 0.0)?;
        let top = Tensor::cat(&[clauses, pass.dropout(&context, dropout)?], 1)?;
        Ok(Output { logits: self.output.forward(pass, &top)?, attention })
    }
}

/// The lengths in tokens of runs of whole clauses. Many short runs make better use of a processor
/// than a few long ones.
fn stretches(batch: &Batch) -> Vec<usize> {
    let mut lengths = Vec::new();
    for passage in &batch.passages {
        for (index, clause) in batch.run.items[passage.clone()].iter().enumerate() {
            match lengths.last_mut() {
                Some(last) if index > 0 && *last + clause.tokens.len() <= STRETCH_TOKENS => {
                    *last += clause.tokens.len()
                }
                _ => lengths.push(clause.tokens.len()),
            }
        }
    }
    lengths
}
