//! Arithmetic written so that the compiler vectorises it: no branches, no library calls, and
//! reductions over a fixed number of lanes, which also gives each instruction set the same sums.

const LANES: usize = 16;

/// e^x within 3e-7 of its value. The argument is clamped to ±40, so that neither the result nor
/// its products are denormal numbers, which are slow on some processors.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    // Adding this rounds to a whole number, and leaves that number in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    const LN_2_HIGH: f32 = 0.693_359_4;
    const LN_2_LOW: f32 = -2.121_944_4e-4;
    let x = x.clamp(-40.0, 40.0);
    let shifted = x * std::f32::consts::LOG2_E + ROUNDER;
    let power = shifted - ROUNDER;
    let r = x - power * LN_2_HIGH - power * LN_2_LOW;
    let tail = 1.0 / 6.0 + r * (1.0 / 24.0 + r * (1.0 / 120.0 + r * (1.0 / 720.0)));
    let series = 1.0 + r * (1.0 + r * (0.5 + r * tail));
    series * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23)
}

#[inline(always)]
pub fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + exp(-x))
}

#[inline(always)]
pub fn tanh(x: f32) -> f32 {
    2.0 * sigmoid(2.0 * x) - 1.0
}

#[inline(always)]
fn fold_lanes(mut lanes: [f32; LANES], join: impl Fn(f32, f32) -> f32) -> f32 {
    for width in [8, 4, 2, 1] {
        for lane in 0..width {
            lanes[lane] = join(lanes[lane], lanes[lane + width]);
        }
    }
    lanes[0]
}

#[inline(always)]
fn reduce(values: &[f32], start: f32, join: impl Fn(f32, f32) -> f32 + Copy) -> f32 {
    let (blocks, rest) = values.as_chunks::<LANES>();
    let mut lanes = [start; LANES];
    for block in blocks {
        for lane in 0..LANES {
            lanes[lane] = join(lanes[lane], block[lane]);
        }
    }
    rest.iter().copied().fold(fold_lanes(lanes, join), join)
}

#[inline(always)]
pub fn sum(values: &[f32]) -> f32 {
    reduce(values, 0.0, |a, b| a + b)
}

#[inline(always)]
pub fn max(values: &[f32]) -> f32 {
    reduce(values, f32::NEG_INFINITY, |a, b| if a > b { a } else { b })
}

#[inline(always)]
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a_blocks, a_rest), (b_blocks, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut lanes = [0.0; LANES];
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        for lane in 0..LANES {
            lanes[lane] += a[lane] * b[lane];
        }
    }
    a_rest.iter().zip(b_rest).fold(fold_lanes(lanes, |a, b| a + b), |sum, (a, b)| sum + a * b)
}

/// `total += scale * values`
#[inline(always)]
pub fn add_scaled(total: &mut [f32], scale: f32, values: &[f32]) {
    for (total, value) in total.iter_mut().zip(values) {
        *total += scale * value;
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn exp_is_close_to_the_standard_one() {
        for x in (-40_000..40_000).map(|i| i as f32 / 1000.0) {
            let ratio = f64::from(super::exp(x)) / f64::from(x).exp();
            assert!((ratio - 1.0).abs() < 3e-7, "exp({x}) is off by a factor of {ratio}");
        }
    }

    #[test]
    fn exp_passes_nan_on_so_that_divergence_shows() {
        assert!(super::exp(f32::NAN).is_nan());
    }
}
