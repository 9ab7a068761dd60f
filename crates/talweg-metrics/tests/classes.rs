//! The measures of a classifier, on cases worked by hand.

use talweg_metrics::{Confusion, area_under_curve, mcnemar};

#[test]
fn a_class_counts_in_macro_f1_if_it_is_ever_true_or_predicted() {
    let pairs = [(0, 0), (0, 0), (0, 1), (1, 1), (1, 2)];
    let confusion =
        Confusion::new(["a", "b", "predicted", "absent"].map(String::from).into(), pairs);
    let (_, first) = confusion.detections().next().unwrap();
    assert_eq!((first.precision, first.recall, confusion.accuracy()), (1.0, 2.0 / 3.0, 0.6));
    assert!((confusion.macro_f1() - (0.8 + 0.5 + 0.0) / 3.0).abs() < 1e-12);
}

#[test]
fn mcnemar_is_twice_a_tail_of_the_binomial() {
    let choose =
        |n: usize, k: usize| (0..k).map(|i| (n - i) as f64 / (i + 1) as f64).product::<f64>();
    for (first, second) in (0..40).flat_map(|first| (0..40).map(move |second| (first, second))) {
        let tail: f64 = (0..=first.min(second)).map(|k| choose(first + second, k)).sum();
        let expected = (2.0 * tail / 2f64.powi((first + second) as i32)).min(1.0);
        assert!((mcnemar(first, second) / expected - 1.0).abs() < 1e-9, "{first} and {second}");
    }
}

/// Of the four pairs, the true case wins two and ties one.
#[test]
fn a_tie_counts_half_in_the_area_under_the_curve() {
    assert_eq!(
        area_under_curve(vec![(0.9, true), (0.2, false), (0.2, true), (0.5, false)]),
        Some(0.625)
    );
    assert_eq!(area_under_curve(vec![(0.9, true)]), None);
}
