//! Giving a trained network more units and classes, with its predictions all but unchanged (after Net2Net,
//! Chen et al. 2016). New units start as in a new network, and nothing listens to them yet.

use talweg_nn::tree::ClassTree;

use super::initial::log_masses;
use crate::parameters::Parameters;
use crate::{LmError, Recipe, Shape};

/// New units under a normalisation start this much smaller, so as to leave the others their scale.
const QUIET: f32 = 0.05;

impl Parameters {
    /// `shape` is of the same kind, with no size smaller, and has no shared word space.
    pub(super) fn widened(
        &self,
        shape: Shape,
        masses: &[f64],
        recipe: &Recipe,
    ) -> Result<Self, LmError> {
        let mut new = Self::random((shape, self.tree.clone(), self.sides.clone()), masses, recipe)?;
        let shapes = [&self.shape, &new.shape];
        let [old_parts, new_parts] = shapes.map(|shape| parts(shape, self.tree.root_edges()));
        let normalized = normalized_layer(&self.shape);
        // The same numbers among more zeros are normalised to larger ones.
        let shrink = |layer: usize| match normalized.is_some_and(|own| own + 1 == layer) {
            true => (old_parts[layer].0[0] as f32 / new_parts[layer].0[0] as f32).sqrt(),
            false => 1.0,
        };
        for (layer, (old, weights)) in self.layers.iter().zip(&mut new.layers).enumerate() {
            let ((old_rows, old_columns), (rows, columns)) = (&old_parts[layer], &new_parts[layer]);
            let (width, old_width) = (columns.iter().sum(), old_columns.iter().sum());
            let (kept_columns, mut new_rows): (_, Vec<_>) =
                (places(old_columns, columns), weights.chunks_mut(width).collect());
            for row in &mut new_rows {
                row.iter_mut().for_each(|weight| {
                    *weight *= if normalized == Some(layer) { QUIET } else { 1.0 }
                });
                kept_columns.iter().for_each(|&column| row[column] = 0.0);
            }
            let bias = new_rows.len() - 1;
            for (row, old) in places(old_rows, rows).into_iter().zip(old.chunks(old_width)) {
                let scale = if row == bias { 1.0 } else { shrink(layer) };
                kept_columns
                    .iter()
                    .zip(old)
                    .for_each(|(&column, old)| new_rows[row][column] = scale * old);
            }
        }
        copy_rows(&self.embeddings, &mut new.embeddings, shapes.map(Shape::embedding_dim), 1.0);
        let scale = shrink(self.layers.len() - 1);
        copy_rows(&self.class_weights, &mut new.class_weights, shapes.map(Shape::state_dim), scale);
        new.class_biases.clone_from(&self.class_biases);
        Ok(new)
    }

    /// [`Parameters::replace_tree`] for classes that have been trained. Each new edge also takes the
    /// mean of what its words had learnt below the root, less the mean of the edge above it.
    pub(super) fn replace_trained_tree(&mut self, tree: ClassTree, masses: &[f64]) {
        let (width, edge_masses) = (self.shape.state_dim(), tree.edge_masses(masses));
        let (first_biases, old_roots) = (log_masses(&self.tree, masses), self.tree.root_edges());
        let mut means = vec![vec![0.0; width + 1]; edge_masses.len()];
        for (mass, word) in masses.iter().zip(0..) {
            for (_, old) in self.tree.path(word).filter(|step| step.1 >= old_roots) {
                let row = old - old_roots;
                let bias = self.class_biases[row] - first_biases[old];
                let learnt = self.class_weights[row * width..][..width].iter().chain([&bias]);
                for (_, edge) in tree.path(word) {
                    let share = (mass / edge_masses[edge]) as f32;
                    means[edge]
                        .iter_mut()
                        .zip(learnt.clone())
                        .for_each(|(mean, own)| *mean += share * own);
                }
            }
        }
        self.replace_tree(tree, masses);
        let (tree, roots) = (&self.tree, self.tree.root_edges());
        let root = self.layers.last_mut().expect("every shape has a root layer");
        for (edge, mean) in means.iter().enumerate() {
            if edge < roots {
                root[edge..]
                    .iter_mut()
                    .step_by(roots)
                    .zip(mean)
                    .for_each(|(own, mean)| *own += mean);
            }
            for below in tree.node_below(edge).into_iter().flat_map(|node| tree.edges(node)) {
                let row = below - roots;
                let weights = self.class_weights[row * width..][..width]
                    .iter_mut()
                    .chain([&mut self.class_biases[row]]);
                weights
                    .zip(means[below].iter().zip(mean))
                    .for_each(|(own, (below, above))| *own += below - above);
            }
        }
    }
}

/// The layer whose outputs are normalised.
fn normalized_layer(shape: &Shape) -> Option<usize> {
    if shape.self_normalized {
        Some(0)
    } else {
        shape.is_normalized().then_some(shape.hidden.len())
    }
}

/// The stretches of each layer's rows and columns, each of which grows at its end. A bias is one.
fn parts(shape: &Shape, root_edges: usize) -> Vec<(Vec<usize>, Vec<usize>)> {
    let mut below = shape.input_dims().to_vec();
    let part = |(index, (_, outputs, _)): (usize, (usize, usize, _))| {
        let is_hidden = index < if shape.self_normalized { 1 } else { shape.hidden.len() };
        let units = if is_hidden { shape.hidden[index] } else { outputs };
        let mut rows = std::mem::replace(&mut below, vec![units]);
        rows.push(1);
        if is_hidden && shape.cell.is_some() {
            rows.extend([units, 1]);
        }
        (rows, vec![units; outputs / units])
    };
    shape.layers(root_edges).into_iter().enumerate().map(part).collect()
}

/// Where the `old` stretches' members stand among the `new` ones'.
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
        let plain = Shape {
            arch: Architecture::Feedforward,
            context_dims: vec![dim, dim / 2, 1],
            hidden: vec![3 * dim, 3 * dim],
            activation: Nonlinearity::SquaredRelu,
            cell: None,
            output_dim: Some(dim),
            max_pooling: false,
            shared_space: false,
            across_lines: false,
            two_sided: false,
            self_normalized: false,
        };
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
            tensors
                .flatten()
                .zip(0u16..)
                .for_each(|(own, at)| *own = 0.6 * f32::from(at).powi(2).sin());
            let new = old.widened(shape(variant, 6), &masses, &recipe).unwrap();
            let [old, new] = [old, new].map(|own| own.distribution(&own.packed(cpu), &[3, 9, 20]));
            assert!(old.iter().any(|&own| own > 1.3 / 9.0), "it has learnt nothing: {old:?}");
            for (old, new) in old.iter().zip(new) {
                assert!((new / old - 1.0).abs() < 0.01, "variant {variant}: {new} is not {old}");
            }
        }
    }
}
