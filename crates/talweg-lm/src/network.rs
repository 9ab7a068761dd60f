//! The networks, up to the state from which the output layer predicts.
//!
//! ```text
//! feed-forward (Bengio et al. 2003; figure 1 of Le's thesis)
//!     h₀ [sum of context dims] = concat(E[w₋₁][..d₁], E[w₋₂][..d₂], …)
//!     hᵢ [hiddenᵢ]             = f(hᵢ₋₁ · Wᵢ + bᵢ)
//! recurrent over a line, and pseudo-recurrent over a window
//!     h₀(t) [embedding dim]    = E[w(t - 1)]
//!     hᵢ(t) [hiddenᵢ]          = cellᵢ(hᵢ₋₁(t), hᵢ(t - 1))
//! for all of those
//!     state [output dim]       = rms_norm(h_last · P + c),  or h_last with no projection
//! log-bilinear (Mnih and Hinton 2007)
//!     state [embedding dim]    = h₀ · P + c
//! self-normalised, with its hidden layers side by side (Devlin, Quirk and Menezes 2015)
//!     h [hidden₁]              = rms_norm(f(h₀ · W₁ + b₁) ⊙ (1 + f(h₀ · W₂ + b₂)) ⊙ …)
//!     state [output dim]       = h · P + c,  or h with no projection
//! ```

mod max_pooling;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod twin;

use talweg_kernels::{Cpu, Dropout};
use talweg_nn::{Dense, PackedDense, Recurrent, RowGradients, Rows, Traces, gather_windows};

pub(crate) use self::max_pooling::MaxPooling;
use crate::Shape;
use crate::contexts::Contexts;

#[derive(Clone, Copy)]
pub(crate) struct Network<'a> {
    pub cpu: Cpu,
    pub shape: &'a Shape,
    pub embeddings: Rows<'a>,
    /// Of a recurrent one, only the weights mean anything.
    pub layers: &'a [Dense<'a>],
    /// In scoring, those of the layers that are packed.
    pub packed: &'a [Option<PackedDense>],
    /// In training, it is applied to the input of each layer.
    pub dropout: Option<Dropout>,
}

/// What the forward pass leaves for the backward one.
#[derive(Default)]
pub(crate) struct Activations {
    /// The input of each layer, then the state.
    values: Vec<Vec<f32>>,
    norm_scales: Vec<f32>,
    traces: Vec<(Recurrent, Traces)>,
    winners: Vec<u8>,
    /// The outputs of hidden layers that lie side by side.
    lateral: Vec<f32>,
}

impl Activations {
    pub fn states(&self) -> &[f32] {
        self.values.last().map_or(&[], Vec::as_slice)
    }
}

#[derive(Default)]
pub(crate) struct Gradients {
    pub embeddings: RowGradients,
    pub layers: Vec<Vec<f32>>,
    /// The caller puts the gradient at the states here. The backward pass uses it up.
    pub flowing: Vec<f32>,
    spare: Vec<f32>,
}

