//! The matmul on AVX-512 BF16: inputs rounded to bfloat16, sums in f32, twice the f32 peak.
//!
//! `vdpbf16ps` multiplies pairs of numbers that are neighbours along the summed axis (the depth).
//! So both operands are packed into *panels*: 16 rows of `a` or 16 columns of `b`, with one
//! register for each pair of depths. Every output sums its terms in the same order wherever its
//! row stands, so a row's result does not depend on the other rows.

use std::arch::x86_64::*;
use std::array;
use std::cell::RefCell;
use std::hint::black_box;
use std::ops::Range;

use super::peak::{SUMS, TURNS};
use super::{Matrix, even_blocks};

const PANEL: usize = 16;
/// A tile of 8 rows by 3 panels keeps its sums in 24 of the 32 registers.
const TILE_ROWS: usize = 8;
const TILE_PANELS: usize = 3;
/// A panel of `a` fits the first-level cache at this depth, and a block of `b` the second.
const BLOCK_DEPTH: usize = 512;
const BLOCK_COLUMNS: usize = 384;

thread_local! {
    static PACKED: RefCell<[Panels; 2]> = RefCell::default();
}

/// Proof that the processor has the instructions used here.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bf16Unit(());

impl Bf16Unit {
    pub fn detect() -> Option<Self> {
        let found = is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512bf16");
        found.then_some(Self(()))
    }

    pub(super) fn matmul(self, out: &mut [f32], a: Matrix, b: Matrix) {
        // SAFETY: `self` exists only where `detect` found every feature that this function needs.
        PACKED.with_borrow_mut(|packed| unsafe { blocked_matmul(out, a, b, packed) });
    }

    pub(super) fn prepare(self, b: Matrix) -> Panels {
        let mut panels = Panels::default();
        // SAFETY: as in `matmul`.
        unsafe { panels.pack(b.transpose(), 0..b.columns, 0..b.rows) };
        panels
    }

    pub(super) fn matmul_with(self, out: &mut [f32], a: Matrix, b: &Panels, width: usize) {
        // SAFETY: as in `matmul`.
        PACKED.with_borrow_mut(|[left, _]| unsafe {
            left.pack(a, 0..a.rows, 0..a.columns);
            multiply_block((out, width, 0..width), [left, b], false);
        });
    }

    pub(super) fn spin(self) -> usize {
        // SAFETY: as in `matmul`.
        unsafe { spin() }
    }
}

#[target_feature(enable = "avx512f,avx512bf16")]
fn spin() -> usize {
    let (pairs, mut sums) = black_box((_mm512_setzero_si512(), [_mm512_setzero_ps(); SUMS]));
    for _ in 0..TURNS {
        for sum in &mut sums {
            *sum = _mm512_dpbf16_ps(*sum, as_bf16(pairs), as_bf16(pairs));
        }
    }
    black_box(sums);
    TURNS * SUMS * 4 * PANEL
}

#[target_feature(enable = "avx512f,avx512bw,avx512bf16")]
fn blocked_matmul(out: &mut [f32], a: Matrix, b: Matrix, [left, right]: &mut [Panels; 2]) {
    let width = b.columns;
    for depths in even_blocks(a.columns, BLOCK_DEPTH, 2 * PANEL) {
        let adds = depths.start > 0;
        left.pack(a, 0..a.rows, depths.clone());
        for columns in even_blocks(width, BLOCK_COLUMNS, TILE_PANELS * PANEL) {
            right.pack(b.transpose(), columns.clone(), depths.clone());
            multiply_block((out, width, columns), [left, right], adds);
        }
    }
}

