//! A folder of files, and talweg's commands on them.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::Serialize;
use talweg::{Precision, Session, Stopped, clause, lm, read, rescore, tm, wer};
use tempfile::TempDir;

pub(crate) static BENCH: LazyLock<Bench> = LazyLock::new(|| {
    let folder = tempfile::tempdir().expect("a temporary folder can be made");
    let session =
        Session::new(1.try_into().ok(), Precision::Auto).expect("a thread can be started");
    let bench = Bench { folder, session };
    bench.write("lines.txt", b"the river rose by the mill\n\na b <unk> c a b\n");
    bench.write("two.txt", b"the river rose\nthe mill\n");
    bench.write("heard.jsonl", br#"{"pred_text": "the river rose", "duration": 1.5}"#);
    bench.write("asked.jsonl", br#"{"document": "On Monday. Fine.", "question": "Which day?"}"#);
    bench
});

pub(crate) struct Bench {
    folder: TempDir,
    session: Session,
}

/// The first of the `words` is the command's name.
fn parsed<O: clap::Args>(words: Vec<OsString>) -> O {
    let matches = O::augment_args(clap::Command::new("talweg")).get_matches_from(words);
    O::from_arg_matches(&matches).expect("the options are valid")
}

fn used(result: impl Serialize) {
    serde_json::to_string(&result).expect("a result can be written");
}

fn taken(result: impl Serialize) -> Result<(), Stopped> {
    used(result);
    Ok(())
}

pub(crate) fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates/talweg-cli/tests/fixtures").join(name)
}

impl Bench {
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: &[u8]) {
        let path = self.path(name);
        fs::create_dir_all(talweg_text::folder_of(&path))
            .and_then(|()| fs::write(&path, bytes))
            .expect("the folder can be written");
    }

    /// A file for each part of `bytes`. The other `names` get none.
    pub fn write_each(&self, names: &[&str], bytes: &[u8]) {
        let mut parts = bytes.split(|&byte| byte == crate::FILE_SEPARATOR);
        for name in names {
            match parts.next() {
                Some(part) => self.write(name, part),
                None => _ = fs::remove_file(self.path(name)),
            }
        }
    }

    /// `@name` is a file of the bench, and `%name` a stored model.
    pub fn runs(&self, command: &str) -> bool {
        let word = |word: &str| match word.split_at(1) {
            ("@", name) => self.path(name).into(),
            ("%", name) => fixture(name).into(),
            _ => OsString::from(word),
        };
        let mut words = command.split(' ').map(word);
        let task = words.next().expect("a command has words");
        let (words, session) = (Vec::from_iter(words), &self.session);
        let ran = match (task.to_str(), words[0].to_str()) {
            (Some("lm"), Some("score")) => lm::score(&parsed(words), session, &mut |block| {
                _ = (block.to_text(session, true), block.to_text(session, false));
                Ok(())
            }),
            (Some("lm"), Some("export")) => lm::export(&parsed(words), session).map(used),
            (Some("lm"), Some("next")) => lm::next(&parsed(words), session).map(used),
            (Some("tm"), _) => tm::score(&parsed(words), session, &mut taken),
            (Some("rescore"), Some("tune")) => rescore::tune(&parsed(words), session).map(used),
            (Some("rescore"), _) => rescore::apply(&parsed(words), session, &mut taken),
            (Some("wer"), Some("eval")) => wer::evaluate(&parsed(words), session).map(used),
            (Some("wer"), _) => wer::predict(&parsed(words), session, &mut taken),
            (Some("clause"), _) => clause::tag(&parsed(words), session, &mut taken),
            (Some("read"), Some("explain")) => read::explain(&parsed(words), session, &mut taken),
            (Some("read"), _) => read::answer(&parsed(words), session, &mut taken),
            _ => talweg::info(&parsed([vec![task], words].concat()), session).map(used),
        };
        ran.is_ok()
    }

    /// A list of two sentences is tuned on. What is written of it must be read again.
    pub fn rescores(&self, list: &str) -> bool {
        let flags = "--ref @two.txt -m %ngram-1.talweg --metric wer --restarts 1 -o @weights";
        let is_read = self.runs(&format!("rescore tune @{list} {flags} --write-nbest @new-{list}"));
        if is_read {
            assert!(self.runs(&format!("rescore apply @new-{list} --weights @weights")));
        }
        _ = fs::remove_dir_all(self.path(&format!("new-{list}")));
        is_read
    }
}
