//! Records as people save them, and files that are written.

use std::io::Cursor;
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use talweg_text::{
    Encoding, FileKind, Layout, LineReader, RecordReader, TextError, WriteError, check_outputs,
    write_text,
};

/// Each record as a line of JSON.
fn read(name: &str, text: &str) -> Result<Vec<String>, TextError> {
    let mut reader =
        LineReader::new(name.into(), Cursor::new(text.to_owned()), Encoding::default())?;
    let layout = Layout::of(&mut reader)?;
    let mut reader = RecordReader::new(reader, layout, &["text"])?;
    std::iter::from_fn(|| reader.next_record().transpose())
        .map(|record| Ok(serde_json::to_string(&record?).unwrap()))
        .collect()
}

#[test]
fn every_layout_gives_the_same_records() {
    let expected = [r#"{"id":"1","text":"a, \"b\"\nc"}"#, r#"{"id":"2","text":""}"#];
    let files = [
        ("x", format!("{}\n\n{}", expected[0], expected[1])),
        ("x", format!("[{},{}]", expected[0], expected[1])),
        ("x", format!("[\n {{\n  \"id\": \"1\",\n  \"text\": \"a, \\\"b\\\"\\nc\"\n }},\n {}\n]\n", expected[1])),
        ("x.csv", "id,text\n1,\"a, \"\"b\"\"\nc\"\n2,\n".into()),
        ("X.CSV", "\u{feff}sep=;\r\nAll texts\r\n\r\n id ;text;\r\n1;\"a, \"\"b\"\"\r\nc\";\r\n;;\r\n2;;\r\n".into()),
        ("x.tsv", "id\ttext\n1\t\"a, \"\"b\"\"\nc\"\n\n2\t".into()),
    ];
    for (name, text) in files {
        assert_eq!(read(name, &text).unwrap(), expected, "{text}");
    }
}

#[test]
fn values_and_prose_stay_as_they_were_written() {
    let record = r#"{"z":123456789012345678901234567890,"text":"\u00e9","a":[1.10, {}]}"#;
    assert_eq!(read("x", record).unwrap(), [record]);
    assert_eq!(read("x", "[1] {a}\n").unwrap(), [r#"{"text":"[1] {a}"}"#]);
    let found = read("x.tsv", "text\tn\n\"Yes,\" she said\t1\n").unwrap();
    assert_eq!(found, [r#"{"text":"\"Yes,\" she said","n":"1"}"#]);
}

#[test]
fn a_broken_record_is_named_with_its_line() {
    let unfinished = "{\"text\":\"a\"}\n{\"text\":\"b\n{\"text\":\"c\"}\n";
    let faults = [
        ("x.jsonl", unfinished, "line 2: this is not a JSON record"),
        ("x.jsonl", "{\"text\":\"a\"}\n7\n", "line 2: this is not a JSON record"),
        ("x.json", "[{\"text\":\"a\"},\n", "never closed"),
        ("x.csv", "id,text\n1,a,b\n", "line 2: the row has 3 cells"),
        ("x.csv", "id,text\n1,\"a\n2,b\n", "line 2: a quote opens here"),
        ("x.csv", "id,text\n1,\"a\n2,b\" c\n", "line 2: a quote opens here"),
        ("x.csv", "id,body\n1,a\n", "no field \"text\""),
    ];
    for (name, text, cause) in faults {
        let error = read(name, text).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn bad_outputs_are_found_before_any_work() {
    let folder = tempfile::tempdir().unwrap();
    let [new, old, absent] = ["new", "old", "absent/new"].map(|name| folder.path().join(name));
    std::fs::write(&old, "").unwrap();
    let check_outputs = |outputs: &[&Path], inputs: &[&PathBuf]| {
        let outputs: Vec<_> = outputs.iter().map(|&path| (path, FileKind::Report)).collect();
        check_outputs(&outputs, inputs)
    };
    assert!(check_outputs(&[&new], &[&old]).is_ok());
    assert!(matches!(check_outputs(&[&absent], &[&old]), Err(WriteError::MissingFolder { .. })));
    assert!(matches!(check_outputs(&[folder.path()], &[&old]), Err(WriteError::NotAFile(_))));
    assert!(matches!(check_outputs(&[Path::new("-")], &[&old]), Err(WriteError::NotAFile(_))));
    assert!(matches!(check_outputs(&[&old], &[&old]), Err(WriteError::IsInput(_))));
    assert!(matches!(check_outputs(&[&new, &new], &[&old]), Err(WriteError::Twice(_))));
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn text_is_compressed_by_its_name() {
    let (folder, text) = (tempfile::tempdir().unwrap(), "a river\n".repeat(500));
    for path in ["a.gz", "a.XZ", "a.zst", "a.bz2"].map(|name| folder.path().join(name)) {
        write_text(&path, |out| out.write_all(text.as_bytes())).unwrap();
        assert!(path.metadata().unwrap().len() < 200);
        let reader = LineReader::open(&path, Encoding::default()).unwrap();
        assert_eq!(reader.read_whole().unwrap().1, text);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn quoted_cells_come_back(cells in prop::collection::vec("[aé\",;\t\n {}\\[\\]]{0,8}", 0..5), separator in "[,;\t]") {
        // Such a cell reads as two rows with bare quotes too.
        prop_assume!(separator != "\t" || !cells.iter().any(|cell| cell.contains('\t') && cell.contains('\n')));
        let row = |cell: &String| format!("\"{}\"{separator}1\n", cell.replace('"', "\"\""));
        let table = format!("text{separator}n\n{}", cells.iter().map(row).collect::<String>());
        let records: Vec<_> = cells.iter().map(|cell| format!("{{\"text\":{},\"n\":\"1\"}}", serde_json::json!(cell))).collect();
        prop_assert_eq!(&read("x.csv", &table).unwrap(), &records);
        prop_assert_eq!(read("x.json", &format!("[{}]", records.join(",\n"))).unwrap(), records);
    }

    #[test]
    fn bare_quotes_in_tsv_are_text(cells in prop::collection::vec("\"?a[a\" ]{0,4}a|a[a\" ]{0,4}", 0..6)) {
        let table = format!("n\ttext\tm\n{}", cells.iter().map(|cell| format!("x\t{cell}\ty\n")).collect::<String>());
        let record = |cell| format!(r#"{{"n":"x","text":{},"m":"y"}}"#, serde_json::json!(cell));
        prop_assert_eq!(read("x.tsv", &table).unwrap(), cells.iter().map(record).collect::<Vec<_>>());
    }

    #[test]
    fn what_python_writes_beyond_json_changes_no_text(text in "(NaN|-Infinity|[é\"\\\\u]|d83d){0,6}") {
        let text = serde_json::json!(text).to_string();
        let found = read("x.json", &format!(r#"[{{"a":NaN,"text":{text},"b":[-Infinity]}}]"#)).unwrap();
        prop_assert_eq!(found, [format!(r#"{{"a":null,"text":{text},"b":[null]}}"#)]);

        let halves = format!(r#"{{"text":"\ude00\ud83d\ude00\ud83d{}}}"#, &text[1..]);
        let record: talweg_text::Record = serde_json::from_str(&halves).unwrap();
        let expected = format!("\u{fffd}😀\u{fffd}{}", serde_json::from_str::<String>(&text).unwrap());
        prop_assert_eq!(record.text(&["text"]).unwrap(), expected);
    }

    #[test]
    fn garbage_gives_records_or_an_error_with_a_line(text in "[aé\u{feff}\",:\t\n\r {}\\[\\]]{0,16}") {
        for result in [read("x.json", &text), read("x.csv", &format!("text,n\n{text}"))] {
            prop_assert!(result.err().is_none_or(|error| matches!(error, TextError::Line { .. } | TextError::Derailed { .. })), "{:?}", text);
        }
    }
}
