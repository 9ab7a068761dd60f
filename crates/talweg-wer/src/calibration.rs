//! What a prediction is worth, from the true rates of the dev utterances that are most like it in
//! predicted rate and in length. A model with trees takes its intervals from [those](crate::conformal).

use bytemuck::{Pod, Zeroable};
use talweg_nn::file::{FileError, ModelFile, ModelWriter};

use crate::MOST_RATE;
use crate::features::spread;
use crate::truth::{Truth, pooled};

/// How much length counts beside the predicted rate, when both are standardised.
const LENGTH_WEIGHT: f32 = 0.4;

/// A dev utterance.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Case {
    pub predicted: f32,
    pub plausible_words: f32,
    pub rate: f32,
    pub words: f32,
}

pub(crate) struct Calibration {
    cases: Vec<Case>,
    /// The units of distance.
    scales: [f32; 2],
    places: Vec<[f32; 2]>,
}

/// How many neighbours at each end lie outside an interval. `None` leaves every rate open.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Trim(Option<usize>);

impl Calibration {
    /// From at least one case.
    pub fn new(cases: Vec<Case>) -> Self {
        let scale = |value: fn(&Case) -> f32| {
            1.0 / spread(&cases.iter().map(value).collect::<Vec<_>>()).max(1e-3)
        };
        let scales =
            [scale(|case| case.predicted), LENGTH_WEIGHT * scale(|case| case.plausible_words.ln())];
        let places =
            cases.iter().map(|case| place(scales, case.predicted, case.plausible_words)).collect();
        Self { cases, scales, places }
    }

    /// The trim whose intervals cover closest to this share of the dev utterances, each judged
    /// without itself. Rates pile up at 0 and 1, so plain quantiles would cover too many.
    pub fn trim(&self, level: f32) -> Trim {
        let depth = |index: usize| {
            let (rate, others) =
                (self.cases[index].rate, self.neighbours(self.places[index], Some(index)));
            let below = others.iter().filter(|other| other.rate <= rate).count();
            below.min(others.iter().filter(|other| other.rate >= rate).count())
        };
        let depths: Vec<_> = (0..self.cases.len()).map(depth).collect();
        let miss = |least: &usize| {
            let covered = depths.iter().filter(|&depth| depth >= least).count();
            (covered as f32 / depths.len() as f32 - level).abs()
        };
        let least =
            (0..=self.neighbour_count().div_ceil(2)).min_by(|a, b| miss(a).total_cmp(&miss(b)));
        Trim(least.and_then(|least| least.checked_sub(1)))
    }

    /// The interval, and the mean rate weighted by length.
    pub fn at(&self, predicted: f32, plausible_words: f32, trim: Trim) -> ([f32; 2], f32) {
        let mut cases = self.neighbours(place(self.scales, predicted, plausible_words), None);
        cases.sort_by(|a, b| a.rate.total_cmp(&b.rate));
        let [low, high] = trim.0.map_or([0.0, MOST_RATE], |trim| {
            [cases[trim].rate, cases[cases.len() - 1 - trim].rate]
        });
        // Residuals, since the neighbours of an extreme prediction all lie to one side of it.
        let residual = |case: &Case| Truth { rate: case.rate - case.predicted, words: case.words };
        let expected = predicted + pooled(cases.iter().map(residual)) as f32;
        ([low.min(predicted), high.max(predicted)], expected.clamp(0.0, MOST_RATE))
    }

    fn neighbour_count(&self) -> usize {
        (4 * self.cases.len().isqrt()).min(self.cases.len() - 1).max(1)
    }

    fn neighbours(&self, at: [f32; 2], without: Option<usize>) -> Vec<Case> {
        let distance = |(index, place): (usize, &[f32; 2])| {
            ((place[0] - at[0]).powi(2) + (place[1] - at[1]).powi(2), index)
        };
        let all = self.places.iter().enumerate().map(distance);
        let mut all: Vec<_> = all.filter(|found| Some(found.1) != without).collect();
        if all.len() > self.neighbour_count() {
            all.select_nth_unstable_by(self.neighbour_count(), |a, b| {
                a.0.total_cmp(&b.0).then(a.1.cmp(&b.1))
            });
        }
        all.iter().take(self.neighbour_count()).map(|found| self.cases[found.1]).collect()
    }

    pub fn write<'a>(&'a self, writer: &mut ModelWriter<'a>) {
        writer.table("calibration", &self.cases);
    }

    pub fn read(file: &ModelFile) -> Result<Self, FileError> {
        Ok(Self::new(file.table("calibration")?.to_vec()))
    }
}

fn place(scales: [f32; 2], predicted: f32, plausible_words: f32) -> [f32; 2] {
    [scales[0] * predicted, scales[1] * plausible_words.ln()]
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use talweg_nn::random::generator;

    use super::*;

    #[test]
    fn intervals_cover_what_they_promise_though_rates_pile_up_at_zero() {
        let random = &mut generator(1, &[]);
        let mut case = || {
            let (predicted, words) =
                (random.random_range(0.0..1.0), random.random_range(2.0f32..30.0));
            let rate =
                (predicted + random.random_range(-1.5..1.5) / words.sqrt()).clamp(0.0, MOST_RATE);
            Case { predicted, plausible_words: words, rate, words }
        };
        let calibration = Calibration::new((0..1500).map(|_| case()).collect());
        let fresh: Vec<_> = (0..3000).map(|_| case()).collect();
        for level in [0.5, 0.8, 0.95] {
            let trim = calibration.trim(level);
            let is_covered = |case: &&Case| {
                let ([low, high], _) = calibration.at(case.predicted, case.plausible_words, trim);
                (low..=high).contains(&case.rate)
            };
            let coverage = fresh.iter().filter(is_covered).count() as f32 / fresh.len() as f32;
            assert!((coverage - level).abs() < 0.04, "{coverage} for {level}");
        }
        let width = |words| {
            Some(calibration.at(0.6, words, calibration.trim(0.8)).0).map(|[low, high]| high - low)
        };
        assert!(width(3.0) > width(25.0));
    }
}
