//! The matmul on AVX2 in int16, which does twice the multiply-adds of f32 in a cycle.
//!
//! A *line* is a row of `a` or a column of `b`, within a block of the summed axis (the depth). Each
//! is scaled to a Euclidean length of [`LENGTH`] and rounded. By Cauchy and Schwarz no sum of
//! products can then overflow 32 bits, and a typical number keeps 11 bits, where bfloat16 has 8.
//! A row's result does not depend on the other rows.

use std::arch::x86_64::*;
use std::cell::RefCell;
use std::hint::black_box;
use std::ops::Range;

use super::peak::{SUMS, TURNS};
use super::{Aligned, Matrix, even_blocks};
use crate::lanes::{prefetch, round};

const LENGTH: f32 = 32_000.0;
/// For a line of zeros. It is added, since `max` would hide a NaN.
const LEAST_STEP: f32 = 1e-17;
/// A tile of 6 rows by 2 vectors keeps its sums in 12 of the 16 registers.
const TILE_ROWS: usize = 6;
const STRIP: usize = 16;
/// So many lines lie side by side: whole tiles of either operand.
const PANEL: usize = 48;
/// A strip of `b` fits the first-level cache at this depth, and a block of `a` the second.
const BLOCK_DEPTH: usize = 512;
/// The pairs from one line to the next, where they do not lie side by side. It is fixed, so that a
/// tile needs one address, and it keeps the lines out of one another's cache sets.
const LINE_PITCH: usize = BLOCK_DEPTH / 2 + 16;
const BLOCK_ROWS: usize = 2 * PANEL;
/// With a shorter side of `b`, a matmul would not repay the rounding of its operands.
const LEAST_SIDE: usize = 32;

thread_local! {
    static PACKED: RefCell<[Lines; 2]> = RefCell::default();
}

/// Proof that the processor has the instructions used here.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Int16Unit(());

/// The right side, with an entry for each block of depths.
pub(crate) struct Blocks(Vec<(Range<usize>, Lines)>);

impl Int16Unit {
    /// Before Zen 3 and Skylake, a core has one integer multiplier, and f32 is as fast. Those two
    /// came with VAES and XSAVEC, and only AMD has SSE4a.
    pub fn detect() -> Option<Self> {
        let has_two_multipliers = is_x86_feature_detected!("vaes")
            || is_x86_feature_detected!("xsavec") && !is_x86_feature_detected!("sse4a");
        let found = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
        (found && has_two_multipliers).then_some(Self(()))
    }

    /// The rows of `a` have no say, or a result would depend on its batch.
    pub(super) fn repays(self, b: Matrix) -> bool {
        b.rows.min(b.columns) >= LEAST_SIDE
    }

    pub(super) fn matmul(self, out: &mut [f32], a: Matrix, b: Matrix) {
        PACKED.with_borrow_mut(|[left, right]| {
            for depths in even_blocks(a.columns, BLOCK_DEPTH, STRIP) {
                // SAFETY: `self` exists only where `detect` found every feature that these need.
                unsafe {
                    right.pack::<PANEL>(b.transpose(), 0..b.columns, depths.clone());
                    multiply_block(out, (a, left), (depths, right));
                }
            }
        });
    }

    pub(super) fn prepare(self, b: Matrix) -> Blocks {
        let pack = |depths: Range<usize>| {
            let mut lines = Lines::default();
            // SAFETY: as in `matmul`.
            unsafe { lines.pack::<PANEL>(b.transpose(), 0..b.columns, depths.clone()) };
            (depths, lines)
        };
        Blocks(even_blocks(b.rows, BLOCK_DEPTH, STRIP).map(pack).collect())
    }

    pub(super) fn matmul_with(self, out: &mut [f32], a: Matrix, b: &Blocks) {
        PACKED.with_borrow_mut(|[left, _]| {
            for (depths, right) in &b.0 {
                // SAFETY: as in `matmul`.
                unsafe { multiply_block(out, (a, left), (depths.clone(), right)) };
            }
        });
    }

