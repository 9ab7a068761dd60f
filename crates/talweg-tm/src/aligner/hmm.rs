//! The hidden Markov model of word alignment (Vogel et al. 1996), in one direction.
//!
//! Each word of one sentence comes from a place in the other, or from nowhere. The place is a jump
//! from that of the last word that had one, or from just before the sentence.

/// The weight of a jump by `distance` places. Its long tail allows for other word orders.
pub(super) fn jump(distance: isize) -> f32 {
    if distance == 1 { 1.0 } else { 0.5 * (1.0 + (distance - 1).abs() as f32).powf(-1.5) }
}

/// `[words, places]`: the chance that each word comes from each place.
///
/// `emissions [words, places]` has each word's probability given a place, and `unlinked [words]`
/// that of coming from nowhere. Neither may be empty, or have a zero.
pub(super) fn posteriors(emissions: &[f32], unlinked: &[f32], jump: fn(isize) -> f32) -> Vec<f32> {
    let places = emissions.len() / unlinked.len();
    let weights: Vec<_> = (1 - places as isize..=places as isize).map(jump).collect();
    // State 0 is before the sentence, and state `k` is at place `k - 1`.
    let from = |state: usize| &weights[places - state..][..places];
    let shares: Vec<_> =
        (0..=places).map(|state| from(state).iter().sum::<f32>().recip()).collect();

    let (mut found, mut scales) = (vec![0.0; emissions.len()], Vec::new());
    let mut forward: Vec<_> = (0..=places).map(|state| f32::from(state == 0)).collect();
    let rows = || emissions.chunks(places).zip(unlinked);
    for (arriving, (emissions, unlinked)) in found.chunks_mut(places).zip(rows()) {
        for (state, (mass, share)) in forward.iter().zip(&shares).enumerate() {
            for (sum, weight) in arriving.iter_mut().zip(from(state)) {
                *sum += mass * share * weight;
            }
        }
        arriving.iter_mut().zip(emissions).for_each(|(mass, emission)| *mass *= emission);
        let scale = (arriving.iter().sum::<f32>() + unlinked).recip();
        arriving.iter_mut().for_each(|mass| *mass *= scale);
        forward.iter_mut().for_each(|mass| *mass *= unlinked * scale);
        forward[1..].iter_mut().zip(&*arriving).for_each(|(mass, new)| *mass += new);
        scales.push(scale);
    }
    let mut backward = vec![1.0; places + 1];
    let steps = found.chunks_mut(places).zip(rows()).zip(scales);
    for ((found, (emissions, unlinked)), scale) in steps.rev() {
        found.iter_mut().zip(&backward[1..]).for_each(|(mass, later)| *mass *= later);
        let ahead: Vec<_> = emissions.iter().zip(&backward[1..]).map(|(a, b)| a * b).collect();
        for (state, (later, share)) in backward.iter_mut().zip(&shares).enumerate() {
            let moving: f32 = from(state).iter().zip(&ahead).map(|(a, b)| a * b).sum();
            *later = scale * (unlinked * *later + share * moving);
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn posteriors_are_sums_over_all_alignments() {
        let (words, places) = (4, 3usize);
        let emissions: Vec<_> = (0..12).map(|at| (1 + at * at % 7) as f32 / 9.0).collect();
        let (unlinked, mut sums, mut total) = ([0.2, 0.01, 0.4, 0.1], [0.0; 12], 0.0);
        for code in 0..(places + 1).pow(words) {
            let chosen = (0..words)
                .map(|word| (code / (places + 1).pow(word) % (places + 1)).checked_sub(1));
            let (mut mass, mut last) = (1.0, -1);
            for (word, place) in chosen.clone().enumerate() {
                mass *= place.map_or(unlinked[word], |place| {
                    let all: f32 = (0..places as isize).map(|to| jump(to - last)).sum();
                    let weight =
                        jump(place as isize - std::mem::replace(&mut last, place as isize));
                    weight / all * emissions[word * places + place]
                });
            }
            total += mass;
            for (word, place) in chosen.enumerate() {
                place.into_iter().for_each(|place| sums[word * places + place] += mass);
            }
        }
        for (found, sum) in posteriors(&emissions, &unlinked, jump).into_iter().zip(sums) {
            assert!((found - sum / total).abs() < 1e-5, "{found} is not {}", sum / total);
        }
    }
}
