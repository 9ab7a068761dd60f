use std::fs::File;

use crate::{Folder, column, number};

fn with_documents() -> Folder {
    let folder = Folder::new();
    folder.run("lm train train.txt -o lm --arch ngram --order 3");
    let documents = [
        r#"{"n":0,"text":"mill the by rose river the"}"#,
        r#"{"n":1,"text":"the river rose\n\nthe river fell","id":12345678901234567890123}"#,
        r#"{"n":2,"text":"zebu gnu yak emu"}"#,
        r#"{"n":3,"text":"mill the by rose river the"}"#,
    ];
    folder.write("docs", documents.join("\n"));
    folder
}

fn kept(folder: &Folder, flags: &str) -> Vec<f64> {
    column(&folder.json(&format!("lm filter -m lm docs {flags}")), "n")
}

#[test]
fn a_document_has_the_pooled_perplexity_of_its_lines_and_keeps_its_fields() {
    let folder = with_documents();
    folder.write("lines", "the river rose\nthe river fell\n");
    let expected = number(&folder.json("lm eval -m lm lines")[0]["perplexity"]) as f32;
    let out = folder.run("lm filter -m lm docs --keep 25");
    let end = format!(",\"id\":12345678901234567890123,\"perplexity\":{expected}}}\n");
    assert!(out.ends_with(&end), "{out}");
    assert_eq!(folder.run("lm filter -m lm lines"), "the river rose\nthe river fell\n");
}

#[test]
fn bounds_and_percentiles_keep_the_right_documents_in_order() {
    let folder = with_documents();
    let scrambled = &folder.json("lm filter -m lm docs")[0]["perplexity"];
    assert_eq!(kept(&folder, &format!("--max-perplexity {scrambled}")), [0.0, 1.0, 3.0]);
    assert_eq!(kept(&folder, &format!("--min-perplexity {scrambled} --max-oovs 50")), [0.0, 3.0]);
    assert_eq!(kept(&folder, "--keep 50%"), [0.0, 1.0]);
    assert_eq!((kept(&folder, "--keep 0").len(), kept(&folder, "--keep 100").len()), (0, 4));
    let documents = File::open(folder.path("docs")).unwrap();
    let piped = folder.command("lm filter -m lm - --keep 50").stdin(documents).output();
    assert_eq!(piped.unwrap().stdout, folder.run("lm filter -m lm docs --keep 50").into_bytes());
}

#[test]
fn the_difference_is_of_the_two_cross_entropies() {
    let folder = with_documents();
    folder.write("animals", "zebu gnu yak emu\nyak emu\nthe gnu\n".repeat(20));
    folder.run("lm train animals -o zoo --arch ngram");
    let [own, general] = ["zoo --against lm", "lm"]
        .map(|models| folder.json(&format!("lm filter docs -m {models}")));
    for (own, general) in own.iter().zip(general) {
        let expected = (number(&own["perplexity"]) / number(&general["perplexity"])).log10();
        assert!((number(&own["cross_entropy_difference"]) - expected).abs() < 1e-5);
    }
    assert_eq!(folder.json("lm filter docs -m zoo --against lm --keep 25")[0]["n"], 2);
    assert_eq!(folder.json("lm filter docs -m zoo --against lm --max-difference -2").len(), 1);
}

#[test]
fn a_bad_record_stops_the_run_or_is_skipped() {
    let folder = with_documents();
    let bad = "{\"body\":\"a\"}\n{\"text\":\"cut\n{\"text\":null}\n";
    folder.write("docs", format!("{bad}{}", folder.text("docs")));
    folder.refuses(1, "lm filter -m lm docs", "line 1: there is no field \"text\", only \"body\"");
    assert_eq!(kept(&folder, "--keep 50 --on-error skip"), [0.0, 1.0]);
    folder.refuses(0, "lm filter -m lm docs --keep 50 --on-error skip", "skipped 3 lines");
}

#[test]
fn a_fault_that_would_take_later_records_with_it_is_not_skipped() {
    let folder = with_documents();
    folder.write("a.csv", "n;text\n0;\"Hello, he said\n1;the river\n");
    folder.write("a.json", r#"[{"text":"a"},{"text":b},{"text":"c"}]"#);
    folder.refuses(1, "lm filter -m lm a.csv --on-error skip", "line 2: a quote opens here");
    let command = "lm filter -m lm a.json --on-error skip";
    folder.refuses(1, command, "line 1: this is not a JSON record");
}
