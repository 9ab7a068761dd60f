//! A speech model's second opinion, as features.

use nalgebra::{DMatrix, DVector};
use talweg_nn::file::{FileError, ModelFile, ModelWriter};
use talweg_pretrained::{Opinion, TokenOpinion};

use super::{Features, TrainingPair, mean, quantiles};
use crate::Counting;

/// For states of variance 1.
const PENALTY: f64 = 3000.0;
/// Enough to fit a few hundred weights.
const MOST_PAIRS: usize = 10_000;
const WEIGHTS: &str = "opinion.weights";

/// A ridge regression of the rate on the pooled audio states, which says how hard the audio is. As
/// features of their own, hundreds of states would crowd out the others.
pub(super) struct Difficulty {
    /// The bias comes last.
    weights: Vec<f32>,
}

impl Difficulty {
    /// `None` without a speech model.
    pub fn learn(pairs: &[&TrainingPair]) -> Option<Self> {
        let some = pairs.iter().step_by(pairs.len().div_ceil(MOST_PAIRS));
        let rows = some.map(|own| Some((&own.evidence.opinion.as_ref()?.audio[..], own.rate)));
        Self::fit(&rows.collect::<Option<Vec<_>>>()?, PENALTY)
    }

    fn fit(rows: &[(&[f32], f32)], penalty: f64) -> Option<Self> {
        let (count, width) = (rows.len(), rows.first()?.0.len());
        let mut x = DMatrix::from_fn(count, width, |row, column| f64::from(rows[row].0[column]));
        let y = DVector::from_fn(count, |row, _| f64::from(rows[row].1));
        let (means, variances) = (x.row_mean_tr(), x.row_variance_tr());
        x.column_iter_mut().zip(&means).for_each(|(mut column, mean)| column.add_scalar_mut(-mean));
        let penalties = DMatrix::from_diagonal(&(variances * penalty).add_scalar(1e-6));
        let weights = (x.transpose() * &x + penalties).cholesky()?.solve(&x.tr_mul(&y));
        let bias = y.mean() - weights.dot(&means);
        Some(Self { weights: weights.iter().chain([&bias]).map(|&own| own as f32).collect() })
    }

    pub fn of(&self, opinion: &Opinion) -> f32 {
        opinion.audio.iter().chain([&1.0]).zip(&self.weights).map(|(a, b)| a * b).sum()
    }

    pub fn write<'a>(&'a self, writer: &mut ModelWriter<'a>) {
        writer.floats(WEIGHTS, &[self.weights.len()], &self.weights);
    }

    pub fn read(file: &ModelFile) -> Result<Option<Self>, FileError> {
        let weights = file.contains(WEIGHTS).then(|| file.vector(WEIGHTS)).transpose()?;
        Ok(weights.map(|own| Self { weights: own.to_vec() }))
    }
}

/// For each of the `transcript`'s [words](Counting::words): its log probability, and that less the
/// one of the model's own choice. It is empty if the model has cut the transcript otherwise.
pub(super) fn of_words(opinion: &Opinion, transcript: &str, counting: Counting) -> Vec<[f32; 2]> {
    let counts =
        transcript.split_whitespace().map(|own| counting.words(own).map_or(0, |own| own.len()));
    let counts: Vec<_> = counts.filter(|&count| count > 0).collect();
    let spread = |(tokens, &count): (&Vec<TokenOpinion>, &usize)| {
        let sum =
            |value: fn(&TokenOpinion) -> f32| tokens.iter().map(value).sum::<f32>() / count as f32;
        std::iter::repeat_n(
            [sum(|own| own.log_prob), sum(|own| own.log_prob - own.best_log_prob)],
            count,
        )
    };
    match counts.len() == opinion.words.len() {
        true => opinion.words.iter().zip(&counts).flat_map(spread).collect(),
        false => Vec::new(),
    }
}

/// None of these grows with the length of an utterance, so they carry over to other kinds of speech.
pub(super) fn describe(Opinion { words, end, .. }: &Opinion, features: &mut Features) {
    let of_words = |value: fn(&TokenOpinion) -> f32| -> Vec<f32> {
        words.iter().map(|tokens| tokens.iter().map(value).sum()).collect()
    };
    let kinds = [
        ("word", of_words(|token| token.log_prob)),
        // Against the model's own choice, and how sure it is of that.
        ("rival", of_words(|token| token.log_prob - token.best_log_prob)),
        ("best", of_words(|token| token.best_log_prob)),
        ("token", words.iter().flatten().map(|token| token.log_prob).collect()),
    ];
    for (kind, logs) in kinds {
        let chances: Vec<_> = logs.iter().map(|own| own.exp()).collect();
        let name = |part| format!("opinion.{kind}.{part}");
        features.add(name("log"), mean(&logs));
        features.add(name("mean"), mean(&chances));
        features.add(name("first"), chances.first().copied().unwrap_or(0.0));
        features.add(name("last"), chances.last().copied().unwrap_or(0.0));
        let share_below =
            |bound| mean(&chances.iter().map(|&own| f32::from(own < bound)).collect::<Vec<_>>());
        features.add_each(&name("below"), [0.02, 0.2, 0.6, 0.9].map(share_below));
        features.add_each(&name("quantile"), quantiles(chances, [0.1, 0.3, 0.5, 0.8]));
    }
    features.add("opinion.end", end.log_prob);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_regression_finds_a_plane_and_the_penalty_shrinks_it() {
        let states = [[0.0, 5.0], [2.0, 5.0], [0.0, 7.0], [2.0, 7.0]];
        let rows = states.each_ref().map(|own| (&own[..], 0.25 * own[0] - 0.5 * own[1] + 4.0));
        let fitted = |penalty| {
            let weights = Difficulty::fit(&rows, penalty).unwrap().weights;
            weights.iter().map(|own| (1000.0 * own).round() / 1000.0).collect::<Vec<_>>()
        };
        assert_eq!(fitted(0.0), [0.25, -0.5, 4.0]);
        assert_eq!(fitted(4.0), [0.125, -0.25, 2.625]);
    }
}
