//! Running a network over positions in a text of ids, in batches and on all threads.

use std::cell::RefCell;

use foldhash::{HashMap, HashMapExt};
use rayon::prelude::*;
use talweg_kernels::Cpu;
use talweg_nn::tree::TreeSoftmax;

use crate::Architecture;
use crate::contexts::{Contexts, Windows, lead_in, starts_document, starts_line};
use crate::network::{Activations, Network};
use crate::parameters::{Floats, Parameters};

/// Enough rows to repay packing the weights, and few enough to stay in cache.
const BATCH: usize = 512;
/// Bounds the memory of a first softmax that has the whole vocabulary.
const MOST_LOGITS: usize = 1 << 24;
/// A recurrent network reads about this many words at once, so that each step has many lines.
const SEQUENCE_BATCH: usize = 2048;
/// It reads a longer line in pieces, each with a lead-in, so that memory does not grow with it.
const PIECE: usize = 256;
/// The words that it reads for a state that only has to describe the next one roughly.
const ROUGH_WINDOW: usize = 4;

/// What a word's probability may depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Line,
    /// The end of the lines before it too, back to an empty one.
    Document,
}

thread_local! {
    /// Kept between calls, to spare page faults.
    static BUFFERS: RefCell<(Activations, TreeSoftmax)> = RefCell::default();
}

impl<T: Floats> Parameters<T> {
    /// The natural-log probability of the word at each of the ascending `positions`. Runs on the
    /// current pool.
    pub fn log_probabilities(
        &self,
        (cpu, reach): (Cpu, Reach),
        ids: &[u32],
        positions: &[usize],
    ) -> Vec<f32> {
        if self.shape.arch != Architecture::Recurrent {
            return self.by_windows(cpu, ids, positions);
        }
        let score = |(contexts, positions): &(Contexts, &[usize])| {
            self.with_states(cpu, contexts, |states, softmax| {
                let states = states.chunks(self.batch() * self.shape.state_dim());
                let score = |(states, positions): (_, &[usize])| {
                    let queries: Vec<_> = positions.iter().map(|&at| ids[at]).enumerate().collect();
                    softmax.log_probabilities(cpu, self.output_layer(), states, &queries)
                };
                states.zip(positions.chunks(self.batch())).flat_map(score).collect::<Vec<_>>()
            })
        };
        let batches = self.sequences(reach, ids, positions);
        batches.par_iter().with_max_len(1).map(score).collect::<Vec<_>>().concat()
    }

    /// Each distinct context is computed once.
    fn by_windows(&self, cpu: Cpu, ids: &[u32], positions: &[usize]) -> Vec<f32> {
        let (windows, batch) = (self.read_windows(ids, positions), self.batch());
        let mut numbers = HashMap::with_capacity(positions.len());
        let (mut distinct, mut asked) = (Vec::new(), Vec::with_capacity(positions.len()));
        for (window, &position) in windows.chunks(self.windows().length).zip(positions) {
            let number = *numbers.entry(window).or_insert_with(|| {
                distinct.push(window);
                distinct.len() - 1
            });
            asked.push((number, ids[position]));
        }
        let mut queries = asked.clone();
        queries.par_sort_unstable();
        queries.dedup();

        let output = self.output_layer();
        let batches: Vec<_> = queries.chunk_by(|a, b| a.0 / batch == b.0 / batch).collect();
        let score = |(windows, queries): (&[&[u32]], &[(usize, u32)])| {
            let queries: Vec<_> =
                queries.iter().map(|&(number, word)| (number % batch, word)).collect();
            self.with_states(cpu, &self.contexts_of(windows.iter().copied()), |states, softmax| {
                softmax.log_probabilities(cpu, output, states, &queries)
            })
        };
        let batches = distinct.par_chunks(batch).zip(batches).with_max_len(1);
        let scores = batches.map(score).collect::<Vec<_>>().concat();
        asked
            .par_iter()
            .map(|query| scores[queries.partition_point(|other| other < query)])
            .collect()
    }

