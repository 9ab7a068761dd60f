//! A network is a list of layers, from the embeddings of a context up to the vector from which the
//! output layer predicts. [`crate::Shape::network`] makes the list, and [`Pass`] runs it.

mod pass;
#[cfg(test)]
mod tests;

use std::any::Any;

use talweg_kernels::{Activation, Cpu};
use talweg_nn::PackedDense;

pub(crate) use self::pass::{Activations, Gradients, Mode, Pass};
use crate::contexts::ContextKind;
use crate::layers::{Blocks, Dense, Layer, PackedLayer};
use crate::parameters::{Floats, Parameters};

/// It holds no weights: those are in [`Parameters`].
pub(crate) struct Network {
    pub context: ContextKind,
    /// How many numbers of its embedding each word gives to a row of the first layer's input.
    pub input_dims: Vec<usize>,
    /// Whether a word's embedding is also its row of the output layer.
    pub ties_embeddings: bool,
    /// Whether the output layer may round its input to int8 in scoring.
    pub root_allows_int8: bool,
    pub layers: Vec<Box<dyn Layer>>,
    /// For each layer that has weights, which of [`Parameters::layers`] they are.
    tensors: Vec<Option<usize>>,
}

impl Network {
    /// It has no layers yet.
    pub fn new(context: ContextKind, input_dims: Vec<usize>) -> Self {
        let (layers, tensors) = Default::default();
        Self {
            context,
            input_dims,
            ties_embeddings: false,
            root_allows_int8: false,
            layers,
            tensors,
        }
    }

    pub fn push(&mut self, layer: impl Layer) {
        let next_tensor = self.tensors.iter().flatten().count();
        self.tensors.push(layer.blocks().map(|_| next_tensor));
        self.layers.push(Box::new(layer));
    }

    /// The layer at `index`, if it is of that kind.
    pub fn layer<L: Layer>(&self, index: usize) -> Option<&L> {
        let layer: &dyn Any = self.layers.get(index)?.as_ref();
        layer.downcast_ref()
    }

    pub fn embedding_dim(&self) -> usize {
        self.input_dims[0]
    }

    /// The size of the vector from which the next word is predicted.
    pub fn output_dim(&self) -> usize {
        self.layers.last().map_or_else(|| self.input_dims.iter().sum(), |layer| layer.outputs())
    }

    /// What a layer on top of the list would read.
    pub fn output_parts(&self) -> Vec<usize> {
        self.layers.last().map_or_else(|| self.input_dims.clone(), |layer| vec![layer.outputs()])
    }

    /// How many numbers its layers carry from one word of a line to the next.
    pub fn state_size(&self) -> usize {
        match self.context {
            ContextKind::Line { .. } => self.layers.iter().map(|layer| layer.state_size()).sum(),
            ContextKind::Window { .. } | ContextKind::WindowInOrder { .. } => 0,
        }
    }

    /// The first softmax of the output layer, which has so many `edges`.
    pub fn root(&self, edges: usize) -> Dense {
        let (inputs, allows_int8) = (self.output_parts(), self.root_allows_int8);
        Dense { inputs, outputs: vec![edges], activation: Activation::Identity, allows_int8 }
    }

    /// The layout of each of [`Parameters::layers`].
    pub fn blocks(&self, root_edges: usize) -> Vec<Blocks> {
        let mut blocks: Vec<_> = self.layers.iter().filter_map(|layer| layer.blocks()).collect();
        blocks.push(self.root(root_edges).layout());
        blocks
    }

    /// Of the layers and the root.
    pub fn weights(&self, root_edges: usize) -> usize {
        self.blocks(root_edges).iter().map(Blocks::weights).sum()
    }

    /// The cost of one word in the layers and the root, which is nearly all of its cost.
    pub fn multiply_adds(&self, root_edges: usize) -> usize {
        let of_layers: usize = self.layers.iter().map(|layer| layer.multiply_adds()).sum();
        of_layers + self.root(root_edges).multiply_adds()
    }

    /// The weights of the layer at `index`, among all the `tensors`.
    fn weights_of<'a>(&self, index: usize, tensors: &'a [impl Floats]) -> &'a [f32] {
        self.tensors[index].map_or(&[], |tensor| &tensors[tensor])
    }
}

/// A network's weights, packed once for scoring.
pub(crate) struct Packed {
    pub cpu: Cpu,
    /// See [`Layer::pack`].
    pub layers: Vec<Option<Box<dyn PackedLayer>>>,
    /// Whether no layer has weights that are left as they were.
    pub is_complete: bool,
    pub root: PackedDense,
}

impl<T: Floats> Parameters<T> {
    pub fn pass<'a>(&'a self, cpu: Cpu, mode: Mode<'a>) -> Pass<'a, T> {
        let embeddings = self.embeddings.rows();
        Pass { cpu, network: &self.network, embeddings, tensors: &self.layers, mode }
    }

    pub fn packed(&self, cpu: Cpu) -> Packed {
        let network = &self.network;
        let mut layers = Vec::new();
        let mut is_complete = true;
        for (index, layer) in network.layers.iter().enumerate() {
            let weights = network.weights_of(index, &self.layers);
            let packed = layer.pack(cpu, weights);
            is_complete &= packed.is_some() || weights.is_empty();
            layers.push(packed);
        }

        let root = network.root(self.tree.root_edges()).packed(cpu, self.root().weights);
        Packed { cpu, layers, is_complete, root }
    }
}
