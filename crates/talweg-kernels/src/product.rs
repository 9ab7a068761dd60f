//! The one matrix product.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
mod bf16;
mod prepared;

use std::ops::Range;

#[cfg(target_arch = "x86_64")]
pub(crate) use bf16::{Bf16Unit, Panels};
pub use prepared::Prepared;

use crate::Cpu;

/// A borrowed row-major matrix, or its transpose.
#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    values: &'a [f32],
    rows: usize,
    columns: usize,
    /// The distance between the lines that are adjacent in memory: rows, unless it is transposed.
    pitch: usize,
    transposed: bool,
}

impl<'a> Matrix<'a> {
    /// Views `values` as rows of `columns` numbers each.
    pub fn new(values: &'a [f32], columns: usize) -> Self {
        Self::windows(values, columns, 1)
    }

    /// A row for each run of `width` adjacent frames of `values [frames, channels]`. Rows overlap,
    /// so a convolution is a product that copies nothing.
    pub fn windows(values: &'a [f32], channels: usize, width: usize) -> Self {
        assert!(
            channels > 0 && width > 0 && values.len().is_multiple_of(channels),
            "ragged matrix"
        );
        let rows = (values.len() / channels + 1).saturating_sub(width);
        Self { values, rows, columns: width * channels, pitch: channels, transposed: false }
    }

    /// Only those in `range`.
    pub fn columns(self, range: Range<usize>) -> Self {
        assert!(range.start < range.end && range.end <= self.columns, "no such columns");
        Self {
            values: &self.values[range.start * self.strides().1..],
            columns: range.len(),
            ..self
        }
    }

    pub fn transpose(self) -> Self {
        Self { rows: self.columns, columns: self.rows, transposed: !self.transposed, ..self }
    }

    /// The distance between rows, and between columns.
    fn strides(&self) -> (usize, usize) {
        if self.transposed { (1, self.pitch) } else { (self.pitch, 1) }
    }
}

impl Cpu {
    /// `out [m, n] = a [m, k] · b [k, n]`
    ///
    /// In f32 this is the `gemm` crate's product, which picks its own instruction set.
    pub fn product(self, out: &mut [f32], a: Matrix, b: Matrix) {
        assert!(a.columns == b.rows && out.len() == a.rows * b.columns, "shapes do not agree");
        if out.is_empty() || a.columns == 0 {
            return out.fill(0.0);
        }
        if let Some(unit) = self.bf16 {
            return unit.product(out, a, b);
        }
        let ((a_row, a_column), (b_row, b_column)) = (a.strides(), b.strides());
        // SAFETY: a `Matrix` counts only rows and columns that lie inside its values; the
        // assertion shows the same of `out`, which is borrowed exclusively and overlaps neither.
        unsafe {
            gemm::gemm(
                a.rows,
                b.columns,
                a.columns,
                out.as_mut_ptr(),
                1,
                b.columns as isize,
                false,
                a.values.as_ptr(),
                a_column as isize,
                a_row as isize,
                b.values.as_ptr(),
                b_column as isize,
                b_row as isize,
                0.0,
                1.0,
                false,
                false,
                false,
                gemm::Parallelism::None,
            );
        }
    }
}

/// Other architectures have no bfloat16 product yet.
#[cfg(not(target_arch = "x86_64"))]
#[derive(Clone, Copy, Debug)]
pub(crate) enum Bf16Unit {}
#[cfg(not(target_arch = "x86_64"))]
type Panels = ();

#[cfg(not(target_arch = "x86_64"))]
impl Bf16Unit {
    pub fn detect() -> Option<Self> {
        None
    }

    fn product(self, _: &mut [f32], _: Matrix, _: Matrix) {
        match self {}
    }

    fn prepare(self, _: Matrix) -> Panels {
        match self {}
    }

    fn product_with(self, _: &mut [f32], _: Matrix, _: &Panels, _: usize) {
        match self {}
    }
}