    pub(super) fn spin(self) -> usize {
        // SAFETY: as in `matmul`.
        unsafe { spin() }
    }
}

#[target_feature(enable = "avx2")]
fn spin() -> usize {
    let (pairs, mut sums) = black_box((_mm256_set1_epi16(1), [_mm256_set1_epi32(1); SUMS]));
    for _ in 0..TURNS {
        for sum in &mut sums {
            *sum = _mm256_add_epi32(*sum, _mm256_madd_epi16(*sum, pairs));
        }
    }
    black_box(sums);
    TURNS * SUMS * 2 * STRIP
}

/// Writes the part of `out` that these depths give, or adds it if they are not the first.
#[target_feature(enable = "avx2,fma")]
fn multiply_block(
    out: &mut [f32],
    (a, left): (Matrix, &mut Lines),
    (depths, right): (Range<usize>, &Lines),
) {
    let adds = depths.start > 0;
    for (block, out) in out.chunks_mut(BLOCK_ROWS * right.count).enumerate() {
        let rows = block * BLOCK_ROWS..a.rows.min((block + 1) * BLOCK_ROWS);
        if a.transposed {
            left.pack::<PANEL>(a, rows, depths.clone());
            multiply_lines::<PANEL>(out, [left, right], adds);
        } else {
            left.pack::<1>(a, rows, depths.clone());
            multiply_lines::<1>(out, [left, right], adds);
        }
    }
}

#[target_feature(enable = "avx2,fma")]
fn multiply_lines<const WIDTH: usize>(out: &mut [f32], operands: [&Lines; 2], adds: bool) {
    let width = operands[1].count;
    for column in (0..width).step_by(STRIP) {
        for (index, out) in out.chunks_mut(TILE_ROWS * width).enumerate() {
            let corner = [index * TILE_ROWS, column];
            // The last steps of a recurrent layer have few rows, and must not pay for six.
            match TILE_ROWS.min(operands[0].count - corner[0]) {
                1 => tile::<WIDTH, 1>(out, operands, corner, adds),
                2 => tile::<WIDTH, 2>(out, operands, corner, adds),
                3 => tile::<WIDTH, 3>(out, operands, corner, adds),
                4 => tile::<WIDTH, 4>(out, operands, corner, adds),
                5 => tile::<WIDTH, 5>(out, operands, corner, adds),
                _ => tile::<WIDTH, TILE_ROWS>(out, operands, corner, adds),
            }
        }
    }
}

/// One strip of the `ROWS` whole rows in `out`. The left side has panels of `WIDTH` lines.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn tile<const WIDTH: usize, const ROWS: usize>(
    out: &mut [f32],
    [left, right]: [&Lines; 2],
    [row, column]: [usize; 2],
    adds: bool,
) {
    let (pairs, between_rows) = (left.pairs, if WIDTH == 1 { LINE_PITCH } else { 1 });
    let a = &left.from::<WIDTH>(row)[..=(ROWS - 1) * between_rows + (pairs - 1) * WIDTH];
    let b = &right.from::<PANEL>(column)[..(pairs - 1) * PANEL + STRIP];

    // The next strip's part of `out` has time to arrive.
    (0..ROWS).for_each(|at| prefetch(out, at * right.count + column + STRIP));
    let mut sums = [[_mm256_setzero_si256(); 2]; ROWS];
    for pair in 0..pairs {
        // SAFETY: `b` was cut to end with the strip of the last pair.
        let vectors: [__m256i; 2] =
            unsafe { b.as_ptr().add(pair * PANEL).cast::<[__m256i; 2]>().read_unaligned() };
        for (at, sums) in sums.iter_mut().enumerate() {
            // SAFETY: `a` was cut to end with the last pair of the last row.
            let own = unsafe { *a.get_unchecked(at * between_rows + pair * WIDTH) };
            for (sum, vector) in sums.iter_mut().zip(vectors) {
                *sum = _mm256_add_epi32(*sum, _mm256_madd_epi16(_mm256_set1_epi32(own), vector));
            }
        }
    }

    let steps: [__m256; 2] = bytemuck::cast(right.steps.as_chunks::<STRIP>().0[column / STRIP]);
    for (at, [low, high]) in sums.into_iter().enumerate() {
        let step = _mm256_set1_ps(left.steps[row + at]);
        let restore = |sum, own| _mm256_mul_ps(_mm256_mul_ps(_mm256_cvtepi32_ps(sum), step), own);
        let values: [f32; STRIP] =
            bytemuck::cast([restore(low, steps[0]), restore(high, steps[1])]);

        let out = &mut out[at * right.count..][column..right.count];
        match out.first_chunk_mut::<STRIP>() {
            Some(whole) if !adds => *whole = values,
            Some(whole) => *whole = std::array::from_fn(|at| whole[at] + values[at]),
            None => store_part(out, values, adds),
        }
    }
}

