//! Giving a trained network more units and classes, with its predictions all but unchanged (after Net2Net,
//! Chen et al. 2016). New units start as in a new network, and nothing listens to them yet.

use talweg_nn::tree::ClassTree;

use super::initial::log_masses;
use crate::layers::Blocks;
use crate::network::Network;
use crate::parameters::Parameters;
use crate::{Recipe, Result, Shape};

/// New units under a normalisation start this much smaller, so as to leave the others their scale.
const QUIET: f32 = 0.05;

impl Parameters {
    /// `shape` is of the same kind, with no size smaller, and has no shared word space.
    pub(super) fn widened(&self, shape: Shape, masses: &[f64], recipe: &Recipe) -> Result<Self> {
        let mut new = Self::random((shape, self.tree.clone(), self.sides.clone()), masses, recipe)?;
        let networks = [&*self.network, &*new.network];
        let [old_blocks, new_blocks] = networks.map(|own| own.blocks(self.tree.root_edges()));
        let scales = scales(networks);

        for (tensor, weights) in new.layers.iter_mut().enumerate() {
            let blocks = [&old_blocks[tensor], &new_blocks[tensor]];
            copy_blocks(&self.layers[tensor], weights, blocks, scales[tensor]);
        }

        let (of_root, widths) = (scales[scales.len() - 1].old, networks.map(Network::output_dim));
        copy_rows(&self.embeddings, &mut new.embeddings, networks.map(Network::embedding_dim), 1.0);
        copy_rows(&self.class_weights, &mut new.class_weights, widths, of_root);
        new.class_biases.clone_from(&self.class_biases);
        Ok(new)
    }

    /// [`Parameters::replace_tree`] for classes that have been trained. Each new edge also takes the
    /// mean of what its words had learnt below the root, less the mean of the edge above it.
    pub(super) fn replace_trained_tree(&mut self, tree: ClassTree, masses: &[f64]) {
        let (width, edge_masses) = (self.network.output_dim(), tree.edge_masses(masses));
        let (first_biases, old_roots) = (log_masses(&self.tree, masses), self.tree.root_edges());
        let mut means = vec![vec![0.0; width + 1]; edge_masses.len()];
        for (mass, word) in masses.iter().zip(0..) {
            for (_, old) in self.tree.path(word).filter(|step| step.1 >= old_roots) {
                let row = old - old_roots;
                let bias = self.class_biases[row] - first_biases[old];
                let learnt = self.class_weights[row * width..][..width].iter().chain([&bias]);
                for (_, edge) in tree.path(word) {
                    let share = (mass / edge_masses[edge]) as f32;
                    for (mean, own) in means[edge].iter_mut().zip(learnt.clone()) {
                        *mean += share * own;
                    }
                }
            }
        }
        self.replace_tree(tree, masses);
        let (tree, roots) = (&self.tree, self.tree.root_edges());
        let root = self.layers.last_mut().expect("every shape has a root layer");
        for (edge, mean) in means.iter().enumerate() {
            if edge < roots {
                let column = root[edge..].iter_mut().step_by(roots);
                column.zip(mean).for_each(|(own, mean)| *own += mean);
            }
            for below in tree.node_below(edge).into_iter().flat_map(|node| tree.edges(node)) {
                let row = below - roots;
                let weights = self.class_weights[row * width..][..width].iter_mut();
                let weights = weights.chain([&mut self.class_biases[row]]);
                for (own, (below, above)) in weights.zip(means[below].iter().zip(mean)) {
                    *own += below - above;
                }
            }
        }
    }
}

/// What the weights of one tensor are multiplied by.
#[derive(Clone, Copy)]
struct Scales {
    old: f32,
    new: f32,
}

