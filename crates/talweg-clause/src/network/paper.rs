//! The networks of Becker et al. (section 4).
//!
//! ```text
//! logits = W [h_1; …; h_N; h_lab; h_0; h_g]        equations 9 to 11
//!
//! h_0       the clause's words, with attention in all but LOC and CON_TOKLAB
//! h_1..h_N  the words of the clauses before, each with its own GRU (CON_TOK, CON_TOKLAB)
//! h_lab     their labels, with attention in CON_LAB and without in CON_TOKLAB
//! h_g       the genre (+GEN)
//! ```

use candle_core::{Device, Tensor};
use talweg_kernels::Activation::{Identity, Tanh};
use talweg_nn::graph::{Builder, Directions, Gru, Linear, Pass, Result, last_rows, repeat_rows};

use super::inputs::{ClauseWords, GENRE_DIM, Genres};
use super::{Batch, Encoded, Output, WordSource};
use crate::Settings;
use crate::settings::Family;
use talweg_text::words::Token;

const LABEL_DIM: usize = 10;
/// The paper gives no size for the GRU over labels.
const LABEL_UNITS: usize = 32;

/// A GRU that gives one vector for each sequence.
struct Encoder {
    gru: Gru,
    attention: Option<Attention>,
}

struct Attention {
    /// `[W_h; W_v]`
    compare: Linear,
    /// `w`
    score: Linear,
    /// `[W_p; W_x]`
    combine: Linear,
}

impl Encoder {
    fn new(
        builder: &mut Builder,
        name: &str,
        [inputs, units, layers]: [usize; 3],
        attends: bool,
    ) -> Result<Self> {
        let gru = builder.gru(name, [inputs, units], Directions::Forward, layers)?;
        let mut linear =
            |part, sizes, activation| builder.linear(&format!("{name}.{part}"), sizes, activation);
        let attention = || {
            Result::Ok(Attention {
                compare: linear("compare", [2 * units, units], Tanh)?,
                score: linear("score", [units, 1], Identity)?,
                combine: linear("combine", [2 * units, units], Tanh)?,
            })
        };
        Ok(Self { gru, attention: attends.then(attention).transpose()? })
    }

    /// `h*` and `α`, or else `h_T` alone.
    fn forward(
        &self,
        pass: &mut Pass,
        x: &Tensor,
        lengths: &[usize],
        dropout: f32,
    ) -> Result<(Tensor, Vec<f32>)> {
        let states = self.gru.forward(pass, x, lengths, dropout)?;
        let last = last_rows(&states, lengths)?;
        let Some(Attention { compare, score, combine }) = &self.attention else {
            return Ok((last, Vec::new()));
        };
        // Equation 5, then 6 and 7, then 8.
        let m =
            compare.forward(pass, &Tensor::cat(&[&states, &repeat_rows(&last, lengths)?], 1)?)?;
        let (r, alpha) = pass.attend(&states, &score.forward(pass, &m)?, lengths)?;
        Ok((combine.forward(pass, &Tensor::cat(&[r, last], 1)?)?, alpha))
    }
}

/// The part of `W` that reads `h_lab` is kept apart, since only that has to wait for earlier labels.
struct Labels {
    /// From a distribution over the labels and "no clause".
    embedding: Linear,
    encoder: Encoder,
    output: Linear,
    count: usize,
    window: usize,
}

pub(super) struct Paper {
    pub words: ClauseWords,
    clause: Encoder,
    /// The nearest first.
    earlier: Vec<Encoder>,
    labels: Option<Labels>,
    genre: Option<(Genres, Encoder)>,
    output: Linear,
    dropout: f32,
}

impl Paper {
    pub fn new(builder: &mut Builder, settings: &Settings, words: WordSource) -> Result<Self> {
        let (&Settings { arch, recipe, .. }, inputs) = (settings, settings.word_width());
        let (count, attends) = (settings.labels.len(), arch.has_attention());
        let clause =
            Encoder::new(builder, "clause", [inputs, recipe.units, recipe.layers], attends)?;
        let (mut earlier, sizes) = (Vec::new(), [inputs, recipe.units, 1]);
        for back in (1..=arch.window).filter(|_| arch.family != Family::ConLab) {
            earlier.push(Encoder::new(builder, &format!("earlier.{back}"), sizes, false)?);
        }
        let (mut labels, mut genre) = (None, None);
        if matches!(arch.family, Family::ConLab | Family::ConTokLab) {
            labels = Some(Labels {
                embedding: builder.linear("labels.embedding", [count + 1, LABEL_DIM], Tanh)?,
                encoder: Encoder::new(builder, "labels", [LABEL_DIM, LABEL_UNITS, 1], attends)?,
                output: builder.linear("labels.output", [LABEL_UNITS, count], Identity)?,
                count,
                window: arch.window,
            });
        }
        if let Some(table) = Genres::new(builder, settings)? {
            genre =
                Some((table, Encoder::new(builder, "genre", [GENRE_DIM, GENRE_DIM, 1], false)?));
        }
        let width = (1 + earlier.len()) * recipe.units + genre.as_ref().map_or(0, |_| GENRE_DIM);
        let output = builder.linear("output", [width, count], Identity)?;
        let words = ClauseWords::new(builder, settings, words)?;
        Ok(Self { words, clause, earlier, labels, genre, output, dropout: recipe.dropout })
    }

    pub fn forward(&self, pass: &mut Pass, batch: &Batch) -> Result<Output> {
        let nothing =
            [Encoded { tokens: vec![Token::NOTHING], pieces: Default::default(), genre: 0 }];
        let mut read = |encoder: &Encoder, back: usize| {
            let clauses = batch.indices().map(|index| match batch.run.places[index] >= back {
                true => &batch.run.items[index - back..][..1],
                false => &nothing,
            });
            let x = self.words.forward(pass, &clauses.clone().collect::<Vec<_>>(), self.dropout)?;
            let lengths: Vec<_> = clauses.map(|own| own[0].tokens.len()).collect();
            encoder.forward(pass, &x, &lengths, self.dropout)
        };
        let (own, attention) = read(&self.clause, 0)?;
        let mut parts = vec![own];
        for (encoder, back) in self.earlier.iter().zip(1..) {
            parts.push(read(encoder, back)?.0);
        }
        if let Some((table, encoder)) = &self.genre {
            let x = table.forward(pass, batch)?;
            parts.push(encoder.forward(pass, &x, &vec![1; x.dim(0)?], 0.0)?.0);
        }
        let top = pass.dropout(&Tensor::cat(&parts, 1)?, self.dropout)?;
        Ok(Output { logits: self.output.forward(pass, &top)?, attention })
    }

    pub fn of_earlier_labels(
        &self,
        pass: &mut Pass,
        batch: &Batch,
        distribution: impl Fn(usize) -> Vec<f32>,
    ) -> Result<Option<Tensor>> {
        let Some(Labels { embedding, encoder, output, count, window }) = &self.labels else {
            return Ok(None);
        };
        let (mut rows, clauses) = (Vec::new(), batch.indices().count());
        for index in batch.indices() {
            for back in (1..=*window).rev() {
                let exists = batch.run.places[index] >= back;
                rows.extend(if exists { distribution(index - back) } else { vec![0.0; *count] });
                rows.push(f32::from(!exists));
            }
        }
        let x = embedding
            .forward(pass, &Tensor::from_vec(rows, (clauses * window, count + 1), &Device::Cpu)?)?;
        let (summary, _) = encoder.forward(pass, &x, &vec![*window; clauses], 0.0)?;
        output.forward(pass, &summary).map(Some)
    }
}
