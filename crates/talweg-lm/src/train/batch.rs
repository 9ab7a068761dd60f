//! Drawing a step's examples, and sharing them out among threads.

use std::ops::Range;

use rayon::prelude::*;
use talweg_nn::random::{Shuffle, generator};
use talweg_nn::tree::ClassTree;

use super::Purpose;
use super::corpus::Corpus;
use super::sample::{MOST_SAMPLE_TOKENS, Sample};
use super::unknown::UnknownWords;
use crate::LmError;
use crate::feedforward::push_context;

/// Each piece has its own generator, so the examples do not depend on the number of threads.
const PIECE: u64 = 128;

/// Examples: `windows [n, order - 1]` and `targets [n]`.
#[derive(Default)]
pub(super) struct Examples {
    pub windows: Vec<u32>,
    pub targets: Vec<u32>,
}

impl Examples {
    /// Becomes the `chosen` examples of `batch`.
    pub fn copy_from(&mut self, batch: &Self, chosen: &[usize]) {
        let length = batch.windows.len() / batch.targets.len();
        self.windows.clear();
        self.targets.clear();
        for &example in chosen {
            self.windows.extend_from_slice(&batch.windows[example * length..][..length]);
            self.targets.push(batch.targets[example]);
        }
    }
}

pub(super) struct Sampler<'a> {
    pub corpus: &'a Corpus,
    pub unknown: UnknownWords,
    pub sample: Sample,
    context_length: usize,
    seed: u64,
}

impl<'a> Sampler<'a> {
    pub fn new(corpus: &'a Corpus, context_length: usize, seed: u64) -> Self {
        Self {
            corpus,
            unknown: UnknownWords::new(corpus),
            sample: Sample::default(),
            context_length,
            seed,
        }
    }

    /// Loads the sample that gives `example`.
    pub fn move_to(&mut self, example: u64) -> Result<(), LmError> {
        self.sample.move_to(example, self.corpus, (self.seed, MOST_SAMPLE_TOKENS))
    }

    /// The examples with these `numbers`. Each token of a sample gives one, in a random order.
    pub fn draw(&mut self, mut numbers: Range<u64>) -> Result<Examples, LmError> {
        let mut examples = Examples::default();
        while !numbers.is_empty() {
            self.move_to(numbers.start)?;
            let end = numbers.end.min(self.sample.examples.end);
            let firsts: Vec<_> = (numbers.start..end).step_by(PIECE as usize).collect();
            let draw = |first: u64| self.draw_piece(first..end.min(first + PIECE));
            for piece in firsts.into_par_iter().map(draw).collect::<Vec<_>>() {
                examples.windows.extend(piece.windows);
                examples.targets.extend(piece.targets);
            }
            numbers.start = end;
        }
        Ok(examples)
    }

    fn draw_piece(&self, numbers: Range<u64>) -> Examples {
        let (sample, first) = (&self.sample, numbers.start);
        let random = &mut generator(self.seed, &[Purpose::Order as u64, sample.number]);
        let order = Shuffle::new(sample.tokens() as u64, random);
        let position = |number| sample.position(order.at(number - sample.examples.start) as usize);
        let positions: Vec<_> = numbers.map(position).collect();

        // A loop of loads alone lets their cache misses overlap.
        let ids = &sample.ids;
        let mut targets: Vec<_> = positions.iter().map(|&position| ids[position]).collect();
        let mut windows = Vec::with_capacity(positions.len() * self.context_length);
        for position in positions {
            push_context(ids, position, self.context_length, &mut windows);
        }
        let random = &mut generator(self.seed, &[Purpose::Hiding as u64, first]);
        for (context, target) in windows.chunks_exact_mut(self.context_length).zip(&mut targets) {
            self.unknown.hide(context, target, random);
        }
        Examples { windows, targets }
    }
}

/// One thread's part of a batch.
pub(super) struct Share {
    /// Indices into the batch.
    pub examples: Vec<usize>,
    /// It may change the class rows from the previous share's end up to this one.
    pub end_row: usize,
}

/// Cuts a batch into even shares, of which no two have targets in the same top class.
/// `top_classes` gives each word's node, or 0 for the shortlist.
pub(super) fn share_out(
    (tree, top_classes): (&ClassTree, &[u32]),
    targets: &[u32],
    shares: usize,
) -> Vec<Share> {
    let (mut classed, mut free): (Vec<_>, Vec<_>) = (targets.iter().enumerate())
        .map(|(example, &target)| (top_classes[target as usize], example))
        .partition(|&(class, _)| class > 0);
    classed.sort_unstable();
    let mut classed = &classed[..];
    let share = |shares_left: usize| {
        let mut cut = classed.len().div_ceil(shares_left);
        while cut < classed.len() && classed[cut].0 == classed[cut - 1].0 {
            cut += 1;
        }
        let fill = (classed.len() + free.len()).div_ceil(shares_left).saturating_sub(cut);
        let own = classed.split_off(..cut).unwrap_or_default().iter().copied();
        let filling = free.drain(free.len().saturating_sub(fill)..);
        Share {
            examples: own.chain(filling).map(|(_, example)| example).collect(),
            end_row: classed
                .first()
                .map_or(tree.class_rows(), |next| tree.rows(next.0 as usize).start),
        }
    };
    (1..=shares).rev().map(share).filter(|share| !share.examples.is_empty()).collect()
}
