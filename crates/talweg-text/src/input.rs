//! What a task reads: a file, a folder, standard input, or data in memory.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fmt;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use same_file::Handle;
use serde::Serialize;
use walkdir::{DirEntry, WalkDir};

use crate::{TextError, folder_of, format_extension, office, source_name};

/// Models and checkpoints, which people save beside their texts.
const OWN_EXTENSIONS: [&str; 3] = ["talweg", "checkpoint", "previous"];

/// A file, a folder, `-` for standard input, or data in memory.
#[derive(Clone, Default)]
pub struct Input {
    /// Empty for data in memory.
    path: PathBuf,
    memory: Option<Arc<Memory>>,
}

/// How data in memory is laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// UTF-8 text, which is never taken for records.
    Text,
    JsonLines,
    /// As in a file whose name tells nothing.
    Bytes,
}

/// Mono samples from -1 to 1.
#[derive(Clone, Debug)]
pub struct Samples {
    pub rate: u32,
    pub values: Vec<f32>,
}

struct Memory {
    name: String,
    content: Content,
    data: Data,
    /// The sound of records that are still to be read, by the name in their audio field.
    sounds: Mutex<HashMap<String, Samples>>,
}

enum Data {
    Whole(Arc<[u8]>),
    Stream(Mutex<Option<Box<dyn Read + Send>>>),
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Input {
    /// Messages call it `name`.
    pub fn text(name: &str, text: &str) -> Self {
        Self::whole(name, Content::Text, text.as_bytes())
    }

    pub fn whole(name: &str, content: Content, bytes: &[u8]) -> Self {
        Self::in_memory(name, content, Data::Whole(bytes.into()))
    }

    /// Each is one line, whatever line ends it holds.
    pub fn lines(name: &str, lines: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let one_line =
            |line: &str| line.trim_end_matches(['\r', '\n']).replace(['\r', '\n'], " ") + "\n";
        let text: String = lines.into_iter().map(|line| one_line(line.as_ref())).collect();
        Self::text(name, &text)
    }

    /// Each is what serialises to a JSON object.
    pub fn records(
        name: &str,
        records: impl IntoIterator<Item = impl Serialize>,
    ) -> serde_json::Result<Self> {
        let mut bytes = Vec::new();
        for record in records {
            serde_json::to_writer(&mut bytes, &record)?;
            bytes.push(b'\n');
        }
        Ok(Self::whole(name, Content::JsonLines, &bytes))
    }

    /// It is read once, as a pipe is, and may be larger than memory.
    pub fn stream(name: &str, content: Content, bytes: impl Read + Send + 'static) -> Self {
        Self::in_memory(name, content, Data::Stream(Mutex::new(Some(Box::new(bytes)))))
    }

    fn in_memory(name: &str, content: Content, data: Data) -> Self {
        let memory = Memory { name: name.into(), content, data, sounds: Mutex::default() };
        Self { path: PathBuf::new(), memory: Some(memory.into()) }
    }

    /// Gives a sound to the record in memory whose audio field is `name`.
    pub fn attach_sound(&self, name: &str, samples: Samples) {
        if let Some(memory) = &self.memory {
            lock(&memory.sounds).insert(name.into(), samples);
        }
    }

    pub fn take_sound(&self, name: &str) -> Option<Samples> {
        lock(&self.memory.as_ref()?.sounds).remove(name)
    }

    /// `None` for data in memory.
    pub fn path(&self) -> Option<&Path> {
        self.memory.is_none().then_some(&self.path)
    }

    pub fn is_stdin(&self) -> bool {
        self.path == Path::new("-")
    }

    pub fn is_folder(&self) -> bool {
        !self.is_stdin() && self.path.is_dir()
    }

    pub fn is_file(&self) -> bool {
        !self.is_stdin() && self.path.is_file()
    }

    pub fn is_parquet(&self) -> bool {
        self.is_file() && format_extension(&self.path) == crate::parquet::EXTENSION
    }

    /// That of a workbook or of Word's document, if it is one.
    pub fn office_extension(&self) -> Option<&'static str> {
        let extension = format_extension(&self.path);
        [office::WORKBOOK, office::DOCUMENT]
            .into_iter()
            .find(|&own| own == extension && self.is_file())
    }

