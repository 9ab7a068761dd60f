//! The last layer, from what a network has read to its scores.

use candle_core::{DType, Tensor};
use talweg_kernels::Activation::Identity;
use talweg_nn::graph::{Builder, Embedding, Linear, Pass, Result, Table, repeat_rows, rows, spans};

use super::{Plan, Role};
use crate::batch::{Batch, Mention};

/// The score of a choice that is only padding.
const NO_CHANCE: f32 = -1e9;
const HIGHEST_EXPONENT: f32 = 30.0;

pub(super) enum Head {
    /// Equation 5.
    Answers(Linear),
    /// Section 5.1. The first row is for all the candidates that have none of their own.
    Candidates(Embedding),
    /// Equation 8.
    Failure(Linear),
}

impl Head {
    pub fn new(builder: &mut Builder, plan: Plan, width: usize) -> Result<Self> {
        let answers = plan.settings.answers.len();
        Ok(match plan.role {
            Role::Obfuscator => Self::Failure(builder.linear("failure", [width, 2], Identity)?),
            Role::Reader if plan.settings.is_cloze => {
                let table = Table { spread: 0.01, rate: 0.01 };
                Self::Candidates(builder.table("candidates", [answers + 1, width], table)?)
            }
            Role::Reader => Self::Answers(builder.linear("answers", [width, answers], Identity)?),
        })
    }

    /// `state` is `[queries, width]`. The result is for [`super::Output::scores`].
    pub fn forward(&self, pass: &mut Pass, batch: &Batch, state: &Tensor) -> Result<Tensor> {
        match self {
            Self::Answers(layer) => Ok(layer.forward(pass, state)?.reshape(((), 1))?),
            Self::Failure(layer) => layer.forward(pass, state),
            Self::Candidates(table) => {
                let choices = batch.lists().flatten().map(|&at| &batch.data.choices[at as usize]);
                let ids = choices.map(|choice| choice.known.map_or(0, |place| place as u32 + 1));
                fit(batch, state, &table.forward(pass, ids.collect())?)
            }
        }
    }
}

/// The product of each query's `state` with the `vectors` of its choices.
pub(super) fn fit(batch: &Batch, state: &Tensor, vectors: &Tensor) -> Result<Tensor> {
    Ok((repeat_rows(state, &batch.list_lengths())? * vectors)?.sum_keepdim(1)?)
}

/// For each choice, `log(1 + Σ exp(score))` over its mentions. The 1 leaves a chance to a choice
/// that has none. `scores` is not called if there are no mentions at all.
pub(super) fn evidence(
    batch: &Batch,
    mentions: &[Mention],
    scores: impl FnOnce() -> Result<Tensor>,
) -> Result<Tensor> {
    let slots: usize = batch.list_lengths().iter().sum();
    let mut totals = Tensor::ones((slots, 1), DType::F32, &candle_core::Device::Cpu)?;
    if !mentions.is_empty() {
        let owners =
            Tensor::from_iter(mentions.iter().map(|own| own.slot as u32), totals.device())?;
        let odds = bounded_exp(&scores()?)?;
        totals = totals.index_add(&owners, &odds, 0)?;
    }
    Ok(totals.log()?)
}

/// Bounded so that the square of a sum of them, which a gradient needs, is a finite number.
pub(super) fn bounded_exp(scores: &Tensor) -> Result<Tensor> {
    Ok(scores.clamp(-HIGHEST_EXPONENT, HIGHEST_EXPONENT)?.exp()?)
}

/// `[choices of all queries, 1]` to `[queries, most choices]`
pub(super) fn by_query(scores: &Tensor, batch: &Batch) -> Result<Tensor> {
    let (lengths, padding) = (batch.list_lengths(), scores.dim(0)?);
    let widest = lengths.iter().copied().max().unwrap_or(0);
    if widest * lengths.len() == padding {
        return Ok(scores.reshape(((), widest))?);
    }
    let padded = Tensor::cat(&[scores, &Tensor::new(&[[NO_CHANCE]], scores.device())?], 0)?;
    let places = spans(&lengths).into_iter();
    let places = places.flat_map(|own| own.chain(std::iter::repeat(padding)).take(widest));
    Ok(rows(&padded, places)?.reshape(((), widest))?)
}
