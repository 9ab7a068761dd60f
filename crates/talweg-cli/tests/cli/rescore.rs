use std::fs;

use crate::{Folder, assert_near, lines, number};

/// Each sentence has its reference second, behind a scrambled one that the first pass prefers.
fn hypotheses(folder: &Folder) -> Vec<(usize, usize, String, f64)> {
    let references = folder.text("test.txt");
    let of_sentence = |(id, line): (usize, &str)| {
        let words: Vec<_> = line.split(' ').collect();
        let rotated = [&words[1..], &words[..1]].concat().join(" ");
        let texts = [rotated, line.into(), format!("{line} <b>the</b>")];
        texts.into_iter().enumerate().map(move |(rank, text)| (id, rank, text, -1.0 - rank as f64))
    };
    references.lines().enumerate().flat_map(of_sentence).collect()
}

fn with_lists() -> Folder {
    let folder = Folder::new();
    folder.run("lm train train.txt -o lm --arch ngram --order 3");
    let all = hypotheses(&folder);
    let write = |name: &str, line: &dyn Fn(usize, usize, &str, f64) -> String| {
        let lines = all.iter().map(|(id, rank, text, score)| line(*id, *rank, text, *score) + "\n");
        folder.write(name, lines.collect::<String>());
    };
    write("new.nbest", &|id, _, text, score| {
        format!("{id} ||| {text} ||| am= {score} ||| {score} ||| 0-0")
    });
    write("old.nbest", &|id, _, text, score| {
        format!("{id}||| {text}  ||| d: 0 {score} w: -1 ||| {score}")
    });
    write("flat.jsonl", &|id, rank, text, score| {
        format!(r#"{{"id":"u{id}","text":"{text}","score":{score},"wer":{}}}"#, rank ^ 1)
    });
    let nested = all.chunks(3).map(|own| {
        let beams: Vec<_> = own.iter().map(|(.., text, score)| (text, score)).collect();
        serde_json::json!({"audio_filepath": format!("{}.wav", own[0].0), "beams": beams})
    });
    folder.write("nested.json", lines(nested));
    fs::create_dir(folder.path("kaldi")).unwrap();
    // The ranks 1, 10 and 2 stand in the order of their text.
    let key = |id: usize, rank: usize| format!("s-{id}-{}", [1, 10, 2][rank]);
    write("kaldi/words_text", &|id, rank, text, _| format!("{} {text}", key(id, rank)));
    write("kaldi/acwt", &|id, rank, _, score| format!("{} {}", key(id, rank), -score));
    let right = all.iter().rev().filter(|own| own.1 == 1);
    let keyed = right.map(|(id, _, text, _)| format!("s-{id} {text}\n"));
    folder.write("keyed.txt", keyed.collect::<String>());
    folder
}

#[test]
fn every_format_is_tuned_applied_and_written_back() {
    let folder = with_lists();
    let references = folder.text("test.txt");
    let words = references.split_whitespace().count() as f64;
    for list in ["new.nbest", "old.nbest", "flat.jsonl", "nested.json", "kaldi"] {
        let texts = if list == "kaldi" { "keyed.txt" } else { "test.txt" };
        let flags = format!("--ref {texts} -m lm --metric wer -o w --write-nbest out-{list}");
        let tuned = &folder.json(&format!("rescore tune {list} {flags}"))[0];
        let figures = ["first_pass", "rescored", "oracle"].map(|key| number(&tuned[key]));
        assert_eq!(figures, [200.0 / words, 0.0, 0.0], "{list}");
        assert!(number(&tuned["p_value"]) < 0.01 && tuned["weights"].get("wer").is_none());
        assert_eq!(folder.run(&format!("rescore apply {list} --weights w")), references);
        let (out, again) = (format!("out-{list}"), format!("again-{list}"));
        let apply = format!("rescore apply {out} --weights w --write-nbest {again}");
        assert_eq!(folder.run(&apply), references);
        assert!(list == "kaldi" || folder.read(&out) == folder.read(&again), "{list}");
    }
    let score =
        number(&folder.json("lm score -m lm test.txt")[0]["log10_prob"]) * std::f64::consts::LN_10;
    let second_line = |name| folder.text(name).lines().nth(1).unwrap().to_owned();
    let (score, first) = (score as f32, references.lines().next().unwrap());
    let unigram = second_line("out-kaldi/TalwegUnigram0").replace("s-0-10 ", "-");
    let text = folder.text("train.txt").replace('\n', " </s> ");
    let count = |word| text.split_whitespace().filter(|&own| own == word).count() as f64;
    let share = |word| count(word) / (text.split_whitespace().count() as f64 + 0.5);
    let expected: f64 = first.split(' ').chain(["</s>"]).map(|word| share(word).ln()).sum();
    assert!((unigram.parse::<f64>().unwrap() - expected).abs() < 1e-4);
    let features = format!(
        "Talweg0= {score} TalwegOovs0= 0 TalwegUnigram0= {unigram} TalwegSpelling0= 0 TalwegWords= {}",
        first.split(' ').count()
    );
    let expected = format!("0 ||| {first} ||| am= -2 {features} ||| -2 ||| 0-0");
    assert_eq!(second_line("out-new.nbest"), expected);
    assert_eq!(second_line("out-kaldi/Talweg0"), format!("s-0-10 {}", -score));
}

#[test]
fn bleu_tuning_agrees_with_bleu_score_and_its_report_escapes_text() {
    let folder = with_lists();
    folder.write("marked.txt", folder.text("test.txt").replace('\n', " <script>\n"));
    folder.run("rescore tune new.nbest --ref marked.txt -m lm --metric bleu -o w --report r.html");
    folder.write("best.txt", folder.run("rescore apply new.nbest --weights w"));
    let rescored =
        &folder.json("rescore eval new.nbest --weights w --ref marked.txt")[0]["rescored"];
    assert_eq!(*rescored, folder.json("bleu score marked.txt best.txt --tokenize none")[0]["bleu"]);
    let page = folder.text("r.html");
    assert!(page.contains("<svg") && page.contains("&lt;script&gt;") && !page.contains("<script"));
}

#[test]
fn faults_are_found_before_a_model_is_opened() {
    let folder = with_lists();
    let tune = |list: &str, references: &str| {
        format!("rescore tune {list} --ref {references} -m train.txt --metric wer -o w")
    };
    folder.refuses(
        1,
        &tune("new.nbest", "train.txt"),
        "train.txt has 1000 lines or records and new.nbest has 100",
    );
    folder.write("short.txt", folder.text("keyed.txt").replace("s-7 ", "s-700 "));
    folder.refuses(1, &tune("kaldi", "short.txt"), "short.txt lacks \"s-7\"");
    let faults = [
        ("1 ||| b", "line 2: expected `id |||"),
        ("1 ||| b ||| am= x ||| 1", "line 2: the value \"x\" of \"am\" is not a number"),
        ("1 ||| b ||| am= nan ||| 1", "line 2: the feature \"am\" is NaN"),
        ("1 ||| b ||| ||| 1", "line 2: the feature \"am\" is missing"),
        ("1 ||| b ||| am= 1 2 ||| 1", "line 2: there is a feature \"am.0\""),
        ("0 ||| b ||| am= 1 ||| 1", "line 2: the id \"0\" comes after \"1\""),
    ];
    for (line, cause) in faults {
        folder.write("bad", format!("1 ||| a ||| am= 1 ||| 1\n{line}\n"));
        folder.refuses(1, &tune("bad", "test.txt"), cause);
    }
    folder.write("kaldi/acwt", "s-0-1 1\ns-0-10 high\n");
    folder.refuses(1, &tune("kaldi", "keyed.txt"), "acwt, line 2");
    assert!(!folder.path("w").exists());

    folder.run("rescore tune new.nbest --ref test.txt -m lm --metric wer -o w");
    folder.refuses(1, "rescore apply old.nbest --weights w", "a feature \"am\"");
    fs::rename(folder.path("lm"), folder.path("moved")).unwrap();
    folder.refuses(1, "rescore apply new.nbest --weights w", "Name each model with --model");
    assert_eq!(folder.notes("rescore apply new.nbest --weights w -m moved"), "");
}

#[test]
fn a_feature_may_be_lacking_only_if_it_was_sparse_in_tuning() {
    let folder = Folder::new();
    folder.write("ref", "u-a b\nu-b d\n");
    let lines = [
        "u-a ||| a ||| am_score= 1",
        "u-a ||| b ||| am_score= 0 is_b= 1",
        "u-b ||| c ||| am_score= 0",
        "u-b ||| d ||| am_score= 1",
    ];
    folder.write("list", lines.join("\n"));
    assert_eq!(folder.json("rescore tune list --ref ref --metric wer -o w")[0]["rescored"], 0.0);
    folder.write("later", lines[2..].join("\n"));
    assert_eq!(folder.run("rescore apply later --weights w"), "d\n");
    folder.write("later", "0 ||| a ||| asr= 1");
    folder.refuses(1, "rescore apply later --weights w", "a feature \"am_score\"");
    folder.write("ref", "u-b d\nu-c b\n");
    folder.refuses(1, "rescore eval list --ref ref --weights w", "ref lacks \"u-a\"");
}

/// The file has weights of 1 for `am` and for the model, and 0.5 for each word.
#[test]
fn weights_of_format_1_open_whole() {
    let folder = Folder::new();
    folder.write("list", "0 ||| mill the by rose river the ||| am= -1\n0 ||| the river rose by the mill ||| am= -2\n");
    let best = &folder.json("rescore apply list --weights weights-1.json --precision f32")[0];
    let expected = -2.0 - 9.04522 * std::f64::consts::LN_10 + 3.0;
    assert!(best["rank"] == 2 && (number(&best["score"]) - expected).abs() < 1e-3, "{best}");
}

#[test]
fn spelling_is_a_feature_of_its_own_for_a_model_of_any_kind() {
    let folder = Folder::new();
    folder.write("text", "the rivver rose\n");
    folder.write("list.jsonl", r#"{"id": "a", "text": "the rivver rose", "score": 1}"#);
    let models = "-m lm-1.talweg -m ngram-1.talweg --precision f32";
    let flags = "--metric wer -o w --write-nbest out.jsonl";
    folder.run(&format!("rescore tune list.jsonl --ref text {models} {flags}"));
    let features = &folder.records("out.jsonl")[0]["features"];
    let log10 = |name: &str| number(&features[name]) / std::f64::consts::LN_10;
    let [network, counts] = ["lm", "ngram"].map(|name| {
        folder.json(&format!("lm score -m {name}-1.talweg text --precision f32")).remove(0)
    });
    assert!((log10("TalwegSpelling0") - number(&network["spelling_log10_prob"])).abs() < 1e-4);
    assert_near(log10("Talweg0") + log10("TalwegSpelling0"), number(&network["log10_prob"]), 1e-4);
    assert!((log10("Talweg1") - number(&counts["log10_prob"])).abs() < 1e-4);
    assert!(log10("TalwegSpelling0") < -1.0 && log10("TalwegSpelling1") < -1.0, "{features}");
}

/// Each of two hypotheses mends one word of the first, and only their child is right.
#[test]
fn recombining_joins_the_changes_of_two_hypotheses() {
    let folder = Folder::new();
    let texts = [
        "a liver rose by the mill oh",
        "a river rose by the mill oh",
        "a liver rose by the mill",
        "the fever rose by the mill oh",
    ];
    let line = |(text, score)| format!("0 ||| {text} ||| am= {score} ||| {score}\n");
    folder.write("list", texts.into_iter().zip([-1, -2, -4, -8]).map(line).collect::<String>());
    folder.write("ref", "a river rose by the mill\n");
    let tuned = &folder
        .json("rescore tune list --ref ref -m ngram-1.talweg --metric wer -o w.json --recombine")
        [0];
    assert_eq!([number(&tuned["rescored"]), number(&tuned["oracle"])], [0.0; 2]);
    assert_eq!(folder.run("rescore apply list --weights w.json"), folder.text("ref"));

    let mut weights: serde_json::Value = serde_json::from_str(&folder.text("w.json")).unwrap();
    weights["weights"] = serde_json::json!({"am": 1.0, "TalwegRecombined": 100.0});
    folder.write("w.json", weights.to_string());
    let chosen = &folder.json("rescore apply list --weights w.json")[0];
    assert_eq!([number(&chosen["score"]), number(&chosen["rank"])], [100.0 - 2.0 - 4.0 + 1.0, 5.0]);
    folder.refuses(2, "rescore apply list --weights w.json --write-nbest out", "--recombine");
}