    pub fn is_whole_in_memory(&self) -> bool {
        self.memory.as_ref().is_some_and(|memory| matches!(memory.data, Data::Whole(_)))
    }

    /// Where the relative paths in it start.
    pub fn folder(&self) -> &Path {
        folder_of(&self.path)
    }

    /// The extension that tells its format, in lower case.
    pub fn extension(&self) -> String {
        match self.content() {
            Some(Content::JsonLines) => "jsonl".into(),
            _ if self.is_parquet() => "jsonl".into(),
            _ => match self.office_extension() {
                Some(office::WORKBOOK) => "csv".into(),
                Some(_) => "txt".into(),
                None => format_extension(&self.path),
            },
        }
    }

    pub(crate) fn content(&self) -> Option<Content> {
        Some(self.memory.as_ref()?.content)
    }

    /// `None` if it is not in memory.
    pub(crate) fn bytes_in_memory(&self) -> Option<io::Result<Box<dyn Read + Send>>> {
        Some(match &self.memory.as_ref()?.data {
            Data::Whole(bytes) => Ok(Box::new(Cursor::new(bytes.clone()))),
            Data::Stream(stream) => {
                lock(stream).take().ok_or(io::Error::other("it can be read only once"))
            }
        })
    }

    /// The files in and below a folder, by their names, without hidden ones and talweg's own. Any
    /// other input is its only file.
    pub fn files(&self) -> Result<Vec<Self>, TextError> {
        if !self.is_folder() {
            return Ok(vec![self.clone()]);
        }
        let is_wanted = |entry: &DirEntry| {
            // Word and Excel keep such a lock beside a file that is open.
            let name = entry.file_name().as_encoded_bytes();
            let is_hidden = name.starts_with(b".") || name.starts_with(b"~$");
            let extension = entry.path().extension().unwrap_or_default();
            let is_own = OWN_EXTENSIONS.iter().any(|&own| extension == own);
            entry.depth() == 0 || !(is_hidden || is_own)
        };
        // After `> folder/scores.txt`, a command would read its own output for ever.
        let outputs: Vec<_> = [Handle::stdout(), Handle::stderr()].into_iter().flatten().collect();
        let is_output =
            |file: &Path| Handle::from_path(file).is_ok_and(|own| outputs.contains(&own));

        let mut files = Vec::new();
        let entries = WalkDir::new(&self.path).follow_links(true).sort_by_file_name();
        for entry in entries.into_iter().filter_entry(is_wanted) {
            let entry = entry.map_err(|error| TextError::Open {
                name: source_name(error.path().unwrap_or(&self.path)),
                source: error.into(),
            })?;
            if entry.file_type().is_file() && !is_output(entry.path()) {
                files.push(entry.into_path().into());
            }
        }
        Ok(files)
    }

    /// Standard input can be read once.
    pub fn check_one_stdin<'a>(
        inputs: impl IntoIterator<Item = &'a Self>,
    ) -> Result<(), TextError> {
        match inputs.into_iter().filter(|input| input.is_stdin()).count() {
            0 | 1 => Ok(()),
            _ => Err(TextError::StdinTwice),
        }
    }
}

/// How messages name it.
impl fmt::Display for Input {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.memory {
            Some(memory) => out.write_str(&memory.name),
            None => out.write_str(&source_name(&self.path)),
        }
    }
}

impl fmt::Debug for Input {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "Input({self})")
    }
}

/// For checking outputs against inputs. Data in memory has the empty path, which names no file.
impl AsRef<Path> for Input {
    fn as_ref(&self) -> &Path {
        &self.path
    }
}

impl From<&Input> for Input {
    fn from(input: &Input) -> Self {
        input.clone()
    }
}

macro_rules! from_paths {
    ($($path:ty),*) => {$(
        impl From<$path> for Input {
            fn from(path: $path) -> Self {
                Self { path: path.into(), memory: None }
            }
        }
    )*};
}

from_paths!(PathBuf, &PathBuf, &Path, OsString, &str);
