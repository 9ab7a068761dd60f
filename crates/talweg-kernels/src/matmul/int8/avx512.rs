//! The int8 matmul on AVX-512, with and without VNNI.

use std::arch::x86_64::*;
use std::hint::black_box;

use super::{Left, QUAD, Quantized, SUMS, TURNS, restore};

pub(super) const STRIP: usize = 32;

/// Defines the matmul on vectors of `$lanes` columns, in tiles of `$rows` rows. `$add` is `$sum` plus
/// the products of four unsigned bytes of `$a` and four signed ones of `$b`.
macro_rules! instruction_set {
    (
        $name:ident, $features:literal, $vector:ty, $lanes:literal, $rows:literal,
        |$sum:ident, $a:ident, $b:ident| $add:expr
    ) => {
        pub(super) mod $name {
            use super::*;

            #[target_feature(enable = $features)]
            pub(in super::super) fn spin() -> usize {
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
            pub(in super::super) fn matmul(out: &mut [f32], a: &Left, b: &Quantized) {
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

instruction_set!(plain, "avx512bw", __m512i, 16, 8, |sum, a, b| {
    _mm512_add_epi32(sum, _mm512_madd_epi16(_mm512_maddubs_epi16(a, b), _mm512_set1_epi16(1)))
});
instruction_set!(vnni, "avx512bw,avx512vnni", __m512i, 16, 8, |sum, a, b| {
    _mm512_dpbusd_epi32(sum, a, b)
});
