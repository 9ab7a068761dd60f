//! Raw text: where its sentences end, what kind it is, and how its lines are wrapped.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use talweg_text::{TextKind, paragraphs, sentences, unwrapped};

const PROSE: &str = "The ferry left at dawn, as Mr. Ames had said it would. Nobody on the quay \
    waved, and the well-known bell of St. Olave's was silent. \"Is the water still rising?\" a \
    child asked. It was, by about an inch in the hour, and it went on rising until the meadows \
    below the mill had gone and only the tops of the willows showed where the bank had been.";

fn wrapped(text: &str, page: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut().filter(|line| line.len() + 1 + word.len() <= page) {
            Some(line) => line.extend([" ", word]),
            None => lines.push(word.into()),
        }
    }
    lines
}

#[test]
fn sentences_end_where_a_reader_ends_them() {
    for expected in [
        "Mr. Ames met Dr. Lee and Prof. Roe at St. Paul's.|So did I.|J. R. Ames left.",
        "Es gibt z. B. Fähren, d. h. Boote bzw. Kähne.|Am 3. Oktober fahren ca. Zehn davon.",
        "M. Roux et Mme. Blanc sont là.|« Vraiment ? »|Oui.",
        "It rose 3.5 m in the U.S. Midwest (see Fig. 2, e.g. Iowa).|The BBC.|In 1990.|Then more!",
        "\"Is it late?\" she asked.|\"Yes.\"|He left... and came back.",
        "\" Is it late ? \" she asked .|\" Yes . \"|the river rose .|it fell .",
        "See example.org/a?b=c.|It is free.",
        "नदी बढ़ गई।|नाव रुक गई।",
        "هل وصل؟|نعم.",
    ] {
        let text = expected.replace('|', " ");
        assert_eq!(sentences(&text).collect::<Vec<_>>().join("|"), expected);
    }
    for expected in ["他说：“水很冷。”|我们走吧！|好？", "It was clean.|The bed was not."]
    {
        let text = expected.replace('|', "");
        assert_eq!(sentences(&text).collect::<Vec<_>>().join("|"), expected);
    }
}

#[test]
fn a_text_tells_its_kind() {
    let newswire = format!("mr. ames of acme inc. said {}", "the <unk> rose N points ".repeat(15));
    let check = |kind: TextKind, texts: &[&str]| {
        texts.iter().for_each(|&text| assert_eq!(TextKind::of([text]), kind, "{text}"));
    };
    let prose = [PROSE, "The river rose.", "Quoi ? Le bac, dit-il, est parti.", "नदी बढ़ गई।"];
    check(TextKind::Prose, &prose);
    let unspaced = ["河水在夜里上涨了。渡船今天停航。", "川の水が夜に増えた。", "น้ำในแม่น้ำขึ้นสูง"];
    check(TextKind::Unspaced, &unspaced);
    let tokenized = [
        "",
        "the river rose , Mr. Ames said .",
        "the river rose and it didn't fall",
        "le bac d&apos; en face",
        "▁the ▁ri ver , ▁then ▁.",
        "河水 在 夜里 上涨 了 。",
        &newswire,
    ];
    check(TextKind::Tokenized, &tokenized);
}

#[test]
fn a_wrapped_book_gets_its_paragraphs_back() {
    for page in [30, 45, 72, 100] {
        let paragraph = [wrapped(PROSE, page), vec![String::new()]].concat();
        let book = [vec!["Chapter one".into()], paragraph.clone(), paragraph].concat();
        let lines: Vec<_> = book.iter().map(String::as_str).collect();
        assert_eq!(unwrapped(&lines), ["Chapter one", PROSE, "", PROSE, ""], "{page}");
    }
}

#[test]
fn lines_that_are_whole_stay_apart() {
    let transcript = wrapped(&PROSE.to_lowercase().replace(['.', '?'], ""), 50);
    let transcript = transcript.iter().map(String::as_str).collect();
    let reviews = [
        "房间很干净。早餐也不错，下次还会再来住这家酒店的",
        "位置很好。就是有点吵",
        "还可以吧",
        "服务不错。推荐",
    ];
    for lines in [sentences(PROSE).collect(), vec![PROSE; 3], transcript, reviews.repeat(3)] {
        assert_eq!(unwrapped(&lines), lines);
    }
    let turns = "yes\nthe ferry left at dawn as he had said\ndid it\n\nit did";
    assert_eq!(paragraphs(turns), turns.lines().filter(|own| !own.is_empty()).collect::<Vec<_>>());
}

#[test]
fn a_word_that_is_broken_at_its_hyphen_is_one_again() {
    let found = paragraphs("A well-\r\n  known bell -\nhere.\n\nNext.");
    assert_eq!(found, ["A well-known bell - here.", "Next."]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn sentences_hold_all_the_text(text in "[aA語1.!。…\"'»), \u{a0}]{0,40}") {
        let found: Vec<_> = sentences(&text).collect();
        prop_assert!(found.iter().all(|own| own.trim() == *own));
        prop_assert_eq!(found.concat().replace(char::is_whitespace, ""), text.replace(char::is_whitespace, ""));
    }

    #[test]
    fn a_document_is_the_same_at_any_width(page in 1..400_usize, has_marks: bool) {
        let text = if has_marks { PROSE.into() } else { PROSE.replace(['.', '?'], "") };
        prop_assume!(has_marks || (30..=200).contains(&page));
        let document = wrapped(&text, page).join("\n");
        prop_assert_eq!(paragraphs(&document), [text]);
    }
}
