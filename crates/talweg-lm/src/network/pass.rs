//! Running a list of layers forwards and backwards, on one thread.

use talweg_kernels::{Cpu, Dropout};
use talweg_nn::{RowGradients, Rows, gather_windows};

use super::Network;
use crate::contexts::Contexts;
use crate::layers::{Call, LayerGradients, PackedLayer, Saved};
use crate::parameters::Floats;

/// A network with its weights.
pub(crate) struct Pass<'a, T> {
    pub cpu: Cpu,
    pub network: &'a Network,
    pub embeddings: Rows<'a>,
    pub tensors: &'a [T],
    pub mode: Mode<'a>,
}

#[derive(Clone, Copy)]
pub(crate) enum Mode<'a> {
    /// The first layer's inputs are dropped at a rate of their own.
    Training {
        dropout: Dropout,
        first_rate: f32,
    },
    Scoring(&'a [Option<Box<dyn PackedLayer>>]),
}

/// What the forward pass leaves for the backward one.
#[derive(Default)]
pub(crate) struct Activations {
    /// The input of each layer, then the output of the last.
    values: Vec<Vec<f32>>,
    saved: Vec<Saved>,
}

impl Activations {
    /// `[predictions, output dim]`
    pub fn outputs(&self) -> &[f32] {
        self.values.last().map_or(&[], Vec::as_slice)
    }
}

#[derive(Default)]
pub(crate) struct Gradients {
    pub embeddings: RowGradients,
    /// One for each layer that has weights.
    pub tensors: Vec<Vec<f32>>,
    /// The caller puts the gradient at the outputs here. The backward pass uses it up.
    pub flowing: Vec<f32>,
    spare: Vec<f32>,
}

impl<T: Floats> Pass<'_, T> {
    /// The outputs `[predictions, output dim]`.
    pub fn forward<'b>(&self, contexts: &Contexts, kept: &'b mut Activations) -> &'b [f32] {
        self.embed(contexts, kept);
        for index in 0..self.network.layers.len() {
            self.forward_layer(index, contexts, kept);
        }
        kept.outputs()
    }

    /// [`Pass::forward`] in scoring, for sequences that each read one more word. It moves their
    /// `states` on, each of which has [`Network::state_size`] numbers.
    pub fn step<'b>(
        &self,
        contexts: &Contexts,
        states: &mut [Vec<f32>],
        kept: &'b mut Activations,
    ) -> &'b [f32] {
        self.embed(contexts, kept);

        let mut start = 0;
        let mut of_layer = Vec::new();
        for (index, layer) in self.network.layers.iter().enumerate() {
            let size = layer.state_size();
            let Some(packed) = self.packed(index) else {
                self.forward_layer(index, contexts, kept);
                continue;
            };

            of_layer.clear();
            for state in &*states {
                of_layer.extend_from_slice(&state[start..][..size]);
            }

            let (x, y) = input_and_output(&mut kept.values, index);
            packed.step(self.cpu, contexts, x, y, &mut of_layer);

            for (sequence, state) in states.iter_mut().enumerate() {
                state[start..][..size].copy_from_slice(&of_layer[sequence * size..][..size]);
            }
            start += size;
        }
        kept.outputs()
    }

    /// Follows [`Pass::forward`] in training.
    pub fn backward(&self, contexts: &Contexts, kept: &mut Activations, gradients: &mut Gradients) {
        let Self { cpu, network, .. } = *self;
        let Gradients { embeddings, tensors, flowing, spare } = gradients;
        tensors.resize_with(network.tensors.iter().flatten().count(), Vec::new);

        for (index, layer) in network.layers.iter().enumerate().rev() {
            let (x, y) = input_and_output(&mut kept.values, index);
            if let Some(dropout) = self.dropout_before(index + 1)
                && layer.reads_its_output()
            {
                cpu.undo_dropout_scale(dropout, y);
            }

            let weights = match network.tensors[index] {
                Some(tensor) => &mut tensors[tensor],
                None => &mut Vec::new(),
            };
            let call = self.call(index, contexts, &mut kept.saved[index]);
            layer.backward(call, x, y, LayerGradients { y: flowing, x: spare, weights });
            std::mem::swap(flowing, spare);

            if let Some(dropout) = self.dropout_before(index) {
                cpu.dropout(dropout, flowing);
            }
        }

        embeddings.collect(cpu, &network.input_dims, &contexts.words, flowing);
    }

    fn embed(&self, contexts: &Contexts, kept: &mut Activations) {
        let Network { layers, input_dims, .. } = self.network;
        kept.values.resize_with(layers.len() + 1, Vec::new);
        kept.saved.resize_with(layers.len(), Saved::default);

        gather_windows(self.embeddings, input_dims, &contexts.words, &mut kept.values[0]);
    }

    fn forward_layer(&self, index: usize, contexts: &Contexts, kept: &mut Activations) {
        let (x, y) = input_and_output(&mut kept.values, index);
        if let Some(packed) = self.packed(index) {
            return packed.forward(self.cpu, contexts, x, y);
        }

        if let Some(dropout) = self.dropout_before(index) {
            self.cpu.dropout(dropout, x);
        }
        let call = self.call(index, contexts, &mut kept.saved[index]);
        self.network.layers[index].forward(call, x, y);
    }

    fn call<'b>(&'b self, index: usize, contexts: &'b Contexts, saved: &'b mut Saved) -> Call<'b> {
        let weights = self.network.weights_of(index, self.tensors);
        Call { cpu: self.cpu, contexts, weights, saved }
    }

    fn packed(&self, index: usize) -> Option<&dyn PackedLayer> {
        match self.mode {
            Mode::Training { .. } => None,
            Mode::Scoring(layers) => layers[index].as_deref(),
        }
    }

    /// Each layer with weights has a mask of its own.
    pub(super) fn dropout_before(&self, index: usize) -> Option<Dropout> {
        let Mode::Training { dropout: Dropout { rate, seed }, first_rate } = self.mode else {
            return None;
        };
        let tensor = (*self.network.tensors.get(index)?)? as u32;
        let rate = if index == 0 { first_rate } else { rate };
        Some(Dropout { rate, seed: seed.wrapping_add(tensor.wrapping_mul(0x9e37_79b9)) })
    }
}

fn input_and_output(values: &mut [Vec<f32>], layer: usize) -> (&mut Vec<f32>, &mut Vec<f32>) {
    let (below, above) = values.split_at_mut(layer + 1);
    (&mut below[layer], &mut above[0])
}
