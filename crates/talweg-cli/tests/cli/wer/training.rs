use serde_json::{Value, json};

use super::lines;
use crate::{Folder, assert_near, number};

fn beats_a_constant(trained: &Value, factor: f64) -> bool {
    number(&trained["dev_mae"]) < factor * number(&trained["dev_mae_of"]["constant"])
}

#[test]
fn the_default_learns_from_text_alone_and_repeats_itself() {
    let folder = Folder::new();
    let train = "wer train checked.jsonl --text-only --networks 2 --epochs 8 --report r.html";
    for model in ["a", "b"] {
        let trained = &folder.json(&format!("{train} -o {model}"))[0];
        assert!(beats_a_constant(trained, 0.6), "{trained}");
    }
    assert!(folder.read("a") == folder.read("b") && folder.text("r.html").contains("network 2"));
}

#[test]
fn trees_and_networks_hear_the_noise() {
    let folder = Folder::with_recordings(48);
    let trained = &folder
        .json("wer train heard.jsonl -o m --networks 1 --steps 80 --batch-size 8 --label noisy")[0];
    for half in ["trees", "networks"] {
        assert!(number(&trained["dev_mae_of"][half]) < 0.1, "{trained}");
    }
    assert_eq!(folder.json("wer eval -m m heard.jsonl")[0]["label_accuracy"]["noisy"], 1.0);
    let deaf = &folder.json("wer train heard.jsonl -o m --arch trees --no-audio")[0];
    assert!(!beats_a_constant(deaf, 0.9));
    assert_eq!(folder.json("wer train heard.jsonl -o m --arch text+mfcc --steps 1 --batch-size 2 --head relu --optimizer adadelta")[0]["ending"], "finished");
    assert_eq!(folder.rates("-m m heard.jsonl").len(), 48);
}

#[test]
fn confidence_tags_a_lexicon_and_a_language_model_count_only_when_named() {
    let folder = Folder::new();
    let record = |index: usize| {
        let (text, tags) = [("a b", ["X", "X"]), ("c d", ["X", "Y"])][index % 2];
        json!({"text": text, "pred_text": "a b", "score": -1.0 - (index % 2) as f64, "pos": tags})
    };
    folder.write("m.jsonl", lines((0..60).map(record)));
    for (flags, helps) in [("--seed 1", false), ("--confidence score", true), ("--tags pos", true)]
    {
        let trained = &folder.json(&format!("wer train m.jsonl -o m --arch trees {flags}"))[0];
        assert_eq!(beats_a_constant(trained, 0.1), helps);
    }
    folder.refuses(1, "wer predict -m m unchecked.jsonl", "\"pos\"");

    folder.write("lexicon", ";;; a comment\nTHE DH AH0\nTHE(2) DH IY1\nriver 1.0 R IH1 V ER0\n");
    folder.run("wer train checked.jsonl -o m --arch trees --lexicon lexicon --lm ngram-1.talweg --save-features f");
    let features = &folder.records("f")[0]["features"];
    for name in ["lexicon.share.AH", "lexicon.share.ER", "lm.supplied.mean"] {
        assert!(features[name].is_number(), "{name}");
    }
    assert!(features["lexicon.share.IY"].is_null());
    let before = folder.rates("-m m unchecked.jsonl");
    ["lexicon", "ngram-1.talweg"].iter().for_each(|name| folder.write(name, ""));
    assert_eq!(folder.rates("-m m unchecked.jsonl"), before);
}

