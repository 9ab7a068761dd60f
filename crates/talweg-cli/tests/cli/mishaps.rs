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
    folder.refuses(1, "wer train data -o data/text", "both an input and an output");
    let predict = "wer predict -m wer-1.talweg data --report data/hyp";
    folder.refuses(1, predict, "both an input and an output");
    folder.refuses(1, "rescore tune data --ref ref --metric wer -o data/acwt", "is not replaced");
}

#[test]
fn a_private_model_stays_private() {
    use std::os::unix::fs::PermissionsExt;
    let folder = Folder::new();
    fs::set_permissions(folder.path("lm-1.talweg"), PermissionsExt::from_mode(0o600)).unwrap();
    folder.run("lm train train.txt -o lm-1.talweg --steps 1");
    assert_eq!(folder.path("lm-1.talweg").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_checkpoint_is_as_private_as_its_model() {
    use std::os::unix::fs::PermissionsExt;
    let (folder, _) = Folder::trained(TASKS[0].0);
    fs::set_permissions(folder.path("m"), PermissionsExt::from_mode(0o600)).unwrap();
    folder.interrupt(&format!("{} {ENDLESS}", TASKS[0].0), STARTED);
    for name in ["m", "m.checkpoint", "m.previous"] {
        assert_eq!(folder.path(name).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn a_fresh_run_does_not_replace_an_unfinished_one() {
    for (train, _) in TASKS {
        let folder = Folder::new();
        folder.interrupt(&format!("{train} {ENDLESS}"), STARTED);
        let before = ["m", "m.checkpoint"].map(|name| folder.read(name));
        folder.refuses(1, &format!("{train} -o m --steps 3"), "add --resume");
        assert!(["m", "m.checkpoint"].map(|name| folder.read(name)) == before, "{train}");
    }
}

#[test]
fn a_run_that_was_killed_early_is_not_resumed_from_an_older_model() {
    for (train, _) in &TASKS[..2] {
        let (folder, _) = Folder::trained(train);
        folder.run(&format!("{train} -o fresh --steps 6"));
        folder.signal("-KILL", &format!("{train} {ENDLESS}"), STARTED).0.wait().unwrap();
        // A run that fails in between changes nothing.
        folder.ends_with(1, &format!("{train} -o m --resume --encoding utf-16le"));
        folder.run(&format!("{train} -o m --steps 6 --resume"));
        assert!(folder.read("m") == folder.read("fresh"), "{train}");
        assert!(folder.hidden_files().is_empty(), "{train}");
    }
}

#[test]
fn a_signal_leaves_no_temporary_file() {
    let folder = Folder::new();
    let words = (0..300_000).map(|at| {
        format!("w{}{}", crate::scatter(at, 0) % 9000, [" ", "\n"][usize::from(at % 20 == 0)])
    });
    folder.write("many.txt", words.collect::<String>());
    folder.run("lm train many.txt --arch ngram -o m");
    let mut child = folder.command("lm export -m m -o slow.arpa.xz").spawn().unwrap();
    let is_writing =
        |name: &String| folder.path(name).metadata().is_ok_and(|facts| facts.len() > 0);
    while !folder.hidden_files().iter().any(is_writing) {
        assert!(child.try_wait().unwrap().is_none());
    }
    Command::new("kill").arg(child.id().to_string()).status().unwrap();
    assert!(child.wait().unwrap().code().is_none() && folder.hidden_files().is_empty());
}

#[test]
fn an_ignored_signal_stays_ignored() {
    let folder = Folder::new();
    // More than a pipe holds comes before the signals, so the run has begun by then.
    folder.write("long.txt", folder.text("train.txt").repeat(20));
    let writer = "mkfifo pipe; (cat long.txt; kill -HUP $$; kill -INT $$; sleep 0.2) > pipe & :";
    let (status, notes) =
        folder.in_shell(&format!("trap '' HUP INT; {writer}"), "lm train pipe -o m --steps 3");
    assert_eq!(status, Some(0), "{notes}");
}

#[test]
fn a_stalled_pipe_gives_way_to_the_time_limit_and_to_a_signal() {
    use std::process::Stdio;
    let folder = Folder::new();
    for (train, input) in TASKS {
        let train = train.replace(input, "-").replace("clause train", "clause train --format csv");
        for (flags, status, cause) in
            [(" --time-limit 0.5s", 1, "has stalled"), ("", 130, "interrupted")]
        {
            let mut command = folder.command(&format!("{train} -o m{flags}"));
            let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
            let _silent = child.stdin.take();
            if flags.is_empty() {
                while !folder.hidden_files().iter().any(|name| name.ends_with("lock")) {}
                Command::new("kill").arg(child.id().to_string()).status().unwrap();
            }
            let output = child.wait_with_output().unwrap();
            let notes = String::from_utf8(output.stderr).unwrap();
            assert_eq!(output.status.code(), Some(status), "{train}: {notes}");
            assert!(notes.contains(cause), "{train}: {notes}");
        }
    }
}

#[test]
fn a_network_that_cannot_take_a_step_within_the_time_limit_is_refused() {
    let train = "lm train train.txt -o m --hidden 16000,16000 --time-limit 5s";
    Folder::new().refuses(1, train, "too short for a network of this size");
}
