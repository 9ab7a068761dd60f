//! The networks in plain candle operations: their definition.

use candle_core::{Result, Tensor};
use talweg_nn::graph::spans;
use talweg_nn::twin;

use super::Network;
use crate::contexts::Contexts;

impl Network<'_> {
    /// The states, from the gathered embeddings `x` and the `weights` of each layer.
    pub fn twin(&self, contexts: &Contexts, x: &Tensor, weights: &[&Tensor]) -> Result<Tensor> {
        let (shape, mut x) = (self.shape, x.clone());
        for (index, (weights, layer)) in weights.iter().zip(self.layers).enumerate() {
            let dropout = self.dropout_before(index);
            if dropout.rate > 0.0 {
                let mut mask = vec![1.0; x.elem_count()];
                self.cpu.dropout(dropout, &mut mask);
                x = (&x * Tensor::from_vec(mask, x.dims(), x.device())?)?;
            }
            x = match shape.cell.zip(shape.hidden.get(index)) {
                Some((cell, &units)) => {
                    twin::recurrent((&x, &spans(&contexts.lengths())), weights, (cell, units))?
                }
                None if shape.max_pooling && index == 0 => {
                    twin::activate(max_pooled(&x, weights, &shape.context_dims)?, layer.activation)?
                }
                None => twin::dense(&x, weights, layer.activation)?,
            };
            if shape.self_normalized && index == 0 {
                x = twin::normalize(&twin::join_lateral(&x, shape.hidden.len())?)?;
            }
            if shape.cell.is_some() && index + 1 == shape.hidden.len() {
                x = twin::select(&x, contexts.rows.iter().copied().map(Some))?;
            }
        }
        if shape.is_normalized() { twin::normalize(&x) } else { Ok(x) }
    }
}

fn max_pooled(x: &Tensor, weights: &Tensor, widths: &[usize]) -> Result<Tensor> {
    let part = |columns: std::ops::Range<usize>| {
        let own = x.narrow(1, columns.start, columns.len())?.contiguous()?;
        own.matmul(&weights.narrow(0, columns.start, columns.len())?)
    };
    let parts = spans(widths).into_iter().map(part).collect::<Result<Vec<_>>>()?;
    Tensor::stack(&parts, 0)?.max(0)?.broadcast_add(&weights.get(x.dim(1)?)?)
}
