use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use talweg_text::{Splitting, Token, Tokenizer, Vocabulary};
use unicode_normalization::UnicodeNormalization;

/// The tokens joined by `|`, with `$` for an end-of-sentence token.
fn cut(splitting: Splitting, lowercase: bool, line: &str) -> String {
    cut_by(Tokenizer::new(splitting, lowercase), line)
}

fn cut_by(tokenizer: Tokenizer, line: &str) -> String {
    let mut tokens = Vec::new();
    tokenizer.tokenize(line, |token| {
        tokens.push(if let Token::Word(word) = token { word } else { "$" }.to_owned());
    });
    tokens.join("|")
}

#[test]
fn white_space_of_any_kind_separates_words() {
    let line = "\u{feff} Hello,\tworld!\u{a0}Cafe\u{301}\u{3000}x ";
    assert_eq!(cut(Splitting::Whitespace, false, line), "Hello,|world!|Café|x|$");
    assert_eq!(cut(Splitting::Whitespace, true, "ÉTÉ Straße"), "été|straße|$");
}

#[test]
fn prose_is_cut_into_sentences_and_words() {
    let line = "It isn't 3.5 km, Ann. Go <unk> (now)!";
    let expected = "It|isn't|3.5|km|,|Ann|.|$|Go|<unk>|(|now|)|!|$";
    assert_eq!(cut(Splitting::Unicode, false, line), expected);
    assert_eq!(cut(Splitting::Unicode, true, line), expected.to_lowercase());
    assert_eq!(cut(Splitting::Unicode, false, "水很冷。Да!"), "水|很|冷|。|$|Да|!|$");
}

#[test]
fn curly_and_straight_quotes_are_one_but_not_in_a_model_that_has_learnt_both() {
    let line = "Mr. Li isn’t “in”.";
    assert_eq!(cut(Splitting::Unicode, false, line), "Mr|.|Li|isn't|\"|in|\"|.|$");
    let stored = r#"{"splitting": "unicode", "lowercase": false}"#;
    assert_eq!(cut_by(serde_json::from_str(stored).unwrap(), line), "Mr|.|$|Li|isn’t|“|in|”|.|$");
}

#[test]
fn sentence_marks_are_dropped_and_an_empty_line_is_one_token() {
    for splitting in [Splitting::Whitespace, Splitting::Unicode] {
        assert_eq!(cut(splitting, false, "<s> a b . </s>"), "a|b|.|$");
        assert_eq!(cut(splitting, false, ""), "$");
        assert_eq!(cut(splitting, false, " \t"), "$");
    }
}

#[test]
fn a_stored_vocabulary_needs_its_marks_and_distinct_words() {
    assert_eq!(Vocabulary::from_bytes(b"</s>\n<unk>\na\n").unwrap().id("a"), Some(2));
    for bytes in [&b""[..], b"a\n", b"</s>\n<unk>\na\na\n", b"</s>\n<unk>\n\xff\n"] {
        assert!(Vocabulary::from_bytes(bytes).is_none());
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn tokens_hold_all_the_text_and_no_space(line in "[a-cA-Cé語ü1-3.,!?' \t\u{a0}]{0,30}", prose: bool) {
        let splitting = if prose { Splitting::Unicode } else { Splitting::Whitespace };
        let tokens = cut(splitting, false, &line);
        prop_assert!(tokens.ends_with('$') && tokens.split('|').all(|token| !token.is_empty()));
        prop_assert_eq!(tokens.replace(['|', '$'], ""), line.replace(char::is_whitespace, ""));
        prop_assert_eq!(cut(splitting, false, &line.nfd().collect::<String>()), tokens);
    }

    #[test]
    fn ascii_text_splits_where_the_standard_library_splits_it(line in "[a-c\x08-\x0e\x1f-\x21]{0,200}") {
        let expected: Vec<_> = line.split_whitespace().chain(["$"]).collect();
        for splitting in [Splitting::Whitespace, Splitting::Ascii] {
            prop_assert_eq!(cut(splitting, false, &line), expected.join("|"));
        }
    }

    #[test]
    fn a_word_is_told_from_one_that_differs_in_any_byte(length in 1..300_usize) {
        let plain = "a".repeat(length);
        let mut vocabulary = Vocabulary::default();
        for at in 0..length {
            vocabulary.add(&format!("{}\0{}", &plain[..at], &plain[at + 1..]));
        }
        vocabulary.add(&format!("{plain}\0"));
        vocabulary.add(&format!("{plain}a"));
        prop_assert_eq!((vocabulary.id(&plain), vocabulary.size()), (None, length + 4));
    }

    #[test]
    fn words_keep_their_ids_through_storage(words in prop::collection::vec("[a-cé]{1,14}", 0..200)) {
        let mut vocabulary = Vocabulary::default();
        let ids: Vec<_> = words.iter().map(|word| vocabulary.add(word)).collect();
        let stored = Vocabulary::from_bytes(vocabulary.as_bytes()).unwrap();
        for (word, id) in words.iter().zip(ids) {
            prop_assert_eq!((stored.id(word), stored.word(id)), (Some(id), word.as_str()));
        }
        prop_assert_eq!(stored.size(), 2 + words.iter().collect::<std::collections::HashSet<_>>().len());
    }
}
