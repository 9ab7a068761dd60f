//! The class tree of a structured output layer (SOUL), and its softmax.
//!
//! Each *node* is one softmax over its *edges*. An edge leads to a word or to another node, and a
//! word's probability is the product along its path (equation 7 of Le's thesis). Node 0 is the
//! root, which holds the shortlist words and the top classes.

mod softmax;

use std::ops::Range;

pub use softmax::{ClassGradients, ClassRows, ClassTable, TreeSoftmax};

/// A tree as it is built, before numbering.
#[derive(Clone, Debug)]
pub enum Branch {
    Word(u32),
    Class(Vec<Branch>),
}

/// Nodes are numbered depth first and edges node by node, so all that lies under one top class is
/// adjacent. That lets threads share out the classes without locks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClassTree {
    /// The first edge of each node, and the number of edges.
    starts: Vec<u32>,
    /// Where each edge leads: a word's id, or the number of words plus a node.
    ends: Vec<u32>,
    /// The inverse of `ends`. The root has no entry that means anything.
    edge_into: Vec<u32>,
    edge_nodes: Vec<u32>,
    words: usize,
}

impl ClassTree {
    /// Numbers the root's branches. They must hold each of the ids `0..words` once.
    pub fn new(root: &[Branch], words: usize) -> Self {
        let (mut starts, mut ends) = (Vec::new(), Vec::new());
        number(root, words, &mut starts, &mut ends);
        starts.push(ends.len() as u32);
        Self::from_parts(starts, ends, words).expect("each word is in one class, and none is empty")
    }

    /// Checks the stored form, which [`ClassTree::parts`] gives.
    pub fn from_parts(starts: Vec<u32>, ends: Vec<u32>, words: usize) -> Option<Self> {
        let nodes = starts.len().checked_sub(1).filter(|&nodes| nodes > 0)?;
        let tiles_the_edges = starts[0] == 0
            && starts[nodes] as usize == ends.len()
            && starts.is_sorted_by(|a, b| a < b)
            && ends.len() == words + nodes - 1;
        if !tiles_the_edges {
            return None;
        }
        let mut edge_into = vec![u32::MAX; words + nodes];
        let mut edge_nodes = Vec::with_capacity(ends.len());
        for node in 0..nodes {
            for edge in starts[node]..starts[node + 1] {
                let end = ends[edge as usize] as usize;
                let leads_back = (words..=words + node).contains(&end);
                if std::mem::replace(edge_into.get_mut(end)?, edge) != u32::MAX || leads_back {
                    return None;
                }
                edge_nodes.push(node as u32);
            }
        }
        let tree = Self { starts, ends, edge_into, edge_nodes, words };
        tree.is_depth_first().then_some(tree)
    }

    fn is_depth_first(&self) -> bool {
        let mut waiting = vec![0];
        (0..self.nodes()).all(|node| {
            let next = waiting.pop();
            waiting.extend(self.edges(node).rev().filter_map(|edge| self.node_below(edge)));
            next == Some(node)
        })
    }

    /// The inverse of [`ClassTree::new`], for `node` 0.
    pub fn branches(&self, node: usize) -> Vec<Branch> {
        let branch = |edge| match self.node_below(edge) {
            Some(below) => Branch::Class(self.branches(below)),
            None => Branch::Word(self.ends[edge]),
        };
        self.edges(node).map(branch).collect()
    }

    pub fn parts(&self) -> (&[u32], &[u32]) {
        (&self.starts, &self.ends)
    }

    pub fn words(&self) -> usize {
        self.words
    }

    pub fn nodes(&self) -> usize {
        self.starts.len() - 1
    }

    /// The size of the first softmax.
    pub fn root_edges(&self) -> usize {
        self.starts[1] as usize
    }

    /// The number of edges below the root: each has a row in the class table.
    pub fn class_rows(&self) -> usize {
        self.ends.len() - self.root_edges()
    }

    pub fn edges(&self, node: usize) -> Range<usize> {
        self.starts[node] as usize..self.starts[node + 1] as usize
    }

    /// The rows of the class table for a node other than the root.
    pub fn rows(&self, node: usize) -> Range<usize> {
        let edges = self.edges(node);
        edges.start - self.root_edges()..edges.end - self.root_edges()
    }

    /// The node that an edge leads to, or `None` if it leads to a word.
    pub fn node_below(&self, edge: usize) -> Option<usize> {
        (self.ends[edge] as usize).checked_sub(self.words)
    }

    /// The word that an edge leads to, or `None` if it leads to a node.
    pub fn word_below(&self, edge: usize) -> Option<u32> {
        Some(self.ends[edge]).filter(|&end| (end as usize) < self.words)
    }

    /// The (node, edge) pairs from a word up to the root.
    pub fn path(&self, word: u32) -> impl Iterator<Item = (usize, usize)> {
        let step_into = |end: usize| {
            let edge = self.edge_into[end] as usize;
            (self.edge_nodes[edge] as usize, edge)
        };
        std::iter::successors(Some(step_into(word as usize)), move |&(node, _)| {
            (node > 0).then(|| step_into(self.words + node))
        })
    }

    /// The edge of the root under which a word lies.
    pub fn root_edge(&self, word: u32) -> usize {
        self.path(word).fold(0, |_, (_, edge)| edge)
    }

    /// The node of a word's top class, or `None` for a word of the shortlist.
    pub fn top_class(&self, word: u32) -> Option<usize> {
        self.node_below(self.root_edge(word))
    }

    /// The most softmaxes on the way to any word.
    pub fn depth(&self) -> usize {
        (0..self.words as u32).map(|word| self.path(word).count()).max().unwrap_or(0)
    }

    /// For each edge, the sum of `masses [words]` over the words under it.
    pub fn edge_masses(&self, masses: &[f64]) -> Vec<f64> {
        let mut totals = vec![0.0; self.ends.len()];
        for (word, mass) in masses.iter().enumerate() {
            self.path(word as u32).for_each(|(_, edge)| totals[edge] += mass);
        }
        totals
    }
}

fn number(branches: &[Branch], words: usize, starts: &mut Vec<u32>, ends: &mut Vec<u32>) {
    let first = ends.len();
    starts.push(first as u32);
    ends.resize(first + branches.len(), 0);
    for (edge, branch) in (first..).zip(branches) {
        match branch {
            Branch::Word(word) => ends[edge] = *word,
            Branch::Class(members) => {
                ends[edge] = (words + starts.len()) as u32;
                number(members, words, starts, ends);
            }
        }
    }
}
