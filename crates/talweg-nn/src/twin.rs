//! The definition of each fused layer, in plain candle operations. Tests compare the kernels'
//! values and gradients with these, by the helpers at the end.

use candle_core::{D, Device, Result, Tensor, Var};
use rand::RngExt;
use talweg_kernels::{Activation, BATCH_NORM_EPSILON, Cpu, NORM_EPSILON};

use crate::RowGradients;
use crate::random::generator;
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

/// [`crate::graph::ConvBlock`] in training, for sequences `[frames, inputs]`.
pub fn conv_block(
    sequences: &[Tensor],
    weights: &Tensor,
    width: usize,
    pool: usize,
) -> Result<Vec<Tensor>> {
    let size = weights.dim(0)? - 2;
    let convolve = |x: &Tensor| {
        windows(&x.pad_with_zeros(0, width / 2, (width - 1) / 2)?, width)?
            .matmul(&weights.narrow(0, 0, size)?)
    };
    let products = sequences.iter().map(convolve).collect::<Result<Vec<_>>>()?;
    let all = Tensor::cat(&products, 0)?;
    let mean = all.mean_keepdim(0)?;
    let spread = (all.broadcast_sub(&mean)?.sqr()?.mean_keepdim(0)?
        + f64::from(BATCH_NORM_EPSILON))?
    .sqrt()?;
    let finish = |z: &Tensor| {
        let y =
            z.broadcast_sub(&mean)?.broadcast_div(&spread)?.broadcast_mul(&weights.get(size)?)?;
        let (y, frames) = (y.broadcast_add(&weights.get(size + 1)?)?, z.dim(0)?);
        let window = |start| y.narrow(0, start, pool.min(frames - start))?.max_keepdim(0)?.relu();
        Tensor::cat(&(0..frames).step_by(pool).map(window).collect::<Result<Vec<_>>>()?, 0)
    };
    products.iter().map(finish).collect()
}

/// [`crate::graph::TextConv`] for one sequence `[words, inputs]`, of at least `width + 3` words.
pub fn text_conv(x: &Tensor, weights: &Tensor, width: usize, top: usize) -> Result<Tensor> {
    let (size, filters) = (weights.dim(0)? - 1, weights.dim(1)?);
    let rows = weights.narrow(0, 0, size)?.reshape((filters, size))?;
    let y =
        rows.matmul(&windows(x, width)?.t()?)?.broadcast_add(&weights.get(size)?.unsqueeze(1)?)?;
    y.gather(&y.arg_sort_last_dim(false)?.narrow(1, 0, top)?.contiguous()?, 1)?.relu()?.mean(1)
}

fn windows(x: &Tensor, width: usize) -> Result<Tensor> {
    let rows = x.dim(0)? + 1 - width;
    Tensor::cat(&(0..width).map(|tap| x.narrow(0, tap, rows)).collect::<Result<Vec<_>>>()?, 1)?
        .contiguous()
}

/// One layer of [`crate::graph::Gru`], for one sequence `[steps, inputs]`.
pub fn gru(x: &Tensor, weights: &Tensor, units: usize) -> Result<Tensor> {
    let ((steps, inputs), directions) = (x.dims2()?, weights.dim(1)? / (3 * units));
    let all_i = dense(x, &weights.narrow(0, 0, inputs + 1)?, Activation::Identity)?;
    let all_u = weights.narrow(0, inputs + 1, units + 1)?.reshape((directions, (), 3 * units))?;
    let sigmoid = |x: Tensor| (x.neg()?.exp()? + 1.0)?.recip();
    let run = |direction: usize| {
        let mut h = Tensor::zeros((1, units), x.dtype(), x.device())?;
        let mut states = vec![h.clone(); steps];
        for step in (0..steps).map(|step| if direction == 0 { step } else { steps - 1 - step }) {
            let i = all_i.narrow(0, step, 1)?.chunk(3 * directions, 1)?.split_off(3 * direction);
            let u = dense(&h, &all_u.get(direction)?, Activation::Identity)?.chunk(3, 1)?;
            let (r, z) = (sigmoid((&i[0] + &u[0])?)?, sigmoid((&i[1] + &u[1])?)?);
            let n = (&i[2] + (r * &u[2])?)?.tanh()?;
            h = (((1.0 - &z)? * h)? + (z * n)?)?;
            states[step] = h.clone();
        }
        Tensor::cat(&states, 0)
    };
    Tensor::cat(&(0..directions).map(run).collect::<Result<Vec<_>>>()?, 1)
}

