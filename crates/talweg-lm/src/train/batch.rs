//! Drawing a step's examples, and sharing them out among threads.

use rayon::prelude::*;
use talweg_nn::random::{Shuffle, generator};
use talweg_nn::tree::ClassTree;

use super::Purpose;
use super::corpus::Corpus;
use super::unknown::UnknownWords;
use crate::feedforward::push_context;

/// Each piece has its own generator, so the examples do not depend on the number of threads.
const PIECE: usize = 128;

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
    pub context_length: usize,
    pub seed: u64,
}

impl Sampler<'_> {
    /// The examples numbered `first..first + count`. Each epoch visits every token once, in an
    /// order of its own.
    pub fn draw(&self, first: u64, count: usize) -> Examples {
        let pieces: Vec<_> = (0..count.div_ceil(PIECE))
            .into_par_iter()
            .map(|piece| piece * PIECE)
            .map(|offset| self.draw_piece(first + offset as u64, PIECE.min(count - offset)))
            .collect();
        let mut examples = Examples::default();
        for piece in pieces {
            examples.windows.extend(piece.windows);
            examples.targets.extend(piece.targets);
        }
        examples
    }

    fn draw_piece(&self, first: u64, count: usize) -> Examples {
        let tokens = self.corpus.train_tokens as u64;
        let order = |epoch| {
            Shuffle::new(tokens, &mut generator(self.seed, &[Purpose::Order as u64, epoch]))
        };
        let mut shuffle = order(first / tokens);
        let position = |number: u64| {
            if number.is_multiple_of(tokens) {
                shuffle = order(number / tokens);
            }
            self.corpus.train_position(shuffle.at(number % tokens) as usize)
        };
        let positions: Vec<_> = (first..first + count as u64).map(position).collect();

        // A loop of loads alone lets their cache misses overlap.
        let ids = &self.corpus.ids;
        let mut targets: Vec<_> = positions.iter().map(|&position| ids[position]).collect();
        let mut windows = Vec::with_capacity(count * self.context_length);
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