/// The last columns, if they fill no strip.
#[cold]
#[inline(never)]
pub(super) fn store_part(out: &mut [f32], values: [f32; STRIP], adds: bool) {
    for (out, value) in out.iter_mut().zip(values) {
        *out = if adds { *out + value } else { value };
    }
}

/// One rounded operand, as `[panels, pairs of depths, lines of a panel]`. The buffers are kept
/// between calls, and what lies beyond the last line is left as it was.
#[derive(Default)]
struct Lines {
    levels: Aligned,
    /// What a level of 1 stands for in each line.
    steps: Vec<f32>,
    count: usize,
    pairs: usize,
}

impl Lines {
    fn from<const WIDTH: usize>(&self, line: usize) -> &[i32] {
        &bytemuck::cast_slice(self.levels.values())[start_of::<WIDTH>(line, self.pairs)..]
    }

    /// Packs part of a matrix whose columns are the depths, into panels of `WIDTH` lines.
    #[target_feature(enable = "avx2,fma")]
    fn pack<const WIDTH: usize>(
        &mut self,
        matrix: Matrix,
        rows: Range<usize>,
        depths: Range<usize>,
    ) {
        (self.count, self.pairs) = (rows.len(), depths.len().div_ceil(2));
        self.steps.resize(self.count.next_multiple_of(PANEL), 0.0);
        let needed = start_of::<WIDTH>(self.count.next_multiple_of(WIDTH), self.pairs);
        if self.levels.values().len() < needed {
            self.levels = Aligned::zeros(needed);
        }

        if matrix.transposed {
            self.pack_by_depth(matrix, rows, depths);
        } else {
            self.pack_by_row::<WIDTH>(matrix, rows, depths);
        }
    }

    /// The rows of one depth are adjacent in memory: weave two depths together.
    #[target_feature(enable = "avx2,fma")]
    fn pack_by_depth(&mut self, matrix: Matrix, rows: Range<usize>, depths: Range<usize>) {
        let at = |depth: usize| &matrix.values[depth * matrix.pitch..][rows.clone()];
        let mut per_step = vec![0.0f32; self.count];
        for depth in depths.clone() {
            for (square, value) in per_step.iter_mut().zip(at(depth)) {
                *square = value.mul_add(*value, *square);
            }
        }
        for (step, own) in self.steps.iter_mut().zip(&mut per_step) {
            *step = step_for(*own);
            *own = step.recip();
        }

        let levels: &mut [i32] = bytemuck::cast_slice_mut(self.levels.values_mut());
        let zeros = vec![0.0; self.count * (depths.len() % 2)];
        let (per_step, per_step_rest) = per_step.as_chunks::<PANEL>();
        for (pair, depth) in depths.clone().step_by(2).enumerate() {
            let odd = if depth + 1 < depths.end { at(depth + 1) } else { &zeros };
            let [(even, even_rest), (odd, odd_rest)] =
                [at(depth), odd].map(<[f32]>::as_chunks::<PANEL>);
            let place = |panel: usize| (panel * self.pairs + pair) * PANEL;
            for (panel, ((even, odd), per_step)) in even.iter().zip(odd).zip(per_step).enumerate() {
                weave(&mut levels[place(panel)..][..PANEL], [even, odd], per_step);
            }
            if !per_step_rest.is_empty() {
                weave(&mut levels[place(even.len())..], [even_rest, odd_rest], per_step_rest);
            }
        }
    }

