//! The class-tree softmax: `log P(w | h) = Σ log softmax(h · rows(node) + biases(node))[edge]`
//! over the path of `w`. The root is one matrix product for the batch; of the other nodes, only
//! those on a target's path are computed.

use std::ops::Range;

use talweg_kernels::{Cpu, RowStep};

use super::ClassTree;
use crate::Dense;

/// Where the backward pass reads the rows below the root, and sends their gradients.
pub trait ClassGradients {
    /// The weights and biases of a node.
    fn node(&self, rows: Range<usize>) -> (&[f32], &[f32]);
    /// Called once for each node in use, after its last read.
    fn accept(&mut self, rows: Range<usize>, weights: &[f32], biases: &[f32]);
}

/// The weights `[class rows, width]` and biases `[class rows]` of all edges below the root.
#[derive(Clone, Copy)]
pub struct ClassTable<'a> {
    pub weights: &'a [f32],
    pub biases: &'a [f32],
}

/// Adjacent rows of the class table, lent to one thread. It steps each node as soon as its
/// gradient is known, while the rows are still in cache.
pub struct ClassRows<'a> {
    pub cpu: Cpu,
    pub step: RowStep,
    pub first_row: usize,
    pub width: usize,
    pub weights: &'a mut [f32],
    pub biases: &'a mut [f32],
    /// The optimiser's state, for the weights and for the biases.
    pub sums: [&'a mut [f32]; 2],
}

impl ClassRows<'_> {
    /// Gives away the rows before `row`, and keeps the rest.
    pub fn split_off_before(&mut self, row: usize) -> Self {
        fn front<'a>(values: &mut &'a mut [f32], count: usize) -> &'a mut [f32] {
            values.split_off_mut(..count).expect("the row is in this range")
        }
        let first_row = std::mem::replace(&mut self.first_row, row);
        let count = row - first_row;
        Self {
            first_row,
            weights: front(&mut self.weights, count * self.width),
            biases: front(&mut self.biases, count),
            sums: self.sums.each_mut().map(|sums| front(sums, count)),
            ..*self
        }
    }
}

impl ClassGradients for ClassRows<'_> {
    fn node(&self, rows: Range<usize>) -> (&[f32], &[f32]) {
        let (start, end) = (rows.start - self.first_row, rows.end - self.first_row);
        (&self.weights[start * self.width..end * self.width], &self.biases[start..end])
    }

    fn accept(&mut self, rows: Range<usize>, weights: &[f32], biases: &[f32]) {
        let (start, end) = (rows.start - self.first_row, rows.end - self.first_row);
        let [weight_sums, bias_sums] = &mut self.sums;
        let rows = &mut self.weights[start * self.width..end * self.width];
        self.cpu.update_rows(self.step, rows, weights, &mut weight_sums[start..end]);
        // Biases hold the words' frequencies, which weight decay must not flatten.
        let step = RowStep { shrink: 0.0, ..self.step };
        self.cpu.update_rows(
            step,
            &mut self.biases[start..end],
            biases,
            &mut bias_sums[start..end],
        );
    }
}

/// One example's passage through a node below the root.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Visit {
    node: usize,
    example: usize,
    /// The edge taken, counted within the node.
    choice: usize,
}

/// The buffers of one thread.
#[derive(Default)]
pub struct TreeSoftmax {
    root_values: Vec<f32>,
    node_values: Vec<f32>,
    visits: Vec<Visit>,
    row_gradients: Vec<f32>,
    bias_gradients: Vec<f32>,
}

impl TreeSoftmax {
    /// The natural-log probability of each of `queries`, which are sorted pairs of a row of
    /// `states [n, width]` and a word. Those of one state share its first softmax.
    pub fn log_probabilities(
        &mut self,
        cpu: Cpu,
        (tree, root, classes): (&ClassTree, Dense, ClassTable),
        states: &[f32],
        queries: &[(usize, u32)],
    ) -> Vec<f32> {
        let width = root.inputs();
        root.forward(cpu, states, &mut self.root_values);
        let mut out = Vec::with_capacity(queries.len());
        for queries in queries.chunk_by(|a, b| a.0 == b.0) {
            let logits = &mut self.root_values[queries[0].0 * root.outputs..][..root.outputs];
            let (first, edge) = (out.len(), tree.root_edge(queries[0].1));
            out.extend(queries.iter().map(|query| logits[tree.root_edge(query.1)] - logits[edge]));
            let of_first = cpu.softmax(logits, edge);
            out[first..].iter_mut().for_each(|difference| *difference += of_first);
        }
        self.list_visits(tree, queries.iter().map(|query| query.1));
        for visit in &self.visits {
            let state = &states[queries[visit.example].0 * width..][..width];
            let node = classes.node(tree, visit.node, width);
            out[visit.example] +=
                node_softmax(cpu, node, state, visit.choice, &mut self.node_values);
        }
        out
    }

