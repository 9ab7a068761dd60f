//! Correlations and Wilcoxon's test, against SciPy and against counting every pair.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use talweg_metrics::{kendall, pearson, spearman, wilcoxon};

#[test]
fn figures_with_ties_are_scipys() {
    let a: Vec<_> = (0..30).map(|i| f64::from(i * 7 % 11) / 2.0).collect();
    let b: Vec<_> = (0..30).map(|i| f64::from((i * i + 3 * i) % 7 + i * 7 % 11 / 4)).collect();
    assert!((kendall(&a, &b).unwrap() - 0.270_994_296).abs() < 1e-8);
    assert!((pearson(&a, &b).unwrap() - 0.284_867_426).abs() < 1e-8);
    assert!((wilcoxon(a.iter().zip(&b).map(|(a, b)| a - b)) - 0.006_161_538).abs() < 1e-8);
    assert_eq!(
        (kendall(&a, &[0.1; 30]), pearson(&[0.1; 30], &b), wilcoxon([0.0; 5])),
        (None, None, 1.0)
    );
}

/// The ranks are 1, 2.5, 2.5, 4 and 2, 1, 3, 4.
#[test]
fn spearman_gives_ties_their_mean_rank() {
    let found = spearman(&[-3.0, 0.0, -0.0, 70.0], &[0.2, 0.1, 0.3, 9.0]).unwrap();
    assert!((found - 3.0 / f64::sqrt(4.5 * 5.0)).abs() < 1e-12);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn kendall_is_a_count_over_all_pairs(pairs in prop::collection::vec((0..5i32, 0..9i32), 0..40)) {
        let signs = pairs.iter().flat_map(|x| pairs.iter().map(move |y| [(x.0 - y.0).signum(), (x.1 - y.1).signum()]));
        let sum = |first: usize, second: usize| f64::from(signs.clone().map(|signs| signs[first] * signs[second]).sum::<i32>());
        let expected = sum(0, 1) / (sum(0, 0) * sum(1, 1)).sqrt();
        let (a, b): (Vec<_>, Vec<_>) = pairs.iter().map(|pair| (f64::from(pair.0), f64::from(pair.1))).unzip();
        prop_assert!(kendall(&a, &b).map_or(expected.is_nan(), |found| (found - expected).abs() < 1e-12));
    }
}
