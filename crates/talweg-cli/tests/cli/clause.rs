//! Clause types, on the model-labelled German sample and on made-up records.

mod correcting;
mod measures;
mod tagging;
mod training;

use serde_json::{Value, json};

use crate::{Folder, assert_near, lines, number, strings};

/// Flags for a model that need not be good.
const SMALL: &str = "--hidden 8 --steps 20 --networks 1";

fn record(doc: &str, genre: &str, label: &str, text: &str) -> Value {
    json!({"doc": doc, "genre": genre, "label": label, "text": text})
}

impl Folder {
    /// The sample's clauses, without what a model adds.
    fn clauses(&self) -> Vec<Value> {
        let tagged = self.json("clause tag -m clause-1.talweg klauseln.csv");
        let own = |one: &Value| {
            let [doc, genre, label, text] =
                ["doc", "genre", "label", "text"].map(|key| one[key].as_str().unwrap());
            record(doc, genre, label, text)
        };
        tagged.iter().map(own).collect()
    }

    fn probabilities(&self, model: &str, asked: impl IntoIterator<Item = Value>) -> Vec<Vec<f64>> {
        self.write("asked.jsonl", lines(asked));
        let tagged = self.json(&format!("clause tag -m {model} asked.jsonl"));
        let own =
            |one: &Value| one["probabilities"].as_object().unwrap().values().map(number).collect();
        tagged.iter().map(own).collect()
    }
}

/// Each of the `clauses` must be among the `tagged` ones, with its label.
#[track_caller]
fn assert_among(tagged: &[Value], clauses: &[(&str, &str)]) {
    let labels = strings(tagged, "predicted_label");
    let found: Vec<_> = strings(tagged, "text").into_iter().zip(labels).collect();
    assert!(clauses.iter().all(|clause| found.contains(clause)), "{found:?}");
}

fn are_close(a: &[Vec<f64>], b: &[Vec<f64>]) -> bool {
    a.len() == b.len() && a.concat().iter().zip(b.concat()).all(|(a, b)| (a - b).abs() < 1e-5)
}

/// The figures are what the release that wrote the file gave.
#[test]
fn a_tagger_of_format_1_opens_whole() {
    let folder = Folder::new();
    assert_eq!(folder.json("info clause-1.talweg --verify")[0]["kind"], "clause");
    let found =
        folder.json("clause tag -m clause-1.talweg brief.txt --genre Brief --precision f32");
    let ends: Vec<_> = found.iter().map(|clause| number(&clause["end"])).collect();
    assert_eq!(ends, [12, 30, 60, 86, 104, 137, 162, 196, 213, 226].map(f64::from));
    assert!((number(&found[6]["probabilities"]["Generisch"]) - 0.5133).abs() < 1e-3);
    folder.refuses(1, "lm eval -m clause-1.talweg test.txt", "of kind \"clause\"");
    folder.refuses(1, "clause tag -m lm-1.talweg brief.txt", "of kind \"lm\"");
}

/// These are textbook cases of their types.
#[test]
fn english_needs_no_model() {
    let folder = Folder::new();
    let clauses = [
        ("and the ferry sank.", "EVENT"),
        ("My grandfather was not surprised.", "STATE"),
        ("he said.", "REPORT"),
        ("Who will pay for a new ferry?", "QUESTION"),
        ("Write to the mayor today.", "IMPERATIVE"),
    ];
    assert_among(&folder.json("clause tag essay.txt"), &clauses);
    assert!(number(&folder.json("info builtin:en")[0]["bytes"]) <= 8e6);
    folder.run("clause train klauseln.csv --init builtin:en --steps 2 -o m");
    assert_eq!(folder.json("info m")[0]["recipe"]["units"], 128);
}

#[test]
fn a_compact_copy_tags_as_its_original_does() {
    let folder = Folder::new();
    folder.run("clause quantize -m clause-1.talweg -o small");
    let [before, after] = ["clause-1.talweg", "small"]
        .map(|model| folder.probabilities(model, folder.clauses()).concat());
    assert!(before != after && before.iter().zip(after).all(|(a, b)| (a - b).abs() < 0.02));
    assert!(folder.read("small").len() < folder.read("clause-1.talweg").len());
}
