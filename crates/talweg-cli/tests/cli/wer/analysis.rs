//! `wer score` as a tool for analysing errors.

use serde_json::{Value, json};

use crate::{Folder, assert_near, lines, number};

fn counts(score: &Value) -> [f64; 4] {
    ["substitutions", "deletions", "insertions", "words"].map(|key| number(&score[key]))
}

/// The counts are sclite's, from SCTK 2.4.
#[test]
fn trn_files_are_counted_as_sclite_counts_them() {
    let folder = Folder::new();
    folder.write("r.trn", ";; of a call\na b c d e (x_1)\nThe @ mill;noun (y-1)\nÜber a (y-2)\n");
    folder.write("h.trn", "the MILL (y-1)\nf g h a b (x_1)\nüber (y-2)\n");
    let score = &folder.json("wer score r.trn h.trn --by speaker")[0];
    assert_eq!(counts(score), [1.0, 4.0, 3.0, 9.0]);
    assert_eq!(counts(&score["by"]["speaker"][0]), [0.0, 3.0, 3.0, 5.0]);
    assert_eq!(
        counts(&folder.json("wer score r.trn h.trn --like jiwer")[0]),
        [8.0, 2.0, 0.0, 10.0]
    );
}

#[test]
fn groups_and_commonest_errors_follow_their_records_in_any_order() {
    let folder = Folder::new();
    folder.write(
        "ref.csv",
        "id,text,Line\na,the river rose,phone\nb,the river fell,Phone\nc,by the mill,\n",
    );
    folder.write("hyp.csv", "id,text\nc,by mill oh\nb,the liver fell\na,a liver rose\n");
    let score = &folder.json("wer score ref.csv hyp.csv --by line --top 1 --report r.html")[0];
    let groups = &score["by"]["line"];
    assert_eq!(
        (&groups[0]["value"], &groups[1]["wer"], &groups[1]["utterances"]),
        (&Value::Null, &json!(0.5), &json!(2))
    );
    assert_eq!(
        score["commonest"]["substitutions"],
        json!([{"reference": "river", "hypothesis": "liver", "count": 2}])
    );
    assert!(folder.text("r.html").contains("<mark>a</mark> <mark>liver</mark> rose"));
    let warnings = &folder.json("wer score ref.csv hyp.csv --by accent")[0]["warnings"];
    assert_eq!(*warnings, json!(["no record has the field \"accent\""]));
}

/// Half of 20 speakers get every word wrong. Over speakers the standard error is 0.5 / √20, and
/// over their 400 utterances it would be 0.025.
#[test]
fn the_interval_draws_whole_speakers_and_systems_are_paired_by_id() {
    let folder = Folder::new();
    let record = |at: usize, is_wrong: bool| json!({"id": at, "speaker": at % 20, "text": "a", "pred_text": if is_wrong { "b" } else { "a" }});
    folder.write("old.jsonl", lines((0..400).map(|at| record(at, at % 2 == 1))));
    folder.write("new.jsonl", lines((0..400).rev().map(|at| record(at, at % 2 == 1 && at >= 20))));
    let interval = &folder.json("wer score old.jsonl")[0]["interval"];
    assert_near(number(&interval[1]) - number(&interval[0]), 3.92 * 0.5 / 20f64.sqrt(), 0.06);

    let score = &folder.json("wer score old.jsonl old.jsonl new.jsonl old.jsonl")[0];
    let [better, same] = [&score["comparisons"][0], &score["comparisons"][1]];
    assert_eq!((&score["systems"][1]["wer"], &same["p_value"]), (&json!(0.475), &json!(1.0)));
    assert_near(number(&better["difference"]), -0.025, 1e-9);
    assert!(number(&better["p_value"]) < 0.01 && number(&better["difference_interval"][1]) < 0.0);
}

#[test]
fn english_is_scored_whatever_its_spelling_of_numbers_and_contractions() {
    let folder = Folder::new();
    folder.write("ref", "um mister smith will not pay twenty five dollars for a well known book\n");
    folder.write("hyp", "Mr. Smith won’t pay $25 for a well-known book. [laughs]\n");
    assert_eq!(folder.errors("ref hyp --english"), [0.0, 11.0]);
}
