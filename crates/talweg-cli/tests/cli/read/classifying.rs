//! Texts with labels and no question.

use super::*;
use crate::{assert_near, column};

const NEW: &str = "The crew was awful.\nWe loved the new boat.\nWhere do I find the weir?\n";
const LABELS: [&str; 3] = ["complaint", "praise", "inquiry"];

impl Folder {
    fn with_classifier() -> Self {
        let folder = Self::new();
        folder.run("read train comments.csv -o m --arch logistic");
        folder.write("new.txt", NEW);
        folder
    }
}

#[test]
fn a_table_and_fasttexts_lines_give_the_same_classifier() {
    let folder = Folder::with_classifier();
    let answered = folder.json("read answer -m m new.txt --probabilities");
    assert_eq!(strings(&answered, "predicted_answer"), LABELS);
    for (own, label) in answered.iter().zip(LABELS) {
        assert_eq!(own["probabilities"][label], own["confidence"]);
        assert_near(
            LABELS.map(|label| number(&own["probabilities"][label])).iter().sum(),
            1.0,
            1e-4,
        );
    }

    let line = |own: &Value| {
        format!("__label__{} {}\n", own["label"].as_str().unwrap(), own["text"].as_str().unwrap())
    };
    let records = folder.json("read answer -m m comments.csv");
    folder.write("labelled.txt", records.iter().map(line).collect::<String>());
    folder.run("read train labelled.txt -o other --arch logistic");
    assert_eq!(folder.json("read answer -m other new.txt --probabilities"), answered);

    folder.write("two.txt", "__label__a __label__b text\n");
    folder.refuses(1, "read train two.txt -o two", "several labels");
}

/// After one step the networks know nothing.
#[test]
fn the_default_is_no_worse_than_its_linear_model() {
    let folder = Folder::with_classifier();
    let trained = &folder.json("read train comments.csv -o short --steps 1")[0];
    assert!(number(&trained["linear_accuracy"]) > 0.9, "{trained}");
    assert!(number(&trained["dev_accuracy"]) >= number(&trained["linear_accuracy"]), "{trained}");
    assert_eq!(strings(&folder.json("read answer -m short new.txt"), "predicted_answer"), LABELS);
}

#[test]
fn the_figures_by_answer_are_those_worked_by_hand() {
    let folder = Folder::with_classifier();
    let truths = NEW.lines().zip(["Complaint", "complaint", "inquiry"]);
    folder.write(
        "test.jsonl",
        lines(truths.map(|(text, label)| json!({"text": text, "label": label}))),
    );
    let found = &folder.json("read eval -m m test.jsonl")[0];
    let complaints = &found["by_answer"]["complaint"];
    assert_eq!([number(&complaints["precision"]), number(&complaints["recall"])], [1.0, 0.5]);
    assert_near(number(&found["macro_f1"]), (2.0 / 3.0 + 1.0 + 0.0) / 3.0, 1e-9);
    assert_eq!(found["confusion"]["counts"], json!([[1, 0, 1], [0, 1, 0], [0, 0, 0]]));

    folder.write("new.csv", "text,label\nGood.,Café\nBad.,cafe\u{301}\n");
    assert_eq!(folder.json("read eval -m m new.csv")[0]["confusion"]["classes"][0], "Café");
    assert!(!folder.run("read eval -m m new.csv --json").contains("\"cafe"));
}

#[test]
fn a_corpus_is_filtered_by_the_probability_of_a_label() {
    let folder = Folder::with_classifier();
    let answered = folder.json("read answer -m m new.txt --probabilities");
    let scored = folder.json("lm filter -m m new.txt --label Praise");
    for (found, own) in column(&scored, "probability").into_iter().zip(&answered) {
        assert_near(found, number(&own["probabilities"]["praise"]), 1e-4);
    }
    for flags in ["--min-probability 0.5", "--keep 33"] {
        let kept = folder.run(&format!("lm filter -m m new.txt --label __label__praise {flags}"));
        assert_eq!(kept, "We loved the new boat.\n");
    }
    folder.refuses(2, "lm filter -m m new.txt --keep 30", "--label");
    folder.refuses(2, "lm filter -m m new.txt --label praise --max-perplexity 9", "a classifier");
    folder.refuses(2, "lm filter -m lm-1.talweg new.txt --label praise", "a classifier");
    folder.refuses(2, "lm filter -m read-1.talweg new.txt --label Monday", "answers questions");
}

#[test]
fn a_slot_that_is_never_mentioned_is_in_doubt() {
    let folder = Folder::new();
    folder.run("read train bookings.jsonl -o m --networks 1 --hidden 16 --epochs 10");
    let asked = |turn: &str| json!({"document": ["A ticket to Millbrook, please.", turn], "question": "Which day?"});
    folder.write("asked.jsonl", lines(["Here is your ticket.", "What about Monday?"].map(asked)));
    let found = folder.json("read answer -m m asked.jsonl --threshold 0.1");
    assert_eq!(
        (&found[0]["doubt"], &found[0]["predicted_answer"]),
        (&json!("not_mentioned"), &Value::Null)
    );
    assert!(number(&found[0]["confidence"]) <= 0.5);
    assert_eq!(
        (&found[1]["doubt"], &found[1]["predicted_answer"]),
        (&Value::Null, &json!("Monday"))
    );
}

#[test]
fn a_run_that_its_limit_cuts_short_says_so() {
    let folder = Folder::new();
    let command = "read train comments.csv -o m --steps 10000000 --patience 10000 --time-limit 3s";
    let trained = &folder.json(command)[0];
    assert_eq!(trained["ending"], "time_limit");
    assert!(trained["warnings"].to_string().contains("left room for only"), "{trained}");
}
