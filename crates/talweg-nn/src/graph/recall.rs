//! Attention by dot products, in which queries may share their rows.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use candle_core::Tensor;
use talweg_kernels::Cpu;

use super::fused::{Fused, Point, apply, spans};
use super::{Pass, Result};

/// What each query found.
pub struct Recalled {
    /// `[queries, width]`
    pub values: Tensor,
    shares: Arc<OnceLock<Vec<f32>>>,
}

impl Recalled {
    /// For each query in turn, the weight of each of its rows.
    pub fn shares(&self) -> &[f32] {
        self.shares.get().map_or(&[], Vec::as_slice)
    }
}

impl Pass {
    /// A row of `memory` starts with a key, as wide as `queries`, and ends with a value of `width`
    /// numbers. The two may overlap. Each query sums the values in its range of rows, which must
    /// not be empty, weighted by the softmax of its products with their keys.
    pub fn recall(
        &self,
        (memory, width): (&Tensor, usize),
        queries: &Tensor,
        ranges: Vec<Range<usize>>,
    ) -> Result<Recalled> {
        let (shares, row, key) = (Arc::default(), memory.dim(1)?, queries.dim(1)?);
        let layer = Recall { cpu: self.cpu, row, key, width, ranges, shares: Arc::clone(&shares) };
        let values = apply(layer, memory, &queries.contiguous()?, self.is_training())?;
        Ok(Recalled { values, shares })
    }
}

struct Recall {
    cpu: Cpu,
    row: usize,
    key: usize,
    width: usize,
    ranges: Vec<Range<usize>>,
    shares: Arc<OnceLock<Vec<f32>>>,
}

impl Recall {
    fn key(&self, row: usize) -> Range<usize> {
        row * self.row..row * self.row + self.key
    }

    fn value(&self, row: usize) -> Range<usize> {
        (row + 1) * self.row - self.width..(row + 1) * self.row
    }
}

impl Fused for Recall {
    const NAME: &str = "recall";
    type Saved = ();

    fn outputs(&self) -> usize {
        self.width
    }

    fn forward(&self, x: &[f32], queries: &[f32]) -> (Vec<f32>, ()) {
        let (cpu, mut y, mut all) = (self.cpu, vec![0.0; self.ranges.len() * self.width], vec![]);
        for ((y, query), rows) in
            y.chunks_mut(self.width).zip(queries.chunks(self.key)).zip(&self.ranges)
        {
            let start = all.len();
            all.extend(rows.clone().map(|row| cpu.dot(&x[self.key(row)], query)));
            cpu.softmax(&mut all[start..], 0);
            for (row, &share) in rows.clone().zip(&all[start..]) {
                cpu.add_scaled(y, share, &x[self.value(row)]);
            }
        }
        self.shares.get_or_init(|| all);
        (y, ())
    }

    fn backward(&self, (): (), at: Point) -> (Option<Vec<f32>>, Vec<f32>) {
        let (&Self { cpu, key, width, .. }, all) = (self, self.shares.get_or_init(Vec::new));
        let (mut x_gradient, mut query_gradient) =
            (vec![0.0; at.x.len()], vec![0.0; at.weights.len()]);
        let places = spans(&self.ranges.iter().map(Range::len).collect::<Vec<_>>());
        let outputs = at.y.chunks(width).zip(at.y_gradient.chunks(width));
        let queries = at.weights.chunks(key).zip(query_gradient.chunks_mut(key));
        for (((y, gradient), (query, query_gradient)), (rows, place)) in
            outputs.zip(queries).zip(self.ranges.iter().zip(places))
        {
            let mean = cpu.dot(y, gradient);
            for (row, &share) in rows.clone().zip(&all[place]) {
                let slope = share * (cpu.dot(&at.x[self.value(row)], gradient) - mean);
                cpu.add_scaled(&mut x_gradient[self.value(row)], share, gradient);
                cpu.add_scaled(&mut x_gradient[self.key(row)], slope, query);
                cpu.add_scaled(query_gradient, slope, &at.x[self.key(row)]);
            }
        }
        (Some(x_gradient), query_gradient)
    }
}