impl Network<'_> {
    /// The states `[predictions, state dim]`.
    pub fn forward<'b>(&self, contexts: &Contexts, kept: &'b mut Activations) -> &'b [f32] {
        let Self { cpu, shape, .. } = *self;
        kept.values.resize_with(self.layers.len() + 1, Vec::new);
        kept.traces.clear();
        gather_windows(self.embeddings, shape.input_dims(), &contexts.words, &mut kept.values[0]);
        for (index, &layer) in self.layers.iter().enumerate() {
            let (below, above) = kept.values.split_at_mut(index + 1);
            let (x, y) = (&mut below[index], &mut above[0]);
            cpu.dropout(self.dropout_before(index), x);
            if let Some((cell, &units)) = shape.cell.zip(shape.hidden.get(index)) {
                let (sizes, mode) =
                    ([x.len() / contexts.words.len(), units, 1], (cpu, self.dropout.is_some()));
                let (recurrent, traces);
                recurrent = Recurrent::new(mode, cell, sizes, &contexts.lengths());
                (*y, traces) = recurrent.forward(x, layer.weights);
                kept.traces.push((recurrent, traces));
                if index + 1 == shape.hidden.len() {
                    keep_rows(y, units, &contexts.rows);
                }
            } else if shape.max_pooling && index == 0 {
                MaxPooling { layer, widths: shape.input_dims() }.forward(
                    cpu,
                    x,
                    y,
                    &mut kept.winners,
                );
            } else if shape.self_normalized && index == 0 {
                self.dense(index, x, &mut kept.lateral);
                self.join(&kept.lateral, y, &mut kept.norm_scales);
            } else {
                self.dense(index, x, y);
            }
        }
        let states = &mut kept.values[self.layers.len()];
        if shape.is_normalized() {
            cpu.normalize(states, shape.state_dim(), &mut kept.norm_scales);
        }
        states
    }

    pub fn backward(&self, contexts: &Contexts, kept: &mut Activations, gradients: &mut Gradients) {
        let (Self { cpu, shape, .. }, Gradients { embeddings, layers, flowing, spare }) =
            (*self, gradients);
        layers.resize_with(self.layers.len(), Vec::new);
        if shape.is_normalized() {
            cpu.normalize_backward(kept.states(), &kept.norm_scales, flowing);
        }
        for (index, &layer) in self.layers.iter().enumerate().rev() {
            let (below, above) = kept.values.split_at_mut(index + 1);
            let (x, y, own) = (&mut below[index], &above[0], &mut layers[index]);
            if let Some((recurrent, traces)) = kept.traces.pop_if(|_| index < shape.hidden.len()) {
                if index + 1 == shape.hidden.len() {
                    *flowing = spread_rows(flowing, contexts);
                }
                (*spare, *own) = recurrent.backward(traces, (x, layer.weights), flowing);
            } else if shape.max_pooling && index == 0 {
                let pooling = MaxPooling { layer, widths: shape.input_dims() };
                pooling.backward(cpu, (x, y, &kept.winners), flowing, own, spare);
            } else if shape.self_normalized && index == 0 {
                // Dropout has changed `y`, so it is made again.
                self.join(&kept.lateral, spare, &mut kept.norm_scales);
                cpu.normalize_backward(spare, &kept.norm_scales, flowing);
                spare.resize(kept.lateral.len(), 0.0);
                cpu.join_lateral_backward((&kept.lateral, flowing), self.lateral_sizes(), spare);
                std::mem::swap(flowing, spare);
                layer.backward(cpu, (x, &kept.lateral), flowing, own, spare);
            } else {
                layer.backward(cpu, (x, y), flowing, own, spare);
            }
            std::mem::swap(flowing, spare);
            cpu.dropout(self.dropout_before(index), flowing);
            if index > 0 && shape.cell.is_none() {
                // The layer below finds its slopes from its outputs, which dropout scaled up.
                cpu.undo_dropout_scale(self.dropout_before(index), x);
            }
        }
        embeddings.collect(cpu, shape.input_dims(), &contexts.words, flowing);
    }

    fn dense(&self, index: usize, x: &[f32], y: &mut Vec<f32>) {
        match self.packed.get(index) {
            Some(Some(packed)) => packed.forward(self.cpu, x, y),
            _ => self.layers[index].forward(self.cpu, x, y),
        }
    }

    fn lateral_sizes(&self) -> [usize; 2] {
        [self.shape.hidden.len(), self.shape.hidden[0]]
    }

    fn join(&self, layers: &[f32], y: &mut Vec<f32>, norm_scales: &mut Vec<f32>) {
        let [count, width] = self.lateral_sizes();
        y.resize(layers.len() / count, 0.0);
        self.cpu.join_lateral(layers, [count, width], y);
        self.cpu.normalize(y, width, norm_scales);
    }

    fn dropout_before(&self, layer: usize) -> Dropout {
        let Dropout { rate, seed } = self.dropout.unwrap_or(Dropout { rate: 0.0, seed: 0 });
        Dropout { rate, seed: seed.wrapping_add((layer as u32).wrapping_mul(0x9e37_79b9)) }
    }
}

fn keep_rows(values: &mut Vec<f32>, width: usize, rows: &[usize]) {
    for (place, &row) in rows.iter().enumerate().filter(|(place, row)| place != *row) {
        values.copy_within(row * width..(row + 1) * width, place * width);
    }
    values.truncate(rows.len() * width);
}

/// The backward pass of [`keep_rows`].
fn spread_rows(kept: &[f32], Contexts { words, rows, .. }: &Contexts) -> Vec<f32> {
    let width = kept.len() / rows.len();
    let mut all = vec![0.0; words.len() * width];
    for (row, values) in rows.iter().zip(kept.chunks(width)) {
        all[row * width..][..width].copy_from_slice(values);
    }
    all
}
