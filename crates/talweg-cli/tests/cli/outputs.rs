//! No output costs the user a file or a field.

use std::fs;

use serde_json::json;

use crate::{Folder, lines};

const TUNE: &str =
    "rescore tune test.nbest --ref test.txt -m lm-1.talweg --metric wer --restarts 0";

#[test]
fn an_output_replaces_only_a_file_of_its_own_kind() {
    let folder = Folder::new();
    folder.run("lm train test.txt --arch ngram -o 5gram.talweg");
    folder.write("index.html", "<!doctype html>\n<p>My page\n");
    folder.write("their.nbest", folder.read("test.nbest"));
    folder.write("numbers.txt", "2 3\n4 5\n");
    // Commands that write the same kind have the same name here.
    let commands = [
        ("lm", "lm train train.txt --steps 1 -o"),
        ("lm", "lm quantize -m lm-1.talweg -o"),
        ("lm", "lm mix lm-1.talweg recurrent-1.talweg --shares 1,1 -o"),
        ("arpa.gz", "lm export -m 5gram.talweg -o"),
        ("vectors", "lm vectors -m lm-1.talweg -o"),
        ("vectors", "lm vectors -m lm-1.talweg --binary -o"),
        ("tm", "tm train --source pairs.en --target pairs.fr --alignment pairs.links --steps 1 -o"),
        ("wer", "wer train checked.jsonl --arch trees -o"),
        ("features", "wer train checked.jsonl --arch trees -o trees --save-features"),
        ("clause", "clause train klauseln.csv --hidden 8 --networks 1 --steps 1 -o"),
        ("clause", "clause quantize -m clause-1.talweg -o"),
        ("read", "read train bookings.jsonl --hidden 8 --networks 1 --steps 1 -o"),
        ("weights", &format!("{TUNE} -o")),
        ("list", &format!("{TUNE} -o w --write-nbest")),
        ("report", &format!("{TUNE} -o w --report")),
        ("report", "lm train train.txt --steps 1 -o m --report"),
        ("report", "wer predict -m wer-trees-1.talweg unchecked.jsonl --report"),
        ("report", "clause tag -m clause-1.talweg brief.txt --report"),
        ("report", "read eval -m read-1.talweg bookings.jsonl --report"),
    ];
    for (own, command) in commands {
        if !folder.path(own).exists() {
            folder.write(own, "");
        }
        folder.run(&format!("{command} {own}"));
    }
    let theirs = ["prose.txt", "crawl.jsonl", "their.nbest", "index.html", "numbers.txt"];
    for (own, command) in commands {
        folder.run(&format!("{command} {own}"));
        let others = commands.iter().map(|other| other.0);
        let others = others.filter(|&other| other != own && other != "arpa.gz");
        for other in others.chain(theirs) {
            let before = folder.read(other);
            folder.refuses(1, &format!("{command} {other}"), "is not replaced");
            assert!(folder.read(other) == before);
        }
    }
}

#[cfg(unix)]
#[test]
fn an_output_is_written_through_a_link() {
    let folder = Folder::new();
    fs::create_dir(folder.path("store")).unwrap();
    std::os::unix::fs::symlink("store/real", folder.path("link")).unwrap();
    for steps in [1, 2] {
        folder.run(&format!("lm train train.txt -o link --steps {steps}"));
        assert_eq!(folder.json("info store/real")[0]["training"]["steps"], steps);
        assert!(folder.path("link").is_symlink());
    }
    folder.refuses(1, "lm train train.txt -o link --report store/real", "two outputs");
}

#[test]
fn no_command_feeds_on_its_own_output() {
    let folder = Folder::new();
    for (command, input) in [
        ("lm filter -m lm-1.talweg test.txt", "test.txt"),
        ("lm filter -m lm-1.talweg - --keep 50", "test.txt"),
        ("lm score -m lm-1.talweg -", "test.txt"),
        ("wer predict -m wer-trees-1.talweg unchecked.jsonl", "unchecked.jsonl"),
        ("clause tag -m clause-1.talweg brief.txt", "brief.txt"),
    ] {
        let (before, path) = (folder.read(input), folder.path(input));
        let mut command = folder.command(command);
        command.stdin(fs::File::open(&path).unwrap());
        command.stdout(fs::File::options().append(true).open(&path).unwrap());
        let notes = String::from_utf8(command.output().unwrap().stderr).unwrap();
        assert!(notes.contains("both an input and standard output"), "{notes}");
        assert!(folder.read(input) == before);
    }
}

#[test]
fn a_result_never_replaces_a_field_of_the_record() {
    let folder = Folder::new();
    for (command, field) in [
        ("lm filter -m lm-1.talweg", "perplexity"),
        ("lm score -m lm-1.talweg", "tokens"),
        ("wer predict -m wer-trees-1.talweg", "predicted_wer"),
        ("clause tag -m clause-1.talweg", "predicted_label"),
        ("read answer -m read-1.talweg", "confidence"),
        ("read explain -m read-1.talweg", "words"),
    ] {
        let text = "the river rose";
        let record = json!({"text": text, "pred_text": text, "document": text, "question": "Day?", "duration": 1, field: "mine"});
        folder.write("a.jsonl", lines([record]));
        folder.refuses(1, &format!("{command} a.jsonl --json"), "--prefix");
        let found = &folder.json(&format!("{command} a.jsonl --prefix new_"))[0];
        assert!(found[field] == "mine" && !found[format!("new_{field}")].is_null(), "{found}");
    }
    folder.write("a.jsonl", lines([json!({"text": "Es regnet.", "end": "late"})]));
    let found = &folder.json("clause tag -m clause-1.talweg a.jsonl --segment")[0];
    assert_eq!(found["document_end"], "late");
}

#[test]
fn a_sheet_has_every_field_and_no_formula_in_any_locale() {
    let folder = Folder::new();
    let records = [
        json!({"text": "see;=1+1;ok"}),
        json!({"text": "Es regnet.", "note": "a\t@b\n-c", "n": -2}),
    ];
    folder.write("a.jsonl", lines(records));
    let sheet = folder.run("clause tag -m clause-1.talweg a.jsonl --csv");
    assert!(sheet.lines().next().unwrap().ends_with(",n,note"), "{sheet}");
    assert!(sheet.contains("\"see;'=1+1;ok\""), "{sheet}");
    assert!(sheet.ends_with(",-2,\"a\t'@b\n'-c\"\n"), "{sheet}");
    folder.write("a.csv", sheet);
    assert_eq!(folder.json("lm score -m lm-1.talweg a.csv").len(), 2);
}
