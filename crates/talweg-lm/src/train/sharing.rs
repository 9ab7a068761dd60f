//! Keeping each word's embedding and its output row the same.
//!
//! The two are stored apart, each in the layout and with the optimiser that suits its use. After a
//! step both become their mean, so a word's one vector moves by half of each update.

use super::batch::Examples;
use crate::parameters::Parameters;

/// The root has a word in each column, so it is read by whole cache lines.
const COLUMNS_AT_ONCE: usize = 16;

impl Parameters {
    /// After a step on `batch`.
    pub(super) fn rejoin_spaces(&mut self, batch: &Examples) {
        let tree = &self.tree;
        let leaf = |&word: &u32| tree.path(word).next().filter(|&(node, _)| node > 0);
        let read = batch.contexts.words.iter().filter(|&&word| (word as usize) < tree.words());
        let mut nodes: Vec<_> = batch.targets.iter().filter_map(leaf).map(|own| own.0).collect();
        nodes.sort_unstable();
        nodes.dedup();
        let predicted = nodes.into_iter().flat_map(|node| tree.edges(node));
        let edges = read.filter_map(leaf).map(|own| own.1).chain(predicted).collect();
        self.blend(edges, 0.5);
    }

    /// For a new output layer. Separate spaces stay as they are.
    pub(super) fn share_embeddings(&mut self) {
        if !self.network.ties_embeddings {
            return;
        }
        let first = self.tree.root_edges();
        self.blend((first..first + self.tree.class_rows()).collect(), 1.0);
    }

    /// For the words of the root, and of these `edges` below it.
    fn blend(&mut self, edges: Vec<usize>, embedding_share: f32) {
        let Self { network, tree, embeddings, layers, class_weights, .. } = self;
        let (width, columns) = (network.output_dim(), tree.root_edges());
        let blend = |embedding: &mut f32, output: &mut f32| {
            *output += embedding_share * (*embedding - *output);
            *embedding = *output;
        };
        let start = |edge| Some((edge, tree.word_below(edge)? as usize * width));
        for (edge, start) in edges.into_iter().filter_map(start) {
            let row = &mut class_weights[(edge - columns) * width..][..width];
            embeddings[start..].iter_mut().zip(row).for_each(|(own, output)| blend(own, output));
        }
        let root = layers.last_mut().expect("every shape has a root layer");
        for words in (0..columns).filter_map(start).collect::<Vec<_>>().chunks(COLUMNS_AT_ONCE) {
            for (at, row) in root.chunks_mut(columns).take(width).enumerate() {
                for &(edge, start) in words {
                    blend(&mut embeddings[start + at], &mut row[edge]);
                }
            }
        }
    }
}