    /// Batches for a recurrent network, each with the positions that it predicts.
    fn sequences<'a>(
        &self,
        reach: Reach,
        ids: &[u32],
        mut positions: &'a [usize],
    ) -> Vec<(Contexts, &'a [usize])> {
        let reads_on = reach == Reach::Document && self.shape.across_lines;
        let is_start = if reads_on { starts_document } else { starts_line };
        let (mut batches, mut piece, mut scanned) = (Vec::new(), 0, 0);
        let mut piece_of = |position: usize| {
            for at in std::mem::replace(&mut scanned, position + 1)..=position {
                piece = if starts_line(ids, at) || at == piece + PIECE { at } else { piece };
            }
            piece
        };
        let pieces: Vec<_> = positions.iter().map(|&position| piece_of(position)).collect();
        let mut pieces = pieces.chunk_by(|a, b| a == b);
        while !positions.is_empty() {
            let mut contexts = Contexts::default();
            while contexts.words.len() < SEQUENCE_BATCH
                && let Some(same) = pieces.next()
            {
                let own = &positions[contexts.rows.len()..][..same.len()];
                contexts.push_sequence(ids, lead_in(ids, same[0], is_start), own);
            }
            let (own, rest) = positions.split_at(contexts.rows.len());
            batches.push((contexts, own));
            positions = rest;
        }
        batches
    }

    /// The state `[state dim]` before each of `positions`. Runs on the current pool.
    pub fn rough_states(&self, cpu: Cpu, ids: &[u32], positions: &[usize]) -> Vec<f32> {
        let batch = |positions| {
            let windows = self.read_windows(ids, positions);
            let contexts = self.contexts_of(windows.chunks(self.windows().length));
            self.with_states(cpu, &contexts, |states, _| states.to_vec())
        };
        positions.par_chunks(BATCH).map(batch).collect::<Vec<_>>().concat()
    }

    /// The probability of each word of the tree coming after `ids`.
    pub fn distribution(&self, cpu: Cpu, ids: &[u32]) -> Vec<f64> {
        let contexts = match self.shape.arch {
            Architecture::Recurrent => self.sequences(Reach::Line, ids, &[ids.len()]).remove(0).0,
            _ => self.contexts_of([&self.read_windows(ids, &[ids.len()])[..]]),
        };
        self.with_states(cpu, &contexts, |state, softmax| {
            softmax.distribution(cpu, self.output_layer(), state)
        })
    }

    pub fn windows(&self) -> Windows<'_> {
        let length = self.shape.order().map_or(ROUGH_WINDOW, |_| self.shape.context_dims.len());
        Windows { length, sides: &self.sides }
    }

    pub fn read_windows(&self, ids: &[u32], positions: &[usize]) -> Vec<u32> {
        let reader = self.windows();
        let mut windows = Vec::with_capacity(positions.len() * reader.length);
        positions.iter().for_each(|&position| reader.push(ids, position, &mut windows));
        windows
    }

    fn contexts_of<'a>(&self, windows: impl IntoIterator<Item = &'a [u32]>) -> Contexts {
        let mut contexts = Contexts::default();
        windows.into_iter().for_each(|window| contexts.push_window(&self.shape, window));
        contexts
    }

    fn batch(&self) -> usize {
        (MOST_LOGITS / self.tree.root_edges()).clamp(16, BATCH)
    }

    fn with_states<R>(
        &self,
        cpu: Cpu,
        contexts: &Contexts,
        then: impl FnOnce(&[f32], &mut TreeSoftmax) -> R,
    ) -> R {
        let (shape, embeddings, layers) = (&self.shape, &*self.embeddings, &self.dense_layers().0);
        let network = Network { cpu, shape, embeddings, layers, dropout: None };
        BUFFERS.with_borrow_mut(|(kept, softmax)| then(network.forward(contexts, kept), softmax))
    }
}
