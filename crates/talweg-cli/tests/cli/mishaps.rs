//! Whatever befalls a training run, nothing that existed is lost.

use std::fs;
use std::process::Command;

use crate::Folder;

/// Each with one of its inputs.
const TASKS: [(&str, &str); 5] = [
    ("lm train train.txt", "train.txt"),
    ("tm train --source pairs.en --target pairs.fr --alignment pairs.links", "pairs.links"),
    ("wer train checked.jsonl --networks 1", "checked.jsonl"),
    ("clause train klauseln.csv --hidden 8 --networks 1", "klauseln.csv"),
    ("read train bookings.jsonl --hidden 8 --networks 1", "bookings.jsonl"),
];
const ENDLESS: &str = "-o m --steps 100000000";
const STARTED: &str = "expected time";

impl Folder {
    /// With the model `m`, and its bytes.
    fn trained(train: &str) -> (Self, Vec<u8>) {
        let folder = Self::new();
        folder.run(&format!("{train} -o m --steps 3"));
        let model = folder.read("m");
        (folder, model)
    }

    fn hidden_files(&self) -> Vec<String> {
        let names = self.path("").read_dir().unwrap().map(|file| file.unwrap().file_name());
        names.map(|name| name.into_string().unwrap()).filter(|name| name.starts_with('.')).collect()
    }

    /// The status and the messages of a command that a shell starts after `setting`.
    fn in_shell(&self, setting: &str, arguments: &str) -> (Option<i32>, String) {
        let script = format!("{setting}; exec \"$0\" {arguments}");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_talweg")]).current_dir(self.path(""));
        let output = shell.output().unwrap();
        (output.status.code(), String::from_utf8(output.stderr).unwrap())
    }
}

#[test]
fn a_second_run_is_refused_and_a_killed_one_is_taken_over() {
    for (train, _) in TASKS {
        let (folder, old) = Folder::trained(train);
        let (mut first, _notes) = folder.signal("-STOP", &format!("{train} {ENDLESS}"), STARTED);
        let second = folder.command(&format!("{train} -o ./m --steps 3")).output().unwrap();
        first.kill().unwrap();
        first.wait().unwrap();
        assert!(String::from_utf8(second.stderr).unwrap().contains("another run is making ./m"));
        assert!(second.status.code() == Some(1) && folder.read("m") == old, "{train}");

        folder.run(&format!("{train} -o m --steps 6 --resume"));
        assert!(folder.read("m") != old && folder.hidden_files().is_empty(), "{train}");
    }
}

#[test]
fn ctrl_c_does_not_cost_the_model_of_an_earlier_run() {
    for (train, _) in TASKS {
        let (folder, old) = Folder::trained(train);
        for flag in ["", " --resume"] {
            folder.interrupt(&format!("{train} {ENDLESS}{flag}"), STARTED);
            assert!(folder.read("m.previous") == old && folder.read("m") != old, "{train}");
            folder.run("info m --verify");
        }
    }
}

/// A limit on the size of files fails writes as a full disk does, and needs no privileges.
#[test]
fn a_full_disk_leaves_the_old_model_and_no_litter() {
    for (train, _) in TASKS {
        let (folder, old) = Folder::trained(train);
        for blocks in [1, old.len() / 1100] {
            let limit = format!("trap '' XFSZ; ulimit -f {blocks}");
            let (status, notes) = folder.in_shell(&limit, &format!("{train} -o m --steps 6"));
            assert!(status == Some(1) && notes.contains("free space"), "{train}: {notes}");
            assert!(folder.read("m") == old && folder.hidden_files().is_empty(), "{train}");
        }
    }
}

#[test]
fn an_output_that_would_fail_or_do_harm_is_refused_at_once() {
    let folder = Folder::new();
    let mut protection = folder.path("lm-1.talweg").metadata().unwrap().permissions();
    protection.set_readonly(true);
    fs::set_permissions(folder.path("lm-1.talweg"), protection).unwrap();
    for (train, input) in TASKS.into_iter().chain([("lm train test.txt --arch ngram", "test.txt")])
    {
        let (before, alias) = (folder.read(input), format!("link-to-{input}"));
        std::os::unix::fs::symlink(input, folder.path(&alias)).unwrap();
        for flags in
            [format!("-o {input}"), format!("-o {alias}"), format!("-o m --report {input}")]
        {
            folder.refuses(1, &format!("{train} {flags}"), "both an input and an output");
        }
        folder.refuses(1, &format!("{train} -o m --report m"), "two outputs");
        folder.refuses(1, &format!("{train} -o lm-1.talweg"), "read-only");
        // Not even root may write there.
        if cfg!(target_os = "linux") {
            folder.refuses(1, &format!("{train} -o /proc/m"), "permissions");
        }
        assert!(folder.read(input) == before && !folder.path("m").exists());
    }
    let (status, notes) = folder.in_shell("exec < train.txt", "lm train - -o train.txt");
    assert!(status == Some(1) && notes.contains("both an input and an output"), "{notes}");
}

#[test]
fn the_files_of_a_kaldi_folder_are_inputs_too() {
    let folder = Folder::new();
    fs::create_dir(folder.path("data")).unwrap();
    for name in ["text", "hyp", "words_text"] {
        folder.write(&format!("data/{name}"), "a-1 the river\n");
    }
    folder.write("data/acwt", "a-1 2.5\n");
    folder.write("ref", "the river\n");
    for command in [
        "wer train data -o data/text",
        "wer predict -m wer-1.talweg data --report data/hyp",
        "rescore tune data --ref ref -m lm-1.talweg --metric wer -o data/acwt",
    ] {
        folder.refuses(1, command, "both an input and an output");
    }
}

#[test]
fn a_private_model_stays_private() {
    use std::os::unix::fs::PermissionsExt;
    let folder = Folder::new();
    fs::set_permissions(folder.path("lm-1.talweg"), PermissionsExt::from_mode(0o600)).unwrap();
    folder.run("lm train train.txt -o lm-1.talweg --steps 1");
    assert_eq!(folder.path("lm-1.talweg").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