#[target_feature(enable = "avx512f,avx512bw,avx512bf16")]
fn multiply_block(
    (out, width, columns): (&mut [f32], usize, Range<usize>),
    [left, right]: [&Panels; 2],
    adds: bool,
) {
    for (index, rows) in out.chunks_mut(TILE_ROWS * width).enumerate() {
        let (a_panel, half) = (left.panel(index / 2), index % 2);
        for first in (0..columns.len().div_ceil(PANEL)).step_by(TILE_PANELS) {
            let start = columns.start + first * PANEL;
            let tile = Tile { rows, width, columns: start..columns.end, adds };
            match tile.columns.len().div_ceil(PANEL) {
                1 => tile.multiply::<1>(a_panel, half, right.panels(first)),
                2 => tile.multiply::<2>(a_panel, half, right.panels(first)),
                _ => tile.multiply::<TILE_PANELS>(a_panel, half, right.panels(first)),
            }
        }
    }
}

/// Up to [`TILE_ROWS`] whole rows of the output, and the columns of them still to compute.
struct Tile<'a> {
    rows: &'a mut [f32],
    width: usize,
    columns: Range<usize>,
    /// Whether an earlier block of depths has left its sums there.
    adds: bool,
}

impl Tile<'_> {
    #[target_feature(enable = "avx512f,avx512bw,avx512bf16")]
    fn multiply<const N: usize>(self, a: &[__m512i], half: usize, b: [&[__m512i]; N]) {
        assert!(half < 2 && b.iter().all(|panel| panel.len() == a.len()));
        let mut sums = [[_mm512_setzero_ps(); N]; TILE_ROWS];
        for (depth, a_pairs) in a.iter().enumerate() {
            let a_pairs = &bytemuck::cast_ref::<_, [[i32; TILE_ROWS]; 2]>(a_pairs)[half];
            for (sums, &pair) in sums.iter_mut().zip(a_pairs) {
                let pair = as_bf16(_mm512_set1_epi32(pair));
                for (sum, panel) in sums.iter_mut().zip(b) {
                    *sum = _mm512_dpbf16_ps(*sum, pair, as_bf16(panel[depth]));
                }
            }
        }
        for (row, sums) in self.rows.chunks_exact_mut(self.width).zip(sums) {
            for (out, sum) in row[self.columns.clone()].chunks_mut(PANEL).zip(sums) {
                let sum = if self.adds { _mm512_add_ps(sum, load(out)) } else { sum };
                store(out, sum);
            }
        }
    }
}

/// One packed operand. The buffer is kept between calls, to spare page faults.
#[derive(Default)]
pub(crate) struct Panels {
    registers: Vec<__m512i>,
    pairs: usize,
    stride: usize,
}

impl Panels {
    fn panel(&self, index: usize) -> &[__m512i] {
        &self.registers[index * self.stride..][..self.pairs]
    }

    fn panels<const N: usize>(&self, first: usize) -> [&[__m512i]; N] {
        array::from_fn(|offset| self.panel(first + offset))
    }

    /// Packs part of a matrix whose columns are the depths. Zeros fill the edges.
    #[target_feature(enable = "avx512f,avx512bw,avx512bf16")]
    fn pack(&mut self, matrix: Matrix, rows: Range<usize>, depths: Range<usize>) {
        self.pairs = depths.len().div_ceil(2);
        // The odd stride keeps panels out of one another's cache sets.
        self.stride = self.pairs.next_multiple_of(PANEL) + 1;
        let needed = rows.len().div_ceil(PANEL) * self.stride;
        if self.registers.len() < needed {
            self.registers.resize(needed, _mm512_setzero_si512());
        }
        if matrix.transposed {
            self.pack_by_depth(matrix, rows, depths);
        } else {
            self.pack_by_row(matrix, rows, depths);
        }
    }

