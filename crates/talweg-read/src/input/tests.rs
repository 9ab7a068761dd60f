use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// Each question's document name, sentences, text, answer and candidates.
type Read = Vec<(String, Vec<String>, String, String, Vec<String>)>;

fn read(text: &str, options: InputOptions) -> Result<Read, ReadError> {
    let (folder, mut all) = (tempfile::tempdir().unwrap(), Vec::new());
    let path = folder.path().join("f");
    std::fs::write(&path, text).unwrap();
    let faults = &mut Faults::new(OnError::Stop, |_, _| {});
    Questions::of(&[path.into()], &options).each_answered(faults, |item, answer| {
        let Item { doc, document, question, candidates, .. } = item.clone();
        all.push((doc.unwrap_or_default(), document, question, answer.into(), candidates));
        Ok(())
    })?;
    Ok(all)
}

#[test]
fn cloze_questions_whose_contexts_overlap_are_one_document() {
    let text = "1\u{a0}a\n2\u{a0}b\n3 c\n4 XXXXX d\tx\t\tx|y\n\n1 b\n2 c\n3 x d\n4 e XXXXX\ty\t\tx|y|\n\n\
                1 k\n2 l\n3 m\n4 XXXXX\tz\t\ty|z\n";
    let found = read(text, InputOptions::default()).unwrap();
    assert_eq!(found.iter().map(|own| &own.0).collect::<Vec<_>>(), ["f-1", "f-1", "f-2"]);
    assert_eq!((found[1].1.join("/"), found[1].4.join("/")), ("b/c/x d".into(), "x/y".into()));
}

#[test]
fn a_camrest_dialogue_has_a_question_for_each_slot_of_its_goal_or_state() {
    let text = r#"# A comment
#
[{"dialogue_id": 7, "goal": {"constraints": [["food", "thai"], ["pricerange", "cheap"]]}, "dial": [
  {"usr": {"transcript": "Thai?", "slu": [{"act": "inform", "slots": [["food", "thai"]]}]},
   "sys": {"sent": "None."}},
  {"usr": {"transcript": "Greek?", "slu": [{"act": "inform", "slots": [["food", "greek"]]},
                                           {"act": "request", "slots": [["slot", "area"]]}]},
   "sys": {"sent": "Yes."}}]}]"#;
    for (slots, expected) in [
        (Slots::Goal, "What is the food? thai; What is the price range? cheap; "),
        (Slots::State, "What is the food? greek; "),
    ] {
        let found = read(text, InputOptions { slots, ..InputOptions::default() }).unwrap();
        let asked: String = found.iter().map(|own| format!("{} {}; ", own.2, own.3)).collect();
        assert_eq!((asked.as_str(), found[0].0.as_str()), (expected, "camrest-7"));
        assert_eq!(found[0].1, ["Thai?", "None.", "Greek?", "Yes."]);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_babi_question_gets_the_statements_before_it_and_no_supporting_facts(
        stories in prop::collection::vec(
            prop::collection::vec(("[a-zé1]{1,5}( [a-z.?]{1,4}){0,3}", prop::option::of("[a-z]{1,4}")), 1..6),
            1..4,
        ),
        end in "\n|\r\n|\n\n",
    ) {
        let (mut text, mut expected) = (String::new(), Vec::new());
        for story in &stories {
            let mut before = Vec::new();
            for ((line, answer), number) in story.iter().zip(1..) {
                let rest = answer.as_ref().map(|answer| format!(" \t{answer}\t1 2"));
                text += &format!("{number} {line}{}{end}", rest.unwrap_or_default());
                match answer {
                    Some(answer) => expected.push((before.clone(), line.clone(), answer.clone(), 0)),
                    None => before.push(line.clone()),
                }
            }
        }
        let options = InputOptions { format: Some(Format::Babi), ..InputOptions::default() };
        let found = read(&text, options).unwrap().into_iter().map(|own| (own.1, own.2, own.3, own.4.len()));
        prop_assert_eq!(found.collect::<Vec<_>>(), expected);
    }

    #[test]
    fn damaged_input_gives_questions_or_a_message_that_names_the_file(
        text in r#"(1 |#\n\[|\{|document,question,answer\n)([12 \t\n|a,:\[\]{}]|"dial"|"document"|"){0,24}"#,
    ) {
        if let Err(fault) = read(&text, InputOptions::default()) {
            prop_assert!(fault.to_string().contains("/f"), "{fault}");
        }
    }
}
