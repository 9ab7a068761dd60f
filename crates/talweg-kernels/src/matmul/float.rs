//! The f32 matmul, which is the `gemm` crate's.

use gemm::Parallelism;

use super::Matrix;
use crate::Cpu;

pub(super) fn matmul(_cpu: Cpu, out: &mut [f32], a: Matrix, b: Matrix) {
    assert!(a.columns == b.rows && out.len() == a.rows * b.columns, "shapes do not agree");
    // `gemm` writes columns, so it gets the transposes in the other order.
    macro_rules! call {
        ($function:expr, [$($before:expr),*], [$($after:expr),*]) => {{
            let ((a_row, a_column), (b_row, b_column)) = (a.strides(), b.strides());
            let (to, pitch) = (out.as_mut_ptr(), b.columns as isize);
            // SAFETY: a `Matrix` counts only rows and columns that lie inside its values; the
            // assertion shows the same of `out`, which is borrowed exclusively and overlaps neither.
            unsafe {
                $function(
                    $($before,)* b.columns, a.rows, a.columns, to, pitch, 1, false,
                    b.values.as_ptr(), b_row as isize, b_column as isize,
                    a.values.as_ptr(), a_row as isize, a_column as isize,
                    0.0, 1.0, false, false, false, $($after,)* Parallelism::None,
                )
            }
        }};
    }

    // Left to itself, `gemm` takes AVX-512 wherever it is found.
    #[cfg(target_arch = "x86_64")]
    if let (pulp::Arch::V3(_), Some(avx2)) = (_cpu.arch, gemm_common::simd::V3::try_new()) {
        use gemm_common::gemm::gemm_basic_generic;
        use gemm_f32::microkernel::fma::f32::{H_M, H_N, H_UKR, MR_DIV_N, NR, UKR};
        let matmul = gemm_basic_generic::<_, f32, 8, { 8 * MR_DIV_N }, NR, MR_DIV_N, H_M, H_N>;
        return call!(matmul, [avx2], [|a, b, c| a * b + c, &UKR, &H_UKR, false]);
    }
    call!(gemm::gemm, [], []);
}
