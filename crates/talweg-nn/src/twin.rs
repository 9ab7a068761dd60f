//! The definition of each fused layer, in plain candle operations. Tests compare the kernels' values
//! and gradients with these.

mod checks;

use std::ops::Range;

use candle_core::{D, Result, Tensor};
use talweg_kernels::{Activation, BATCH_NORM_EPSILON, NORM_EPSILON};

pub use self::checks::{assert_close, dense_rows, values, variable};
use crate::Cell;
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
    activate(y, activation)
}

pub fn activate(y: Tensor, activation: Activation) -> Result<Tensor> {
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

/// [`crate::graph::LayerNorm`]
pub fn layer_norm(x: &Tensor, weights: &Tensor, epsilon: f64) -> Result<Tensor> {
    let centred = x.broadcast_sub(&x.mean_keepdim(1)?)?;
    let spread = (centred.sqr()?.mean_keepdim(1)? + epsilon)?.sqrt()?;
    centred.broadcast_div(&spread)?.broadcast_mul(&weights.get(0)?)?.broadcast_add(&weights.get(1)?)
}

/// [`crate::graph::Pass::attention`], for one sequence.
pub fn multi_head(x: &Tensor, memory: &Tensor, heads: usize, is_causal: bool) -> Result<Tensor> {
    let (size, parts) = (x.dim(1)? / heads, memory.chunk(2 * heads, 1)?);
    let head = |(at, q): (usize, Tensor)| {
        let mut odds = (q.contiguous()?.matmul(&parts[at].t()?)? / (size as f64).sqrt())?.exp()?;
        if is_causal {
            odds = (odds * Tensor::tril2(x.dim(0)?, x.dtype(), x.device())?)?;
        }
        odds.broadcast_div(&odds.sum_keepdim(1)?)?.matmul(&parts[heads + at].contiguous()?)
    };
    let heads = x.chunk(heads, 1)?.into_iter().enumerate().map(head);
    Tensor::cat(&heads.collect::<Result<Vec<_>>>()?, 1)
}

/// These rows of `x`, and one of zeros for each `None`.
pub fn select(x: &Tensor, rows: impl IntoIterator<Item = Option<usize>>) -> Result<Tensor> {
    let zeros = x.dim(0)?;
    let rows = rows.into_iter().map(|row| row.unwrap_or(zeros) as u32);
    x.pad_with_zeros(0, 0, 1)?.index_select(&Tensor::from_iter(rows, x.device())?, 0)
}

/// The first `count` rows of a span, with `None` for those that it lacks.
fn padded(span: Range<usize>, count: usize) -> impl Iterator<Item = Option<usize>> {
    span.map(Some).chain(std::iter::repeat(None)).take(count)
}

/// [`crate::graph::ConvBlock`] in training, for the sequences at `from` in `x [frames, inputs]`. Gives
/// so many `frames`, with the results at `to`, and the batch's means and variances.
pub fn conv_block(
    (x, from): (&Tensor, &[Range<usize>]),
    weights: &Tensor,
    [width, pool]: [usize; 2],
    (frames, to): (usize, &[Range<usize>]),
) -> Result<(Tensor, Tensor)> {
    let size = weights.dim(0)? - 2;
    let z = windows(&x.pad_with_zeros(0, width / 2, (width - 1) / 2)?, width)?
        .matmul(&weights.narrow(0, 0, size)?)?;
    let inside = select(&z, from.iter().cloned().flatten().map(Some))?;
    let mean = inside.mean_keepdim(0)?;
    let variance = inside.broadcast_sub(&mean)?.sqr()?.mean_keepdim(0)?;
    let spread = (&variance + f64::from(BATCH_NORM_EPSILON))?.sqrt()?;
    let y = z.broadcast_sub(&mean)?.broadcast_div(&spread)?.broadcast_mul(&weights.get(size)?)?;
    let y = y.broadcast_add(&weights.get(size + 1)?)?.relu()?;
    let mut rows = vec![None; frames * pool];
    for (from, to) in from.iter().zip(to) {
        rows.splice(to.start * pool..to.end * pool, padded(from.clone(), to.len() * pool));
    }
    let pools = select(&y, rows)?.reshape((frames, pool, ()))?;
    let highest = pools.gather(&pools.argmax_keepdim(1)?, 1)?.squeeze(1)?;
    Ok((highest, Tensor::cat(&[mean, variance], 0)?))
}

/// [`crate::graph::TextConv`], for the sequences at `spans` in `x [words, inputs]`.
pub fn text_conv(
    (x, spans): (&Tensor, &[Range<usize>]),
    weights: &Tensor,
    [width, top]: [usize; 2],
) -> Result<Tensor> {
    let (size, filters) = (weights.dim(0)? - 1, weights.dim(1)?);
    let rows = weights.narrow(0, 0, size)?.reshape((filters, size))?;
    let z = windows(&x.pad_with_zeros(0, 0, width)?, width)?.matmul(&rows.t()?)?;
    let y = z.broadcast_add(&weights.get(size)?)?.relu()?;
    let most = spans.iter().map(Range::len).fold(top, usize::max);
    let starts =
        |span: &Range<usize>| padded(span.start..(span.end + 1).saturating_sub(width), most);
    let y = select(&y, spans.iter().flat_map(starts))?.reshape((spans.len(), most, filters))?;
    let y = y.t()?.contiguous()?;
    y.gather(&y.arg_sort_last_dim(false)?.narrow(2, 0, top)?.contiguous()?, 2)?.mean(2)
}

fn windows(x: &Tensor, width: usize) -> Result<Tensor> {
    let rows = x.dim(0)? + 1 - width;
    Tensor::cat(&(0..width).map(|tap| x.narrow(0, tap, rows)).collect::<Result<Vec<_>>>()?, 1)?
        .contiguous()
}

/// [`crate::Recurrent`], for the sequences at `spans` in `x [rows, inputs]`. All run as long as the
/// longest, and the states after a sequence's end are dropped.
pub fn recurrent(
    (x, spans): (&Tensor, &[Range<usize>]),
    weights: &Tensor,
    (cell, units): (Cell, usize),
) -> Result<Tensor> {
    let ((rows, inputs), wide) = (x.dims2()?, cell.gates() * units);
    let (directions, steps) = (weights.dim(1)? / wide, spans.iter().map(Range::len).max());
    let all_i = dense(x, &weights.narrow(0, 0, inputs + 1)?, Activation::Identity)?;
    let all_u = weights.narrow(0, inputs + 1, units + 1)?.reshape((directions, (), wide))?;
    let run = |direction: usize| {
        let (i, u) =
            (all_i.narrow(1, direction * wide, wide)?.contiguous()?, all_u.get(direction)?);
        let mut states = vec![Tensor::zeros((spans.len(), units), x.dtype(), x.device())?];
        let mut places = vec![None; rows];
        for step in 0..steps.unwrap_or(0) {
            let row = |span: &Range<usize>| match direction {
                0 => span.clone().nth(step),
                _ => span.clone().nth_back(step),
            };
            for (sequence, row) in spans.iter().map(row).enumerate() {
                row.into_iter()
                    .for_each(|row| places[row] = Some((step + 1) * spans.len() + sequence));
            }
            let h = &states[step];
            let (i, u) = (select(&i, spans.iter().map(row))?, dense(h, &u, Activation::Identity)?);
            states.push(advance(cell, &i, &u, h)?);
        }
        select(&Tensor::cat(&states, 0)?, places)
    };
    Tensor::cat(&(0..directions).map(run).collect::<Result<Vec<_>>>()?, 1)?.contiguous()
}

/// The next state, from `i = x W + b` and `u = h U + c`.
fn advance(cell: Cell, i: &Tensor, u: &Tensor, h: &Tensor) -> Result<Tensor> {
    if cell == Cell::Elman {
        return (i + u)?.tanh();
    }
    // By way of tanh, since the gradient of 1 / (1 + e⁻ˣ) overflows.
    let sigmoid = |x: Tensor| (x * 0.5)?.tanh()?.affine(0.5, 0.5);
    let (i, u) = (i.chunk(3, 1)?, u.chunk(3, 1)?);
    let (r, z) = (sigmoid((&i[0] + &u[0])?)?, sigmoid((&i[1] + &u[1])?)?);
    let n = (&i[2] + (r * &u[2])?)?.tanh()?;
    ((1.0 - &z)? * h)? + (z * n)?
}

/// [`crate::graph::Pass::attend`], for one sequence.
pub fn attend(x: &Tensor, scores: &Tensor) -> Result<Tensor> {
    x.broadcast_mul(&scores.broadcast_sub(&scores.log_sum_exp(0)?)?.exp()?)?.sum(0)
}

/// [`crate::graph::Pass::dot_attention`], for one `query [1, key]` and its rows.
pub fn dot_attention(memory: &Tensor, width: usize, query: &Tensor) -> Result<Tensor> {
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

/// One softmax of [`crate::tree::TreeSoftmax`], summed over the rows of `logits`: the negative
/// log-likelihood of the `targets`, and the squared log normaliser.
pub fn softmax_losses(logits: &Tensor, targets: &[u32]) -> Result<[Tensor; 2]> {
    let highest = logits.detach().max_keepdim(1)?;
    let normalizers = (logits.broadcast_sub(&highest)?.exp()?.sum_keepdim(1)?.log()? + highest)?;
    let chosen = logits.gather(&Tensor::new(targets, logits.device())?.unsqueeze(1)?, 1)?;
    Ok([(&normalizers - chosen)?.sum_all()?, normalizers.sqr()?.sum_all()?])
}
