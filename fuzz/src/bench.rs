//! A folder of files, and the program's commands on them.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use talweg_cli::Caller;
use tempfile::TempDir;

pub(crate) static BENCH: LazyLock<Bench> = LazyLock::new(|| {
    let bench = Bench(tempfile::tempdir().expect("a temporary folder can be made"));
    bench.write("lines.txt", b"the river rose by the mill\n\na b <unk> c a b\n");
    bench.write("two.txt", b"the river rose\nthe mill\n");
    bench.write("heard.jsonl", br#"{"pred_text": "the river rose", "duration": 1.5}"#);
    bench.write("asked.jsonl", br#"{"document": "On Monday. Fine.", "question": "Which day?"}"#);
    bench
});

pub(crate) struct Bench(TempDir);

pub(crate) fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates/talweg-cli/tests/fixtures").join(name)
}

impl Bench {
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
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
        let words = command.split(' ').chain(["--quiet", "--threads=1"]).map(word).collect();
        let output = File::create(self.path("output")).expect("the folder can be written");
        let caller =
            Caller { output, stop: Default::default(), models: Vec::new(), on_warning: |_| {} };
        talweg_cli::run(words, caller).is_ok()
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
