//! Against a plain table of distances, and against what jiwer and sacreBLEU give.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use talweg_metrics::{
    Bleu, BleuReferences, BleuTokenizer, Edit, ErrorCounts, Metric, Tally, Unit, align, normalize,
    paired_bootstrap,
};

fn distance(a: &[&str], b: &[&str]) -> usize {
    let mut row: Vec<_> = (0..=a.len()).collect();
    for token in b {
        let before = std::mem::take(&mut row);
        row.push(before[0] + 1);
        for (column, own) in a.iter().enumerate() {
            let diagonal = before[column] + usize::from(own != token);
            row.push(diagonal.min(before[column + 1] + 1).min(row[column] + 1));
        }
    }
    row[a.len()]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn an_alignment_is_cheapest_and_spells_both_texts(a in "[abc]{0,5}|[abc]{0,700}", b in "[abd]{0,5}|[abd]{0,700}") {
        let (reference, hypothesis) = (Unit::Character.split(&a), Unit::Character.split(&b));
        let steps = align(&reference, &hypothesis).unwrap();
        prop_assert_eq!(ErrorCounts::of(&steps).errors() as usize, distance(&reference, &hypothesis));
        prop_assert_eq!(&steps.iter().map(|step| step.reference).collect::<String>(), &a);
        prop_assert_eq!(&steps.iter().map(|step| step.hypothesis).collect::<String>(), &b);
        prop_assert!(steps.iter().all(|step| (step.edit == Edit::Match) == (step.reference == step.hypothesis)));
    }
}

/// It crosses several of the tiles in which the table is kept.
#[test]
fn a_long_alignment_is_cheapest() {
    let text = |seed: usize, length| -> String {
        (0..length).map(|at: usize| ['a', 'b', 'c'][(at * at * seed + at / 7) % 1009 % 3]).collect()
    };
    let (a, b) = (text(5, 17_000), text(11, 2_001) + &text(5, 17_000)[9_000..]);
    let (reference, hypothesis) = (Unit::Character.split(&a), Unit::Character.split(&b));
    let errors = ErrorCounts::of(&align(&reference, &hypothesis).unwrap()).errors();
    assert_eq!(errors as usize, distance(&reference, &hypothesis));
}

#[test]
fn errors_are_split_into_kinds_as_jiwer_splits_them() {
    let cases = [
        ("a b", "b c", [2, 0, 0], 1.0),
        ("a b c d", "b a d c", [1, 1, 1], 0.75),
        ("a b b a", "b a a b c", [2, 0, 1], 0.75),
        ("c a b a c", "a c c b", [1, 2, 1], 0.8),
        ("", "x y", [0, 0, 2], 2.0),
        ("a b", "", [0, 2, 0], 1.0),
        ("", "", [0, 0, 0], 0.0),
        ("a\tb  c", "a b c", [1, 0, 1], 1.0),
        ("The end.", "the end", [2, 0, 0], 1.0),
    ];
    for (reference, hypothesis, expected, rate) in cases {
        let counts = ErrorCounts::of(
            &align(&Unit::Word.split(reference), &Unit::Word.split(hypothesis)).unwrap(),
        );
        let found = [counts.substitutions, counts.deletions, counts.insertions];
        assert_eq!((found, counts.rate()), (expected, rate), "{reference}");
    }
    assert_eq!(normalize("  «Don't,\tE\u{301}va!» – 5 $"), "dont éva 5 $");
    assert_eq!(normalize("A well-known and/or odd—but true"), "a well known and or odd but true");
}

#[test]
fn bleu_is_sacrebleus() {
    let text = "It's 3.5, no: 1,000.- (a-b 2-3) &quot;x&amp;y&quot; <skipped>é…";
    assert_eq!(
        BleuTokenizer::Wmt13a.split(text).join(" "),
        "It's 3.5 , no : 1,000 . - ( a-b 2 - 3 ) \" x & y \" é…"
    );
    let cases: [(&[&str], &str, f64); 5] = [
        (&["the river rose by the old mill."], "the river rose by the mill.", 61.2975),
        (
            &["the river rose today", "a river rose by the mill at noon"],
            "the river rose by the the",
            60.4275,
        ),
        (&["a b c d e"], "a x c y e", 14.0585),
        (&[""], "a b c d", 0.0),
        (&["a b c"], "a b c", 0.0),
    ];
    for (references, hypothesis, expected) in cases {
        let references: Vec<_> =
            references.iter().map(|text| BleuTokenizer::Wmt13a.split(text)).collect();
        let tally =
            BleuReferences::new(&references).tally(&BleuTokenizer::Wmt13a.split(hypothesis));
        assert!((Bleu::of(&tally).bleu - expected).abs() < 1e-4, "{hypothesis}");
    }
}

/// One sentence in 100 is better, and a resample misses it with chance 0.99¹⁰⁰ = 0.366.
#[test]
fn the_bootstrap_gives_the_chance_worked_by_hand() {
    let tally = |substitutions| {
        Tally::from(ErrorCounts { substitutions, words: 10, ..ErrorCounts::default() })
    };
    let old = vec![tally(2); 100];
    let new = [&old[1..], &[tally(1)]].concat();
    let comparison = paired_bootstrap(Metric::Wer, &old, &new);
    assert!((comparison.p_value - 0.366).abs() < 0.05, "{comparison:?}");
    let [low, high] = comparison.difference_interval;
    assert!((low + 0.003).abs() < 1.1e-3 && high == 0.0);
    assert_eq!(paired_bootstrap(Metric::Wer, &old, &old).p_value, 1.0);
}
