//! The chance that each word of a transcript is wrong, by two logistic regressions. The first reads
//! the word and its neighbours, and is fitted on the training data. The second adds the utterance's
//! predicted rate, which only the dev data has without flattery.

use nalgebra::{DMatrix, DVector};
use talweg_nn::file::{FileError, ModelFile, ModelWriter};

use crate::features::{WORD_FEATURES, mean};

/// Those of three words, the word's length, whether it is the first or the last, what a speech model
/// makes of it, and a constant.
const CLUES: usize = 3 * WORD_FEATURES + 6;
/// The first regression's logit, its mean over the utterance, the rate's logit, and a constant.
const VIEWS: usize = 4;
const MOST_WORDS: usize = 100_000;
const PENALTY: f64 = 1.0;
const NEWTON_STEPS: usize = 8;
const TENSOR: &str = "word_errors";

/// All that is known of the words of a transcript.
pub(crate) struct WordClues {
    rows: Vec<[f32; CLUES]>,
    /// See [`crate::excess::Excess::words`].
    excess: Vec<f32>,
}

impl WordClues {
    /// `features` are `[words, WORD_FEATURES]`. `opinions` has two log probabilities for each word, or none.
    pub fn new(words: &[String], features: &[f32], opinions: &[[f32; 2]], excess: &[f32]) -> Self {
        let padded = [&[0.0; WORD_FEATURES][..], features, &[0.0; WORD_FEATURES]].concat();
        let row = |(at, word): (usize, &String)| {
            let [own, against_best] =
                opinions.get(at).copied().unwrap_or_default().map(|own| (-own).max(0.0).ln_1p());
            let [is_first, is_last] = [at == 0, at + 1 == words.len()].map(f32::from);
            let mut row = [0.0; CLUES];
            let (around, rest) = row.split_at_mut(3 * WORD_FEATURES);
            around.copy_from_slice(&padded[at * WORD_FEATURES..][..around.len()]);
            rest.copy_from_slice(&[
                (word.chars().count() as f32).ln(),
                is_first,
                is_last,
                own,
                against_best,
                1.0,
            ]);
            row
        };
        Self { rows: words.iter().enumerate().map(row).collect(), excess: excess.into() }
    }

    /// Those of `rows` that no rule has judged, each with whether its word is wrong.
    fn cases<'a, T: 'a>(
        &'a self,
        rows: Vec<T>,
        are_wrong: &'a [bool],
    ) -> impl Iterator<Item = (T, bool)> + 'a {
        let all = rows.into_iter().zip(are_wrong.iter().copied()).zip(&self.excess);
        all.filter(|own| *own.1 == 0.0).map(|own| own.0)
    }
}

pub(crate) struct WordErrors {
    /// Of the clues, and then of the views.
    weights: Vec<f32>,
}

impl WordErrors {
    /// Each utterance comes with whether each word is wrong, and those of `dev` with their predicted rates.
    pub fn fit<'a>(
        train: impl Iterator<Item = (&'a WordClues, &'a [bool])>,
        dev: impl Iterator<Item = (&'a WordClues, &'a [bool], f32)>,
    ) -> Self {
        let cases = train.flat_map(|(clues, are_wrong)| clues.cases(clues.rows.clone(), are_wrong));
        let mut model = Self { weights: logistic_regression(cases.collect()).into() };

        let cases = dev
            .flat_map(|(clues, are_wrong, rate)| clues.cases(model.views(clues, rate), are_wrong));
        let of_views = logistic_regression(cases.collect());
        model.weights.extend(of_views);
        model
    }

    pub fn probabilities(&self, clues: &WordClues, rate: f32) -> Vec<f32> {
        let probability = |(views, excess): (&[f32; VIEWS], &f32)| {
            excess + (1.0 - excess) * sigmoid(dot(views, &self.weights[CLUES..]).into()) as f32
        };
        self.views(clues, rate).iter().zip(&clues.excess).map(probability).collect()
    }

    fn views(&self, clues: &WordClues, rate: f32) -> Vec<[f32; VIEWS]> {
        let logits: Vec<_> = clues.rows.iter().map(|row| dot(row, &self.weights)).collect();
        let (usual, share) = (mean(&logits), 0.03 + 0.94 * rate.min(1.0));
        logits.iter().map(|&own| [own, usual, (share / (1.0 - share)).ln(), 1.0]).collect()
    }

    pub fn write<'a>(&'a self, writer: &mut ModelWriter<'a>) {
        writer.floats(TENSOR, &[CLUES + VIEWS], &self.weights);
    }

    /// `None` if the file is from before words were marked.
    pub fn read(file: &ModelFile) -> Result<Option<Self>, FileError> {
        let weights = file.contains(TENSOR).then(|| file.floats(TENSOR, &[CLUES + VIEWS]));
        Ok(weights.transpose()?.map(|own| Self { weights: own.to_vec() }))
    }
}

fn dot(values: &[f32], weights: &[f32]) -> f32 {
    values.iter().zip(weights).map(|(value, weight)| value * weight).sum()
}

fn sigmoid(logit: f64) -> f64 {
    1.0 / (1.0 + (-logit).exp())
}

/// By Newton's method, with a ridge penalty.
fn logistic_regression<const N: usize>(cases: Vec<([f32; N], bool)>) -> [f32; N] {
    let cases: Vec<_> = cases.iter().step_by(cases.len().div_ceil(MOST_WORDS).max(1)).collect();
    let x = DMatrix::from_fn(cases.len(), N, |row, column| f64::from(cases[row].0[column]));
    let y = DVector::from_fn(cases.len(), |row, _| f64::from(cases[row].1));

    let mut weights = DVector::zeros(N);
    for _ in 0..NEWTON_STEPS {
        let chances = (&x * &weights).map(sigmoid);
        let mut scaled = x.clone();
        let variances = chances.map(|own| own * (1.0 - own));
        scaled.column_iter_mut().for_each(|mut column| column.component_mul_assign(&variances));
        let curvature = x.tr_mul(&scaled) + DMatrix::identity(N, N) * PENALTY;
        let Some(factors) = curvature.cholesky() else { break };
        weights += factors.solve(&(x.tr_mul(&(&y - chances)) - &weights * PENALTY));
    }
    std::array::from_fn(|at| weights[at] as f32)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One word in two is wrong without the clue, and three in four with it.
    #[test]
    fn the_regression_finds_the_odds_ratio() {
        let case = |at: usize| ([(at % 2) as f32, 1.0], at / 2 % 4 < 2 + at % 2);
        let [of_clue, constant] = logistic_regression((0..8000).map(case).collect());
        assert!((of_clue - 3f32.ln()).abs() < 0.01 && constant.abs() < 0.01);
    }
}
