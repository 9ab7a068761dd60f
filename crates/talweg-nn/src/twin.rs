//! The definition of each fused layer, in plain candle operations. Tests compare the kernels'
//! values and gradients with these.

use candle_core::{D, Result, Tensor};
use talweg_kernels::{Activation, NORM_EPSILON};

use crate::tree::ClassTree;

/// [`crate::gather_windows`], for `windows [n, widths.len()]`.
pub fn gather_windows(table: &Tensor, widths: &[usize], windows: &Tensor) -> Result<Tensor> {
    let position = |(index, &width): (usize, &usize)| {
        let ids = windows.get_on_dim(1, index)?.contiguous()?;
        table.index_select(&ids, 0)?.narrow(1, 0, width)
    };
    Tensor::cat(&widths.iter().enumerate().map(position).collect::<Result<Vec<_>>>()?, 1)
}

/// [`crate::Dense`], for `weights [inputs + 1, outputs]`.
pub fn dense(x: &Tensor, weights: &Tensor, activation: Activation) -> Result<Tensor> {
    let inputs = x.dim(1)?;
    let y = x.matmul(&weights.narrow(0, 0, inputs)?)?.broadcast_add(&weights.get(inputs)?)?;
    match activation {
        Activation::Identity => Ok(y),
        Activation::Relu => y.relu(),
        Activation::SquaredRelu => y.relu()?.sqr(),
        Activation::Tanh => y.tanh(),
    }
}

/// [`talweg_kernels::Cpu::normalize`]
pub fn normalize(x: &Tensor) -> Result<Tensor> {
    x.broadcast_div(&(x.sqr()?.mean_keepdim(1)? + f64::from(NORM_EPSILON))?.sqrt()?)
}

/// [`crate::tree::TreeSoftmax`]: the log-probability `[n, words]` of every word.
pub fn tree_log_softmax(
    tree: &ClassTree,
    states: &Tensor,
    [root, class_weights, class_biases]: [&Tensor; 3],
) -> Result<Tensor> {
    let log_softmax = |x: Tensor| x.broadcast_sub(&x.log_sum_exp(1)?.unsqueeze(1)?);
    let mut nodes = vec![log_softmax(dense(states, root, Activation::Identity)?)?];
    for rows in (1..tree.nodes()).map(|node| tree.rows(node)) {
        let weights = class_weights.narrow(0, rows.start, rows.len())?;
        let biases = class_biases.narrow(0, rows.start, rows.len())?;
        nodes.push(log_softmax(states.matmul(&weights.t()?)?.broadcast_add(&biases)?)?);
    }
    let edges = Tensor::cat(&nodes, 1)?.contiguous()?;
    let along_path = |word| {
        let path = Tensor::from_iter(tree.path(word).map(|(_, edge)| edge as u32), edges.device())?;
        edges.index_select(&path, 1)?.sum(D::Minus1)
    };
    Tensor::stack(&(0..tree.words() as u32).map(along_path).collect::<Result<Vec<_>>>()?, 1)
}