#[test]
fn word_vectors_tell_unseen_words_apart() {
    let folder = Folder::new();
    let word =
        |index: usize| format!("q{}", (b'a' + index as u8 % 26) as char).repeat(1 + index / 26);
    let vector =
        |index: usize| format!("{} {} 1\n", word(index).to_uppercase(), [-1, 1][index % 2]);
    let record = |index: usize| json!({"text": if index.is_multiple_of(2) { word(index) } else { "x".into() }, "pred_text": word(index)});
    folder.write("vectors", (0..100).map(vector).collect::<String>());
    folder.write("m.jsonl", lines((0..90).map(record)));
    folder.write("new.jsonl", lines((90..100).map(record)));
    folder.run("wer train m.jsonl -o m --arch text --vectors vectors --steps 60");
    assert!(number(&folder.json("wer eval -m m new.jsonl")[0]["mae"]) < 0.1);
    let command = "wer train checked.jsonl -o m --vectors vectors";
    folder.refuses(1, command, "none of the training data's words");
}

#[test]
fn a_model_is_fine_tuned_to_a_worse_recogniser() {
    let folder = Folder::new();
    folder.run("wer train checked.jsonl -o base --networks 1 --epochs 3");
    let worse = |mut record: Value| {
        record["text"] =
            format!("{} and then six more words came", record["text"].as_str().unwrap()).into();
        record
    };
    folder.write("worse.jsonl", lines(folder.records("checked.jsonl").into_iter().map(worse)));
    folder.run("wer train worse.jsonl -o fine_tuned --init base --epochs 3");
    let [base, fine_tuned] = ["base", "fine_tuned"]
        .map(|model| number(&folder.json(&format!("wer eval -m {model} worse.jsonl"))[0]["mae"]));
    assert!(fine_tuned < base / 2.0, "{base} and {fine_tuned}");
}

#[cfg(unix)]
#[test]
fn an_interrupted_run_resumes_to_the_same_bytes() {
    let (folder, train) = (Folder::new(), "wer train checked.jsonl --networks 3 --steps 300 -o");
    folder.interrupt(&format!("{train} m"), "network 2  epoch");
    assert_eq!(folder.json("info m")[0]["training"]["ending"], "interrupted");
    folder.refuses(1, &format!("{train} m --resume --text-only"), "other data or other settings");
    folder.resumes_to_the_same_bytes(train);
}

#[test]
fn wrong_calls_and_doubtful_data_are_named() {
    let folder = Folder::new();
    let write = |name, rows: &str, times| {
        folder.write(name, format!("text,pred_text\n{}", rows.repeat(times)));
    };
    write("few.csv", "a,a\n", 1);
    write("cased.csv", "the mill,The mill.\n", 20);
    write("chinese.csv", "今天早上河水上涨了,今天早上河水上张了\n", 20);
    write("blank.csv", "a,a\n,b\n", 10);
    let confident = "checked.jsonl --arch text --confidence x";
    let cases = [
        (0, "blank.csv --arch trees --blank-references silence", "only 20 utterances"),
        (1, "unchecked.jsonl", "\"text\""),
        (1, "few.csv", "1 usable"),
        (1, "checked.jsonl --arch mfcc", "names no audio"),
        (1, "checked.jsonl --label id", "360 values"),
        (2, confident, "--confidence does not go with --arch text"),
        (2, "checked.jsonl --init wer-1.talweg --text-only", "leave out --text-only"),
        (2, "checked.jsonl --epochs 0", "--epochs must be"),
        (0, "cased.csv --arch trees", "add --normalize"),
        (1, "chinese.csv --steps 1", "Add --characters"),
    ];
    cases.into_iter().for_each(|(status, arguments, cause)| {
        folder.refuses(status, &format!("wer train {arguments} -o m"), cause)
    });
    folder.write("spaces.csv", "text,pred_text\nthe\u{a0}mill\tcafe\u{301},the mill café\n");
    assert_eq!(folder.json("wer eval -m m spaces.csv")[0]["true_wer"], 0.0);
    folder.refuses(1, "wer eval -m m blank.csv", "--blank-references");
    folder.run("wer train chinese.csv -o m --arch trees --characters");
    let figures = &folder.json("wer eval -m m chinese.csv")[0];
    assert_near(number(&figures["true_wer"]), 1.0 / 9.0, 1e-6);
}
