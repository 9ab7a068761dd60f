//! A whole network for each word, from int8 tables. Each part of the hidden layer is summed,
//! activated and multiplied while it is in registers.
//!
//! ```text
//! h     = rms_norm(join_lateral(f(bias + Σₚ contexts[w₋₁₋ₚ · places + p])))
//! logit = h · outputs[w]
//! ```

use pulp::Simd;

use crate::cpu::vectorize;
use crate::{Activation, Cpu, Int8Rows, NORM_EPSILON, lanes};

/// A word's rows are asked for this many words before they are read.
const AHEAD: usize = 3;
const CACHE_LINE: usize = 64;
const PARTIAL_SUMS: usize = 16;

#[derive(Clone, Copy)]
pub struct PrecomputedNetwork<'a> {
    /// `[words · places, layers · units]`
    pub contexts: Int8Rows<'a>,
    /// `[words, units]`
    pub outputs: Int8Rows<'a>,
    /// `[layers · units]`
    pub bias: &'a [f32],
    pub activation: Activation,
    /// The id that ends a sentence, and fills the places before the start of one.
    pub mark: u32,
}

impl Cpu {
    /// The `logits` of the last words of `ids`. The others are only context.
    pub fn precomputed_logits(self, network: PrecomputedNetwork, ids: &[u32], logits: &mut [f32]) {
        let PrecomputedNetwork { contexts, outputs, mark, .. } = network;
        let (places, first) =
            (contexts.scales.len() / outputs.scales.len(), ids.len() - logits.len());
        let mut rows = vec![contexts.row(0); places];
        vectorize!(self, |simd| for (position, logit) in (first..).zip(logits) {
            let mut has_started = false;
            for (place, row) in rows.iter_mut().enumerate() {
                let id = *ids.get(position.wrapping_sub(place + 1)).unwrap_or(&mark);
                has_started |= id == mark;
                *row = contexts.row(if has_started { mark } else { id } as usize * places + place);
            }
            let later = ids[(position + AHEAD).min(ids.len() - 1)] as usize;
            lanes::prefetch(contexts.scales, later * places);
            lanes::prefetch(outputs.scales, later);
            let (scale, output) = outputs.row(ids[position] as usize);
            let (network, zeros) = (&network, [0.0; PARTIAL_SUMS]);
            let mut word =
                Word { network, rows: &rows, output, later, first: 0, dots: zeros, squares: zeros };
            word.add_parts::<_, { 2 * CACHE_LINE }>(simd);
            word.add_parts::<_, CACHE_LINE>(simd);
            word.add_parts::<_, PARTIAL_SUMS>(simd);
            word.add_parts::<_, 1>(simd);
            let mean_square = lanes::sum(simd, &word.squares) / outputs.width as f32;
            *logit = scale * lanes::sum(simd, &word.dots) / (mean_square + NORM_EPSILON).sqrt();
        });
    }
}

struct Word<'a> {
    network: &'a PrecomputedNetwork<'a>,
    /// Of its context.
    rows: &'a [(f32, &'a [i8])],
    output: &'a [i8],
    /// The word whose rows it asks for.
    later: usize,
    /// The first unit still to do.
    first: usize,
    dots: [f32; PARTIAL_SUMS],
    squares: [f32; PARTIAL_SUMS],
}

impl Word<'_> {
    /// For as long as `N` units are left, if so many fit in half the registers.
    #[inline(always)]
    fn add_parts<S: Simd, const N: usize>(&mut self, simd: S) {
        let (outputs, units) = (self.network.outputs, self.output.len());
        while N <= S::REGISTER_COUNT * S::F32_LANES / 2
            && let Some(levels) = self.output[self.first..].first_chunk::<N>()
        {
            ask_for::<N>(outputs.levels, self.later * units + self.first);
            let mut hidden = self.layer::<S, N>(simd, self.first);
            let mut start = self.first + units;
            while start < self.network.bias.len() {
                let other = self.layer::<S, N>(simd, start);
                for at in 0..N {
                    hidden[at] *= 1.0 + other[at];
                }
                start += units;
            }
            for (hidden, levels) in hidden.chunks(PARTIAL_SUMS).zip(levels.chunks(PARTIAL_SUMS)) {
                for at in 0..N.min(PARTIAL_SUMS) {
                    self.dots[at] =
                        lanes::mul_add(simd, hidden[at], levels[at].into(), self.dots[at]);
                    self.squares[at] =
                        lanes::mul_add(simd, hidden[at], hidden[at], self.squares[at]);
                }
            }
            self.first += N;
        }
    }

    /// `N` activated units from `start` on, counted over all layers.
    #[inline(always)]
    fn layer<S: Simd, const N: usize>(&self, simd: S, start: usize) -> [f32; N] {
        let (contexts, mut sums) = (self.network.contexts, [0.0; N]);
        sums.copy_from_slice(&self.network.bias[start..][..N]);
        for (&(scale, row), later) in self.rows.iter().zip(self.later * self.rows.len()..) {
            ask_for::<N>(contexts.levels, later * contexts.width + start);
            let levels = &row[start..][..N];
            for at in 0..N {
                sums[at] = lanes::mul_add(simd, scale, levels[at].into(), sums[at]);
            }
        }
        match self.network.activation {
            Activation::Identity => {}
            Activation::Relu => map(&mut sums, lanes::relu),
            Activation::SquaredRelu => map(&mut sums, |sum| lanes::relu(sum) * sum),
            Activation::Tanh => map(
                &mut sums,
                #[inline(always)]
                |sum| lanes::tanh(simd, sum),
            ),
        }
        sums
    }
}

#[inline(always)]
fn ask_for<const N: usize>(levels: &[i8], start: usize) {
    for line in 0..N.div_ceil(CACHE_LINE) {
        lanes::prefetch(levels, start + line * CACHE_LINE);
    }
}

#[inline(always)]
fn map<const N: usize>(values: &mut [f32; N], function: impl Fn(f32) -> f32) {
    for value in values {
        *value = function(*value);
    }
}
