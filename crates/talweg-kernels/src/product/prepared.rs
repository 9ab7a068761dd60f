//! Products with a matrix that is packed once. A recurrent layer multiplies a few rows by the same
//! weights at every step, and packing those each time would cost more than the arithmetic.

use std::array;

use pulp::Simd;

use super::{Matrix, Panels};
use crate::Cpu;
use crate::cpu::vectorize;

/// The width of a tile, in vectors.
const VECTORS: usize = 3;

/// The right side of [`Cpu::product_with`], for the [`Cpu`] that prepared it.
pub struct Prepared {
    shape: [usize; 2],
    layout: Layout,
}

enum Layout {
    Rounded(super::Bf16Unit, Panels),
    /// Strips of a tile's width, each with all its rows. Zeros fill the last.
    Strips(Vec<f32>),
}

impl Cpu {
    /// `b` must not be empty.
    pub fn prepare(self, b: Matrix) -> Prepared {
        let layout = match self.bf16 {
            Some(unit) => Layout::Rounded(unit, unit.prepare(b)),
            None => Layout::Strips(vectorize!(self, |simd| strips(simd, b))),
        };
        Prepared { shape: [b.rows, b.columns], layout }
    }

    /// `out [m, n] = a [m, k] · b [k, n]`
    pub fn product_with(self, out: &mut [f32], a: &[f32], b: &Prepared) {
        let [depth, width] = b.shape;
        assert_eq!(a.len() * width, out.len() * depth, "shapes do not agree");
        match &b.layout {
            Layout::Rounded(unit, b) => unit.product_with(out, Matrix::new(a, depth), b, width),
            Layout::Strips(strips) => {
                vectorize!(self, |simd| by_tiles(simd, out, a, strips, b.shape))
            }
        }
    }
}

#[inline(always)]
fn strips<S: Simd>(_: S, b: Matrix) -> Vec<f32> {
    let (width, (down, across)) = (VECTORS * S::F32_LANES, b.strides());
    let mut strips = vec![0.0; b.rows * b.columns.next_multiple_of(width)];
    for (strip, first) in strips.chunks_mut(b.rows * width).zip((0..).step_by(width)) {
        for (row, values) in strip.chunks_mut(width).enumerate() {
            let source = b.values[row * down + first * across..].iter().step_by(across);
            let used = width.min(b.columns - first);
            values[..used].iter_mut().zip(source).for_each(|(value, source)| *value = *source);
        }
    }
    strips
}

/// A tile's sums take three quarters of the registers.
#[inline(always)]
fn by_tiles<S: Simd>(simd: S, out: &mut [f32], a: &[f32], b: &[f32], [depth, width]: [usize; 2]) {
    let (strip_width, rows) = (VECTORS * S::F32_LANES, if S::REGISTER_COUNT >= 32 { 8 } else { 4 });
    for (strip, first) in b.chunks(depth * strip_width).zip((0..).step_by(strip_width)) {
        for (out, a) in out.chunks_mut(rows * width).zip(a.chunks(rows * depth)) {
            if a.len() > 4 * depth {
                tile::<S, 8>(simd, (out, width, first), a, strip);
            } else {
                tile::<S, 4>(simd, (out, width, first), a, strip);
            }
        }
    }
}

#[inline(always)]
fn tile<S: Simd, const ROWS: usize>(
    simd: S,
    (out, width, first): (&mut [f32], usize, usize),
    a: &[f32],
    strip: &[f32],
) {
    let strip = S::as_simd_f32s(strip).0.as_chunks::<VECTORS>().0;
    // Missing rows repeat the last, and their sums are dropped.
    let (depth, last) = (strip.len(), out.len() / width - 1);
    let rows: [_; ROWS] = array::from_fn(|row| &a[row.min(last) * depth..][..depth]);
    let mut sums = [[simd.splat_f32s(0.0); VECTORS]; ROWS];
    for at in 0..depth {
        for (sums, row) in sums.iter_mut().zip(rows) {
            let value = simd.splat_f32s(row[at]);
            for (sum, &vector) in sums.iter_mut().zip(&strip[at]) {
                *sum = simd.mul_add_e_f32s(value, vector, *sum);
            }
        }
    }
    for (row, sums) in out.chunks_mut(width).zip(sums) {
        let sums: &[f32] = bytemuck::cast_slice(&sums);
        match row.get_mut(first..first + sums.len()) {
            Some(whole) => whole.copy_from_slice(sums),
            None => row[first..].copy_from_slice(&sums[..width - first]),
        }
    }
}
