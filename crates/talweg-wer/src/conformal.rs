//! Intervals from the trees' distribution of an utterance's rate, made to hold by split conformal
//! prediction on the dev speakers (Romano et al. 2019; Chernozhukov et al. 2021).

use talweg_nn::file::{FileError, ModelFile, ModelWriter};

use crate::forest::Vote;

/// The masses that are tried are the multiples of one over this.
const MASSES: usize = 200;
const TENSOR: &str = "conformal";

/// For each mass, the share of dev utterances that its intervals cover. One more is counted as
/// missed, which stands for the next utterance.
pub(crate) struct Conformal(Vec<f32>);

impl Conformal {
    /// From each dev utterance's vote, its predicted rate and its true one.
    pub fn new(dev: &[(&Vote, f32, f32)]) -> Self {
        let coverage = |step: usize| {
            let is_covered = |&&(vote, predicted, rate): &&(&Vote, f32, f32)| {
                let [low, high] = interval(vote, predicted, Some(mass_at(step)));
                (low..=high).contains(&rate)
            };
            dev.iter().filter(is_covered).count() as f32 / (dev.len() + 1) as f32
        };
        Self((0..MASSES).map(coverage).collect())
    }

    /// The least mass whose intervals cover this share, if any does.
    pub fn mass(&self, level: f32) -> Option<f32> {
        self.0.iter().position(|&coverage| coverage >= level).map(mass_at)
    }

    pub fn write<'a>(&'a self, writer: &mut ModelWriter<'a>) {
        writer.floats(TENSOR, &[MASSES], &self.0);
    }

    /// `None` if the model has no trees, or is from before their intervals.
    pub fn read(file: &ModelFile) -> Result<Option<Self>, FileError> {
        let coverages = file.contains(TENSOR).then(|| file.floats(TENSOR, &[MASSES]));
        Ok(coverages.transpose()?.map(|own| Self(own.to_vec())))
    }
}

fn mass_at(step: usize) -> f32 {
    step as f32 / MASSES as f32
}

/// It has this `mass` of the `vote`, and the `predicted` rate. With no mass, every rate is open.
///
/// Rates pile up at 0. Where that leaves nothing below the interval, more is left above it.
pub(crate) fn interval(vote: &Vote, predicted: f32, mass: Option<f32>) -> [f32; 2] {
    let Some(mass) = mass else { return [0.0, crate::MOST_RATE] };
    let (low, below) = vote.quantile((1.0 - mass) / 2.0);
    [low.min(predicted), vote.quantile(below + mass).0.max(predicted)]
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use talweg_nn::random::generator;

    use super::*;
    use crate::forest::{Forest, Table, Tree};
    use crate::truth::Truth;

    /// The trees have learnt from calmer speakers than those that come later.
    #[test]
    fn intervals_hold_on_new_speakers_though_the_trees_are_too_sure() {
        let random = &mut generator(1, &[]);
        let mut draw = |count: usize, noise: f32| -> Vec<(f32, f32)> {
            let case = |_| {
                let clue = random.random_range(0.0..1.0f32);
                (clue, (clue + noise * random.random_range(-1.0..1.0)).clamp(0.0, 1.5))
            };
            (0..count).map(case).collect()
        };
        let (train, dev, fresh) = (draw(1000, 0.4), draw(1000, 0.5), draw(2000, 0.5));
        let truths = train.iter().map(|own| Truth { rate: own.1, words: 1.0 }).collect();
        let table = Table { columns: vec![(0, train.iter().map(|own| own.0).collect())], truths };
        let forest = Forest((0..30).map(|_| Tree::grow(&table, random)).collect());

        let votes: Vec<_> = dev.iter().map(|own| forest.vote(&[own.0])).collect();
        let cases: Vec<_> =
            votes.iter().zip(&dev).map(|(vote, own)| (vote, own.0, own.1)).collect();
        let conformal = Conformal::new(&cases);
        for level in [0.5, 0.7] {
            let is_covered = |&&(clue, rate): &&(f32, f32)| {
                let [low, high] = interval(&forest.vote(&[clue]), clue, conformal.mass(level));
                (low..=high).contains(&rate)
            };
            let coverage = fresh.iter().filter(is_covered).count() as f32 / fresh.len() as f32;
            assert!((coverage - level).abs() < 0.04, "{coverage} for {level}");
        }
        assert_eq!(Conformal::new(&cases[..3]).mass(0.8), None);
    }
}
