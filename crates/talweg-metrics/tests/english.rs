//! The English normaliser, against what that of Whisper's evaluation gives.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use talweg_metrics::normalize_english;

#[test]
fn it_writes_what_whispers_normaliser_writes() {
    for (text, expected) in [
        (
            "Uh, she's been (sic) to Dr. Brontë's café, hasn't she?",
            "she has been to doctor bronte is cafe has not she",
        ),
        ("two million three hundred and five thousand and twelve", "2305012"),
        ("nineteen eighty four or twenty twenty one", "1984 or 2021"),
        ("one oh one, double five", "10155"),
        ("the twenty first, the eighth and the ninetieth", "the 21st the 8th and the 90th"),
        ("the nineteen sixties", "the 1960s"),
        ("two point five billion dollars", "$2500000000"),
        ("three dollars and seven cents, or $3.07", "$3.07 or $3.07"),
        ("minus four and a half per cent", "-4.5%"),
        ("1,500.00 euros in Q3", "€1500 in q 3"),
        ("the point is that one of us is 1", "the point is that one of us is one"),
    ] {
        assert_eq!(normalize_english(text), expected);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_run_of_number_words_gives_tidy_text(text in "((quintillion|hundred|nine|ninety|oh|point|and a half|double|minus|cents|9{1,50}|\\$|\\PC) ?){0,30}") {
        let found = normalize_english(&text);
        prop_assert_eq!(found.split_whitespace().collect::<Vec<_>>().join(" "), found);
    }
}
