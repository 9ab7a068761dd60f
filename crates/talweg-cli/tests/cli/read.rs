//! Questions on documents, on the sample bookings and on made-up records.

mod answering;
mod classifying;
mod protocols;
mod training;

use serde_json::{Value, json};

use crate::{Folder, lines, number, scatter, strings};

/// Flags for a model that need not be good.
const SMALL: &str = "--hidden 8 --steps 20 --networks 1";

impl Folder {
    fn bookings(&self) -> Vec<Value> {
        self.records("bookings.jsonl")
    }

    /// Of `read COMMAND` with the stored model, on these records.
    fn ask(&self, command: &str, records: impl IntoIterator<Item = Value>) -> Vec<Value> {
        self.write("asked.jsonl", lines(records));
        self.json(&format!("read {command} -m read-1.talweg asked.jsonl --precision f32"))
    }
}

/// The figures are what the release that wrote the file gave.
#[test]
fn a_reader_of_format_1_opens_whole() {
    let folder = Folder::new();
    assert_eq!(folder.json("info read-1.talweg --verify")[0]["kind"], "read");
    let asked = json!({"document": folder.text("call.txt"), "question": "Which day?"});
    let found = &folder.ask("explain", [asked])[0];
    let word = &found["words"][26];
    assert_eq!((&found["predicted_answer"], &word["word"]), (&json!("Sunday"), &json!("Sunday")));
    let figures = [&found["confidence"], &word["effect"], &word["expected_reward"]];
    for (figure, expected) in figures.into_iter().zip([0.9256, 0.9205, 0.0192]) {
        assert!((number(figure) - expected).abs() < 1e-3, "{figures:?}");
    }
    folder.refuses(1, "lm eval -m read-1.talweg test.txt", "of kind \"read\"");
    folder.refuses(1, "read answer -m clause-1.talweg bookings.jsonl", "of kind \"clause\"");
}
