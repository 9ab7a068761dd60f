//! The counts from which a metric follows.

use std::iter::Sum;
use std::ops::{Add, Sub};

use serde::{Deserialize, Serialize};

use crate::{Bleu, ErrorCounts};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally(pub(crate) [i64; 9]);

impl From<ErrorCounts> for Tally {
    fn from(counts: ErrorCounts) -> Self {
        let mut tally = Self::default();
        (tally.0[0], tally.0[1]) = (counts.errors() as i64, counts.words as i64);
        tally
    }
}

impl Add for Tally {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] + other.0[index]))
    }
}

impl Sub for Tally {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] - other.0[index]))
    }
}

impl Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        tallies.fold(Self::default(), Self::add)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Metric {
    Wer,
    Bleu,
}

impl Metric {
    /// WER as a fraction, or BLEU from 0 to 100.
    pub fn value(self, tally: &Tally) -> f64 {
        match self {
            Self::Wer => tally.0[0] as f64 / tally.0[1].max(1) as f64,
            Self::Bleu => Bleu::of(tally).bleu,
        }
    }

    /// Lower is better.
    pub fn loss(self, tally: &Tally) -> f64 {
        if self == Self::Wer { self.value(tally) } else { -self.value(tally) }
    }
}
