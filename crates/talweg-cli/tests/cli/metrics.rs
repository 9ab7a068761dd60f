use serde_json::json;

use crate::Folder;

#[test]
fn plain_kaldi_and_manifest_files_give_the_same_error_rate() {
    let folder = Folder::new();
    folder.write("ref.txt", "the river rose\n\nby the mill\n");
    folder.write("hyp.txt", "the liver rose\noh\nby mill");
    folder.write("ref.ark", "utt1 the river rose\nutt2\nutt3 by the mill\n");
    folder.write("hyp.ark", "utt3\tby mill\r\nutt1 the liver rose\r\n\r\nutt2 oh\r\n");
    folder.write("both.csv", "Id;Text;Pred Text\nutt1;the river rose;the liver rose\nutt2;;oh\nutt3;by the mill;by mill\n");
    let keys = ["wer", "substitutions", "deletions", "insertions", "words", "unit"];
    for files in
        ["ref.txt hyp.txt", "ref.ark hyp.ark", "both.csv", "both.csv hyp.ark", "ref.txt both.csv"]
    {
        let found = folder.json(&format!("wer score {files} --blank-references silence"));
        assert_eq!(
            json!(keys.map(|key| &found[0][key])),
            json!([0.5, 1, 1, 1, 6, "word"]),
            "{files}"
        );
    }
    let view = folder.run("wer score ref.txt hyp.txt --show-errors");
    let third = "3: 1 wrong of 3\n  ref  by the mill\n  hyp  by *   mill\n          D\n";
    assert!(view.contains(third), "{view}");
    assert_eq!(folder.json("wer score ref.txt hyp.txt --characters")[0]["wer"], 7.0 / 25.0);
}

#[test]
fn files_that_do_not_match_are_refused_with_both_counts() {
    let folder = Folder::new();
    for metric in ["wer", "bleu"] {
        let (_, notes) = folder.ends_with(1, &format!("{metric} score train.txt test.txt"));
        assert!(notes.contains("train.txt has 1000"), "{notes}");
        assert!(notes.contains("test.txt has 100"), "{notes}");
    }
    folder.write("joined", "a\u{a0}b\n\n");
    assert!(folder.notes("wer score joined joined").contains("no-break space"));
    folder.refuses(1, "wer score joined test.txt", "counting 1 blank at the end of joined");
    folder.write("a", "utt1 x\nutt2 y\n");
    folder.write("b", "utt1 x\nutt3 y\n");
    folder.refuses(1, "wer score a b", "a lacks \"utt3\"");
    folder.write("a.csv", "id,text\nu,x\nv,y\nv,z\n");
    folder.write("b.csv", "id,text\nv,y\nw,z\nu,x\n");
    folder.refuses(1, "wer score a.csv b.csv", "a.csv has the id \"v\" on two lines");
    assert_eq!(folder.json("wer score a.csv a.csv")[0]["wer"], 0.0);
}

#[test]
fn ids_and_json_are_never_silently_scored_as_words() {
    let folder = Folder::new();
    let references = ["a b c d e", "f g h i", "j k l m"];
    let hypotheses = ["a b c d x", "f g h i", "j x l m"];
    let write = |line: &dyn Fn(usize, &str) -> String| {
        for (name, texts) in [("ref", references), ("hyp", hypotheses)] {
            folder.write(name, [0, 1, 2].map(|n| line(n, texts[n])).concat());
        }
    };
    let figures = |flags: &str| {
        ["wer", "bleu"].map(|metric| folder.json(&format!("{metric} score ref hyp{flags}")))
    };
    write(&|_, text| format!("{text}\n"));
    let expected = figures("");
    write(&|n, text| format!("2020/en_14:05:24_{n} {text}\n"));
    assert_eq!(figures(""), expected);
    write(&|_, text| format!("{}\n", json!({"text": text})));
    assert_eq!(figures(""), expected);
    write(&|n, text| format!("{n} {text}\n"));
    assert_eq!(figures(" --kaldi"), expected);
    folder.refuses(1, "wer score ref hyp", "add --kaldi");
}

