//! A collection's rate from a sample, wrong words, loops, and ranking with no model.

use serde_json::{Value, json};

use crate::{Folder, assert_near, column, lines, number, strings};

impl Folder {
    /// Writes the checked sample as `all.jsonl`, without its references.
    fn with_collection() -> Self {
        let folder = Self::new();
        let bare = |mut record: Value| {
            record.as_object_mut().unwrap().remove("text");
            record
        };
        folder.write("all.jsonl", lines(folder.records("checked.jsonl").into_iter().map(bare)));
        folder
    }

    /// Fills in what `wer sample` chooses, and saves it as `sample.jsonl`.
    fn check_sample(&self, flags: &str) -> Vec<Value> {
        let (truths, mut sample) =
            (self.records("checked.jsonl"), self.json(&format!("wer sample all.jsonl {flags}")));
        for record in &mut sample {
            assert_eq!((&record["text"], &record["sampled_from"]), (&json!(""), &json!(360)));
            record["text"] =
                truths.iter().find(|own| own["id"] == record["id"]).unwrap()["text"].clone();
        }
        self.write("sample.jsonl", lines(sample.clone()));
        sample
    }

    fn estimate(&self, arguments: &str) -> Value {
        self.json(&format!("wer estimate {arguments}")).remove(0)
    }
}

fn holds(estimate: &Value, rate: &Value) -> bool {
    (number(&estimate["interval"][0])..=number(&estimate["interval"][1])).contains(&number(rate))
}

#[test]
fn a_sample_counts_once_and_its_interval_holds_the_rate_of_wer_score() {
    let folder = Folder::with_collection();
    let truth = &folder.json("wer score checked.jsonl --by line")[0];
    let sample = folder.check_sample("-n 120 --seed 1");
    let found = folder.estimate("all.jsonl --checked sample.jsonl --by line --width 2");
    assert_eq!(
        (&found["utterances"], &found["checked"], &found["warnings"]),
        (&json!(360), &json!(120), &Value::Null)
    );
    assert!(holds(&found, &truth["wer"]), "{found}");
    assert!(holds(&found["by"]["line"][0], &truth["by"]["line"][0]["wer"]), "{found}");
    assert_eq!(found["sample_wer"], folder.json("wer score sample.jsonl")[0]["wer"]);

    let is_unchecked = |record: &Value| sample.iter().all(|own| own["id"] != record["id"]);
    folder.write("rest.jsonl", lines(folder.records("all.jsonl").into_iter().filter(is_unchecked)));
    let apart = folder.estimate("rest.jsonl --checked sample.jsonl");
    assert_near(number(&apart["estimated_wer"]), number(&found["estimated_wer"]), 1e-9);
    folder.refuses(0, "wer estimate unchecked.jsonl --checked sample.jsonl", "drawn from 360");

    folder.check_sample(&format!("-n {}", 120 + found["more_checks"].as_u64().unwrap()));
    let interval = &folder.estimate("all.jsonl --checked sample.jsonl")["interval"];
    assert_near(number(&interval[1]) - number(&interval[0]), 0.02, 0.005);
    let whole = folder.estimate("all.jsonl --checked checked.jsonl");
    assert_eq!(whole["interval"], json!([truth["wer"], truth["wer"]]));
}

#[test]
fn a_sample_gives_each_speaker_a_fair_share() {
    let folder = Folder::with_collection();
    let (all, sample) = (folder.records("all.jsonl"), folder.check_sample("-n 90 --seed 3"));
    let count = |records: &[Value], name| {
        strings(records, "speaker").iter().filter(|own| **own == name).count() as f64
    };
    for speaker in strings(&all, "speaker") {
        assert_near(count(&sample, speaker), count(&all, speaker) / 4.0, 1.0);
    }
    assert_ne!(sample, folder.check_sample("-n 90"));
    assert_eq!(folder.run("wer sample all.jsonl -n 1000 --csv").lines().count(), 361);
}

#[test]
fn what_would_bias_an_estimate_is_left_out_refused_or_named() {
    let folder = Folder::with_collection();
    folder.check_sample("-n 100");
    folder.run("wer train sample.jsonl -o m --arch trees");
    let plain = folder.estimate("all.jsonl --checked sample.jsonl");
    for (model, cause) in
        [("m", "has learnt from the checked"), ("wer-trees-1.talweg", "does not record")]
    {
        let found = folder
            .estimate(&format!("all.jsonl --checked sample.jsonl -m {model} --report e.html"));
        assert_eq!(found["interval"], plain["interval"]);
        assert!(
            found["warnings"][0].as_str().unwrap().contains(cause)
                && folder.text("e.html").contains(cause)
        );
    }

    let mut checked = folder.records("checked.jsonl");
    folder
        .write("one.jsonl", lines(checked.iter().filter(|own| own["speaker"] == "a-s1").cloned()));
    folder.refuses(1, "wer estimate all.jsonl --checked one.jsonl", "of one speaker");
    checked.sort_by_key(|own| own["pred_text"].as_str().unwrap().len());
    folder.write("short.jsonl", lines(checked.into_iter().take(60)));
    folder.refuses(
        0,
        "wer estimate all.jsonl --checked short.jsonl",
        "do not look like a random sample",
    );
    folder.write("blank.jsonl", folder.run("wer sample all.jsonl"));
    folder.refuses(1, "wer estimate all.jsonl --checked blank.jsonl", "the reference is blank");
}

