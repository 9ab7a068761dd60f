//! Pretrained encoders under each task, with tiny random ones.

mod hub;

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use crate::{Folder, lines, number, strings};

fn encoder_folder(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "../talweg-pretrained/tests/models", name].iter().collect()
}

impl Folder {
    fn with_encoder(self, name: &str) -> Self {
        fs::create_dir(self.path(name)).unwrap();
        for file in ["config.json", "tokenizer.json", "model.safetensors"] {
            fs::copy(encoder_folder(name).join(file), self.path(name).join(file)).unwrap();
        }
        self
    }
}

/// The figures are what the release that wrote the files gave. The tagger is quantised.
#[test]
fn models_of_format_1_with_encoders_open_whole() {
    let folder = Folder::with_recordings(2);
    let tag = "clause tag -m clause-encoder-1.talweg brief.txt --lines";
    for (command, line, key, expected) in [
        (tag, 0, "/probabilities/Sonstiges", 0.7748),
        ("read answer -m read-encoder-1.talweg asked.jsonl", 0, "/confidence", 0.7409),
        ("wer predict -m wer-encoder-1.talweg heard.jsonl", 1, "/expected_wer", 0.4975),
    ] {
        let found = &folder.json(&format!("{command} --precision f32"))[line];
        assert!((number(found.pointer(key).unwrap()) - expected).abs() < 1e-3, "{found}");
    }
}

#[test]
fn a_tagger_learns_on_an_encoder_and_then_needs_it_no_more() {
    let folder = Folder::new().with_encoder("bert");
    let train =
        "clause train klauseln.csv --dev klauseln.csv --no-segmenter --encoder bert --hidden 8";
    let runs = [("tuned", ""), ("frozen", " --freeze"), ("paper", " --freeze=1 --arch con-tok1")];
    let length = "--steps 250 --learning-rate 0.01 --encoder-rate 0.003";
    for (model, flags) in runs {
        folder.run(&format!("{train} {length} -o {model}{flags}"));
    }
    fs::remove_dir_all(folder.path("bert")).unwrap();
    for (model, frozen) in [("tuned", 0), ("frozen", 2), ("paper", 1)] {
        let info = &folder.json(&format!("info {model}"))[0];
        let figures = &folder.json(&format!("clause eval -m {model} klauseln.csv"))[0];
        assert_eq!(info["encoder"]["name"], "bert");
        assert_eq!(info["encoder"]["frozen_layers"], frozen);
        assert_eq!(figures["accuracy"], info["training"]["dev_accuracy"]);
        assert!(number(&figures["accuracy"]) > 0.55, "{model}: {figures}");
    }
    let fine_tuned =
        &folder.json("clause train klauseln.csv --dev klauseln.csv --init tuned --steps 1 -o m")[0];
    assert!(number(&fine_tuned["dev_accuracy"]) > 0.55);
}

/// The encoder's window holds 34 pieces, and only the last word tells the answer.
#[test]
fn a_reader_sees_the_end_of_a_sentence_that_is_longer_than_a_window() {
    let folder = Folder::new().with_encoder("roberta");
    let record = |index: usize| {
        let (word, answer) = [("hoch", "yes"), ("tief", "no")][index % 2];
        let document = "der Fluss ".repeat(12 + index / 2 % 7) + word;
        json!({"doc": index, "document": document, "question": "Flood?", "answer": answer})
    };
    folder.write("long.jsonl", lines((0..40).map(record)));
    folder.run(
        "read train long.jsonl -o m --encoder roberta --hidden 8 --steps 200 --learning-rate 0.01",
    );
    assert_eq!(folder.json("read eval -m m long.jsonl --masked 0")[0]["accuracy"], 1.0);
}

#[test]
fn each_reader_and_the_adversarial_game_work_on_an_encoder() {
    let folder = Folder::new().with_encoder("distilbert");
    let train = "read train bookings.jsonl -o m --encoder distilbert --hidden 8";
    for flags in
        ["--arch memory --freeze", "--arch r-net", "--arch attention-sum", "--protocol adversarial"]
    {
        let length = if flags.contains("protocol") { "--epochs 3" } else { "--steps 3" };
        folder.run(&format!("{train} {length} {flags}"));
        let asked = json!({"document": "On Sunday, please.", "question": "Which day?"});
        folder.write("asked.jsonl", lines([asked]));
        let words = folder.json("read explain -m m asked.jsonl").remove(0)["words"].take();
        let words = words.as_array().unwrap();
        assert_eq!(strings(words, "word"), ["On", "Sunday", ",", "please", "."]);
        assert!(number(&words[1]["effect"]) != 0.0, "{flags}");
        assert_eq!(words[1]["expected_reward"].is_number(), flags.contains("protocol"));
    }
}

#[test]
fn the_same_run_on_an_encoder_gives_the_same_bytes() {
    let folder = Folder::new().with_encoder("bert");
    let train = "read train bookings.jsonl --encoder bert --freeze=1 --steps 5 --threads 2";
    for model in ["a", "b"] {
        folder.run(&format!("{train} -o {model}"));
    }
    assert!(folder.read("a") == folder.read("b"));
}

#[test]
fn whisper_gives_an_opinion_from_inside_the_model() {
    let folder = Folder::with_recordings(48).with_encoder("whisper");
    let train = "wer train heard.jsonl -o m --encoder whisper --epochs 2 --networks 1";
    folder.refuses(2, &format!("{train} --language xx"), "does not know the language");
    folder.refuses(2, &format!("{train} --no-audio"), "needs the audio");
    folder.run(&format!("{train} --language de --save-features f"));
    fs::remove_dir_all(folder.path("whisper")).unwrap();
    assert_eq!(folder.json("info m")[0]["inputs"]["encoder"]["language"], "de");
    // The noise alone tells the rate, and even a random model hears it.
    for row in folder.records("f") {
        assert_eq!(number(&row["features"]["opinion.audio"]) > 0.0, number(&row["wer"]) > 0.0);
    }
    folder.run("wer train heard.jsonl -o fine_tuned --init m --epochs 1");
    assert!(number(&folder.json("wer eval -m fine_tuned heard.jsonl")[0]["mae"]) < 0.1);
}

#[test]
fn an_encoder_that_cannot_be_used_gets_its_cause() {
    let folder = Folder::new().with_encoder("bert").with_encoder("whisper");
    let refuses = |status, flags: &str, cause| {
        folder.refuses(status, &format!("clause train klauseln.csv -o m {flags}"), cause)
    };
    refuses(1, "--encoder ./none", "is no folder");
    refuses(1, "--encoder whisper", "its type is \"whisper\"");
    refuses(2, "--encoder bert --arch bow", "does not go with");
    refuses(2, "--encoder bert --encoder-rate 0", "--encoder-rate");
    refuses(2, "--freeze", "--encoder");
    let config = folder.text("bert/config.json");
    let weights = folder.read("bert/model.safetensors");
    let change = |old: &str, new: &str| folder.write("bert/config.json", config.replace(old, new));
    change("\"intermediate_size\": 24", "\"intermediate_size\": 60000");
    refuses(1, "--encoder bert", "as config.json says");
    change("\"num_attention_heads\": 2", "\"num_attention_heads\": 0");
    refuses(1, "--encoder bert", "sizes like BERT's");
    folder.write("bert/config.json", config);
    folder.write("bert/model.safetensors", &weights[..weights.len() / 2]);
    refuses(1, "--encoder bert", "cut off or damaged");
    fs::remove_file(folder.path("bert/model.safetensors")).unwrap();
    refuses(1, "--encoder bert", "has no model.safetensors");
}
