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
    let expected = json!({"wer": 0.5, "substitutions": 1, "deletions": 1, "insertions": 1, "words": 6, "unit": "word"});
    for files in
        ["ref.txt hyp.txt", "ref.ark hyp.ark", "both.csv", "both.csv hyp.ark", "ref.txt both.csv"]
    {
        assert_eq!(folder.json(&format!("wer score {files}"))[0], expected, "{files}");
    }
    let view = folder.run("wer score ref.txt hyp.txt --show-errors");
    assert!(
        view.contains("3: 1 wrong of 3\n  ref  by the mill\n  hyp  by *   mill\n          D\n"),
        "{view}"
    );
    assert_eq!(folder.json("wer score ref.txt hyp.txt --characters")[0]["wer"], 7.0 / 25.0);
}

#[test]
fn files_that_do_not_match_are_refused_with_both_counts() {
    let folder = Folder::new();
    for metric in ["wer", "bleu"] {
        let (_, notes) = folder.ends_with(1, &format!("{metric} score train.txt test.txt"));
        assert!(
            notes.contains("train.txt has 1000") && notes.contains("test.txt has 100"),
            "{notes}"
        );
    }
    folder.write("joined", "a\u{a0}b\n\n");
    assert!(folder.ends_with(0, "wer score joined joined").1.contains("no-break space"));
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
    let lines = [("a b c d e", "a b c d x"), ("f g h i", "f g h i"), ("j k l m", "j x l m")];
    let write = |line: &dyn Fn(usize, &str) -> String| {
        folder.write(
            "ref",
            lines.iter().enumerate().map(|(n, pair)| line(n, pair.0)).collect::<String>(),
        );
        folder.write(
            "hyp",
            lines.iter().enumerate().map(|(n, pair)| line(n, pair.1)).collect::<String>(),
        );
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
    assert!(folder.ends_with(0, "wer score ref hyp").1.contains("add --kaldi"));
}
