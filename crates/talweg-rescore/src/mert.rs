//! The line search of MERT (Och 2003).
//!
//! Along `weights + step · direction`, each hypothesis's score is a straight line in `step`. A
//! sentence's choice changes only at the corners of its upper envelope, so the metric is constant
//! between corners, and all of its values can be tried.

use talweg_metrics::Tally;

use crate::Judged;

/// A narrower stretch would not survive rounding.
const LEAST_WIDTH: f64 = 1e-6;

#[derive(Clone, Copy)]
struct Line {
    slope: f64,
    height: f64,
    hypothesis: usize,
    /// The step from which it is the highest.
    start: f64,
}

/// The least loss, and the middle of the stretch of steps that has it, if any step changes a choice.
/// Each of the list's hypotheses has one of the `heights` and `slopes`.
pub(crate) fn best_step(judged: &Judged, heights: &[f64], slopes: &[f64]) -> Option<(f64, f64)> {
    let (mut total, mut changes) = (Tally::default(), Vec::new());
    let (mut lines, mut envelope) = (Vec::new(), Vec::new());
    let mut all = heights.iter().zip(slopes);
    for tallies in &judged.tallies {
        lines.clear();
        lines.extend((0..tallies.len()).zip(&mut all).map(|(index, (height, slope))| Line {
            // Adding zero turns -0 into 0, which sorting would tell apart.
            slope: slope + 0.0,
            height: height + 0.0,
            hypothesis: index,
            start: f64::NEG_INFINITY,
        }));
        find_envelope(&mut lines, &mut envelope);
        total = total + tallies[envelope[0].hypothesis];
        let change = |pair: &[Line]| {
            (pair[1].start, tallies[pair[1].hypothesis] - tallies[pair[0].hypothesis])
        };
        changes
            .extend(envelope.windows(2).map(change).filter(|change| change.1 != Tally::default()));
    }
    changes.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (first, last) = (changes.first()?, changes.last()?);

    let mut best = (judged.metric.loss(&total), first.0 - 1.0);
    let ends = changes.iter().skip(1).map(|change| change.0).chain([last.0 + 2.0]);
    for (&(start, change), end) in changes.iter().zip(ends) {
        total = total + change;
        let (loss, step) = (judged.metric.loss(&total), start.midpoint(end));
        if end - start >= LEAST_WIDTH && (loss, step.abs()) < (best.0, best.1.abs()) {
            best = (loss, step);
        }
    }
    Some(best)
}

/// Of equal lines, the first in the list stays.
fn find_envelope(lines: &mut [Line], envelope: &mut Vec<Line>) {
    lines.sort_by(|a, b| a.slope.total_cmp(&b.slope).then(b.height.total_cmp(&a.height)));
    envelope.clear();
    for mut line in lines.chunk_by(|a, b| a.slope == b.slope).map(|parallel| parallel[0]) {
        while let Some(last) = envelope.last() {
            let crossing = (last.height - line.height) / (line.slope - last.slope);
            if crossing > last.start {
                line.start = crossing;
                break;
            }
            envelope.pop();
        }
        envelope.push(line);
    }
}
