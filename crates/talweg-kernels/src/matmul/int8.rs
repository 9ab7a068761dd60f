//! The int8 matmul, for scoring: AVX-512 VNNI, AVX-512, AVX2, and NEON with and without dot products.
//!
//! An instruction multiplies four unsigned bytes of a row of `a` by four signed bytes of each column
//! of `b`. Without VNNI, pairs of products are added in 16 bits first. So `a` has only 7 bits, with
//! which that sum cannot saturate.
//!
//! AVX2 goes on adding in 16 bits, through a *block* of depths. A sum has *half* of it: the first or
//! the last two of each four. The steps keep the Euclidean length of each half so small that by Cauchy
//! and Schwarz the sum fits. All the instruction sets round so, and give the same result.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "aarch64")]
mod neon;

use std::cell::RefCell;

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
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Vnni,
    #[cfg(target_arch = "aarch64")]
    Neon,
    #[cfg(target_arch = "aarch64")]
    DotProduct,
}

/// The right side, in strips of a few vectors of columns. Zeros fill the edges.
pub(crate) struct Quantized {
    shape: [usize; 2],
    /// For each strip and each four depths, those bytes of each column.
    bytes: Aligned,
    scales: Vec<f32>,
    /// The sum of each column's levels.
    offsets: Vec<i32>,
    /// For each strip, block, column and half: what takes the offset of `a` out of its 16-bit sum.
    #[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
    starts: Vec<i16>,
}

/// The rows of `a`, as groups of four bytes.
#[derive(Default)]
struct Left {
    quads: Vec<i32>,
    /// For each row, its step and the byte that stands for zero.
    scales: Vec<(f32, i32)>,
}

#[cfg(target_arch = "x86_64")]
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
}

#[cfg(target_arch = "aarch64")]
impl Int8Unit {
    pub fn neon() -> Option<Self> {
        std::arch::is_aarch64_feature_detected!("neon").then_some(Self(Instructions::Neon))
    }

    pub fn dot_product() -> Option<Self> {
        std::arch::is_aarch64_feature_detected!("dotprod").then_some(Self(Instructions::DotProduct))
    }

    pub fn is_dot_product(self) -> bool {
        self.0 == Instructions::DotProduct
    }
}

/// The functions of one instruction set. They are safe to call where it is present.
struct Kernel {
    strip: usize,
    matmul: unsafe fn(&mut [f32], &Left, &Quantized),
    spin: unsafe fn() -> usize,
}

impl Int8Unit {
    fn kernel(self) -> Kernel {
        macro_rules! of {
            ($file:ident $(:: $variant:ident)?) => {
                Kernel {
                    strip: $file::STRIP,
                    matmul: $file$(::$variant)?::matmul,
                    spin: $file$(::$variant)?::spin,
                }
            };
        }
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx2 => of!(avx2),
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx512 => of!(avx512::plain),
            #[cfg(target_arch = "x86_64")]
            Instructions::Vnni => of!(avx512::vnni),
            #[cfg(target_arch = "aarch64")]
            Instructions::Neon => of!(neon::plain),
            #[cfg(target_arch = "aarch64")]
            Instructions::DotProduct => of!(neon::dot_product),
        }
    }

    pub(super) fn prepare(self, b: Matrix) -> Quantized {
        let strip = self.kernel().strip;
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
            unsafe { (self.kernel().matmul)(out, left, b) }
        });
    }

    pub(super) fn spin(self) -> usize {
        // SAFETY: as in `matmul_with`.
        unsafe { (self.kernel().spin)() }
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
