//! Running the network over positions in a text of ids, in batches and on all threads.

use std::cell::RefCell;

use foldhash::{HashMap, HashMapExt};
use rayon::prelude::*;
use talweg_kernels::Cpu;
use talweg_nn::tree::TreeSoftmax;

use crate::feedforward::{Activations, FeedForward, NO_DROPOUT, push_context};
use crate::parameters::{Floats, Parameters};

/// Enough rows to repay packing the weights, and few enough to stay in cache.
const BATCH: usize = 512;

thread_local! {
    /// Kept between calls, to spare page faults.
    static BUFFERS: RefCell<(Activations, TreeSoftmax)> = RefCell::default();
}

impl<T: Floats> Parameters<T> {
    /// The natural-log probability of the word at each of `positions`. Each distinct context is
    /// computed once. Runs on the current pool.
    pub fn log_probabilities(&self, cpu: Cpu, ids: &[u32], positions: &[usize]) -> Vec<f32> {
        let windows = self.windows(ids, positions);
        let mut numbers = HashMap::with_capacity(positions.len());
        let (mut contexts, mut asked) = (Vec::new(), Vec::with_capacity(positions.len()));
        for (window, &position) in windows.chunks(self.shape.order() - 1).zip(positions) {
            let number = *numbers.entry(window).or_insert_with(|| {
                contexts.push(window);
                contexts.len() - 1
            });
            asked.push((number, ids[position]));
        }
        let mut queries = asked.clone();
        queries.par_sort_unstable();
        queries.dedup();

        let output = (&self.tree, self.dense_layers().1, self.class_table());
        let batches: Vec<_> = queries.chunk_by(|a, b| a.0 / BATCH == b.0 / BATCH).collect();
        let score = |(contexts, queries): (&[&[u32]], &[(usize, u32)])| {
            let queries: Vec<_> =
                queries.iter().map(|&(number, word)| (number % BATCH, word)).collect();
            self.with_states(cpu, &contexts.concat(), |states, softmax| {
                softmax.log_probabilities(cpu, output, states, &queries)
            })
        };
        let batches = contexts.par_chunks(BATCH).zip(batches).with_max_len(1);
        let scores = batches.map(score).collect::<Vec<_>>().concat();
        asked
            .par_iter()
            .map(|query| scores[queries.partition_point(|other| other < query)])
            .collect()
    }

    /// The state `[state dim]` before each of `positions`. Runs on the current pool.
    pub fn states(&self, cpu: Cpu, ids: &[u32], positions: &[usize]) -> Vec<f32> {
        let batch = |positions| {
            self.with_states(cpu, &self.windows(ids, positions), |states, _| states.to_vec())
        };
        positions.par_chunks(BATCH).map(batch).collect::<Vec<_>>().concat()
    }

    /// The probability of each word coming after `ids`.
    pub fn distribution(&self, cpu: Cpu, ids: &[u32]) -> Vec<f64> {
        let output = (&self.tree, self.dense_layers().1, self.class_table());
        self.with_states(cpu, &self.windows(ids, &[ids.len()]), |state, softmax| {
            softmax.distribution(cpu, output, state)
        })
    }

    fn windows(&self, ids: &[u32], positions: &[usize]) -> Vec<u32> {
        let length = self.shape.order() - 1;
        let mut windows = Vec::with_capacity(positions.len() * length);
        positions.iter().for_each(|&position| push_context(ids, position, length, &mut windows));
        windows
    }

    fn with_states<R>(
        &self,
        cpu: Cpu,
        windows: &[u32],
        then: impl FnOnce(&[f32], &mut TreeSoftmax) -> R,
    ) -> R {
        let (shape, embeddings, layers) = (&self.shape, &*self.embeddings, &self.dense_layers().0);
        let network = FeedForward { cpu, shape, embeddings, layers, dropout: NO_DROPOUT };
        BUFFERS.with_borrow_mut(|(kept, softmax)| then(network.forward(windows, kept), softmax))
    }
}
