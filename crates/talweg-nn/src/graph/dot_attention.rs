//! Dot-product attention, in which queries may share their rows.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use candle_core::Tensor;
use talweg_kernels::{Cpu, Matrix};

use super::fused::{Fused, Point, apply};
use super::{Pass, Result};

/// For fewer queries on the same rows, a matmul costs more than it saves.
const LEAST_FOR_MATMUL: usize = 4;

/// What each query found.
pub struct Attended {
    /// `[queries, width]`
    pub values: Tensor,
    shares: Arc<OnceLock<Vec<f32>>>,
}

impl Attended {
    /// For each query in turn, the weight of each of its rows.
    pub fn shares(&self) -> &[f32] {
        self.shares.get().map_or(&[], Vec::as_slice)
    }
}

impl Pass {
    /// A row of `memory` starts with a key, as wide as `queries`, and ends with a value of `width`
    /// numbers. The two may overlap. Each query sums the values in its range of rows, which must
    /// not be empty, weighted by the softmax of its dot products with their keys.
    pub fn dot_attention(
        &self,
        (memory, width): (&Tensor, usize),
        queries: &Tensor,
        ranges: Vec<Range<usize>>,
    ) -> Result<Attended> {
        let (shares, row, key) = (Arc::default(), memory.dim(1)?, queries.dim(1)?);
        let layer =
            DotAttention { cpu: self.cpu, row, key, width, ranges, shares: Arc::clone(&shares) };
        let values = apply(layer, memory, &queries.contiguous()?, self.is_training())?;
        Ok(Attended { values, shares })
    }
}

struct DotAttention {
    cpu: Cpu,
    row: usize,
    key: usize,
    width: usize,
    ranges: Vec<Range<usize>>,
    shares: Arc<OnceLock<Vec<f32>>>,
}

/// Adjacent queries that have the same rows.
struct Group {
    queries: Range<usize>,
    rows: Range<usize>,
    /// Among all the shares: `[queries, rows]`.
    shares: Range<usize>,
}

impl Group {
    /// Its part of `[all queries, width]`.
    fn span(&self, width: usize) -> Range<usize> {
        self.queries.start * width..self.queries.end * width
    }
}

impl DotAttention {
    fn groups(&self) -> impl Iterator<Item = Group> {
        let (mut query, mut share) = (0, 0);
        self.ranges.chunk_by(|a, b| a == b).map(move |same| {
            let (queries, rows) = (query..query + same.len(), same[0].clone());
            let shares = share..share + queries.len() * rows.len();
            (query, share) = (queries.end, shares.end);
            Group { queries, rows, shares }
        })
    }

    /// The columns of the keys and of the values.
    fn columns(&self) -> [Range<usize>; 2] {
        [0..self.key, self.row - self.width..self.row]
    }

    fn part<'a>(&self, x: &'a [f32], group: &Group, columns: &Range<usize>) -> Part<'a> {
        let rows = &x[group.rows.start * self.row..group.rows.end * self.row];
        let is_shared = group.queries.len() >= LEAST_FOR_MATMUL;
        Part { cpu: self.cpu, rows, row: self.row, columns: columns.clone(), is_shared }
    }
}

/// `M`: the keys or the values of a group.
struct Part<'a> {
    cpu: Cpu,
    rows: &'a [f32],
    row: usize,
    columns: Range<usize>,
    is_shared: bool,
}

