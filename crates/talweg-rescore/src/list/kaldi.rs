//! Kaldi's N-best lists: a folder of text archives, with keys such as `utterance-1`.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use talweg_text::{
    Encoding, LineFault, LineReader, TextError, WriteError, check_outputs, folder_of, write_file,
    write_text,
};

use super::{Format, NbestList, Origin};
use crate::RescoreError;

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

pub(super) fn read(folder: &Path, encoding: Encoding) -> Result<NbestList, RescoreError> {
    let find = |names: &[&str]| {
        let paths = names
            .iter()
            .flat_map(|name| ["", ".gz"].map(|end| folder.join(format!("{name}{end}"))));
        paths.into_iter().find(|path| path.is_file())
    };
    let missing = |wanted| RescoreError::MissingArchive { folder: folder.into(), wanted };
    let mut paths = vec![find(&WORDS).ok_or_else(|| missing("words_text"))?];
    let words = Archive::read(&paths[0], encoding)?;
    let mut costs = Vec::new();
    for (feature, path) in COSTS.iter().filter_map(|(feature, names)| Some((feature, find(names)?)))
    {
        let archive = Archive::read(&path, encoding)?;
        if let Some((key, (line, _))) =
            archive.lines.iter().find(|(key, _)| !words.lines.contains_key(*key))
        {
            return Err(archive
                .fault(*line, format!("the key {key:?} is not in {}", words.name))
                .into());
        }
        costs.push((*feature, archive));
        paths.push(path);
    }
    if costs.is_empty() {
        return Err(missing("acwt or lmwt.withlm"));
    }

    let mut list = NbestList::new(&folder.display().to_string(), Format::Kaldi(paths));
    for (key, (line, text)) in &words.lines {
        let fault = || {
            words.fault(
                *line,
                format!("the key {key:?} does not end in a rank, as `utterance-1` does"),
            )
        };
        let (id, _) = split_key(key).ok_or_else(fault)?;
        let values = costs
            .iter()
            .map(|(feature, archive)| Ok((feature.to_string(), -archive.cost(key)?, false)));
        let values = values.collect::<Result<_, RescoreError>>()?;
        list.push(id, text, values, Origin::Text(key.clone()))
            .map_err(|fault| words.fault(*line, fault))?;
    }
    // Archives are sorted as text, with rank 10 before rank 2.
    for hypotheses in list.sentences.values_mut() {
        hypotheses.sort_by_key(|hypothesis| match &hypothesis.origin {
            Origin::Text(key) => split_key(key).map(|(_, rank)| rank),
            _ => None,
        });
    }
    Ok(list)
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

    fn cost(&self, key: &str) -> Result<f64, RescoreError> {
        let missing = || RescoreError::MissingCost { name: self.name.clone(), key: key.into() };
        let (line, text) = self.lines.get(key).ok_or_else(missing)?;
        let cost = text.parse().ok().filter(|cost: &f64| cost.is_finite());
        Ok(cost.ok_or_else(|| {
            self.fault(*line, format!("expected a key and a cost, and {text:?} is no number"))
        })?)
    }

    fn fault(&self, line: u64, fault: String) -> TextError {
        LineFault::Malformed(fault).at(&self.name, line)
    }
}

/// Makes the folder.
pub(super) fn check_output(folder: &Path, archives: &[PathBuf]) -> Result<(), RescoreError> {
    std::fs::create_dir_all(folder)
        .map_err(|source| WriteError::Io { path: folder.into(), source })?;
    Ok(check_outputs(&[&copy_of(&archives[0], folder)], &[&archives[0]])?)
}

/// Copies the archives to `folder`, and adds one of costs for each new feature.
pub(super) fn write(
    list: &NbestList,
    archives: &[PathBuf],
    folder: &Path,
) -> Result<(), RescoreError> {
    check_output(folder, archives)?;
    for archive in archives {
        write_file(&copy_of(archive, folder), |out| {
            std::io::copy(&mut std::fs::File::open(archive)?, out).map(drop)
        })?;
    }
    let hypotheses = list.in_file_order();
    for (index, name) in list.added() {
        write_text(&folder.join(name), |out| {
            hypotheses.iter().try_for_each(|hypothesis| match &hypothesis.origin {
                Origin::Text(key) => {
                    writeln!(out, "{key} {}", 0.0 - hypothesis.features[index] as f32)
                }
                _ => Ok(()),
            })
        })?;
    }
    Ok(())
}

fn copy_of(archive: &Path, folder: &Path) -> PathBuf {
    folder.join(archive.file_name().unwrap_or_default())
}
