//! Large tables of rows, such as embeddings: as floats, or quantised to int8.

use std::ops::{Deref, Range};
use std::sync::OnceLock;

use rayon::prelude::*;
use talweg_kernels::{Cpu, Int8Rows};

use crate::file::Mapped;

/// Owned or mapped.
pub type Held<T> = Box<dyn Deref<Target = [T]> + Send + Sync>;

/// `value = scale · level`, with a scale for each row.
pub struct QuantizedTable {
    pub(crate) levels: Held<i8>,
    pub(crate) scales: Held<f32>,
    pub(crate) width: usize,
}

impl QuantizedTable {
    /// `fill` writes the values of a range of the `rows`, which starts at a multiple of `together`
    /// and has that many at most. Runs on the current pool.
    pub fn build(
        cpu: Cpu,
        [rows, width]: [usize; 2],
        together: usize,
        fill: impl Fn(Range<usize>, &mut [f32]) + Sync,
    ) -> Self {
        let (mut levels, mut scales) = (vec![0; rows * width], vec![0.0; rows]);
        let parts = levels.par_chunks_mut(together * width).zip(scales.par_chunks_mut(together));
        parts.enumerate().for_each_init(Vec::new, |values, (index, (levels, scales))| {
            values.resize(levels.len(), 0.0);
            fill(index * together..index * together + scales.len(), values);
            let rows = values.chunks(width).zip(levels.chunks_mut(width));
            rows.zip(scales).for_each(|((row, levels), scale)| *scale = cpu.quantize(row, levels));
        });
        Self { levels: Box::new(levels), scales: Box::new(scales), width }
    }

    pub fn view(&self) -> Int8Rows<'_> {
        Int8Rows { levels: &self.levels, scales: &self.scales, width: self.width }
    }
}

/// A borrowed table of either kind.
#[derive(Clone, Copy)]
pub enum Rows<'a> {
    Floats(&'a [f32]),
    Int8(Int8Rows<'a>),
}

impl Rows<'_> {
    pub fn numbers(self) -> usize {
        match self {
            Self::Floats(values) => values.len(),
            Self::Int8(rows) => rows.levels.len(),
        }
    }
}

/// A tensor of a model file, of either kind. Read as a slice, a quantised one is expanded whole and
/// kept, so scoring reads its [`Stored::rows`].
pub enum Stored {
    Floats(Mapped<f32>),
    Int8(QuantizedTable, OnceLock<Vec<f32>>),
}

impl Stored {
    pub fn rows(&self) -> Rows<'_> {
        match self {
            Self::Floats(values) => Rows::Floats(values),
            Self::Int8(table, _) => Rows::Int8(table.view()),
        }
    }

    /// Runs on the current pool.
    pub fn quantize(&mut self, cpu: Cpu, width: usize) {
        let Self::Floats(values) = &*self else { return };
        let copy = |rows: Range<usize>, part: &mut [f32]| {
            part.copy_from_slice(&values[rows.start * width..rows.end * width]);
        };
        let table = QuantizedTable::build(cpu, [values.len() / width, width], 256, copy);
        *self = Self::Int8(table, OnceLock::new());
    }
}

impl Deref for Stored {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        match self {
            Self::Floats(values) => values,
            Self::Int8(table, expanded) => expanded.get_or_init(|| {
                let (rows, mut values) = (table.view(), Vec::with_capacity(table.levels.len()));
                (0..rows.scales.len()).for_each(|row| rows.append(row, rows.width, &mut values));
                values
            }),
        }
    }
}
