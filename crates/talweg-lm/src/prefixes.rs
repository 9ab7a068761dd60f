//! Scoring sentences that start alike, as the hypotheses of an N-best list do. A recurrent network
//! reads each distinct prefix once.

use rayon::prelude::*;
use talweg_text::Vocabulary;

use crate::{Engine, LanguageModel, State};

/// Enough to fill the matmuls of each step, while the states stay in the cache.
const SENTENCES_IN_A_TASK: usize = 1000;

impl LanguageModel {
    /// The natural-log probability of each of `ids`, which are whole sentences with their
    /// end-of-sentence tokens. Runs on the current pool.
    pub(crate) fn log_probabilities_by_prefix(&self, engine: &Engine, ids: &[u32]) -> Vec<f32> {
        let sentences: Vec<_> = ids.split_inclusive(|&id| id == Vocabulary::END).collect();
        let tasks = sentences.par_chunks(SENTENCES_IN_A_TASK).with_max_len(1);
        tasks.flat_map_iter(|own| self.walk_prefixes(engine, own)).flatten_iter().collect()
    }

    /// Walks the prefix tree of the `sentences` a level at a time.
    fn walk_prefixes(&self, engine: &Engine, sentences: &[&[u32]]) -> Vec<Vec<f32>> {
        let mut log_probs = vec![Vec::new(); sentences.len()];
        // In this order, sentences with the same prefix are neighbours at every level.
        let mut order = Vec::from_iter(0..sentences.len());
        order.sort_unstable_by_key(|&sentence| sentences[sentence]);

        let mut nodes = vec![(&order[..], State::sentence_start())];
        for depth in 0.. {
            let word = |sentence: usize| sentences[sentence][depth];
            let mut branches = Vec::new();
            for (below, state) in &nodes {
                let groups = below.chunk_by(|&a, &b| word(a) == word(b));
                branches.extend(groups.map(|group| (group, (state, word(group[0])))));
            }
            let (groups, steps): (Vec<_>, Vec<_>) = branches.into_iter().unzip();

            let mut next = Vec::with_capacity(groups.len());
            for (group, (log_prob, state)) in
                groups.into_iter().zip(self.step_batch(engine, &steps))
            {
                group.iter().for_each(|&sentence| log_probs[sentence].push(log_prob));
                if sentences[group[0]].len() > depth + 1 {
                    next.push((group, state));
                }
            }
            nodes = next;
            if nodes.is_empty() {
                break;
            }
        }
        log_probs
    }
}