#[test]
fn a_loop_is_caught_though_training_saw_none_and_counts_in_full() {
    let folder = Folder::new();
    folder.run("wer train checked.jsonl -o m --arch trees");
    let mut records = folder.records("checked.jsonl");
    records[7]["pred_text"] = "by the old mill ".repeat(200).into();
    folder.write("loop.jsonl", lines(records));

    let summary = &folder.json("wer predict -m m loop.jsonl --summary --report p.html")[0];
    let worst = &summary["worst"][0];
    assert_eq!(
        [&worst["id"], &worst["predicted_wer"], &worst["wer_note"]],
        [&json!("a-8"), &json!(1.5), &json!("the transcript loops")]
    );
    let truth = number(&folder.json("wer score loop.jsonl")[0]["wer"]);
    assert_near(number(&summary["estimated_wer"]), truth, 0.03);
    assert_near(number(&folder.json("wer eval -m m loop.jsonl")[0]["true_wer"]), truth, 1e-9);

    assert_eq!(summary["calibrated"], false);
    let text = folder.run("wer predict -m m loop.jsonl --summary");
    for output in [
        summary["warnings"].to_string(),
        folder.text("p.html"),
        text,
        folder.notes("wer predict -m m loop.jsonl"),
    ] {
        assert!(output.contains("not calibrated for this collection"), "{output}");
    }
}

/// The recogniser always writes "liver" for "river", and is otherwise right.
#[test]
fn wrong_words_are_marked_as_they_are_written() {
    let folder = Folder::new();
    let misheard = |mut record: Value| {
        record["pred_text"] = record["text"].as_str().unwrap().replace("river", "liver").into();
        record
    };
    folder.write("liver.jsonl", lines(folder.records("checked.jsonl").into_iter().map(misheard)));
    folder.run("wer train liver.jsonl -o m --arch trees");
    folder.write("one.csv", "duration,pred_text\n3,\"At the old-mill – the Liver, rose\"\n2,\n");
    let found = folder.json("wer predict -m m one.csv --words");
    let words = found[0]["words"].as_array().unwrap();
    assert_eq!(strings(words, "word"), ["At", "the", "old-mill", "–", "the", "Liver,", "rose"]);
    let are_wrong: Vec<_> =
        column(words, "error_probability").iter().map(|&own| own > 0.5).collect();
    assert_eq!(
        (are_wrong, &found[1]["words"]),
        (vec![false, false, false, false, false, true, false], &json!([]))
    );
    assert!(number(&folder.json("wer eval -m m liver.jsonl")[0]["word_auc"]) > 0.99);
    folder.refuses(1, "wer predict -m wer-trees-1.talweg one.csv --words", "Train it again");
}

#[test]
fn with_no_model_transcripts_are_ranked_and_can_be_heard() {
    let folder = Folder::with_recordings(1);
    let record = |id: &str, text: &str, seconds: f64, confidence: f64| json!({"id": id, "pred_text": text, "duration": seconds, "confidence": confidence});
    let mut records = [
        record("sure", "the river rose by the mill", 2.0, 0.95),
        record("loop", &"ご視聴ありがとう".repeat(12), 30.0, 0.99),
        record("slow", "the river", 20.0, 0.95),
        record("unsure", "the liver rose by the mill", 1.0, 0.4),
    ];
    records[3]["audio_filepath"] = "0.wav".into();
    folder.write("raw.jsonl", lines(records));
    let summary = &folder.json("wer predict raw.jsonl --summary --report r.html")[0];
    assert_eq!(
        strings(summary["worst"].as_array().unwrap(), "id"),
        ["loop", "unsure", "slow", "sure"]
    );
    assert!(summary["estimated_wer"].is_null() && summary["worst"][0]["predicted_wer"].is_null());
    assert_eq!(folder.text("r.html").matches("data:audio/wav;base64,UklGR").count(), 1);
    folder.refuses(0, "wer predict unchecked.jsonl", "no confidence");
    folder.refuses(2, "wer predict raw.jsonl --words", "--words needs --model");
}
