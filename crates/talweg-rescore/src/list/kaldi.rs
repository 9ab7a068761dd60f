//! Kaldi's N-best lists: a folder of text archives, with keys such as `utterance-1`.

use std::ops::Range;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use talweg_text::{
    Encoding, LineFault, LineReader, TextError, WriteError, folder_of, write_file, write_text,
};

use super::{Format, NbestList, Origin, WORD_COUNT};
use crate::{RescoreError, Result};

const WORDS: [&str; 2] = ["words_text", "text"];
/// Each feature, and the names that recipes give the archive of its costs.
const COSTS: [(&str, &[&str]); 3] = [
    ("acoustic", &["acwt", "ac_cost"]),
    ("graph", &["lmwt.withlm", "lm_cost"]),
    ("graph_without_lm", &["lmwt.nolm"]),
];

/// The folder itself, or that of its `words_text`.
pub(super) fn folder_named_by(path: &Path) -> Option<&Path> {
    let is_words = path.file_stem().is_some_and(|stem| stem == WORDS[0]);
    if path.is_dir() { Some(path) } else { is_words.then(|| folder_of(path)) }
}

/// The folder that was named, and the archives of each of its jobs.
pub(super) struct Folders {
    top: PathBuf,
    jobs: Vec<Job>,
}

struct Job {
    archives: Vec<PathBuf>,
    /// Its hypotheses' places in the list's files.
    numbers: Range<usize>,
}

impl Folders {
    fn copy_of(&self, archive: &Path, folder: &Path) -> PathBuf {
        folder.join(archive.strip_prefix(&self.top).unwrap_or(archive))
    }
}

/// Kaldi's recipes give each job a folder, `archives.1` to `archives.N`.
fn folders_of_jobs(top: &Path) -> Result<Vec<PathBuf>> {
    let number = |name: &str| name.strip_prefix("archives.")?.parse::<usize>().ok();
    let entries = top.read_dir().into_iter().flatten().flatten();
    let Some(last) = entries.filter_map(|entry| number(entry.file_name().to_str()?)).max() else {
        return Ok(vec![top.into()]);
    };
    let job = |job| {
        let folder = Some(top.join(format!("archives.{job}"))).filter(|folder| folder.is_dir());
        folder.ok_or_else(|| RescoreError::MissingJob { folder: top.into(), job, last })
    };
    (1..=last).map(job).collect()
}

pub(super) fn read(top: &Path, encoding: Encoding) -> Result<NbestList> {
    let (mut list, mut jobs) =
        (NbestList::new(&top.display().to_string(), Format::Moses), Vec::new());
    for folder in folders_of_jobs(top)? {
        let first = list.count;
        let archives = read_job(&folder, encoding, &mut list)?;
        jobs.push(Job { archives, numbers: first..list.count });
    }
    // Archives are sorted as text, with rank 10 before rank 2.
    for hypotheses in list.sentences.values_mut() {
        hypotheses.sort_by_key(|hypothesis| match &hypothesis.origin {
            Origin::Text(key) => split_key(key).map(|(_, rank)| rank),
            _ => None,
        });
    }
    Ok(NbestList { format: Format::Kaldi(Folders { top: top.into(), jobs }), ..list })
}

/// Returns the archives that it has read.
fn read_job(folder: &Path, encoding: Encoding, list: &mut NbestList) -> Result<Vec<PathBuf>> {
    let find = |names: &[&str]| {
        let files = names.iter().flat_map(|name| [name.to_string(), format!("{name}.gz")]);
        files.map(|file| folder.join(file)).find(|path| path.is_file())
    };
    let missing = |wanted| RescoreError::MissingArchive { folder: folder.into(), wanted };
    let mut paths = vec![find(&WORDS).ok_or_else(|| missing("words_text"))?];
    let words = Archive::read(&paths[0], encoding)?;
    let mut costs = Vec::new();
    for (feature, path) in COSTS.iter().filter_map(|(feature, names)| Some((feature, find(names)?)))
    {
        let archive = Archive::read(&path, encoding)?;
        let stray = archive.lines.iter().find(|(key, _)| !words.lines.contains_key(*key));
        if let Some((key, (line, _))) = stray {
            let fault = format!("the key {key:?} is not in {}", words.name);
            return Err(archive.fault(*line, fault).into());
        }
        costs.push((*feature, archive));
        paths.push(path);
    }
    if costs.is_empty() {
        return Err(missing("acwt or lmwt.withlm"));
    }

    for (key, (line, text)) in &words.lines {
        let fault = || format!("the key {key:?} does not end in a rank, as `utterance-1` does");
        let (id, _) = split_key(key).ok_or_else(|| words.fault(*line, fault()))?;
        let mut values = Vec::new();
        for (feature, archive) in &costs {
            values.push((feature.to_string(), -archive.cost(key)?, false));
        }
        list.push(id, text, values, Origin::Text(key.clone()))
            .map_err(|fault| words.fault(*line, fault))?;
    }
    Ok(paths)
}