    /// The rows of one depth are adjacent in memory: weave two depths together.
    #[target_feature(enable = "avx512f,avx512bw,avx512bf16")]
    fn pack_by_depth(&mut self, matrix: Matrix, rows: Range<usize>, depths: Range<usize>) {
        let weave = bytemuck::cast(array::from_fn::<_, 32, _>(|i| (i / 2 + i % 2 * PANEL) as u16));
        let at = |depth: usize| &matrix.values[depth * matrix.pitch..][rows.clone()];
        for (pair, depth) in depths.clone().step_by(2).enumerate() {
            let even = at(depth);
            let odd = if depth + 1 < depths.end { at(depth + 1) } else { &[] };
            for (panel, even) in even.chunks(PANEL).enumerate() {
                let both = round(even, odd.get(panel * PANEL..).unwrap_or_default());
                self.registers[panel * self.stride + pair] = _mm512_permutexvar_epi16(weave, both);
            }
        }
    }

    /// The depths of one row are adjacent in memory: transpose squares of 16 rows by 16 pairs.
    #[target_feature(enable = "avx512f,avx512bw,avx512bf16")]
    fn pack_by_row(&mut self, matrix: Matrix, rows: Range<usize>, depths: Range<usize>) {
        let panels = self.registers.chunks_exact_mut(self.stride);
        for (panel, first) in panels.zip(rows.clone().step_by(PANEL)) {
            let squares = panel.as_chunks_mut::<PANEL>().0.iter_mut();
            for (square, start) in squares.zip(depths.clone().step_by(2 * PANEL)) {
                let mut lines = [_mm512_setzero_si512(); PANEL];
                for (line, row) in lines.iter_mut().zip(first..rows.end) {
                    let row = &matrix.values[row * matrix.pitch..][start..depths.end];
                    *line = round(row, row.get(PANEL..).unwrap_or_default());
                }
                *square = transpose(lines);
            }
        }
    }
}

/// Four perfect shuffles transpose a square of 2⁴ lines.
#[inline]
#[target_feature(enable = "avx512f")]
fn transpose(mut lines: [__m512i; PANEL]) -> [__m512i; PANEL] {
    let low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    let high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
    for _ in 0..4 {
        let before = lines;
        for i in 0..PANEL / 2 {
            lines[2 * i] = _mm512_permutex2var_epi32(before[i], low, before[i + PANEL / 2]);
            lines[2 * i + 1] = _mm512_permutex2var_epi32(before[i], high, before[i + PANEL / 2]);
        }
    }
    lines
}

/// The first 16 numbers of `low`, then of `high`, each rounded to the nearest bfloat16.
#[inline]
#[target_feature(enable = "avx512f,avx512bf16")]
fn round(low: &[f32], high: &[f32]) -> __m512i {
    let rounded = _mm512_cvtne2ps_pbh(load(high), load(low));
    // SAFETY: both types are 64 plain bytes.
    unsafe { std::mem::transmute::<__m512bh, __m512i>(rounded) }
}

#[inline(always)]
fn as_bf16(bits: __m512i) -> __m512bh {
    // SAFETY: both types are 64 plain bytes.
    unsafe { std::mem::transmute::<__m512i, __m512bh>(bits) }
}

/// The first 16 numbers, with zeros for those that are missing.
#[inline]
#[target_feature(enable = "avx512f")]
fn load(values: &[f32]) -> __m512 {
    match values.first_chunk::<PANEL>() {
        Some(&whole) => bytemuck::cast(whole),
        // SAFETY: the mask covers the slice's elements alone, and other lanes are not accessed.
        None => unsafe { _mm512_maskz_loadu_ps((1 << values.len()) - 1, values.as_ptr()) },
    }
}

/// Stores as many of the 16 numbers as fit.
#[inline]
#[target_feature(enable = "avx512f")]
fn store(out: &mut [f32], values: __m512) {
    match out.first_chunk_mut::<PANEL>() {
        Some(whole) => *whole = bytemuck::cast(values),
        // SAFETY: the mask covers the slice's elements alone, and other lanes are not accessed.
        None => unsafe { _mm512_mask_storeu_ps(out.as_mut_ptr(), (1 << out.len()) - 1, values) },
    }
}