#[test]
fn records_are_paired_by_position_only_where_nothing_says_otherwise() {
    let folder = Folder::new();
    folder.write("ref.csv", "id,path,text\nu,1.wav,a b\nv,2.wav,c d\nw,3.wav,e f\n");
    for (hypotheses, cause) in [
        ("id,text\nw,e f\n,c d\nu,a b\n", "line 3: this record has no id"),
        ("id,text\nx,e f\ny,c d\nz,a b\n", "share no id"),
        ("id,text\n1,e f\n2,c d\n3,a b\n", "share no id"),
    ] {
        folder.write("hyp.csv", hypotheses);
        ["wer", "bleu"]
            .iter()
            .for_each(|own| folder.refuses(1, &format!("{own} score ref.csv hyp.csv"), cause));
        assert_eq!(folder.errors("ref.csv hyp.csv --in-order"), [4.0, 6.0]);
    }
    folder.write("hyp.csv", "file,text\n3.wav,e f\n2.wav,c d\n1.wav,a x\n");
    assert_eq!(folder.errors("ref.csv hyp.csv"), [1.0, 6.0]);
}

#[test]
fn a_reference_is_never_scored_against_itself() {
    let folder = Folder::new();
    folder.write("a.csv", "text,prediction\nthe river rose,the liver rose\n");
    assert_eq!(folder.errors("a.csv a.csv"), [1.0, 3.0]);
    assert_eq!(folder.errors("a.csv"), [1.0, 3.0]);
    folder.write("b.csv", "text,whisper\nthe river rose,the liver rose\n");
    folder.write("ref", "The river rose\n");
    for files in ["b.csv b.csv", "ref b.csv"] {
        folder.refuses(1, &format!("wer score {files}"), "--hyp-field \"whisper\"");
    }
    folder.write("c.jsonl", "{\"text\": \"a\", \"pred_text\": \"b\"}\n{\"text\": \"c\"}\n");
    folder.refuses(1, "wer score c.jsonl c.jsonl", "line 2: this record has its text in \"text\"");
}

#[test]
fn first_words_are_not_taken_for_ids_by_their_look() {
    let folder = Folder::new();
    for (references, hypotheses, errors) in [
        ("1st prize\n2nd prize\n3rd prize\n", "1st price\n2nd prize\n3rd prize\n", [1.0, 6.0]),
        ("B12 helps\n", "B12 yelps\n", [1.0, 2.0]),
        ("kim a\nlee b\nmax c\n", "max c\nlee b\nkim a\n", [4.0, 6.0]),
    ] {
        folder.write("ref", references);
        folder.write("hyp", hypotheses);
        folder.refuses(1, "wer score ref hyp", "add --kaldi");
        assert_eq!(folder.errors("ref hyp --in-order"), errors);
        assert_eq!(folder.errors("ref hyp --kaldi")[1], errors[1] / 2.0);
    }
}

#[test]
fn unchecked_rows_and_totals_move_no_figure() {
    let folder = Folder::new();
    let checked = "id,text,pred_text,duration\na,the river rose,the liver rose,1.5\nb,by the mill,by the mill,2\n";
    folder.write("clean.csv", checked);
    folder.write("some.csv", format!("{checked}c,,not checked yet,1\n"));
    let eval = "wer eval -m wer-trees-1.talweg";
    for command in ["wer score", eval] {
        folder.refuses(1, &format!("{command} some.csv"), "line 4: the reference is blank");
        let left_out = folder.json(&format!("{command} some.csv --blank-references skip"));
        assert_eq!(left_out, folder.json(&format!("{command} clean.csv")));
    }
    folder.refuses(1, "wer train some.csv -o m", "--blank-references");
    assert_eq!(folder.errors("some.csv --blank-references silence"), [4.0, 6.0]);
    for totals in [
        "Total,,,3.5",
        ",,,\"3,5\"",
        ",,Grand total:,3.5",
        "Insgesamt,,,3.50",
        "TOTAL,,,=SUM(D2:D3)",
    ] {
        folder.write("totals.csv", format!("{checked}{totals}\n"));
        for command in ["wer score", "wer predict -m wer-trees-1.talweg --summary"] {
            let [found, expected] =
                ["totals.csv", "clean.csv"].map(|file| folder.json(&format!("{command} {file}")));
            assert_eq!(found, expected, "{totals}");
        }
    }
    folder.write("word.csv", format!("{checked}c,total,total,1\n,,sum,0.4\n"));
    assert_eq!(folder.json("wer predict -m wer-trees-1.talweg word.csv").len(), 4);
}
