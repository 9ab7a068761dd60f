//! The shuffle, and the stored form of a tree.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use talweg_nn::random::{Shuffle, generator};
use talweg_nn::tree::{Branch, ClassTree};

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_shuffle_gives_each_value_once(length in 1..3000u64, seed: u64) {
        let shuffle = Shuffle::new(length, &mut generator(seed, &[]));
        let mut values: Vec<_> = (0..length).map(|index| shuffle.at(index)).collect();
        values.sort_unstable();
        prop_assert!(values.into_iter().eq(0..length));
    }

    #[test]
    fn a_changed_tree_is_refused_or_still_reaches_every_word(place in 0..12usize, value in 0..12u32) {
        let words = |ids: &[u32]| ids.iter().copied().map(Branch::Word).collect::<Vec<_>>();
        let inner = [words(&[2]), vec![Branch::Class(words(&[3, 4]))]].concat();
        let tree = ClassTree::new(&[words(&[0, 1]), vec![Branch::Class(inner)], words(&[5])].concat(), 6);
        let mut stored = [tree.parts().0, tree.parts().1].concat();
        stored[place] = value;
        if let Some(tree) = ClassTree::from_parts(stored[..4].to_vec(), stored[4..].to_vec(), 6) {
            prop_assert!((0..6).all(|word| tree.path(word).take(9).last().unwrap().0 == 0));
        }
    }
}

#[test]
fn a_shuffle_parts_neighbours() {
    let shuffle = Shuffle::new(100_000, &mut generator(0, &[]));
    let gaps = (1..100_000).map(|index| shuffle.at(index).abs_diff(shuffle.at(index - 1)));
    // Two uniform values lie a third of their range apart on average.
    assert!((gaps.sum::<u64>() as f64 / 1e10 - 1.0 / 3.0).abs() < 0.005);
}
