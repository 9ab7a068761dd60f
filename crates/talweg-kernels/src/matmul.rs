//! The one matmul.
#![allow(unsafe_code)]

#[cfg(not(target_arch = "x86_64"))]
mod absent;
#[cfg(target_arch = "x86_64")]
mod bf16;
mod float;
#[cfg(target_arch = "x86_64")]
mod int16;
mod int8;
mod peak;
mod prepared;

use std::ops::Range;

#[cfg(not(target_arch = "x86_64"))]
pub(crate) use absent::{Bf16Unit, Blocks, Int16Unit, Panels};
pub(crate) use int8::{Int8Unit, Quantized};
pub use prepared::Prepared;
#[cfg(target_arch = "x86_64")]
pub(crate) use {
    bf16::{Bf16Unit, Panels},
    int16::{Blocks, Int16Unit},
};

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
    /// so a convolution is a matmul that copies nothing.
    pub fn windows(values: &'a [f32], channels: usize, width: usize) -> Self {
        let is_whole = values.len().is_multiple_of(channels);
        assert!(channels > 0 && width > 0 && is_whole, "ragged matrix");
        let rows = (values.len() / channels + 1).saturating_sub(width);
        Self { values, rows, columns: width * channels, pitch: channels, transposed: false }
    }

    /// Only those in `range`.
    pub fn columns(self, range: Range<usize>) -> Self {
        assert!(range.start < range.end && range.end <= self.columns, "no such columns");
        let values = &self.values[range.start * self.strides().1..];
        Self { values, columns: range.len(), ..self }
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
    pub fn matmul(self, out: &mut [f32], a: Matrix, b: Matrix) {
        assert!(a.columns == b.rows && out.len() == a.rows * b.columns, "shapes do not agree");
        if out.is_empty() || a.columns == 0 {
            return out.fill(0.0);
        }
        match (self.bf16, self.int16) {
            (Some(unit), _) => unit.matmul(out, a, b),
            (_, Some(unit)) if unit.repays(b) => unit.matmul(out, a, b),
            _ => float::matmul(self, out, a, b),
        }
    }
}

/// Cuts `0..length` into blocks of like size, none over `most`, at multiples of `unit`.
#[cfg(target_arch = "x86_64")]
fn even_blocks(length: usize, most: usize, unit: usize) -> impl Iterator<Item = Range<usize>> {
    let size = length.div_ceil(length.div_ceil(most)).next_multiple_of(unit);
    (0..length).step_by(size).map(move |start| start..length.min(start + size))
}

/// A buffer that starts on a cache line, so that no vector of it straddles two.
#[derive(Default)]
struct Aligned(Vec<CacheLine>);

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct CacheLine([f32; 16]);

impl Aligned {
    fn zeros(length: usize) -> Self {
        Self(vec![CacheLine([0.0; 16]); length.div_ceil(16)])
    }

    fn values(&self) -> &[f32] {
        bytemuck::cast_slice(&self.0)
    }

    fn values_mut(&mut self) -> &mut [f32] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}
