//! The int8 matmul on NEON. The bytes of `a` have 7 bits, so they serve as signed ones too.

use std::arch::aarch64::*;
use std::hint::black_box;

use super::{Left, QUAD, Quantized, SUMS, TURNS, restore};

/// A tile of 6 rows by 4 vectors keeps its sums in 24 of the 32 registers.
const ROWS: usize = 6;
const VECTORS: usize = 4;
pub(super) const STRIP: usize = 16;

/// Adds to each lane of a sum the products of that lane's four bytes in `a` and in `b`.
trait AddProducts: Fn(int32x4_t, int8x16_t, int8x16_t) -> int32x4_t + Copy {}
impl<F: Fn(int32x4_t, int8x16_t, int8x16_t) -> int32x4_t + Copy> AddProducts for F {}

pub(super) mod plain {
    use super::*;

    #[inline]
    #[target_feature(enable = "neon")]
    fn add(sum: int32x4_t, a: int8x16_t, b: int8x16_t) -> int32x4_t {
        let low = vmull_s8(vget_low_s8(a), vget_low_s8(b));
        vpadalq_s16(sum, vpaddq_s16(low, vmull_high_s8(a, b)))
    }

    #[target_feature(enable = "neon")]
    pub(in super::super) fn matmul(out: &mut [f32], a: &Left, b: &Quantized) {
        by_tiles(out, a, b, |sum, a, b| add(sum, a, b));
    }

    #[target_feature(enable = "neon")]
    pub(in super::super) fn spin() -> usize {
        spin_with(|sum, a, b| add(sum, a, b))
    }
}

pub(super) mod dot_product {
    use super::*;

    /// Stable Rust has no intrinsic for this instruction.
    #[inline]
    #[target_feature(enable = "dotprod")]
    fn add(mut sum: int32x4_t, a: int8x16_t, b: int8x16_t) -> int32x4_t {
        // SAFETY: the function has the instruction's feature, and it touches these registers alone.
        unsafe {
            std::arch::asm!(
                "sdot {sum:v}.4s, {a:v}.16b, {b:v}.16b",
                sum = inout(vreg) sum,
                a = in(vreg) a,
                b = in(vreg) b,
                options(pure, nomem, nostack, preserves_flags),
            );
        }
        sum
    }

    #[target_feature(enable = "dotprod")]
    pub(in super::super) fn matmul(out: &mut [f32], a: &Left, b: &Quantized) {
        by_tiles(out, a, b, |sum, a, b| add(sum, a, b));
    }

    #[target_feature(enable = "dotprod")]
    pub(in super::super) fn spin() -> usize {
        spin_with(|sum, a, b| add(sum, a, b))
    }
}

#[inline(always)]
fn spin_with(add: impl AddProducts) -> usize {
    let bytes: int8x16_t = black_box(bytemuck::cast([1i8; 16]));
    let mut sums: [int32x4_t; SUMS] = black_box([bytemuck::cast(bytes); SUMS]);
    for _ in 0..TURNS {
        for sum in &mut sums {
            *sum = add(*sum, bytemuck::cast(*sum), bytes);
        }
    }
    black_box(sums);
    TURNS * SUMS * 2 * size_of::<int8x16_t>()
}

#[inline(always)]
fn by_tiles(out: &mut [f32], a: &Left, b: &Quantized, add: impl AddProducts) {
    let width = b.shape[1];
    for strip in 0..width.div_ceil(STRIP) {
        for (first, out) in (0..).step_by(ROWS).zip(out.chunks_mut(ROWS * width)) {
            let (a, b, rows) = ((a, first), (b, strip), a.scales.len() - first);
            // A decoder's step has few rows, and must not pay for six.
            match rows {
                1 => tile::<1>(out, a, b, add),
                2 => tile::<2>(out, a, b, add),
                3 => tile::<3>(out, a, b, add),
                4 => tile::<4>(out, a, b, add),
                5 => tile::<5>(out, a, b, add),
                _ => tile::<ROWS>(out, a, b, add),
            }
        }
    }
}

#[inline(always)]
fn tile<const N: usize>(
    out: &mut [f32],
    (a, first): (&Left, usize),
    (b, strip): (&Quantized, usize),
    add: impl AddProducts,
) {
    let (quads, width) = (b.shape[0].div_ceil(QUAD), b.shape[1]);
    let vectors = bytemuck::cast_slice::<_, int8x16_t>(b.bytes.values()).as_chunks::<VECTORS>().0;
    let vectors = &vectors[strip * quads..][..quads];
    let rows: [&[i32]; N] = std::array::from_fn(|row| &a.quads[(first + row) * quads..][..quads]);

    let mut sums = [[bytemuck::cast::<_, int32x4_t>([0i32; 4]); VECTORS]; N];
    for (at, vectors) in (0..quads).zip(vectors) {
        for (sums, row) in sums.iter_mut().zip(rows) {
            let own = bytemuck::cast([row[at]; 4]);
            for (sum, &vector) in sums.iter_mut().zip(vectors) {
                *sum = add(*sum, own, vector);
            }
        }
    }

    let columns = (&b.offsets[strip * STRIP..][..STRIP], &b.scales[strip * STRIP..][..STRIP]);
    for (row, (sums, &scale)) in sums.into_iter().zip(&a.scales[first..]).enumerate() {
        let sums: [i32; STRIP] = bytemuck::cast(sums);
        restore(&mut out[row * width..][strip * STRIP..width], &sums, scale, columns);
    }
}
