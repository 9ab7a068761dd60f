//! Large tables of rows, such as embeddings: as floats, or quantised to a byte a number.

use std::ops::{Deref, Range};
use std::sync::OnceLock;

use rayon::prelude::*;
use talweg_kernels::{ByteRows, Cpu};

use crate::file::Mapped;

/// Owned or mapped.
type Held<T> = Box<dyn Deref<Target = [T]> + Send + Sync>;

/// `value = scale · byte`, with a scale for each row.
pub struct QuantizedTable {
    pub(crate) bytes: Held<i8>,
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
        let (mut bytes, mut scales) = (vec![0; rows * width], vec![0.0; rows]);
        let parts = bytes.par_chunks_mut(together * width).zip(scales.par_chunks_mut(together));
        parts.enumerate().for_each_init(Vec::new, |values, (index, (bytes, scales))| {
            values.resize(bytes.len(), 0.0);
            fill(index * together..index * together + scales.len(), values);
            let rows = values.chunks(width).zip(bytes.chunks_mut(width));
            rows.zip(scales).for_each(|((row, bytes), scale)| *scale = cpu.quantize(row, bytes));
        });
        Self { bytes: Box::new(bytes), scales: Box::new(scales), width }
    }

    pub fn view(&self) -> ByteRows<'_> {
        ByteRows { bytes: &self.bytes, scales: &self.scales, width: self.width }
    }
}

/// A borrowed table of either kind.
#[derive(Clone, Copy)]
pub enum Rows<'a> {
    Floats(&'a [f32]),
    Bytes(ByteRows<'a>),
}

impl Rows<'_> {
    pub fn numbers(self) -> usize {
        match self {
            Self::Floats(values) => values.len(),
            Self::Bytes(rows) => rows.bytes.len(),
        }
    }
}

/// A tensor of a model file, of either kind. Read as a slice, a quantised one is expanded whole and
/// kept, so scoring reads its [`Stored::rows`].
pub enum Stored {
    Floats(Mapped<f32>),
    Bytes(QuantizedTable, OnceLock<Vec<f32>>),
}

impl Stored {
    pub fn rows(&self) -> Rows<'_> {
        match self {
            Self::Floats(values) => Rows::Floats(values),
            Self::Bytes(table, _) => Rows::Bytes(table.view()),
        }
    }

    /// Runs on the current pool.
    pub fn quantize(&mut self, cpu: Cpu, width: usize) {
        let Self::Floats(values) = &*self else { return };
        let copy = |rows: Range<usize>, part: &mut [f32]| {
            part.copy_from_slice(&values[rows.start * width..rows.end * width]);
        };
        let table = QuantizedTable::build(cpu, [values.len() / width, width], 256, copy);
        *self = Self::Bytes(table, OnceLock::new());
    }
}

impl Deref for Stored {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        match self {
            Self::Floats(values) => values,
            Self::Bytes(table, expanded) => expanded.get_or_init(|| {
                let (rows, mut values) = (table.view(), Vec::with_capacity(table.bytes.len()));
                (0..rows.scales.len()).for_each(|row| rows.append(row, rows.width, &mut values));
                values
            }),
        }
    }
}
