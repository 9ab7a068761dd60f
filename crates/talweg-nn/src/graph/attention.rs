//! Scaled dot-product attention with several heads (Vaswani et al. 2017), over packed sequences.

use std::ops::Range;

use candle_core::Tensor;
use talweg_kernels::{Cpu, Matrix};

use super::fused::{Fused, Point, apply, spans};
use super::{Pass, Result};

/// Who attends to whom.
#[derive(Clone, Copy)]
pub struct Sight<'a> {
    pub heads: usize,
    /// The lengths of the sequences of queries, and of those that they read. None may be 0.
    pub queries: &'a [usize],
    pub keys: &'a [usize],
    /// Whether a query sees no key of a later place than its own.
    pub is_causal: bool,
}

impl Pass {
    /// From `queries [n, width]` and `memory [m, 2 · width]`, which is keys beside values, to
    /// `[n, width]`.
    pub fn attention(&self, queries: &Tensor, memory: &Tensor, sight: Sight) -> Result<Tensor> {
        let layer = Attention {
            cpu: self.cpu,
            width: queries.dim(1)?,
            size: queries.dim(1)? / sight.heads,
            sequences: spans(sight.queries).into_iter().zip(spans(sight.keys)).collect(),
            is_causal: sight.is_causal,
            is_training: self.is_training(),
        };
        apply(layer, queries, &memory.contiguous()?, self.is_training())
    }
}

struct Attention {
    cpu: Cpu,
    width: usize,
    /// Of a head.
    size: usize,
    sequences: Vec<(Range<usize>, Range<usize>)>,
    is_causal: bool,
    is_training: bool,
}

/// One head's part of a row-major matrix.
#[derive(Clone)]
struct Block {
    rows: Range<usize>,
    columns: Range<usize>,
    pitch: usize,
}

impl Block {
    fn of<'a>(&self, all: &'a [f32]) -> Matrix<'a> {
        let rows = &all[self.rows.start * self.pitch..self.rows.end * self.pitch];
        Matrix::new(rows, self.pitch).columns(self.columns.clone())
    }

    /// Writes `a · b` there, by way of `spare`.
    fn fill(&self, cpu: Cpu, (all, spare): (&mut [f32], &mut Vec<f32>), a: Matrix, b: Matrix) {
        spare.resize(self.rows.len() * self.columns.len(), 0.0);
        cpu.matmul(spare, a, b);
        for (row, values) in self.rows.clone().zip(spare.chunks(self.columns.len())) {
            all[row * self.pitch..][self.columns.clone()].copy_from_slice(values);
        }
    }
}

impl Attention {
    /// The queries, keys and values of each head of each sequence.
    fn heads(&self) -> impl Iterator<Item = [Block; 3]> {
        let &Self { width, size, .. } = self;
        self.sequences.iter().flat_map(move |(queries, keys)| {
            (0..width).step_by(size).map(move |at| {
                [(queries, at, width), (keys, at, 2 * width), (keys, width + at, 2 * width)].map(
                    |(rows, at, pitch)| Block { rows: rows.clone(), columns: at..at + size, pitch },
                )
            })
        })
    }

    fn scale(&self) -> f32 {
        (self.size as f32).sqrt().recip()
    }
}

impl Fused for Attention {
    const NAME: &str = "attention";
    /// The shares of all heads, in turn.
    type Saved = Vec<f32>;

    fn outputs(&self) -> usize {
        self.width
    }

    fn forward(&self, x: &[f32], memory: &[f32]) -> (Vec<f32>, Vec<f32>) {
        let (cpu, mut y, mut all, mut spare) = (self.cpu, vec![0.0; x.len()], vec![], vec![]);
        for [q, k, v] in self.heads() {
            let (start, keys) = (if self.is_training { all.len() } else { 0 }, k.rows.len());
            all.resize(start + q.rows.len() * keys, 0.0);
            let shares = &mut all[start..];
            cpu.matmul(shares, q.of(x), k.of(memory).transpose());
            for (row, place) in shares.chunks_mut(keys).zip(1..).filter(|_| self.is_causal) {
                row[place..].fill(f32::MIN);
            }
            cpu.softmax_rows(shares, keys, self.scale());
            q.fill(cpu, (&mut y, &mut spare), Matrix::new(shares, keys), v.of(memory));
        }
        (y, all)
    }

    fn backward(&self, all: Vec<f32>, at: Point) -> (Option<Vec<f32>>, Vec<f32>) {
        let (cpu, mut rest, memory) = (self.cpu, &all[..], at.weights);
        let (mut of_queries, mut of_memory) = (vec![0.0; at.x.len()], vec![0.0; memory.len()]);
        let (mut slopes, spare) = (Vec::new(), &mut Vec::new());
        for [q, k, v] in self.heads() {
            let (keys, gradient, shares);
            (keys, gradient) = (k.rows.len(), q.of(at.y_gradient));
            (shares, rest) = rest.split_at(q.rows.len() * keys);
            v.fill(cpu, (&mut of_memory, spare), Matrix::new(shares, keys).transpose(), gradient);
            slopes.resize(shares.len(), 0.0);
            cpu.matmul(&mut slopes, gradient, v.of(memory).transpose());
            cpu.softmax_rows_backward(shares, keys, self.scale(), &mut slopes);
            let slopes = Matrix::new(&slopes, keys);
            q.fill(cpu, (&mut of_queries, spare), slopes, k.of(memory));
            k.fill(cpu, (&mut of_memory, spare), slopes.transpose(), q.of(at.x));
        }
        (Some(of_queries), of_memory)
    }
}
