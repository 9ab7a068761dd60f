//! The stored files of every kind. `fixtures/expected.jsonl` has commands, with what they printed in
//! the release that wrote the files.

use std::path::Path;

use serde_json::Value;

use crate::{Folder, number, strings};

fn stored_models() -> Vec<String> {
    let files = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").read_dir().unwrap();
    let names = files.map(|file| file.unwrap().file_name().into_string().unwrap());
    names.filter(|name| name.ends_with(".talweg")).collect()
}

/// Later releases may add keys. What unknown words pay for their spelling has one, and is no part of
/// the stored weights.
fn agrees(found: &Value, expected: &Value) -> bool {
    match (found, expected) {
        (Value::Number(_), Value::Number(_)) => {
            (number(found) - number(expected)).abs() <= 2e-3 * number(expected).abs().max(1.0)
        }
        (Value::Array(found), Value::Array(expected)) => {
            found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| agrees(a, b))
        }
        (_, Value::Object(expected)) => expected.iter().all(|(key, own)| {
            match found["spelling_log10_prob"].as_f64().filter(|_| key == "log10_prob") {
                Some(spelling) => agrees(&(number(&found[key]) - spelling).into(), own),
                None => agrees(&found[key], own),
            }
        }),
        _ => found == expected,
    }
}

#[test]
fn every_stored_model_gives_what_it_first_gave() {
    let folder = Folder::with_recordings(2);
    let cases = folder.records("expected.jsonl");
    for case in &cases {
        let command = case["command"].as_str().unwrap();
        let found = Value::from(folder.json(&format!("{command} --precision f32")));
        assert!(agrees(&found, &case["output"]), "{command}: {found}");
    }
    let commands = strings(&cases, "command").join(" ");
    for name in stored_models() {
        assert!(commands.contains(&format!(" {name} ")), "{name} has no expected output");
    }
}

#[test]
fn a_flipped_bit_is_noticed_anywhere_in_a_model_of_any_kind() {
    let folder = Folder::new();
    for name in stored_models() {
        let whole = folder.read(&name);
        let header = usize::from(u16::from_le_bytes([whole[0], whole[1]]));
        let places = [header, whole.len()].map(|end| (1..=6).map(move |part| end * part / 6 - 1));
        for place in places.into_iter().flatten().chain([0]) {
            let mut bytes = whole.clone();
            bytes[place] ^= 4;
            folder.write("flipped", bytes);
            let (_, notes) = folder.ends_with(1, "info flipped");
            assert!(notes.contains("damaged"), "{name} at {place}: {notes}");
        }
    }
}
