//! Keeps the rows after which a word is predicted. The layers below have a row for each word that
//! is read, and those above need none for a lead-in, or for the inside of a window.
//!
//! ```text
//! y [predictions, width] = x [words, width] at the contexts' rows
//! ```

use super::{Call, Layer, LayerGradients};
#[cfg(test)]
use super::{Contexts, Tensor, TwinResult};

pub(crate) struct PredictedRows {
    pub width: usize,
}

impl Layer for PredictedRows {
    fn outputs(&self) -> usize {
        self.width
    }

    fn forward(&self, call: Call, x: &[f32], y: &mut Vec<f32>) {
        y.clear();
        for row in &call.contexts.rows {
            y.extend_from_slice(&x[row * self.width..][..self.width]);
        }
    }

    fn backward(&self, call: Call, x: &[f32], _: &[f32], gradients: LayerGradients) {
        gradients.x.clear();
        gradients.x.resize(x.len(), 0.0);
        for (row, gradient) in call.contexts.rows.iter().zip(gradients.y.chunks(self.width)) {
            gradients.x[row * self.width..][..self.width].copy_from_slice(gradient);
        }
    }

    #[cfg(test)]
    fn twin(&self, contexts: &Contexts, x: &Tensor, _: &Tensor) -> TwinResult {
        talweg_nn::twin::select(x, contexts.rows.iter().copied().map(Some))
    }
}
