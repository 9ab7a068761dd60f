//! Starting weights. A new output layer predicts each word at its frequency.

use std::sync::Arc;

use talweg_nn::random::generator;
use talweg_nn::tree::ClassTree;

use super::Purpose;
use crate::layers::uniform;
use crate::network::Network;
use crate::parameters::Parameters;
use crate::precomputed::Precomputed;
use crate::{Initialization, LmError, Recipe, Result, Shape};

/// It gives a standard deviation of 0.1.
const EMBEDDING_BOUND: f32 = 0.17;

impl Parameters {
    /// `masses` has each word of the vocabulary.
    pub(super) fn random(
        (shape, tree, sides): (Shape, ClassTree, Vec<u8>),
        masses: &[f64],
        recipe: &Recipe,
    ) -> Result<Self> {
        let network = Arc::new(shape.network());
        let (words, width) = (masses.len(), network.embedding_dim());
        check_memory(&network, &tree, words)?;

        let random = &mut generator(recipe.seed, &[Purpose::Weights as u64]);
        let embeddings = match recipe.initialization {
            Initialization::OneVector => uniform(random, width, EMBEDDING_BOUND).repeat(words),
            _ => uniform(random, words * width, EMBEDDING_BOUND),
        };
        let with_weights = network.layers.iter().filter(|layer| layer.blocks().is_some());
        let mut layers: Vec<_> = with_weights.map(|layer| layer.initial_weights(random)).collect();

        let mut root_biases = log_masses(&tree, &masses[..tree.words()]);
        let class_biases = root_biases.split_off(tree.root_edges());
        layers.push([vec![0.0; network.output_dim() * tree.root_edges()], root_biases].concat());
        let class_weights = vec![0.0; tree.class_rows() * network.output_dim()];

        let mut new =
            Self { shape, network, tree, sides, embeddings, layers, class_weights, class_biases };
        new.share_embeddings();
        Ok(new)
    }

    /// New weights, whose embeddings are these prediction vectors at the usual scale.
    pub(super) fn reinitialized(&self, masses: &[f64], recipe: &Recipe) -> Result<Self> {
        let plan = (self.shape.clone(), self.tree.clone(), self.sides.clone());
        let (mut new, vectors) = (Self::random(plan, masses, recipe)?, self.prediction_vectors());
        let mean_square =
            vectors.iter().map(|&own| f64::from(own * own)).sum::<f64>() / vectors.len() as f64;
        if mean_square > 0.0 {
            let scale = EMBEDDING_BOUND / (3.0 * mean_square).sqrt() as f32;
            new.embeddings.iter_mut().zip(vectors).for_each(|(new, own)| *new = scale * own);
        }
        Ok(new)
    }

    /// Changes to another tree, and keeps what the root has learnt: each new edge starts from the
    /// mean of its words' old edges, so those of the shortlist stay as they are.
    pub(super) fn replace_tree(&mut self, tree: ClassTree, masses: &[f64]) {
        let (old_edges, new_edges) = (self.tree.root_edges(), tree.root_edges());
        let (old_masses, new_masses) = (self.tree.edge_masses(masses), tree.edge_masses(masses));
        let mut shares = std::collections::BTreeMap::new();
        for (mass, word) in masses.iter().zip(0..) {
            let (old, new) = (self.tree.root_edge(word), tree.root_edge(word));
            *shares.entry((old, new)).or_insert(0.0) += mass / new_masses[new];
        }

        let width = self.network.output_dim();
        let root = self.layers.last_mut().expect("every shape has a root layer");
        let mut new_root = vec![0.0; (width + 1) * new_edges];
        for (new_row, old_row) in new_root.chunks_mut(new_edges).zip(root.chunks(old_edges)) {
            shares
                .iter()
                .for_each(|(&(old, new), &share)| new_row[new] += share as f32 * old_row[old]);
        }
        for ((old, new), share) in shares {
            let growth = (new_masses[new] / old_masses[old]).ln();
            new_root[width * new_edges + new] += (share * growth) as f32;
        }
        *root = new_root;
        self.class_biases = log_masses(&tree, masses).split_off(new_edges);
        self.class_weights = vec![0.0; tree.class_rows() * width];
        self.tree = tree;
        self.share_embeddings();
    }
}

/// The log of each edge's share of its node's mass.
pub(super) fn log_masses(tree: &ClassTree, masses: &[f64]) -> Vec<f32> {
    let masses = tree.edge_masses(masses);
    let of_node = |node| {
        let masses = &masses[tree.edges(node)];
        let total: f64 = masses.iter().sum();
        masses.iter().map(move |mass| (mass / total).ln() as f32)
    };
    (0..tree.nodes()).flat_map(of_node).collect()
}

/// A failed allocation would abort the program, so ask first for about what training holds: the
/// tables and their best copy, and several copies of the dense layers.
fn check_memory(network: &Network, tree: &ClassTree, words: usize) -> Result<()> {
    let tables = words * network.embedding_dim() + tree.class_rows() * network.output_dim();
    let dense = network.weights(tree.root_edges());
    let fast = Precomputed::size_in_bytes(network, words);
    let needed = 2 * tables + 6 * dense + fast / size_of::<f32>();
    Vec::<f32>::new().try_reserve_exact(needed).map_err(|_| LmError::TooLarge(tables + dense))
}
