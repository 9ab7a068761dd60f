//! Files as people bring them give what a clean file does, or a message that names the cause.

use std::fs;

use crate::Folder;

/// Every third line starts a file of its own.
fn as_joined(text: &str) -> String {
    let line =
        |(index, line)| format!("{}{line}\r\n", if index % 3 == 0 { "\u{feff}" } else { "" });
    text.lines().enumerate().map(line).collect::<String>().trim_end().into()
}

#[test]
fn marks_line_ends_and_utf_16_change_no_result() {
    let folder = Folder::new();
    folder.run("lm train train.txt -o words.arpa --arch ngram --order 2");
    folder.write("hyp.txt", folder.text("test.txt").replace(" the ", " "));
    folder.write("babi.txt", "1 On Monday.\n2 Thanks.\n3 Which day?\tMonday\t1\n".repeat(3));
    fs::create_dir(folder.path("kaldi")).unwrap();
    let keyed =
        |text: &str| (1..8).map(|rank| format!("a-{rank} {text}{rank}\n")).collect::<String>();
    folder.write("kaldi/words_text", keyed("the river "));
    folder.write("kaldi/acwt", keyed("2."));
    folder.write("a.txt", "the river 3\n");
    let pairs = "--source pairs.en --target pairs.fr --alignment pairs.links";
    let tune = "-m lm-1.talweg --metric wer -o w";
    for (command, files) in [
        ("lm score -m words.arpa test.txt", "words.arpa test.txt"),
        ("lm filter -m lm-1.talweg klauseln.csv", "klauseln.csv"),
        ("wer score test.txt hyp.txt", "hyp.txt"),
        ("bleu score test.txt hyp.txt", "hyp.txt"),
        ("wer score checked.jsonl", "checked.jsonl"),
        (&format!("tm score -m tm-1.talweg {pairs}"), "pairs.en pairs.fr pairs.links"),
        (&format!("rescore tune test.nbest --ref test.txt {tune}"), "test.nbest test.txt"),
        (&format!("rescore tune kaldi --ref a.txt {tune}"), "kaldi/words_text kaldi/acwt"),
        ("clause eval -m clause-1.talweg klauseln.csv", "klauseln.csv"),
        ("read answer -m read-1.talweg babi.txt", "babi.txt"),
    ] {
        let (expected, files) = (folder.json(command), files.split(' '));
        let clean: Vec<_> = files.map(|file| (file, folder.text(file))).collect();
        let utf_16 = |text: String| text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for encode in [String::into_bytes, utf_16] {
            clean.iter().for_each(|(file, text)| folder.write(file, encode(as_joined(text))));
            assert_eq!(folder.json(command), expected, "{command}");
        }
        clean.iter().for_each(|(file, text)| folder.write(file, text));
    }
}

#[test]
fn accents_that_are_not_normalised_draw_a_warning() {
    let folder = Folder::new();
    folder.write("composed", "the café rose\n");
    folder.write("decomposed", "the cafe\u{301} rose\n");
    folder.write("list", "0 ||| the cafe\u{301} rose ||| am= 1\n");
    folder.run("lm train composed -o m.arpa --arch ngram");
    folder.run("lm import m.arpa -o m --tokenizer whitespace");
    for (command, warns) in [
        ("wer score composed decomposed", true),
        ("wer score composed decomposed --normalize", false),
        ("bleu score decomposed composed", true),
        ("bleu score decomposed decomposed", false),
        ("rescore tune list --ref composed -m m --metric bleu -o w", true),
        ("lm eval -m m.arpa decomposed", true),
        ("lm eval -m m decomposed", false),
    ] {
        assert_eq!(folder.notes(command).contains("decomposed accents"), warns, "{command}");
    }
}

#[test]
fn a_name_in_another_case_or_form_is_the_same_name() {
    let folder = Folder::new();
    let rows = ["Zoë", "zoe\u{308}", "ZOË "].map(|name| format!("{name},the mill,a mill,1.5\n"));
    folder.write("rows.csv", format!("doc,text,pred_text,duration\n{}", rows.concat()));
    for command in ["predict", "eval"] {
        let found = folder.json(&format!("wer {command} -m wer-trees-1.talweg rows.csv --by doc"));
        let groups = found[0]["by"]["doc"].as_array().unwrap();
        assert!(groups.len() == 1 && groups[0]["value"] == "Zoë", "{groups:?}");
    }
    let tag = || folder.json("clause tag -m clause-1.talweg rows.csv")[2]["probabilities"].clone();
    let as_typed = tag();
    folder.write("rows.csv", format!("doc,text\n{}", "Zoë,the mill\n".repeat(3)));
    assert_eq!(tag(), as_typed);
}
