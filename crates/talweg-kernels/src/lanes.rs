//! The arithmetic that kernels share. The element-wise functions have no branches or library
//! calls, so the compiler vectorises loops over them; reductions need explicit vectors.

use pulp::Simd;

/// `a * b + c`. Each vector instruction set can fuse the two. Without one, that may be a library call.
#[inline(always)]
pub fn mul_add<S: Simd>(_: S, a: f32, b: f32, c: f32) -> f32 {
    if S::F32_LANES > 1 { a.mul_add(b, c) } else { a * b + c }
}

/// Adding this rounds to a whole number, and leaves that number in the low bits.
const ROUNDER: f32 = 12_582_912.0;

/// To the nearest whole number, which must be below 2²². Unlike a cast, it vectorises.
#[inline(always)]
pub fn round(x: f32) -> i32 {
    (x + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits()) as i32
}

/// The step that makes the `highest` value this many `levels`. It is never zero.
#[inline(always)]
pub fn step_of(highest: f32, levels: i32) -> f32 {
    (highest / levels as f32).max(1e-15)
}

/// e^x within 3e-7 of its value. The argument is clamped to ±40, so that neither the result nor
/// its products are denormal numbers, which are slow on some processors.
#[inline(always)]
pub fn exp<S: Simd>(simd: S, x: f32) -> f32 {
    const LN_2_HIGH: f32 = 0.693_359_4;
    const LN_2_LOW: f32 = -2.121_944_4e-4;
    let x = x.clamp(-40.0, 40.0);
    let shifted = mul_add(simd, x, std::f32::consts::LOG2_E, ROUNDER);
    let power = shifted - ROUNDER;
    let r = mul_add(simd, power, -LN_2_LOW, mul_add(simd, power, -LN_2_HIGH, x));
    let tail = mul_add(simd, r, mul_add(simd, r, 1.0 / 720.0, 1.0 / 120.0), 1.0 / 24.0);
    let tail = mul_add(simd, r, mul_add(simd, r, tail, 1.0 / 6.0), 0.5);
    let series = mul_add(simd, r, mul_add(simd, r, tail, 1.0), 1.0);
    series * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23)
}

/// 2 to the power of `x` up to 0, within 3 parts in a million: enough for the terms of a sum.
#[inline(always)]
pub fn rough_exp2<S: Simd>(simd: S, x: f32) -> f32 {
    // Unlike `max`, this is one instruction.
    let x = if x < -60.0 { -60.0 } else { x };
    let shifted = x + ROUNDER;
    let r = x - (shifted - ROUNDER);
    let tail = mul_add(simd, r, mul_add(simd, r, 0.009_582_853, 0.055_906_426), 0.240_240_99);
    let series = mul_add(simd, r, mul_add(simd, r, tail, 0.693_124_2), 1.0);
    f32::from_bits(series.to_bits().wrapping_add(shifted.to_bits() << 23))
}

/// Unlike `f32::max`, this passes NaN on, so that divergence shows.
#[inline(always)]
pub fn relu(x: f32) -> f32 {
    if x < 0.0 { 0.0 } else { x }
}

#[inline(always)]
pub fn sigmoid<S: Simd>(simd: S, x: f32) -> f32 {
    1.0 / (1.0 + exp(simd, -x))
}

#[inline(always)]
pub fn tanh<S: Simd>(simd: S, x: f32) -> f32 {
    mul_add(simd, 2.0, sigmoid(simd, 2.0 * x), -1.0)
}

/// Folds `vectors` by `join`, in four chains, since one would wait for each result in turn.
#[inline(always)]
fn fold<V: Copy>(vectors: &[V], start: V, join: impl Fn(V, V) -> V) -> V {
    let ((fours, rest), mut chains) = (vectors.as_chunks::<4>(), [start; 4]);
    for four in fours {
        for (chain, &vector) in chains.iter_mut().zip(four) {
            *chain = join(*chain, vector);
        }
    }
    let mut all = join(join(chains[0], chains[1]), join(chains[2], chains[3]));
    for &vector in rest {
        all = join(all, vector);
    }
    all
}

