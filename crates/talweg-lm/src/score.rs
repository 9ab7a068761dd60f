//! Running the network over positions in a text of ids, in batches and on all threads.

use std::cell::RefCell;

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
    /// The natural-log probability of the word at each of `positions`. Runs on the current pool.
    pub fn log_probabilities(&self, cpu: Cpu, ids: &[u32], positions: &[usize]) -> Vec<f32> {
        let mut scores = vec![0.0; positions.len()];
        let output = (&self.tree, self.dense_layers().1, self.class_table());
        let batches = scores.par_chunks_mut(BATCH).zip(positions.par_chunks(BATCH));
        batches.with_max_len(1).for_each(|(scores, positions)| {
            let targets: Vec<_> = positions.iter().map(|&position| ids[position]).collect();
            self.with_states(cpu, ids, positions, |states, softmax| {
                softmax.log_probabilities(cpu, output, states, &targets, scores);
            });
        });
        scores
    }

    /// The state `[state dim]` before each of `positions`. Runs on the current pool.
    pub fn states(&self, cpu: Cpu, ids: &[u32], positions: &[usize]) -> Vec<f32> {
        let batch = |positions| self.with_states(cpu, ids, positions, |states, _| states.to_vec());
        positions.par_chunks(BATCH).map(batch).collect::<Vec<_>>().concat()
    }

    /// The probability of each word coming after `ids`.
    pub fn distribution(&self, cpu: Cpu, ids: &[u32]) -> Vec<f64> {
        let output = (&self.tree, self.dense_layers().1, self.class_table());
        self.with_states(cpu, ids, &[ids.len()], |state, softmax| {
            softmax.distribution(cpu, output, state)
        })
    }

    fn with_states<R>(
        &self,
        cpu: Cpu,
        ids: &[u32],
        positions: &[usize],
        then: impl FnOnce(&[f32], &mut TreeSoftmax) -> R,
    ) -> R {
        let (shape, embeddings, layers) = (&self.shape, &*self.embeddings, &self.dense_layers().0);
        let network = FeedForward { cpu, shape, embeddings, layers, dropout: NO_DROPOUT };
        let length = shape.order() - 1;
        let mut windows = Vec::with_capacity(positions.len() * length);
        positions.iter().for_each(|&position| push_context(ids, position, length, &mut windows));
        BUFFERS.with_borrow_mut(|(kept, softmax)| then(network.forward(&windows, kept), softmax))
    }
}