    /// The probability of every word, given one `state [width]`.
    pub fn distribution(
        &mut self,
        cpu: Cpu,
        (tree, root, classes): (&ClassTree, Dense, ClassTable),
        state: &[f32],
    ) -> Vec<f64> {
        let mut edges = Vec::new();
        root.forward(cpu, state, &mut edges);
        cpu.softmax(&mut edges, 0);
        for node in 1..tree.nodes() {
            let node = classes.node(tree, node, state.len());
            node_softmax(cpu, node, state, 0, &mut self.node_values);
            edges.extend_from_slice(&self.node_values);
        }
        let along_path = |word| tree.path(word).map(|(_, edge)| f64::from(edges[edge])).product();
        (0..tree.words() as u32).map(along_path).collect()
    }

    /// The root's share of the summed negative log-likelihood. Writes its gradients.
    pub fn root_backward(
        &mut self,
        cpu: Cpu,
        (tree, root): (&ClassTree, Dense),
        (states, targets): (&[f32], &[u32]),
        weight_gradient: &mut Vec<f32>,
        state_gradients: &mut Vec<f32>,
    ) -> f64 {
        root.forward(cpu, states, &mut self.root_values);
        let mut loss = 0.0;
        for (values, &target) in self.root_values.chunks_exact_mut(root.outputs).zip(targets) {
            let edge = tree.root_edge(target);
            loss -= f64::from(cpu.softmax(values, edge));
            values[edge] -= 1.0;
        }
        root.backward(cpu, (states, &[]), &mut self.root_values, weight_gradient, state_gradients);
        loss
    }

    /// The share of the nodes below the root. Adds to `state_gradients`.
    pub fn classes_backward(
        &mut self,
        cpu: Cpu,
        (tree, classes): (&ClassTree, &mut impl ClassGradients),
        (states, targets): (&[f32], &[u32]),
        state_gradients: &mut [f32],
    ) -> f64 {
        let width = states.len() / targets.len();
        self.list_visits(tree, targets.iter().copied());
        let mut loss = 0.0;
        for visits in self.visits.chunk_by(|a, b| a.node == b.node) {
            let rows = tree.rows(visits[0].node);
            let node = classes.node(rows.clone());
            zero(&mut self.row_gradients, rows.len() * width);
            zero(&mut self.bias_gradients, rows.len());
            for visit in visits {
                let place = visit.example * width..(visit.example + 1) * width;
                let (state, slopes) = (&states[place.clone()], &mut self.node_values);
                loss -= f64::from(node_softmax(cpu, node, state, visit.choice, slopes));
                slopes[visit.choice] -= 1.0;
                let state_gradient = &mut state_gradients[place];
                let row_gradients = &mut self.row_gradients;
                cpu.class_logits_backward(node.0, state, slopes, state_gradient, row_gradients);
                cpu.add(&mut self.bias_gradients, slopes);
            }
            classes.accept(rows, &self.row_gradients, &self.bias_gradients);
        }
        loss
    }

    /// Sorted by node, so that each node's rows are fetched from memory once.
    fn list_visits(&mut self, tree: &ClassTree, targets: impl Iterator<Item = u32>) {
        self.visits.clear();
        for (example, target) in targets.enumerate() {
            for (node, edge) in tree.path(target).filter(|&(node, _)| node > 0) {
                self.visits.push(Visit { node, example, choice: edge - tree.edges(node).start });
            }
        }
        self.visits.sort_unstable();
    }
}

impl<'a> ClassTable<'a> {
    fn node(&self, tree: &ClassTree, node: usize, width: usize) -> (&'a [f32], &'a [f32]) {
        let rows = tree.rows(node);
        (&self.weights[rows.start * width..rows.end * width], &self.biases[rows])
    }
}

fn node_softmax(
    cpu: Cpu,
    (weights, biases): (&[f32], &[f32]),
    state: &[f32],
    choice: usize,
    probabilities: &mut Vec<f32>,
) -> f32 {
    probabilities.resize(biases.len(), 0.0);
    cpu.class_logits(weights, biases, state, probabilities);
    cpu.softmax(probabilities, choice)
}

fn zero(buffer: &mut Vec<f32>, length: usize) {
    buffer.clear();
    buffer.resize(length, 0.0);
}