    /// The depths of one row are adjacent in memory.
    #[target_feature(enable = "avx2,fma")]
    fn pack_by_row<const WIDTH: usize>(
        &mut self,
        matrix: Matrix,
        rows: Range<usize>,
        depths: Range<usize>,
    ) {
        let levels: &mut [i32] = bytemuck::cast_slice_mut(self.levels.values_mut());
        let mut spare = [0; BLOCK_DEPTH / 2];
        for (line, (row, step)) in rows.zip(&mut self.steps).enumerate() {
            let values = &matrix.values[row * matrix.pitch..][depths.clone()];
            let own = &mut levels[start_of::<WIDTH>(line, self.pairs)..];
            if WIDTH == 1 {
                *step = round_line(values, &mut own[..self.pairs]);
                continue;
            }
            *step = round_line(values, &mut spare[..self.pairs]);
            for (pair, &both) in spare[..self.pairs].iter().enumerate() {
                own[pair * WIDTH] = both;
            }
        }
    }
}

#[inline(always)]
fn start_of<const WIDTH: usize>(line: usize, pairs: usize) -> usize {
    if WIDTH == 1 { line * LINE_PITCH } else { line / WIDTH * WIDTH * pairs + line % WIDTH }
}

#[inline(always)]
fn step_for(sum_of_squares: f32) -> f32 {
    sum_of_squares.sqrt() * (1.0 / LENGTH) + LEAST_STEP
}

#[inline(always)]
fn weave(pairs: &mut [i32], [even, odd]: [&[f32]; 2], per_step: &[f32]) {
    for (((pair, even), odd), per_step) in pairs.iter_mut().zip(even).zip(odd).zip(per_step) {
        *pair = round(even * per_step) & 0xffff | round(odd * per_step) << 16;
    }
}

/// Returns the step.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn round_line(values: &[f32], pairs: &mut [i32]) -> f32 {
    let (whole, rest) = values.as_chunks::<STRIP>();
    let mut squares = [_mm256_setzero_ps(); 2];
    for &strip in whole {
        let vectors: [__m256; 2] = bytemuck::cast(strip);
        squares = [0, 1].map(|at| _mm256_fmadd_ps(vectors[at], vectors[at], squares[at]));
    }
    let squares: [f32; 8] = bytemuck::cast(_mm256_add_ps(squares[0], squares[1]));
    let of_whole: f32 = (0..4).map(|at| squares[at] + squares[at + 4]).sum();
    let step = step_for(rest.iter().fold(of_whole, |sum, value| value.mul_add(*value, sum)));

    pairs[pairs.len() - 1] = 0;
    let (levels, per_step) = (bytemuck::cast_slice_mut::<_, i16>(pairs), step.recip());
    let (of_whole, of_rest) = levels.split_at_mut(whole.len() * STRIP);
    for (levels, &strip) in of_whole.as_chunks_mut::<STRIP>().0.iter_mut().zip(whole) {
        let scale = |vector| _mm256_cvtps_epi32(_mm256_mul_ps(vector, _mm256_set1_ps(per_step)));
        let [low, high]: [__m256; 2] = bytemuck::cast(strip);
        // Packing works within each half of a register, so the quarters come out of order.
        let packed = _mm256_packs_epi32(scale(low), scale(high));
        *levels = bytemuck::cast(_mm256_permute4x64_epi64::<0b11_01_10_00>(packed));
    }
    for (level, value) in of_rest.iter_mut().zip(rest) {
        *level = round(value * per_step) as i16;
    }
    step
}
