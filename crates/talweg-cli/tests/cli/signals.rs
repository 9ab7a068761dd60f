use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use crate::{Folder, number};

type Notes = Box<dyn Iterator<Item = String>>;

impl Folder {
    /// Sends a signal to a training run once it has said `cue`. Gives it, and its further messages.
    pub fn signal(&self, signal: &str, arguments: &str, cue: &str) -> (Child, Notes) {
        let mut command = self.command(arguments);
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut notes = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        notes.find(|line| line.contains(cue)).unwrap();
        Command::new("kill").args([signal, &child.id().to_string()]).status().unwrap();
        (child, Box::new(notes))
    }

    /// By SIGTERM, since SIGINT is ignored where the tests run as a background job.
    pub fn interrupt(&self, arguments: &str, cue: &str) {
        let (mut child, notes) = self.signal("-TERM", arguments, cue);
        assert!(notes.last().unwrap().contains("--resume"));
        assert_eq!(child.wait().unwrap().code(), Some(130));
    }

    /// The unfinished run of `m` must end as one in a single go does. `train` ends in `-o`.
    #[track_caller]
    pub fn resumes_to_the_same_bytes(&self, train: &str) {
        self.run(&format!("{train} m --resume"));
        self.run(&format!("{train} whole"));
        assert!(self.read("m") == self.read("whole") && !self.path("m.checkpoint").exists());
    }
}

#[test]
fn ctrl_c_keeps_the_best_model_and_a_checkpoint() {
    let folder = Folder::new();
    folder.interrupt("lm train train.txt -o m --steps 100000000", "dev perplexity");

    let training = &folder.json("info m")[0]["training"];
    assert_eq!(training["ending"], "interrupted");
    let steps = number(&training["steps"]) + 5.0;
    let resumed = &folder.json(&format!("lm train train.txt -o m --resume --steps {steps}"))[0];
    assert_eq!(number(&resumed["steps"]), steps);
}

#[test]
fn kill_9_while_saving_leaves_the_old_model_whole() {
    let folder = Folder::new();
    let old = folder.read("lm-1.talweg");
    let is_saving = || {
        folder.path("").read_dir().unwrap().flatten().any(|file| {
            file.file_name().to_string_lossy().ends_with(".tmp")
                && file.metadata().is_ok_and(|facts| facts.len() > 0)
        })
    };
    folder.write("wide.txt", (0..500).map(|word| format!("w{word} ")).collect::<String>());
    // The model has 30 MB, so saving it takes a while. On a busy machine it may still be missed.
    let was_killed_in_time = |_| {
        folder.write("m", &old);
        let arguments =
            "lm train wide.txt -o m --steps 1 --order 2 --embedding-dim 16000 --hidden 2 --quiet";
        let mut child = folder.command(arguments).stdout(Stdio::null()).spawn().unwrap();
        while child.try_wait().unwrap().is_none() && !is_saving() {}
        child.kill().unwrap();
        child.wait().unwrap();
        is_saving()
    };
    assert!((0..20).any(was_killed_in_time));
    assert!(folder.read("m") == old);
    folder.run("lm train train.txt -o m --steps 1");
    assert!(!is_saving());
}
