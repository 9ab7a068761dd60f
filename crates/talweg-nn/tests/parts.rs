//! The shuffle, the optimisers' adding of shards, and the stored form of a tree.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::RngExt;
use talweg_kernels::{AdamStep, Cpu, Precision, RowStep};
use talweg_nn::random::{Shuffle, generator};
use talweg_nn::tree::{Branch, ClassTree};
use talweg_nn::{Adam, RowGradients, update_sparse_rows};

/// Whole numbers, whose sums are exact in any order.
fn whole_numbers(count: usize, seed: u64) -> Vec<f32> {
    let random = &mut generator(seed, &[]);
    (0..count).map(|_| f32::from(random.random_range(-9i8..9))).collect()
}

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

#[test]
fn adam_over_shards_is_adam_over_their_sum() {
    let (cpu, step) = (Cpu::best(Precision::F32), AdamStep { rate: 0.1, weight_decay: 0.1 });
    let [a, b, mut weights] = [1, 2, 3].map(|seed| whole_numbers(10_001, seed));
    let sum: Vec<_> = a.iter().zip(&b).map(|(a, b)| a + b).collect();
    let mut expected = weights.clone();
    cpu.adam((step, [0.9, 0.99]), &mut expected, &sum, (&mut [0.0; 10_001], &mut [0.0; 10_001]));
    Adam::new(10_001).update(cpu, step, &mut weights, &[&a, &b]);
    assert_eq!(weights, expected);
}

#[test]
fn a_sparse_step_moves_the_rows_in_use_and_no_others() {
    const ROWS: usize = 3000;
    let cpu = Cpu::best(Precision::F32);
    let step = RowStep { rate: 0.1, memory: 0.9, damping: 1.0, shrink: 0.1 };
    let mut totals = vec![None; ROWS];
    let shards = [1, 2, 3].map(|seed| {
        let random = &mut generator(seed, &[0]);
        let ids: Vec<_> = (0..900).map(|_| random.random_range(0..ROWS as u32)).collect();
        let gradient = whole_numbers(3 * ids.len(), seed);
        for (&id, row) in ids.iter().zip(gradient.chunks(3)) {
            cpu.add(totals[id as usize].get_or_insert([0.0; 3]), row);
        }
        let mut shard = RowGradients::default();
        shard.collect(cpu, &[3], &ids, &gradient);
        shard
    });
    let (mut table, mut sums) = (whole_numbers(3 * ROWS, 0), vec![1.0; ROWS]);
    let mut expected = table.clone();
    for (row, total) in expected.chunks_mut(3).zip(totals) {
        total.inspect(|total| cpu.update_rows(step, row, total, &mut [1.0]));
    }
    update_sparse_rows(cpu, step, (&mut table, &mut sums), &shards.each_ref());
    assert_eq!(table, expected);
}
