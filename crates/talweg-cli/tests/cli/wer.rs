//! Predicting error rates, on the sample manifests and on made-up recordings.

mod analysis;
mod estimates;
mod inputs;
mod training;

use std::f32::consts::TAU;

use serde_json::{Value, json};

use crate::{Folder, assert_near, column, lines, number};

const SENTENCE: &str = "the river rose by the mill";

/// A second of a throbbing tone in this much noise.
fn sound(noise: f32, hertz: f32) -> Vec<i16> {
    let sample = |index: u32| {
        let (t, hashed) =
            (index as f32 / 16e3, index.wrapping_mul(index).wrapping_mul(2_654_435_761) >> 16);
        8e3 * ((TAU * hertz * t).sin() * (TAU * 2.0 * t).sin().abs()
            + noise * (hashed as f32 / 32_768.0 - 1.0))
    };
    (0..16_000).map(|index| sample(index) as i16).collect()
}

fn wav(samples: &[i16]) -> Vec<u8> {
    let data: Vec<_> = samples.iter().flat_map(|sample| sample.to_le_bytes()).collect();
    let format = [16, 0x0001_0001, 16_000, 32_000, 0x0010_0002].map(u32::to_le_bytes).concat();
    let [all, own] = [data.len() as u32 + 36, data.len() as u32].map(u32::to_le_bytes);
    [b"RIFF", &all[..], b"WAVEfmt ", &format, b"data", &own, &data].concat()
}

impl Folder {
    /// Every transcript is the same, so only the noise tells that half of its words are wrong.
    pub fn with_recordings(count: usize) -> Self {
        let folder = Self::new();
        let record = |index: usize| {
            let (name, is_noisy) = (format!("{index}.wav"), index % 2 == 1);
            let samples = sound(0.02 + f32::from(is_noisy) * 0.6, 120.0 + 3.0 * index as f32);
            folder.write(&name, wav(&samples));
            let text = if is_noisy { "the ferry came by the weir" } else { SENTENCE };
            json!({"audio_filepath": name, "text": text, "pred_text": SENTENCE, "noisy": is_noisy, "speaker": index / 4})
        };
        folder.write("heard.jsonl", lines((0..count).map(record)));
        folder
    }

    fn rates(&self, arguments: &str) -> Vec<f64> {
        column(&self.json(&format!("wer predict {arguments}")), "predicted_wer")
    }