impl Part<'_> {
    fn matrix(&self) -> Matrix<'_> {
        Matrix::new(self.rows, self.row).columns(self.columns.clone())
    }

    fn each(&self) -> impl ExactSizeIterator<Item = &[f32]> {
        self.rows.chunks(self.row).map(|row| &row[self.columns.clone()])
    }

    /// `out = vectors · Mᵀ`
    fn compare(&self, out: &mut [f32], vectors: &[f32]) {
        let width = self.columns.len();
        if self.is_shared {
            return self.cpu.matmul(out, Matrix::new(vectors, width), self.matrix().transpose());
        }
        for (out, vector) in out.chunks_mut(self.each().len()).zip(vectors.chunks(width)) {
            out.iter_mut().zip(self.each()).for_each(|(out, row)| *out = self.cpu.dot(row, vector));
        }
    }

    /// `out = weights · M`, where `out` starts as zeros.
    fn mix(&self, out: &mut [f32], weights: &[f32]) {
        let rows = self.each().len();
        if self.is_shared {
            return self.cpu.matmul(out, Matrix::new(weights, rows), self.matrix());
        }
        for (out, weights) in out.chunks_mut(self.columns.len()).zip(weights.chunks(rows)) {
            self.each().zip(weights).for_each(|(row, &own)| self.cpu.add_scaled(out, own, row));
        }
    }

    /// Adds `weightsᵀ · vectors` to this part of `gradient`, which starts at its first row.
    fn add_gradient(&self, gradient: &mut [f32], weights: &[f32], vectors: &[f32]) {
        let (rows, width) = (self.each().len(), self.columns.len());
        let mut add = |scales: &[f32], vectors: &mut dyn Iterator<Item = &[f32]>| {
            for ((row, &scale), vector) in gradient.chunks_mut(self.row).zip(scales).zip(vectors) {
                self.cpu.add_scaled(&mut row[self.columns.clone()], scale, vector);
            }
        };
        if self.is_shared {
            let (mut own, weights) = (vec![0.0; rows * width], Matrix::new(weights, rows));
            self.cpu.matmul(&mut own, weights.transpose(), Matrix::new(vectors, width));
            return add(&vec![1.0; rows], &mut own.chunks(width));
        }
        for (weights, vector) in weights.chunks(rows).zip(vectors.chunks(width)) {
            add(weights, &mut std::iter::repeat(vector));
        }
    }
}

impl Fused for DotAttention {
    const NAME: &str = "dot-product attention";
    type Saved = ();

    fn outputs(&self) -> usize {
        self.width
    }

    fn forward(&self, x: &[f32], queries: &[f32]) -> (Vec<f32>, ()) {
        let mut y = vec![0.0; self.ranges.len() * self.width];
        let mut all = vec![0.0; self.ranges.iter().map(Range::len).sum()];
        for group in self.groups() {
            let [keys, values] = self.columns().map(|own| self.part(x, &group, &own));
            let shares = &mut all[group.shares.clone()];
            keys.compare(shares, &queries[group.span(self.key)]);
            shares.chunks_mut(group.rows.len()).for_each(|own| _ = self.cpu.softmax(own, 0));
            values.mix(&mut y[group.span(self.width)], shares);
        }
        self.shares.get_or_init(|| all);
        (y, ())
    }

    fn backward(&self, (): (), at: Point) -> (Option<Vec<f32>>, Vec<f32>) {
        let (all, mut slopes) = (self.shares.get_or_init(Vec::new), Vec::new());
        let (mut x_gradient, mut query_gradient) =
            (vec![0.0; at.x.len()], vec![0.0; at.weights.len()]);
        for group in self.groups() {
            let [keys, values] = self.columns().map(|own| self.part(at.x, &group, &own));
            let (shares, rows) = (&all[group.shares.clone()], group.rows.len());
            let gradient = &at.y_gradient[group.span(self.width)];
            slopes.resize(shares.len(), 0.0);
            values.compare(&mut slopes, gradient);
            for (slopes, shares) in slopes.chunks_mut(rows).zip(shares.chunks(rows)) {
                let mean = self.cpu.dot(slopes, shares);
                slopes.iter_mut().zip(shares).for_each(|(own, share)| *own = share * (*own - mean));
            }
            let x_gradient = &mut x_gradient[group.rows.start * self.row..];
            values.add_gradient(x_gradient, shares, gradient);
            keys.add_gradient(x_gradient, &slopes, &at.weights[group.span(self.key)]);
            keys.mix(&mut query_gradient[group.span(self.key)], &slopes);
        }
        (Some(x_gradient), query_gradient)
    }
}
