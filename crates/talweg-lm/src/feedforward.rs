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
            self.cpu.normalize_backward(
                &kept.values[self.layers.len()],
                &kept.norm_scales,
                flowing,
            );
        }
        for (index, layer) in self.layers.iter().enumerate().rev() {
            let (below, above) = kept.values.split_at_mut(index + 1);
            layer.backward(
                self.cpu,
                (&below[index], &above[0]),
                flowing,
                &mut layers[index],
                spare,
            );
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

#[cfg(test)]
mod tests {
    use candle_core::{Device, Result, Tensor};
    use talweg_nn::twin::{self, assert_close, values, variable};

    use super::*;
    use crate::Nonlinearity;

    #[test]
    fn a_context_stops_at_the_start_of_its_sentence() {
        let mut windows = Vec::new();
        push_context(&[7, 8, Vocabulary::END, 5, 6, 9], 5, 4, &mut windows);
        assert_eq!(windows, [6, 5, Vocabulary::END, Vocabulary::END]);
    }

    fn check_against_twin(cpu: Cpu, shape: &Shape, rate: f32) -> Result<()> {
        let windows: Vec<u32> = (0..21).map(|i| i * i % 11).collect();
        let table = variable(&[11, 9], 1.0, 0)?;
        let mut sizes = shape.layers(1);
        sizes.pop();
        let weights = (sizes.iter().zip(1..))
            .map(|(&(inputs, outputs, _), seed)| variable(&[inputs + 1, outputs], 0.4, seed))
            .collect::<Result<Vec<_>>>()?;
        let flat: Vec<_> = weights.iter().map(|tensor| values(tensor)).collect();
        let layers: Vec<_> = (flat.iter().zip(&sizes))
            .map(|(weights, &(_, outputs, activation))| Dense { weights, outputs, activation })
            .collect();
        let (embeddings, dropout) = (&values(&table), Dropout { rate, seed: 5 });
        let network = FeedForward { cpu, shape, embeddings, layers: &layers, dropout };

        let ids = Tensor::from_slice(&windows, (7, 3), &Device::Cpu)?;
        let mut x = twin::gather_windows(&table, &shape.context_dims, &ids)?;
        for (index, layer) in layers.iter().enumerate() {
            let mut mask = vec![1.0; x.elem_count()];
            cpu.dropout(network.dropout_before(index), &mut mask);
            let mask = Tensor::from_vec(mask, x.dims(), &Device::Cpu)?;
            x = twin::dense(&(x * mask)?, &weights[index], layer.activation)?;
        }
        if shape.output_dim.is_some() {
            x = twin::normalize(&x)?;
        }
        let upstream = variable(x.dims(), 1.0, 99)?;
        let expected = (&x * upstream.as_tensor())?.sum_all()?.backward()?;

        let mut kept = Activations::default();
        assert_close(cpu, network.forward(&windows, &mut kept), &x);
        let mut found = Gradients { flowing: values(&upstream), ..Gradients::default() };
        network.backward(&windows, &mut kept, &mut found);
        assert_close(cpu, &twin::dense_rows(&found.embeddings, 11), expected.get(&table).unwrap());
        for (found, weights) in found.layers.iter().zip(&weights) {
            assert_close(cpu, found, expected.get(weights).unwrap());
        }
        Ok(())
    }

    #[test]
    fn the_whole_network_agrees_with_its_twin() {
        for cpu in Cpu::available() {
            for activation in [Nonlinearity::SquaredRelu, Nonlinearity::Tanh] {
                for (output_dim, rate) in [(Some(5), 0.0), (Some(5), 0.3), (None, 0.3)] {
                    let (context_dims, hidden) = (vec![9, 5, 2], vec![19, 13]);
                    let shape = Shape { context_dims, hidden, activation, output_dim };
                    check_against_twin(cpu, &shape, rate).unwrap();
                }
            }
        }
    }
}