    pub fn records(&self, name: &str) -> Vec<Value> {
        self.text(name).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// The figures are what the release that wrote the file gave.
#[test]
fn a_predictor_of_format_1_opens_whole() {
    let folder = Folder::with_recordings(2);
    assert_eq!(folder.json("info wer-1.talweg --verify")[0]["kind"], "wer");
    let found = folder.json("wer predict -m wer-1.talweg heard.jsonl --precision f32");
    let expected = [[0.000394, 0.714286, 0.051498], [0.499857, 0.714286, 0.545486]];
    for (record, [predicted, high, mean]) in found.iter().zip(expected) {
        assert_near(number(&record["predicted_wer"]), predicted, 1e-3);
        assert_near(number(&record["wer_interval"][1]), high, 1e-3);
        assert_near(number(&record["expected_wer"]), mean, 1e-3);
    }
    folder.refuses(1, "lm eval -m wer-1.talweg test.txt", "of kind \"wer\"");
    folder.refuses(1, "wer predict -m lm-1.talweg heard.jsonl", "of kind \"lm\"");
}

#[test]
fn a_prediction_reads_only_its_inputs_and_passes_the_rest_on() {
    let folder = Folder::new();
    folder.run("wer train checked.jsonl -o m --epochs 1 --networks 1");
    let records = folder.records("checked.jsonl");
    let predicted = folder.json("wer predict -m m checked.jsonl");
    let bare = |own: &Value| json!({"duration": own["duration"], "pred_text": own["pred_text"]});
    folder.write("bare.jsonl", lines(records.iter().rev().map(bare)));
    let rates = folder.rates("-m m bare.jsonl --threads 1");
    for ((record, whole), bare) in records.iter().zip(&predicted).zip(rates.iter().rev()) {
        assert!(record.as_object().unwrap().iter().all(|(field, value)| whole[field] == *value));
        let [low, high] = [0, 1].map(|end| number(&whole["wer_interval"][end]));
        assert!(whole["predicted_wer"] == *bare && (low..=high).contains(bare));
    }
}

#[test]
fn summaries_and_measures_follow_from_the_records() {
    let folder = Folder::new();
    folder.run("wer train checked.jsonl -o a --arch trees");
    folder.run("wer train checked.jsonl -o b --arch text --steps 5");
    let all = folder.json("wer predict -m a -m b checked.jsonl");
    let [a, b] = ["a", "b"].map(|model| folder.rates(&format!("-m {model} checked.jsonl")));
    for (index, record) in all.iter().enumerate() {
        assert_near(number(&record["predicted_wer"]), a[index].midpoint(b[index]), 2e-6);
    }

    let pooled = |line: &str| {
        let own = all.iter().filter(|record| line.is_empty() || record["line"] == line);
        let words = |record: &Value| number(&record["expected_words"]);
        let errors = own.clone().map(|record| number(&record["expected_wer"]) * words(record));
        errors.sum::<f64>() / own.map(words).sum::<f64>()
    };
    let summary = &folder.json("wer predict -m a -m b checked.jsonl --by line --worst 3")[0];
    let worst_line = &summary["by"]["line"][0];
    assert!((number(&summary["estimated_wer"]) - pooled("")).abs() < 1e-5);
    assert_eq!(worst_line["value"], "phone");
    assert_near(number(&worst_line["estimated_wer"]), pooled("phone"), 1e-5);
    let mut sorted = all.clone();
    sorted.sort_by(|a, b| number(&b["predicted_wer"]).total_cmp(&number(&a["predicted_wer"])));
    assert_eq!(summary["worst"].as_array().unwrap()[..], sorted[..3]);

    let scored = &folder.json("wer score checked.jsonl --show-errors")[0];
    let truths = column(scored["utterances"].as_array().unwrap(), "wer");
    let errors = all.iter().zip(truths).map(|(own, truth)| number(&own["predicted_wer"]) - truth);
    let mae = errors.map(f64::abs).sum::<f64>() / all.len() as f64;
    let measures = &folder.json("wer eval -m a -m b checked.jsonl --by line")[0];
    assert_near(number(&measures["mae"]), mae, 1e-5);
    assert_near(number(&measures["true_wer"]), number(&scored["wer"]), 1e-5);
    assert_near(number(&measures["estimated_wer"]), pooled(""), 1e-5);
    let comparison = &measures["comparisons"][0];
    assert!(number(&comparison["mae_difference"]) < 0.0 && number(&comparison["p_value"]) < 0.001);
    assert_eq!(measures["by"]["line"][1]["utterances"], 180);
}

#[test]
fn unfamiliar_text_and_audio_draw_a_warning() {
    let folder = Folder::with_recordings(1);
    folder.run("wer train checked.jsonl -o m --arch trees");
    assert!(!folder.notes("wer predict -m m unchecked.jsonl").contains("warning"));
    let rows = "4,Die Fähre über den Strom bleibt wegen Hochwassers geschlossen\n".repeat(5);
    folder.write("german.csv", format!("duration,pred_text\n{rows}"));
    let command = "wer predict -m m german.csv";
    folder.refuses(0, command, "the text of 100% of the utterances is unlike");
    assert_eq!(folder.json(command)[0]["unfamiliar"], true);
    folder.write("0.wav", wav(&sound(0.0, 3000.0)));
    folder.refuses(0, "wer predict -m wer-1.talweg heard.jsonl", "the audio of 100%");
}

#[test]
fn probes_find_what_the_audio_holds_and_reports_keep_text_as_text() {
    let folder = Folder::with_recordings(60);
    let marked = folder.text("heard.jsonl").replace("true", "\"<b>loud\"");
    folder.write("heard.jsonl", marked.replace("mill", "<b>mill"));
    let command = "wer probe -m wer-1.talweg heard.jsonl --label noisy --report probe.html";
    let probe = &folder.json(command)[0]["probes"][0];
    let accuracy = |name: &str| {
        let mut layers = probe["layers"].as_array().unwrap().iter();
        number(&layers.find(|layer| layer["layer"] == name).unwrap()["accuracy"])
    };
    assert_eq!([number(&probe["chance"]), accuracy("A1"), accuracy("F1")], [0.5, 0.5, 1.0]);
    folder.run("wer eval -m wer-1.talweg heard.jsonl --by noisy --report eval.html");
    folder.run("wer predict -m wer-1.talweg heard.jsonl --by noisy --report predict.html");
    for page in ["probe.html", "eval.html", "predict.html"].map(|name| folder.text(name)) {
        assert!(page.contains("&lt;b&gt;loud") && !page.contains("<b>") && page.contains("<svg"));
    }
    let command = "wer probe -m wer-1.talweg heard.jsonl --label accent";
    folder.refuses(1, command, "\"accent\" has 0 values");
}
