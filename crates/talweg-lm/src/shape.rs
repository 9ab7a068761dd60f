//! The kind and the sizes of a network. These types are a stored format.

use serde::{Deserialize, Serialize};
use talweg_kernels::Activation;
use talweg_nn::Cell;

use crate::Reach;

pub(crate) const MOST_ORDER: usize = 256;
pub(crate) const MOST_UNITS: usize = 1 << 14;
pub(crate) const MOST_LAYERS: usize = 16;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Architecture {
    #[default]
    Feedforward,
    LogBilinear,
    Recurrent,
    PseudoRecurrent,
}

impl Architecture {
    pub(crate) fn has_cell(self) -> bool {
        matches!(self, Self::Recurrent | Self::PseudoRecurrent)
    }
}

/// The activation of a feed-forward network's hidden layers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Nonlinearity {
    SquaredRelu,
    Relu,
    Tanh,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    #[serde(default)]
    pub arch: Architecture,
    /// How many numbers of its embedding each place of the window gives, the nearest word first. A
    /// recurrent network has one place.
    pub context_dims: Vec<usize>,
    pub hidden: Vec<usize>,
    pub activation: Nonlinearity,
    /// Of the hidden layers, if they are recurrent.
    pub cell: Option<Cell>,
    /// The size of the projection under the output layer, if there is one.
    pub output_dim: Option<usize>,
    /// Whether the first layer takes the maximum over the places of the window, and not their sum.
    #[serde(default)]
    pub max_pooling: bool,
    /// Whether a word's embedding is also its row of the output layer.
    #[serde(default)]
    pub shared_space: bool,
    /// Whether it has learnt to read on from the lines before.
    #[serde(default)]
    pub across_lines: bool,
    /// Whether its text has a source and a target side, each with its own places in the window.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub two_sided: bool,
    /// Whether it is made for [`crate::precomputed`] scoring. Its hidden layers then lie side by side,
    /// and it is their result that is normalised, not the projection.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub self_normalized: bool,
}

impl Shape {
    /// `None` for a recurrent network, whose context has no fixed length.
    pub fn order(&self) -> Option<usize> {
        let places = self.context_dims.len();
        (self.arch != Architecture::Recurrent)
            .then_some(1 + if self.two_sided { places / 2 } else { places })
    }

    pub(crate) fn reach(&self) -> Reach {
        if self.across_lines { Reach::Document } else { Reach::Line }
    }

    pub(crate) fn embedding_dim(&self) -> usize {
        self.context_dims[0]
    }

    /// The embeddings that make one row of the first layer's input.
    pub(crate) fn input_dims(&self) -> &[usize] {
        if self.cell.is_some() { &self.context_dims[..1] } else { &self.context_dims }
    }

    /// The size of the vector from which the next word is predicted.
    pub(crate) fn state_dim(&self) -> usize {
        self.output_dim.or(self.hidden.last().copied()).unwrap_or(0)
    }

    pub(crate) fn is_normalized(&self) -> bool {
        self.output_dim.is_some() && self.arch != Architecture::LogBilinear && !self.self_normalized
    }

    /// The inputs, outputs and activation of each layer, whose tensor is `[inputs + 1, outputs]`.
    /// The last is the tree's root. A recurrent one has its own state and a second bias as inputs.
    pub(crate) fn layers(&self, root_edges: usize) -> Vec<(usize, usize, Activation)> {
        let activation = match self.activation {
            Nonlinearity::SquaredRelu => Activation::SquaredRelu,
            Nonlinearity::Relu => Activation::Relu,
            Nonlinearity::Tanh => Activation::Tanh,
        };
        let mut below: usize = self.input_dims().iter().sum();
        let sizes = self.hidden.iter().copied().chain(self.output_dim).chain([root_edges]);
        let layer = |(index, units)| match (std::mem::replace(&mut below, units), self.cell) {
            (inputs, _) if index >= self.hidden.len() => (inputs, units, Activation::Identity),
            (inputs, Some(cell)) => (inputs + units + 1, cell.gates() * units, Activation::Tanh),
            (inputs, None) => (inputs, units, activation),
        };
        let mut layers: Vec<_> = sizes.enumerate().map(layer).collect();
        if self.self_normalized {
            layers[0].1 *= self.hidden.len();
            layers.drain(1..self.hidden.len());
        }
        layers
    }

    /// Of the layers, the root included.
    pub(crate) fn weights(&self, root_edges: usize) -> usize {
        self.layers(root_edges).iter().map(|(inputs, outputs, _)| inputs * outputs).sum()
    }

    /// The cost of one word in those layers, which is nearly all of its cost.
    pub(crate) fn multiply_adds(&self, root_edges: usize) -> usize {
        let steps = if self.cell.is_some() { self.context_dims.len() } else { 1 };
        let cost = |(index, (inputs, outputs, _))| {
            inputs * outputs * if index < self.hidden.len() { steps } else { 1 }
        };
        self.layers(root_edges).into_iter().enumerate().map(cost).sum()
    }

    pub(crate) fn is_valid(&self) -> bool {
        let mut sizes = self.context_dims.iter().chain(&self.hidden).chain(&self.output_dim);
        (2..=MOST_ORDER).contains(&self.order().unwrap_or(self.context_dims.len() + 1))
            && self.hidden.len() <= MOST_LAYERS
            && self.state_dim() > 0
            && sizes.all(|size| (1..=MOST_UNITS).contains(size))
            && self.context_dims.iter().all(|&dim| dim <= self.embedding_dim())
            && self.cell.is_some() == self.arch.has_cell()
            && self.hidden.is_empty() == (self.arch == Architecture::LogBilinear)
            && (self.arch == Architecture::Feedforward || !(self.max_pooling || self.two_sided))
            && (!self.shared_space || self.state_dim() == self.embedding_dim())
            && (!self.self_normalized || self.can_be_precomputed())
    }

    fn can_be_precomputed(&self) -> bool {
        self.arch == Architecture::Feedforward
            && !(self.max_pooling || self.two_sided)
            && self.hidden.iter().all(|&units| units == self.hidden[0])
    }
}
