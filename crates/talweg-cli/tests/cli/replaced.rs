//! A running job keeps what it opened, or stops with a message.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;

use crate::Folder;

#[test]
fn copying_over_a_model_does_not_change_a_running_scorer() {
    let folder = Folder::new();
    let mut command = folder.command("lm score -m lm-1.talweg -");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    let mut score = || {
        writeln!(input, "the river rose near the weir").unwrap();
        output.next().unwrap().unwrap()
    };
    let first = score();
    for other in [vec![0x3c; folder.read("lm-1.talweg").len()], Vec::new()] {
        folder.write("lm-1.talweg", other);
        assert_eq!(score(), first);
    }
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_ranking_is_never_applied_to_other_documents() {
    let folder = Folder::new();
    // Its output is far more than a pipe holds, so the second pass waits for this test.
    let (text, other) =
        (folder.text("train.txt").repeat(150), folder.text("test.txt").repeat(1500));
    for is_renamed in [true, false] {
        folder.write("pool", &text);
        let mut command = folder.command("lm filter -m lm-1.talweg pool --keep 100 --threads 1");
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut first = [0];
        child.stdout.as_mut().unwrap().read_exact(&mut first).unwrap();
        folder.write(if is_renamed { "new" } else { "pool" }, &other);
        if is_renamed {
            fs::rename(folder.path("pool"), folder.path("old")).unwrap();
            fs::rename(folder.path("new"), folder.path("pool")).unwrap();
        }
        let output = child.wait_with_output().unwrap();
        assert!(text.as_bytes()[1..].starts_with(&output.stdout));
        assert_eq!(output.stdout.len() + 1 == text.len(), is_renamed);
        assert_eq!(String::from_utf8(output.stderr).unwrap().contains("has changed"), !is_renamed);
    }
}

#[test]
fn weights_are_not_applied_with_another_model() {
    let folder = Folder::new();
    folder.run(
        "rescore tune test.nbest --ref test.txt -m lm-1.talweg --metric wer -o w --restarts 0",
    );
    folder.write("lm-1.talweg", folder.read("recurrent-1.talweg"));
    for command in ["apply test.nbest", "eval test.nbest --ref test.txt"] {
        let command = format!("rescore {command} --weights w");
        folder.refuses(1, &command, "not the model that the weights");
        folder.run(&format!("{command} --allow-other-models"));
    }
}
