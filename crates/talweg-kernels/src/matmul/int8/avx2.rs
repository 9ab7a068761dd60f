//! The int8 matmul on AVX2. It adds up a whole block in 16 bits, and so needs two instructions for
//! 32 products, where widening each pair of them would need three.

use std::arch::x86_64::*;
use std::hint::black_box;

use super::{BLOCK, Left, QUAD, Quantized, SUMS, TURNS};
use crate::lanes::prefetch;
use crate::matmul::int16::store_part;

/// A tile of 6 rows by 2 vectors keeps its sums in 12 of the 16 registers.
const ROWS: usize = 6;
pub(super) const STRIP: usize = 16;

#[target_feature(enable = "avx2")]
pub(super) fn spin() -> usize {
    let (bytes, mut sums) = black_box((_mm256_set1_epi8(1), [_mm256_set1_epi8(1); SUMS]));
    for _ in 0..TURNS {
        for sum in &mut sums {
            *sum = _mm256_add_epi16(*sum, _mm256_maddubs_epi16(*sum, bytes));
        }
    }
    black_box(sums);
    TURNS * SUMS * 2 * size_of::<__m256i>()
}

#[target_feature(enable = "avx2")]
pub(super) fn matmul(out: &mut [f32], a: &Left, b: &Quantized) {
    let width = b.shape[1];
    for strip in 0..width.div_ceil(STRIP) {
        for (first, out) in (0..).step_by(ROWS).zip(out.chunks_mut(ROWS * width)) {
            // The last steps of a recurrent layer have few rows, and must not pay for six.
            match a.scales.len() - first {
                1 => tile::<1>(out, (a, first), (b, strip)),
                2 => tile::<2>(out, (a, first), (b, strip)),
                3 => tile::<3>(out, (a, first), (b, strip)),
                4 => tile::<4>(out, (a, first), (b, strip)),
                5 => tile::<5>(out, (a, first), (b, strip)),
                _ => tile::<ROWS>(out, (a, first), (b, strip)),
            }
        }
    }
}

#[inline]
#[target_feature(enable = "avx2")]
fn tile<const N: usize>(
    out: &mut [f32],
    (a, first): (&Left, usize),
    (b, strip): (&Quantized, usize),
) {
    const QUADS: usize = BLOCK / QUAD;
    let (quads, width) = (b.shape[0].div_ceil(QUAD), b.shape[1]);
    let blocks = quads.div_ceil(QUADS);
    let vectors = bytemuck::cast_slice::<_, __m256i>(b.bytes.values()).as_chunks::<2>().0;
    let vectors = &vectors[strip * quads..][..quads];
    let starts = &b.starts.as_chunks::<{ 2 * STRIP }>().0[strip * blocks..][..blocks];
    let scales: &[(f32, i32); N] = a.scales[first..].first_chunk().expect("it has N rows");
    let left = &a.quads[first * quads..][..N * quads];

    // The next strip's part of `out` has time to arrive.
    (0..N).for_each(|row| prefetch(out, row * width + (strip + 1) * STRIP));
    let mut totals = [[_mm256_setzero_si256(); 2]; N];
    for (block, (vectors, &start)) in vectors.chunks(QUADS).zip(starts).enumerate() {
        // A sum may wrap around on the way. Without the offset of `a`, it ends within 16 bits.
        let start: [__m256i; 2] = bytemuck::cast(start);
        let mut sums = [start; N];
        for (sums, &(_, zero)) in sums.iter_mut().zip(scales) {
            let mask = _mm256_set1_epi32(-i32::from(zero != 0));
            *sums = [_mm256_and_si256(start[0], mask), _mm256_and_si256(start[1], mask)];
        }
        for (at, vectors) in (block * QUADS..).zip(vectors) {
            for (row, sums) in sums.iter_mut().enumerate() {
                // SAFETY: `left` has `N` rows of `quads`, and `at` counts through so many vectors.
                let own = _mm256_set1_epi32(unsafe { *left.get_unchecked(row * quads + at) });
                for (sum, &vector) in sums.iter_mut().zip(vectors) {
                    *sum = _mm256_add_epi16(*sum, _mm256_maddubs_epi16(own, vector));
                }
            }
        }
        for (total, &sum) in totals.as_flattened_mut().iter_mut().zip(sums.as_flattened()) {
            *total = _mm256_add_epi32(*total, _mm256_madd_epi16(sum, _mm256_set1_epi16(1)));
        }
    }

    let columns = &b.scales.as_chunks::<STRIP>().0[strip];
    for (row, (totals, &(scale, _))) in totals.into_iter().zip(scales).enumerate() {
        let totals: [i32; STRIP] = bytemuck::cast(totals);
        let mut values = [0.0; STRIP];
        for at in 0..STRIP {
            values[at] = totals[at] as f32 * columns[at] * scale;
        }
        let out = &mut out[row * width..][strip * STRIP..width];
        match out.first_chunk_mut::<STRIP>() {
            Some(whole) => *whole = values,
            None => store_part(out, values, false),
        }
    }
}
