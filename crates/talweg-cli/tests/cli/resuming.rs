//! A resumed run has the data of the first, wherever a time limit cut that.

use std::io::Write;
use std::process::Stdio;
use std::time::Duration;

use serde_json::Value;

use crate::{Folder, lines, number};

impl Folder {
    /// The status and messages of a run whose input stalls for longer than its time limit.
    fn stalled(&self, train: &str, input: &str) -> (Option<i32>, String) {
        let mut command = self.command(&format!("{train} --time-limit 0.2s"));
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        // The first part is more than a pipe holds, so the run has begun once it is written.
        let (mut pipe, text) = (child.stdin.take().unwrap(), self.read(input));
        for part in [&text[..100_000], &text[100_000..]] {
            // The run may have stopped reading.
            _ = pipe.write_all(part);
            std::thread::sleep(Duration::from_millis(250));
        }
        drop(pipe);
        let output = child.wait_with_output().unwrap();
        (output.status.code(), String::from_utf8(output.stderr).unwrap())
    }
}

#[test]
fn text_that_was_left_out_stays_out() {
    for (train, input) in [
        ("lm train # -o m", "train.txt"),
        ("tm train --source # --target pairs.fr -o m", "pairs.en"),
    ] {
        let folder = Folder::new();
        for name in [input, "pairs.fr"] {
            folder.write(name, folder.text(name).repeat(20));
        }
        let (piped, plain) = (train.replace('#', "-"), train.replace('#', input));
        let (status, notes) = folder.stalled(&piped, input);
        assert!(status == Some(0) && notes.contains("--time-limit left"), "{notes}");
        let first = folder.json("info m")[0]["training"].clone();

        let steps = number(&first["steps"]) + 5.0;
        let resumed = &folder.json(&format!("{plain} --resume --steps {steps}"))[0];
        assert_eq!(number(&resumed["steps"]), steps);
        assert_eq!(folder.json("info m")[0]["training"]["train_tokens"], first["train_tokens"]);

        // The other way round, the second run has no time for what the first read.
        folder.run(&format!("{plain} --steps 3"));
        let whole = folder.read("m");
        let (status, notes) = folder.stalled(&format!("{piped} --resume"), input);
        assert!(status == Some(1) && notes.contains("too short to read all"), "{notes}");
        assert!(folder.read("m") == whole);
    }
}

#[test]
fn utterances_that_were_left_out_stay_out() {
    let folder = Folder::new();
    // By their bytes, these are too many for a minute.
    let padded = |line| {
        let mut record: Value = serde_json::from_str(line).unwrap();
        let padding = " ".repeat(4_000);
        record["pred_text"] =
            format!("so{padding}{}", record["pred_text"].as_str().unwrap()).into();
        record
    };
    folder.write("long.jsonl", lines(folder.text("checked.jsonl").repeat(2).lines().map(padded)));
    let train = "wer train long.jsonl --networks 1 -o m";
    for (first, second, is_cut) in
        [(" --time-limit 60s", "", true), ("", " --time-limit 60s", false)]
    {
        folder.interrupt(&format!("{train} --steps 100000000{first}"), "expected time");
        let notes = folder.notes(&format!("{train} --resume --steps 6{second}"));
        assert_eq!(notes.contains("only 360 of the 720"), is_cut, "{notes}");
    }
}