/// Utterance ids have hyphens of their own.
fn split_key(key: &str) -> Option<(&str, u64)> {
    let (id, rank) = key.rsplit_once('-')?;
    Some((id, rank.parse().ok()?))
}

struct Archive {
    name: String,
    /// For each key, the number of its line and the rest of that.
    lines: IndexMap<String, (u64, String)>,
}

impl Archive {
    fn read(path: &Path, encoding: Encoding) -> Result<Self, TextError> {
        let mut reader = LineReader::open(path, encoding)?;
        let mut archive = Self { name: reader.name().into(), lines: IndexMap::new() };
        while let Some(line) = reader.next_line()?.map(|line| line.trim().to_owned()) {
            let (key, rest) = line.split_once(char::is_whitespace).unwrap_or((&line, ""));
            let entry = (reader.line_number(), rest.trim_start().into());
            if !key.is_empty() && archive.lines.insert(key.into(), entry).is_some() {
                return Err(reader.malformed(format!("the key {key:?} is listed twice")));
            }
        }
        Ok(archive)
    }

    fn cost(&self, key: &str) -> Result<f64> {
        let missing = || RescoreError::MissingCost { name: self.name.clone(), key: key.into() };
        let (line, text) = self.lines.get(key).ok_or_else(missing)?;
        let cost = text.parse().ok().filter(|cost: &f64| cost.is_finite());
        let fault = || format!("expected a key and a cost, and {text:?} is no number");
        Ok(cost.ok_or_else(|| self.fault(*line, fault()))?)
    }

    fn fault(&self, line: u64, fault: String) -> TextError {
        LineFault::Malformed(fault).at(&self.name, line)
    }
}

/// Makes the folder. Archives have no mark of their kind, so one that has files must be from an
/// earlier run.
pub(super) fn check_output(folder: &Path, folders: &Folders) -> Result<()> {
    let first = folders.copy_of(&folders.jobs[0].archives[0], folder);
    if same_place(folder, &folders.top) {
        return Err(WriteError::IsInput(first).into());
    }
    let has_files = folder.read_dir().is_ok_and(|mut files| files.next().is_some());
    if has_files && !first.with_file_name(WORD_COUNT).exists() {
        return Err(RescoreError::FolderInUse(folder.into()));
    }
    Ok(create(folder)?)
}

fn same_place(a: &Path, b: &Path) -> bool {
    a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

fn create(folder: &Path) -> Result<(), WriteError> {
    std::fs::create_dir_all(folder).map_err(|source| WriteError::Io { path: folder.into(), source })
}

/// Copies the archives to `folder`, and adds one of costs for each new feature.
pub(super) fn write(list: &NbestList, folders: &Folders, folder: &Path) -> Result<()> {
    check_output(folder, folders)?;
    let hypotheses = list.in_file_order();
    for Job { archives, numbers } in &folders.jobs {
        let first = folders.copy_of(&archives[0], folder);
        create(folder_of(&first))?;
        for (index, name) in list.added() {
            write_text(&first.with_file_name(name), |out| {
                for hypothesis in &hypotheses[numbers.clone()] {
                    let Origin::Text(key) = &hypothesis.origin else { continue };
                    writeln!(out, "{key} {}", 0.0 - hypothesis.features[index] as f32)?;
                }
                Ok(())
            })?;
        }
        for archive in archives {
            write_file(&folders.copy_of(archive, folder), |out| {
                std::io::copy(&mut std::fs::File::open(archive)?, out).map(drop)
            })?;
        }
    }
    Ok(())
}