/// For each tensor, the root's included.
fn scales([old, new]: [&Network; 2]) -> Vec<Scales> {
    const UNCHANGED: Scales = Scales { old: 1.0, new: 1.0 };
    let mut scales: Vec<Scales> = Vec::new();
    let mut next = UNCHANGED;

    for (old, new) in old.layers.iter().zip(&new.layers) {
        if new.blocks().is_some() {
            scales.push(std::mem::replace(&mut next, UNCHANGED));
        }
        if new.normalizes() {
            if let Some(below) = scales.last_mut() {
                below.new = QUIET;
            }
            // The same numbers among more zeros are normalised to larger ones.
            next.old = (old.outputs() as f32 / new.outputs() as f32).sqrt();
        }
    }

    scales.push(next);
    scales
}

/// Puts the `old` tensor into the `new` one, block by block. Old units get nothing from new ones.
fn copy_blocks(old: &[f32], new: &mut [f32], [from, to]: [&Blocks; 2], scales: Scales) {
    let old_columns = places(&from.columns, &to.columns);
    let [rows, width] = to.dims();

    for row in new.chunks_mut(width) {
        row.iter_mut().for_each(|weight| *weight *= scales.new);
        old_columns.iter().for_each(|&column| row[column] = 0.0);
    }

    for (row, old) in places(&from.rows, &to.rows).into_iter().zip(old.chunks(old_columns.len())) {
        let is_bias = row == rows - 1;
        let scale = if is_bias { 1.0 } else { scales.old };
        for (&column, old) in old_columns.iter().zip(old) {
            new[row * width + column] = scale * old;
        }
    }
}

/// Where the `old` blocks' members stand among the `new` ones'.
fn places(old: &[usize], new: &[usize]) -> Vec<usize> {
    let spans = talweg_nn::graph::spans(new).into_iter().zip(old);
    spans.flat_map(|(span, &length)| span.take(length)).collect()
}

fn copy_rows(old: &[f32], new: &mut [f32], widths: [usize; 2], scale: f32) {
    for (old, new) in old.chunks(widths[0]).zip(new.chunks_mut(widths[1])) {
        new.iter_mut().zip(old).for_each(|(new, old)| *new = scale * old);
    }
}

#[cfg(test)]
mod tests {
    use talweg_kernels::{Cpu, Precision};

    use super::*;
    use crate::train::classes::frequency_tree;
    use crate::{Architecture, Cell, Nonlinearity};

    fn shape(variant: usize, dim: usize) -> Shape {
        let plain =
            Shape::plain(vec![dim, dim / 2, 1], vec![3 * dim; 2], Nonlinearity::SquaredRelu, dim);
        let (arch, cell) = (Architecture::Recurrent, Some(Cell::Gru));
        match variant {
            0 => plain,
            1 => Shape { output_dim: None, activation: Nonlinearity::Tanh, ..plain },
            2 => Shape { self_normalized: true, ..plain },
            _ => Shape { arch, cell, context_dims: vec![dim], ..plain },
        }
    }

    #[test]
    fn a_wider_network_of_any_kind_predicts_as_before() {
        let (masses, cpu) = (vec![1.0; 30], Cpu::best(Precision::F32));
        let recipe = Recipe { shortlist: 5, classes: 4, ..Recipe::default() };
        for variant in 0..4 {
            let plan = (shape(variant, 4), frequency_tree(&recipe, &masses), Vec::new());
            let mut old = Parameters::random(plan, &masses, &recipe).unwrap();
            let tensors =
                old.layers.iter_mut().chain([&mut old.embeddings, &mut old.class_weights]);
            for (own, at) in tensors.flatten().zip(0u16..) {
                *own = 0.6 * f32::from(at).powi(2).sin();
            }
            let new = old.widened(shape(variant, 6), &masses, &recipe).unwrap();
            let [old, new] = [old, new].map(|own| {
                let packed = own.packed(cpu);
                let (output, _) = own.step(&packed, &[(&[0, 3, 9, 20, 0], &[])]);
                own.distribution(&packed, &output)
            });
            assert!(old.iter().any(|&own| own > 1.3 / 9.0), "it has learnt nothing: {old:?}");
            for (old, new) in old.iter().zip(new) {
                assert!((new / old - 1.0).abs() < 0.01, "variant {variant}: {new} is not {old}");
            }
        }
    }
}
