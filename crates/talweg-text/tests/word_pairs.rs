use std::io::Cursor;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use talweg_text::{Encoding, LineReader, TextError, WordPair};

fn read(text: &str) -> Result<Vec<WordPair>, TextError> {
    let bytes = Cursor::new(text.to_owned());
    WordPair::read_all(LineReader::new("pairs".into(), bytes, Encoding::default())?)
}

#[test]
fn the_usual_layouts_give_the_same_pairs() {
    let pair = |a: &str, b: &str, rating| WordPair { words: [a.into(), b.into()], rating };
    for text in [
        "# rated 0 to 10\nweir\tdam\t8.5\noar\teel\t1\n",
        "word1\tword2\tPOS\tscore\tspread\nweir\tdam\tN\t8.5\t0.3\noar\teel\tN\t1\t0.9",
        "\u{feff}Ratings,,\r\nWord 1,Word 2,Human (mean)\r\nweir,dam,\"8,5\"\r\n,,\r\n\"oar\", eel ,1.0\r\n",
        "weir;dam;8,5\n\noar;eel;1",
        "weir  dam 8,5\noar\u{a0}eel 1",
    ] {
        let expected = [pair("weir", "dam", 8.5), pair("oar", "eel", 1.0)];
        assert_eq!(read(text).unwrap(), expected, "{text}");
    }
    for damaged in ["weir dam 8\noar eel\n", "a,b,score\nweir,dam,n/a\noar,eel,1\n"] {
        assert!(read(damaged).unwrap_err().to_string().contains("line 2"));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_gives_finite_ratings_or_an_error(text in "([a1é\",;. \t\n#-]|nan|inf){0,40}") {
        prop_assert!(read(&text).iter().flatten().all(|pair| pair.rating.is_finite()));
    }
}
