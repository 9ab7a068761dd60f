//! The program as a user or a script meets it.

mod clause;
mod commands;
mod ctc;
mod encoders;
mod fast;
mod faults;
mod filter;
mod junk;
mod kenlm;
#[cfg(unix)]
mod manual;
mod metrics;
#[cfg(unix)]
mod mishaps;
mod models;
mod networks;
mod ngrams;
mod outputs;
mod raw_text;
mod read;
mod replaced;
mod rescore;
#[cfg(unix)]
mod resuming;
mod shards;
#[cfg(unix)]
mod signals;
mod stored;
mod tools_files;
mod translation;
mod untidy;
mod wer;
#[cfg(windows)]
mod windows;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

/// A folder to work in, with the sample texts and the stored models.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for source in ["../../samples", "tests/fixtures"] {
            for file in Path::new(env!("CARGO_MANIFEST_DIR")).join(source).read_dir().unwrap() {
                let file = file.unwrap();
                fs::copy(file.path(), folder.0.path().join(file.file_name())).unwrap();
            }
        }
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_talweg"));
        command.args(arguments.split(' ')).current_dir(self.0.path());
        command
    }

    /// Standard output and standard error of a command that must end with `status`.
    #[track_caller]
    fn ends_with(&self, status: i32, arguments: &str) -> (String, String) {
        let Output { status: found, stdout, stderr } = self.command(arguments).output().unwrap();
        let [out, notes] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(found.code(), Some(status), "talweg {arguments}: {notes}");
        (out, notes)
    }

    /// Standard error of a command that must succeed.
    #[track_caller]
    fn notes(&self, arguments: &str) -> String {
        self.ends_with(0, arguments).1
    }

    #[track_caller]
    fn run(&self, arguments: &str) -> String {
        self.ends_with(0, arguments).0
    }

    /// The JSON Lines that a command prints with `--json`.
    #[track_caller]
    fn json(&self, arguments: &str) -> Vec<Value> {
        let out = self.run(&format!("{arguments} --json"));
        out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    fn refuses(&self, status: i32, arguments: &str, cause: &str) {
        let (_, notes) = self.ends_with(status, arguments);
        assert!(notes.contains(cause), "talweg {arguments} said {notes:?}, not {cause:?}");
    }
}

fn lines(records: impl IntoIterator<Item = Value>) -> String {
    records.into_iter().map(|record| format!("{record}\n")).collect()
}

/// Each line of `text`, hard-wrapped for a `page` of that many bytes.
fn wrapped(text: &str, page: usize) -> String {
    let mut out = String::new();
    for line in text.lines() {
        let mut width = 0;
        for word in line.split_whitespace() {
            let fits = width + 1 + word.len() <= page;
            if width > 0 {
                out.push(if fits { ' ' } else { '\n' });
            }
            out.push_str(word);
            width = word.len() + if width > 0 && fits { width + 1 } else { 0 };
        }
        out.push('\n');
    }
    out
}

/// A number that looks random, from two others.
fn scatter(a: usize, b: usize) -> usize {
    let mixed = (a as u64 * 7919 + b as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 31).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 40) as usize
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

fn column(records: &[Value], key: &str) -> Vec<f64> {
    records.iter().map(|record| number(&record[key])).collect()
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() < tolerance, "{found} is not {expected}");
}

fn strings<'a>(records: &'a [Value], key: &str) -> Vec<&'a str> {
    records.iter().map(|record| record[key].as_str().unwrap()).collect()
}
