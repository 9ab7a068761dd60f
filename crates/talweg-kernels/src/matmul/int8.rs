//! The int8 matmul, for scoring: AVX-512 VNNI, AVX-512 and AVX2.
//!
//! An instruction multiplies four unsigned bytes of a row of `a` by four signed bytes of each column
//! of `b`. Without VNNI, pairs of products are added in 16 bits first. So `a` has only 7 bits, with
//! which that sum cannot saturate.
//!
//! AVX2 goes on adding in 16 bits, through a *block* of depths. A sum has *half* of it: the first or
//! the last two of each four. The steps keep the Euclidean length of each half so small that by Cauchy
//! and Schwarz the sum fits. All three instruction sets round so, and give the same result.

mod avx2;

use std::arch::x86_64::*;
use std::cell::RefCell;
use std::hint::black_box;

use super::peak::{SUMS, TURNS};
use super::{Aligned, Matrix};
use crate::cpu::vectorize;
use crate::{Cpu, lanes};

/// The byte of `a` that stands for zero, in a row that has a negative number. In others it is 0.
const ZERO: i32 = 64;
const QUAD: usize = 4;
const BLOCK: usize = 64;
/// The longest half of a block of `a` and of `b`, in levels. Rounding adds under 3 to each.
const LONGEST: [f32; 2] = [128.0, 245.0];

thread_local! {
    static LEFT: RefCell<Left> = RefCell::default();
}

/// Proof that the processor has the instructions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Int8Unit(Instructions);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Instructions {
    Avx2,
    Avx512,
    Vnni,
}

/// The right side, in strips of two vectors of columns. Zeros fill the edges.
pub(crate) struct Quantized {
    shape: [usize; 2],
    /// For each strip and each four depths, those bytes of each column.
    bytes: Aligned,
    scales: Vec<f32>,
    /// The sum of each column's levels.
    offsets: Vec<i32>,
    /// For each strip, block, column and half: what takes the offset of `a` out of its 16-bit sum.
    starts: Vec<i16>,
}

/// The rows of `a`, as groups of four bytes.
#[derive(Default)]
struct Left {
    quads: Vec<i32>,
    /// For each row, its step and the byte that stands for zero.
    scales: Vec<(f32, i32)>,
}

impl Int8Unit {
    pub fn avx2() -> Option<Self> {
        is_x86_feature_detected!("avx2").then_some(Self(Instructions::Avx2))
    }

    pub fn avx512() -> Option<Self> {
        is_x86_feature_detected!("avx512bw").then_some(Self(Instructions::Avx512))
    }

    pub fn vnni() -> Option<Self> {
        Self::avx512().filter(|_| is_x86_feature_detected!("avx512vnni"))?;
        Some(Self(Instructions::Vnni))
    }

    pub fn is_vnni(self) -> bool {
        self.0 == Instructions::Vnni
    }

    pub(super) fn prepare(self, b: Matrix) -> Quantized {
        let strip = if self.0 == Instructions::Avx2 { avx2::STRIP } else { 32 };
        let (quads, width) = (b.rows.div_ceil(QUAD), b.columns.next_multiple_of(strip));
        let (mut scales, mut offsets) = (vec![0.0f32; width], vec![0; width]);
        let (mut bytes, (down, across)) = (Aligned::zeros(quads * width), b.strides());
        let row = |at: usize| b.values[at * down..].iter().step_by(across).take(b.columns);
        for block in (0..b.rows).step_by(BLOCK) {
            let mut squares = [vec![0.0f32; width], vec![0.0; width]];
            for at in block..b.rows.min(block + BLOCK) {
                for ((step, square), own) in
                    scales.iter_mut().zip(&mut squares[at / 2 % 2]).zip(row(at))
                {
                    *step = step.max(lanes::step_of(own.abs(), 127));
                    *square += own * own;
                }
            }
            for (column, step) in scales.iter_mut().enumerate() {
                *step = step.max(squares[0][column].max(squares[1][column]).sqrt() / LONGEST[1]);
            }
        }

        let blocks = b.rows.div_ceil(BLOCK);
        let mut starts = vec![0i16; 2 * blocks * width];
        let packed: &mut [[i8; QUAD]] = bytemuck::cast_slice_mut(bytes.values_mut());
        for at in 0..b.rows {
            for (column, value) in row(at).enumerate() {
                let level = lanes::round(value / scales[column]);
                let (own_strip, lane) = (column / strip, column % strip);
                packed[(own_strip * quads + at / QUAD) * strip + lane][at % QUAD] = level as i8;
                offsets[column] += level;
                let place = (own_strip * blocks + at / BLOCK) * strip + lane;
                let start = &mut starts[2 * place + at / 2 % 2];
                *start = start.wrapping_sub(ZERO.wrapping_mul(level) as i16);
            }
        }
        Quantized { shape: [b.rows, b.columns], bytes, scales, offsets, starts }
    }

    pub(super) fn matmul_with(self, cpu: Cpu, out: &mut [f32], a: &[f32], b: &Quantized) {
        LEFT.with_borrow_mut(|left| {
            left.quantize(cpu, a, b.shape[0]);
            // SAFETY: `self` exists only where the features of its function were found.
            unsafe {
                match self.0 {
                    Instructions::Avx2 => avx2::matmul(out, left, b),
                    Instructions::Avx512 => avx512::matmul(out, left, b),
                    Instructions::Vnni => vnni::matmul(out, left, b),
                }
            }
        });
    }

    pub(super) fn spin(self) -> usize {
        // SAFETY: as in `matmul_with`.
        unsafe {
            match self.0 {
                Instructions::Avx2 => avx2::spin(),
                Instructions::Avx512 => avx512::spin(),
                Instructions::Vnni => vnni::spin(),
            }
        }
    }
}

