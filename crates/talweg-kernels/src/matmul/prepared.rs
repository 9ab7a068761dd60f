//! Matmuls with a matrix that is packed once. Scoring and recurrent layers multiply a few rows by
//! the same weights again and again, and packing those each time would cost more than the arithmetic.

use pulp::Simd;

use super::{Aligned, Bf16Unit, Blocks, Int8Unit, Int16Unit, Matrix, Panels, Quantized};
use crate::Cpu;
use crate::cpu::vectorize;

/// A tile has so many rows, and its sums take three quarters of the registers.
const ROWS: usize = 6;

/// The right side of [`Cpu::matmul_with`], for the [`Cpu`] that prepared it.
pub struct Prepared {
    shape: [usize; 2],
    layout: Layout,
}

enum Layout {
    Rounded(Bf16Unit, Panels),
    Scaled(Int16Unit, Blocks),
    Quantized(Int8Unit, Quantized),
    /// Strips of a tile's width, each with all its rows. Zeros fill the last.
    Strips(Aligned),
}

impl Cpu {
    /// `b` must not be empty.
    pub fn prepare(self, b: Matrix) -> Prepared {
        let layout = match (self.bf16, self.int16) {
            (Some(unit), _) => Layout::Rounded(unit, unit.prepare(b)),
            (_, Some(unit)) if unit.repays(b) => Layout::Scaled(unit, unit.prepare(b)),
            _ => Layout::Strips(vectorize!(self, |simd| strips(simd, b))),
        };
        Prepared { shape: [b.rows, b.columns], layout }
    }

    /// [`Cpu::prepare`] for an int8 matmul, if this processor has one. Each column of `b` is
    /// rounded to 255 levels, and each row of the left side to 127, or to 128 if none is negative.
    pub fn prepare_quantized(self, b: Matrix) -> Prepared {
        let Some(unit) = self.int8 else { return self.prepare(b) };
        Prepared { shape: [b.rows, b.columns], layout: Layout::Quantized(unit, unit.prepare(b)) }
    }

    /// `out [m, n] = a [m, k] · b [k, n]`
    pub fn matmul_with(self, out: &mut [f32], a: &[f32], b: &Prepared) {
        let [depth, width] = b.shape;
        assert_eq!(a.len() * width, out.len() * depth, "shapes do not agree");
        match &b.layout {
            Layout::Rounded(unit, b) => unit.matmul_with(out, Matrix::new(a, depth), b, width),
            Layout::Scaled(unit, b) => unit.matmul_with(out, Matrix::new(a, depth), b),
            Layout::Quantized(unit, b) => unit.matmul_with(self, out, a, b),
            Layout::Strips(strips) => {
                vectorize!(self, |simd| by_tiles(simd, out, a, strips.values(), b.shape))
            }
        }
    }
}

#[inline(always)]
fn strips<S: Simd>(_: S, b: Matrix) -> Aligned {
    let (width, (down, across)) = (strip_vectors::<S>() * S::F32_LANES, b.strides());
    let mut strips = Aligned::zeros(b.rows * b.columns.next_multiple_of(width));
    let each = strips.values_mut().chunks_exact_mut(b.rows * width);
    for (strip, first) in each.zip((0..b.columns).step_by(width)) {
        for (row, values) in strip.chunks_mut(width).enumerate() {
            let source = b.values[row * down + first * across..].iter().step_by(across);
            let used = width.min(b.columns - first);
            values[..used].iter_mut().zip(source).for_each(|(value, source)| *value = *source);
        }
    }
    strips
}

const fn strip_vectors<S: Simd>() -> usize {
    if S::REGISTER_COUNT >= 32 { 4 } else { 2 }
}

#[inline(always)]
fn by_tiles<S: Simd>(simd: S, out: &mut [f32], a: &[f32], b: &[f32], [depth, width]: [usize; 2]) {
    let strip_width = strip_vectors::<S>() * S::F32_LANES;
    for (strip, first) in b.chunks_exact(depth * strip_width).zip((0..width).step_by(strip_width)) {
        for (out, a) in out.chunks_mut(ROWS * width).zip(a.chunks(ROWS * depth)) {
            let (out, is_wide) = ((out, width, first), width - first > 2 * S::F32_LANES);
            match (a.len() > ROWS / 2 * depth, is_wide && strip_vectors::<S>() == 4) {
                (true, true) => tile::<S, ROWS, 4>(simd, out, a, strip),
                (true, false) => tile::<S, ROWS, 2>(simd, out, a, strip),
                (false, true) => tile::<S, { ROWS / 2 }, 4>(simd, out, a, strip),
                (false, false) => tile::<S, { ROWS / 2 }, 2>(simd, out, a, strip),
            }
        }
    }
}

/// Over the first `VECTORS` of a strip.
#[inline(always)]
fn tile<S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    (out, width, first): (&mut [f32], usize, usize),
    a: &[f32],
    strip: &[f32],
) {
    let strip = S::as_simd_f32s(strip).0.chunks_exact(strip_vectors::<S>());
    // Missing rows repeat the last, and their sums are dropped.
    let (depth, last, mut rows) = (strip.len(), out.len() / width - 1, [a; ROWS]);
    for (index, row) in rows.iter_mut().enumerate() {
        *row = &a[index.min(last) * depth..][..depth];
    }
    let mut sums = [[simd.splat_f32s(0.0); VECTORS]; ROWS];
    for (at, vectors) in (0..depth).zip(strip) {
        for (sums, row) in sums.iter_mut().zip(rows) {
            let value = simd.splat_f32s(row[at]);
            for (sum, &vector) in sums.iter_mut().zip(vectors) {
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
