//! The feed-forward n-gram network (Bengio et al. 2003; figure 1 of Le's thesis), up to the state
//! from which the output layer predicts.
//!
//! ```text
//! x [sum of context dims] = concat(E[w₋₁][..d₁], E[w₋₂][..d₂], …)
//! hᵢ [hiddenᵢ]            = f(hᵢ₋₁ · Wᵢ + bᵢ),  h₀ = x
//! state [output dim]      = rms_norm(h_last · P + c),  or h_last with no projection
//! ```

use talweg_kernels::{Cpu, Dropout};
use talweg_nn::{Dense, RowGradients, gather_windows};
use talweg_text::Vocabulary;

use crate::Shape;

/// Appends the `length` words before `position`, the nearest first. Before the start of the
/// sentence they are all the start mark, which shares the end mark's id.
pub(crate) fn push_context(ids: &[u32], position: usize, length: usize, windows: &mut Vec<u32>) {
    let end = windows.len() + length;
    let before = ids[..position].iter().rev().take(length);
    windows.extend(before.take_while(|&&id| id != Vocabulary::END));
    windows.resize(end, Vocabulary::END);
}

#[derive(Clone, Copy)]
pub(crate) struct FeedForward<'a> {
    pub cpu: Cpu,
    pub shape: &'a Shape,
    pub embeddings: &'a [f32],
    pub layers: &'a [Dense<'a>],
    /// Applied to the input of each layer.
    pub dropout: Dropout,
}

/// What the forward pass leaves for the backward one.
#[derive(Default)]
pub(crate) struct Activations {
    /// The input of each layer, then the state.
    values: Vec<Vec<f32>>,
    norm_scales: Vec<f32>,
}

#[derive(Default)]
pub(crate) struct Gradients {
    pub embeddings: RowGradients,
    pub layers: Vec<Vec<f32>>,
    /// The caller puts the gradient at the states here. The backward pass uses it up.
    pub flowing: Vec<f32>,
    spare: Vec<f32>,
}

pub(crate) const NO_DROPOUT: Dropout = Dropout { rate: 0.0, seed: 0 };

impl FeedForward<'_> {
    /// The states `[n, state dim]` for `windows [n, order - 1]`.
    pub fn forward<'b>(&self, windows: &[u32], kept: &'b mut Activations) -> &'b [f32] {
        kept.values.resize_with(self.layers.len() + 1, Vec::new);
        gather_windows(self.embeddings, &self.shape.context_dims, windows, &mut kept.values[0]);
        for (index, layer) in self.layers.iter().enumerate() {
            let (below, above) = kept.values.split_at_mut(index + 1);
            self.cpu.dropout(self.dropout_before(index), &mut below[index]);
            layer.forward(self.cpu, &below[index], &mut above[0]);
        }
        let states = &mut kept.values[self.layers.len()];
        if let Some(width) = self.shape.output_dim {
            self.cpu.normalize(states, width, &mut kept.norm_scales);
        }
        states
    }

    pub fn backward(&self, windows: &[u32], kept: &mut Activations, gradients: &mut Gradients) {
        let Gradients { embeddings, layers, flowing, spare } = gradients;
        layers.resize_with(self.layers.len(), Vec::new);
        if self.shape.output_dim.is_some() {
            self.cpu.normalize_backward(&kept.values[self.layers.len()], &kept.norm_scales, flowing);
        }
        for (index, layer) in self.layers.iter().enumerate().rev() {
            let (below, above) = kept.values.split_at_mut(index + 1);
            layer.backward(self.cpu, (&below[index], &above[0]), flowing, &mut layers[index], spare);
            std::mem::swap(flowing, spare);
            self.cpu.dropout(self.dropout_before(index), flowing);
            if index > 0 {
                // The layer below finds its slopes from its outputs, which dropout scaled up.
                self.cpu.undo_dropout_scale(self.dropout, &mut below[index]);
            }
        }
        embeddings.collect(self.cpu, &self.shape.context_dims, windows, flowing);
    }

    pub fn dropout_before(&self, layer: usize) -> Dropout {
        let seed = self.dropout.seed.wrapping_add((layer as u32).wrapping_mul(0x9e37_79b9));
        Dropout { seed, ..self.dropout }
    }
}