impl Left {
    fn quantize(&mut self, cpu: Cpu, a: &[f32], depth: usize) {
        let quads = depth.div_ceil(QUAD);
        self.scales.resize(a.len() / depth, (0.0, 0));
        self.quads.resize(self.scales.len() * quads, 0);
        let rows = a.chunks_exact(depth).zip(self.quads.chunks_exact_mut(quads));
        vectorize!(cpu, |simd| for ((row, quads), scale) in rows.zip(&mut self.scales) {
            let signs = row.iter().fold(0, |all, value| all | (value + 0.0).to_bits());
            let zero = if signs >> 31 == 1 { ZERO } else { 0 };
            let step = lanes::step_of(lanes::max_abs(simd, row), 2 * ZERO - 1 - zero);
            *scale = (step.max(longest_half(row) / LONGEST[0]), zero);
            let per_step = scale.0.recip();
            for (byte, value) in bytemuck::cast_slice_mut::<_, u8>(quads).iter_mut().zip(row) {
                *byte = (lanes::round(value * per_step) + zero) as u8;
            }
        });
    }
}

/// The greatest Euclidean length of a half of a block.
#[inline(always)]
fn longest_half(row: &[f32]) -> f32 {
    let mut most = 0.0f32;
    for block in row.chunks(BLOCK) {
        let ((whole, rest), mut squares) = (block.as_chunks::<8>(), [0.0; 8]);
        for values in whole {
            for at in 0..8 {
                squares[at] += values[at] * values[at];
            }
        }
        squares.iter_mut().zip(rest).for_each(|(square, value)| *square += value * value);
        for half in [0, 2] {
            most = most
                .max(squares[half] + squares[half + 4] + (squares[half + 1] + squares[half + 5]));
        }
    }
    most.sqrt()
}

/// From one row's sums of levels to floats.
#[inline(always)]
fn restore(out: &mut [f32], sums: &[i32], (scale, zero): (f32, i32), columns: (&[i32], &[f32])) {
    let ((offsets, scales), mask) = (columns, -i32::from(zero != 0));
    for (((out, sum), offset), own) in out.iter_mut().zip(sums).zip(offsets).zip(scales) {
        *out = (sum - ((ZERO * offset) & mask)) as f32 * own * scale;
    }
}

/// Defines the matmul on vectors of `$lanes` columns, in tiles of `$rows` rows. `$add` is `$sum` plus
/// the products of four unsigned bytes of `$a` and four signed ones of `$b`.
macro_rules! instruction_set {
    (
        $name:ident, $features:literal, $vector:ty, $lanes:literal, $rows:literal,
        |$sum:ident, $a:ident, $b:ident| $add:expr
    ) => {
        mod $name {
            use super::*;

            #[target_feature(enable = $features)]
            pub(super) fn spin() -> usize {
                let $b: $vector = black_box(bytemuck::cast([1i32; $lanes]));
                let mut sums = black_box([$b; SUMS]);
                for _ in 0..TURNS {
                    for place in &mut sums {
                        let ($sum, $a) = (*place, *place);
                        *place = $add;
                    }
                }
                black_box(sums);
                TURNS * SUMS * 2 * QUAD * $lanes
            }

            #[target_feature(enable = $features)]
            pub(super) fn matmul(out: &mut [f32], a: &Left, b: &Quantized) {
                const STRIP: usize = 2 * $lanes;
                let (quads, width) = (b.shape[0].div_ceil(QUAD), b.shape[1]);
                let strips =
                    bytemuck::cast_slice::<_, $vector>(b.bytes.values()).as_chunks::<2>().0;
                let (scales, offsets) =
                    (b.scales.as_chunks::<STRIP>().0, b.offsets.as_chunks::<STRIP>().0);
                for (index, (scales, offsets)) in scales.iter().zip(offsets).enumerate() {
                    let strip = &strips[index * quads..][..quads];
                    for (first, out) in (0..).step_by($rows).zip(out.chunks_mut($rows * width)) {
                        // Missing rows repeat the last, and their sums are dropped.
                        let mut rows = [&a.quads[..0]; $rows];
                        for (row, own) in rows.iter_mut().enumerate() {
                            *own =
                                &a.quads[(first + row).min(a.scales.len() - 1) * quads..][..quads];
                        }
                        let mut sums = [[bytemuck::cast::<_, $vector>([0i32; $lanes]); 2]; $rows];
                        for (at, vectors) in strip.iter().enumerate() {
                            for (sums, row) in sums.iter_mut().zip(rows) {
                                let $a: $vector = bytemuck::cast([row[at]; $lanes]);
                                for (place, &$b) in sums.iter_mut().zip(vectors) {
                                    let $sum = *place;
                                    *place = $add;
                                }
                            }
                        }
                        let sums: &[[i32; STRIP]; $rows] = bytemuck::cast_ref(&sums);
                        for (at, (sums, &scale)) in sums.iter().zip(&a.scales[first..]).enumerate()
                        {
                            let row = &mut out[at * width..][index * STRIP..width];
                            match row.first_chunk_mut::<STRIP>() {
                                Some(whole) => restore(whole, sums, scale, (offsets, scales)),
                                None => restore(row, sums, scale, (offsets, scales)),
                            }
                        }
                    }
                }
            }
        }
    };
}

instruction_set!(avx512, "avx512bw", __m512i, 16, 8, |sum, a, b| {
    _mm512_add_epi32(sum, _mm512_madd_epi16(_mm512_maddubs_epi16(a, b), _mm512_set1_epi16(1)))
});
instruction_set!(vnni, "avx512bw,avx512vnni", __m512i, 16, 8, |sum, a, b| {
    _mm512_dpbusd_epi32(sum, a, b)
});