/// [`crate::Recurrent`] with Elman's cell, forwards over one sequence `[steps, inputs]`.
pub fn elman(x: &Tensor, weights: &Tensor) -> Result<Tensor> {
    let ((steps, inputs), units) = (x.dims2()?, weights.dim(1)?);
    let i = dense(x, &weights.narrow(0, 0, inputs + 1)?, Activation::Identity)?;
    let mut states = vec![Tensor::zeros((1, units), x.dtype(), x.device())?];
    for step in 0..steps {
        let u =
            dense(&states[step], &weights.narrow(0, inputs + 1, units + 1)?, Activation::Identity)?;
        states.push((i.narrow(0, step, 1)? + u)?.tanh()?);
    }
    Tensor::cat(&states[1..], 0)
}

/// [`crate::graph::Pass::attend`], for one sequence.
pub fn attend(x: &Tensor, scores: &Tensor) -> Result<Tensor> {
    x.broadcast_mul(&scores.broadcast_sub(&scores.log_sum_exp(0)?)?.exp()?)?.sum(0)
}

/// [`crate::graph::Pass::recall`], for one `query [1, key]` and its rows.
pub fn recall(memory: &Tensor, width: usize, query: &Tensor) -> Result<Tensor> {
    let scores = memory.narrow(1, 0, query.dim(1)?)?.broadcast_mul(query)?.sum_keepdim(1)?;
    attend(&memory.narrow(1, memory.dim(1)? - width, width)?, &scores)
}

/// [`crate::graph::Crf::loss`], for one sequence with the classes of `path`.
pub fn crf(scores: &Tensor, transitions: &Tensor, path: &[usize]) -> Result<Tensor> {
    let classes = scores.dim(1)?;
    let mut all = (scores.get(0)? + transitions.get(classes)?)?;
    let mut own = all.get(path[0])?;
    for step in 1..path.len() {
        let onwards = transitions.narrow(0, 0, classes)?.broadcast_add(&scores.get(step)?)?;
        own = (own + onwards.get(path[step - 1])?.get(path[step])?)?;
        all = onwards.broadcast_add(&all.unsqueeze(1)?)?.log_sum_exp(0)?;
    }
    all.log_sum_exp(0)? - own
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

/// A variable with fixed, irregular values between -`scale` and `scale`.
pub fn variable(shape: &[usize], scale: f32, seed: u64) -> Result<Var> {
    let random = &mut generator(seed, &[]);
    let values = (0..shape.iter().product()).map(|_| random.random_range(-scale..scale));
    Var::from_vec(values.collect(), shape, &Device::Cpu)
}

pub fn values(tensor: &Tensor) -> Vec<f32> {
    tensor.flatten_all().and_then(|flat| flat.to_vec1()).expect("an f32 tensor")
}

/// Panics unless `found` matches `expected`, within what the precision of `cpu` allows.
#[track_caller]
pub fn assert_close(cpu: Cpu, found: &[f32], expected: &Tensor) {
    let expected = values(expected);
    assert_eq!(found.len(), expected.len());
    let scale = expected.iter().fold(1.0, |scale: f32, value| scale.max(value.abs()));
    let bound = scale * if cpu.rounds_products() { 2e-2 } else { 1e-5 };
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        let name = cpu.name();
        assert!((found - expected).abs() <= bound, "{name}: {found} at {index} is not {expected}");
    }
}

/// A sparse gradient as the whole table `[rows, width]`, which is what candle gives.
pub fn dense_rows(sparse: &RowGradients, rows: usize) -> Vec<f32> {
    let width = sparse.rows.len() / sparse.ids.len();
    let mut table = vec![0.0; rows * width];
    for (&id, row) in sparse.ids.iter().zip(sparse.rows.chunks(width)) {
        table[id as usize * width..][..width].copy_from_slice(row);
    }
    table
}
