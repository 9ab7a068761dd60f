//! Cutting examples into folds, so that a group, such as a speaker or a document, lies in one.

use indexmap::IndexMap;
use rand::seq::SliceRandom;
use talweg_nn::random::generator;

/// The fold of each example, given its group. None is empty, if there are enough examples.
pub fn folds<'a>(
    groups: impl ExactSizeIterator<Item = Option<&'a str>>,
    count: usize,
    seed: u64,
) -> Vec<usize> {
    let (mut folds, mut members) = (vec![0; groups.len()], IndexMap::<_, Vec<usize>>::new());
    for (index, group) in groups.enumerate() {
        members.entry(group.ok_or(index)).or_default().push(index);
    }
    // A group that would overfill a fold has to be cut.
    let most = (folds.len() / count).max(1);
    let mut pieces: Vec<_> = members.values().flat_map(|members| members.chunks(most)).collect();
    pieces.shuffle(&mut generator(seed, &[count as u64]));
    pieces.sort_by_key(|piece| 4 * piece.len() < most);
    let mut sizes = vec![0; count];
    for piece in pieces {
        let smallest = (0..count).min_by_key(|&fold| sizes[fold]).unwrap_or(0);
        sizes[smallest] += piece.len();
        piece.iter().for_each(|&index| folds[index] = smallest);
    }
    folds
}

/// The items outside one of `count` folds, and those in it.
pub fn hold_out<T>(
    items: Vec<T>,
    group: impl Fn(&T) -> Option<&str>,
    count: usize,
    seed: u64,
) -> (Vec<T>, Vec<T>) {
    let (folds, mut parts) =
        (folds(items.iter().map(group), count, seed), (Vec::new(), Vec::new()));
    for (item, fold) in items.into_iter().zip(folds) {
        if fold == 0 { &mut parts.1 } else { &mut parts.0 }.push(item);
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn speakers_stay_together_unless_one_would_overfill_a_fold() {
        let names: Vec<_> = (0..600).map(|index| (index % 40).to_string()).collect();
        let found = folds(names.iter().map(|name| Some(name.as_str())), 5, 0);
        assert!((40..600).all(|index| found[index] == found[index - 40]));
        for groups in [[Some("one"); 100], [None; 100]] {
            let found = folds(groups.into_iter(), 5, 0);
            assert!((0..5).all(|fold| found.iter().filter(|&&other| other == fold).count() == 20));
        }
    }
}
