//! Many binary searches at once. They take their steps in turn, so that their cache misses overlap.

use crate::lanes::prefetch;

/// So many searches hide the time that memory takes, and their lines still fit the first-level cache.
const AT_ONCE: usize = 128;

/// Each of `spans` is the start and end of an ascending part of `values`. It is cut down to the
/// values from the first of its `bounds` up to the second.
pub fn narrow_spans(values: &[u32], spans: &mut [[u32; 2]], bounds: &[[u32; 2]]) {
    for (spans, bounds) in spans.chunks_mut(AT_ONCE).zip(bounds.chunks(AT_ONCE)) {
        let (mut searches, mut count) = ([(0, 0); AT_ONCE], 0);
        for (at, (span, bounds)) in spans.iter_mut().zip(bounds).enumerate() {
            let length = if bounds[0] < bounds[1] { span[1].saturating_sub(span[0]) } else { 0 };
            span[1] = span[0];
            prefetch(values, (span[0] + length.saturating_sub(1) / 2) as usize);
            searches[count] = (at, length);
            count += usize::from(length > 0);
        }

        while count > 0 {
            for index in 0..std::mem::take(&mut count) {
                let (at, length) = searches[index];
                let (step, rest) = (length.div_ceil(2), length / 2);
                for (start, &bound) in spans[at].iter_mut().zip(&bounds[at]) {
                    *start += step * u32::from(values[(*start + step - 1) as usize] < bound);
                    prefetch(values, (*start + rest / 2) as usize);
                }
                searches[count] = (at, rest);
                count += usize::from(rest > 0);
            }
        }
    }
}
