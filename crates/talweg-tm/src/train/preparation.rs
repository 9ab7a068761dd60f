//! Reading the pairs and linking their words, within a part of the time limit.

use rayon::prelude::*;
use talweg_lm::{LmError, report_reading};
use talweg_report::format::count;
use talweg_session::{Clock, Session};
use talweg_text::Faults;
use talweg_train::Cuts;

use crate::aligner::{Aligner, ROUNDS};
use crate::{Pair, PairOptions, PairReader, TmError, Warning};

/// No stage is cut before it has done this many.
const PAIRS_AT_ONCE: usize = 512;
/// An aligner learns from about this many pairs at most, evenly spaced.
const MOST_PAIRS_TO_LEARN: usize = 200_000;
/// The shares of a time limit after which reading, learning to align, and aligning end.
const READING: f64 = 0.1;
const LEARNING: f64 = 0.3;
const ALIGNING: f64 = 0.45;

pub(super) struct Preparation<'a> {
    pub session: &'a Session,
    pub clock: Clock<'a>,
    pub cuts: &'a mut Cuts,
    pub faults: Faults,
}

impl Preparation<'_> {
    /// Whether a `stage` that may last until this `share` of the time limit ends after these `pairs`.
    fn ends(&mut self, stage: &str, pairs: usize, share: f64) -> Result<bool, LmError> {
        let is_late = pairs >= PAIRS_AT_ONCE && self.clock.has_used(share);
        Ok(self.cuts.ends((stage, pairs as u64), &self.clock, is_late)?)
    }

    pub fn read(
        &mut self,
        stage: &str,
        files: &PairOptions,
        mut reader: PairReader,
    ) -> Result<Vec<Pair>, TmError> {
        let mut words = 0;
        let (mut pairs, mut one_sided) = (Vec::new(), 0);
        while let Some(pair) = reader.next_pair(&mut self.faults)? {
            match pair.lengths() {
                [0, 0] => continue,
                [0, _] | [_, 0] => one_sided += 1,
                [source, target] => {
                    words += (source + target) as u64;
                    pairs.push(pair);
                }
            }
            report_reading(self.session, words);
            if self.ends(stage, pairs.len(), READING)? {
                self.session.warn(Warning::CutShort(pairs.len()));
                break;
            }
        }
        if pairs.is_empty() {
            return Err(TmError::NoPairs(files.source.to_string(), files.target.to_string()));
        }
        if one_sided > 0 {
            self.session.warn(Warning::EmptySides(one_sided));
        }
        Ok(pairs)
    }

    /// Gives links to the pairs, by an aligner that starts each round from the counts of `base`.
    pub fn learn_links(&mut self, base: &Aligner, pairs: &mut Vec<Pair>) -> Result<(), TmError> {
        self.session.note(format_args!("learning to align {} pairs", count(pairs.len())));
        let sample: Vec<_> =
            pairs.iter().step_by(pairs.len().div_ceil(MOST_PAIRS_TO_LEARN)).collect();
        let mut aligner = base.clone();
        for round in 0..ROUNDS {
            let mut next = base.clone();
            let share = READING + (LEARNING - READING) * (round + 1) as f64 / ROUNDS as f64;
            for (some, turn) in sample.chunks(PAIRS_AT_ONCE).zip(1..) {
                aligner.expect(some, round, &mut next);
                if self.ends(&format!("round {round}"), turn * PAIRS_AT_ONCE, share)? {
                    break;
                }
            }
            aligner = next;
        }
        let mut done = 0;
        while done < pairs.len() && !self.ends("links", done, ALIGNING)? {
            let end = pairs.len().min(done + PAIRS_AT_ONCE);
            fill_links(&aligner, &mut pairs[std::mem::replace(&mut done, end)..end]);
        }
        if done < pairs.len() {
            self.session.warn(Warning::CutShort(done));
            pairs.truncate(done);
        }
        Ok(())
    }
}

pub(super) fn fill_links(aligner: &Aligner, pairs: &mut [Pair]) {
    let without = pairs.par_iter_mut().filter(|pair| pair.links.is_none());
    without.for_each(|pair| pair.links = Some(aligner.align(pair)));
}