#[inline(always)]
pub fn sum<S: Simd>(simd: S, values: &[f32]) -> f32 {
    let (vectors, rest) = S::as_simd_f32s(values);
    let total = fold(
        vectors,
        simd.splat_f32s(0.0),
        #[inline(always)]
        |a, b| simd.add_f32s(a, b),
    );
    simd.reduce_sum_f32s(total) + rest.iter().sum::<f32>()
}

#[inline(always)]
pub fn max<S: Simd>(simd: S, values: &[f32]) -> f32 {
    let (vectors, rest) = S::as_simd_f32s(values);
    let highest = fold(
        vectors,
        simd.splat_f32s(f32::NEG_INFINITY),
        #[inline(always)]
        |a, b| simd.max_f32s(a, b),
    );
    rest.iter().copied().fold(simd.reduce_max_f32s(highest), f32::max)
}

#[inline(always)]
pub fn max_abs<S: Simd>(simd: S, values: &[f32]) -> f32 {
    let (vectors, rest) = S::as_simd_f32s(values);
    let mut highest = simd.splat_f32s(0.0);
    for &vector in vectors {
        highest = simd.max_f32s(highest, simd.abs_f32s(vector));
    }
    rest.iter().fold(simd.reduce_max_f32s(highest), |highest, value| highest.max(value.abs()))
}

#[inline(always)]
pub fn dot<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> f32 {
    let ((a_vectors, a_rest), (b_vectors, b_rest)) = (S::as_simd_f32s(a), S::as_simd_f32s(b));
    let mut total = simd.splat_f32s(0.0);
    for (&a, &b) in a_vectors.iter().zip(b_vectors) {
        total = simd.mul_add_e_f32s(a, b, total);
    }
    a_rest.iter().zip(b_rest).fold(simd.reduce_sum_f32s(total), |sum, (a, b)| sum + a * b)
}

/// `total = kept * total + scale * values`, over the length of `total`.
#[inline(always)]
pub fn blend<S: Simd>(simd: S, (kept, total): (f32, &mut [f32]), (scale, values): (f32, &[f32])) {
    let (vectors, rest) = S::as_simd_f32s(&values[..total.len()]);
    let (total_vectors, total_rest) = S::as_mut_simd_f32s(total);
    for (total, &vector) in total_vectors.iter_mut().zip(vectors) {
        let old = simd.mul_f32s(simd.splat_f32s(kept), *total);
        *total = simd.mul_add_e_f32s(simd.splat_f32s(scale), vector, old);
    }
    for (total, value) in total_rest.iter_mut().zip(rest) {
        *total = kept * *total + scale * value;
    }
}

/// Asks for the cache line of the value `_at`, and does not wait for it.
#[inline(always)]
pub fn prefetch<T>(_values: &[T], _at: usize) {
    #[cfg(target_arch = "x86_64")]
    #[allow(unsafe_code)]
    // SAFETY: every x86-64 processor has this instruction, which is a hint and faults nowhere.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(_values.as_ptr().wrapping_add(_at).cast());
    }
    #[cfg(target_arch = "aarch64")]
    #[allow(unsafe_code)]
    // SAFETY: every ARM64 processor has this instruction, which is a hint and faults nowhere.
    unsafe {
        std::arch::asm!(
            "prfm pldl1keep, [{place}]",
            place = in(reg) _values.as_ptr().wrapping_add(_at),
            options(readonly, nostack, preserves_flags),
        );
    }
}

#[cfg(test)]
mod tests {
    use crate::Cpu;
    use crate::cpu::vectorize;

    fn on_each_cpu(x: f32, cpus: &[Cpu]) -> impl Iterator<Item = f32> {
        cpus.iter().map(move |cpu| vectorize!(cpu, |simd| super::exp(simd, x)))
    }

    #[test]
    fn exp_is_close_to_the_standard_one() {
        let cpus = Cpu::available();
        for x in (-40_000..40_000).map(|i| i as f32 / 1000.0) {
            for ratio in on_each_cpu(x, &cpus).map(|found| f64::from(found) / f64::from(x).exp()) {
                assert!((ratio - 1.0).abs() < 3e-7, "exp({x}) is off by a factor of {ratio}");
            }
        }
    }

    #[test]
    fn exp_passes_nan_on_so_that_divergence_shows() {
        assert!(on_each_cpu(f32::NAN, &Cpu::available()).all(f32::is_nan));
    }
}
