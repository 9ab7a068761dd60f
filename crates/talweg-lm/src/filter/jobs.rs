//! Which inputs go to which files.

use std::path::{Path, PathBuf};

use foldhash::HashSet;
use talweg_session::{BadOption, Session};
use talweg_text::{
    Claim, DocumentReader, Input, Layout, TextError, WriteError, check_distinct_outputs,
    compression_of, format_extension, office, parquet,
};

use super::stamps::{Shard, claim, remove_renamed};
use super::{FilterOptions, Filtered};
use crate::{LmError, Result};

const TABLES: [&str; 3] = ["csv", "tsv", office::WORKBOOK];
/// An output with one of these is a file, and any other is a folder.
const FILE_EXTENSIONS: [&str; 8] =
    ["jsonl", "json", "ndjson", "txt", parquet::EXTENSION, "csv", "tsv", office::WORKBOOK];

pub(super) struct Plan {
    pub jobs: Vec<Job>,
    _claim: Option<Claim>,
}

/// A shard, or all the inputs if they go to one place.
pub(super) struct Job {
    pub inputs: Vec<Input>,
    pub kept: Option<PathBuf>,
    pub dropped: Option<PathBuf>,
    /// What an earlier run found, if its work still holds.
    pub done: Option<Filtered>,
    pub shard: Option<Shard>,
}

impl Plan {
    /// Fails now if an input cannot be read, or an output would replace what is not its own.
    pub fn new(options: &FilterOptions) -> Result<Self> {
        let inputs: Vec<_> =
            [&options.documents].into_iter().chain(&options.more_documents).cloned().collect();
        Input::check_one_stdin(&inputs)?;
        inputs.iter().try_for_each(DocumentReader::check)?;
        let outputs: Vec<_> =
            options.output.iter().chain(&options.dropped).map(PathBuf::as_path).collect();
        check_distinct_outputs(&outputs)?;
        outputs.iter().try_for_each(|output| check_is_outside(output, &inputs))?;

        let is_sharded = options.output.as_deref().is_some_and(is_folder);
        if options.dropped.as_deref().is_some_and(|own| is_folder(own) != is_sharded) {
            let advice = "--dropped must be a folder if --output is one, and else a file such as dropped.jsonl";
            return Err(BadOption(advice.into()).into());
        }
        if is_sharded {
            return Self::of_shards(options, &inputs, &outputs);
        }
        outputs.iter().try_for_each(|output| check_file(output, &inputs))?;
        let (kept, dropped) = (options.output.clone(), options.dropped.clone());
        Ok(Self {
            jobs: vec![Job { inputs, kept, dropped, done: None, shard: None }],
            _claim: None,
        })
    }

    fn of_shards(options: &FilterOptions, inputs: &[Input], folders: &[&Path]) -> Result<Self> {
        let files = named_files(options, inputs)?;
        let shards = Shard::all(options, &files, folders);
        let sources: HashSet<_> = shards.iter().map(|shard| &shard.source).collect();
        let is_an_input =
            |output: &&PathBuf| output.canonicalize().is_ok_and(|own| sources.contains(&own));
        if let Some(output) = shards.iter().flat_map(|shard| &shard.outputs).find(is_an_input) {
            return Err(WriteError::IsInput(output.clone()).into());
        }

        let mut jobs = Vec::new();
        for ((input, _), shard) in files.into_iter().zip(shards) {
            let [kept, dropped] = [0, 1].map(|index| shard.outputs.get(index).cloned());
            jobs.push(Job {
                inputs: vec![input],
                kept,
                dropped,
                done: shard.done()?,
                shard: Some(shard),
            });
        }
        // Shards are written in turn, so a killed run has left at most one half done.
        let unfinished =
            jobs.iter().find(|job| job.done.is_none()).and_then(|job| job.shard.as_ref());
        let claim = claim(folders, unfinished.map_or(&[], |shard| &shard.outputs))?;
        Ok(Self { jobs, _claim: Some(claim) })
    }

    /// Clears away what no later run needs.
    pub fn finish(&self, options: &FilterOptions, session: &Session) -> Result<()> {
        let shards: Vec<_> = self.jobs.iter().flat_map(|job| &job.shard).collect();
        shards.iter().for_each(|shard| shard.remove_scores());
        for folder in options.output.iter().chain(&options.dropped).filter(|_| !shards.is_empty()) {
            if let others @ 1.. = remove_renamed(folder, &shards)? {
                session.warn(format_args!(
                    "{} also has shards of other inputs, from an earlier run: {others}",
                    folder.display()
                ));
            }
        }
        Ok(())
    }
}

/// Each file, with its name in an output folder.
fn named_files(options: &FilterOptions, inputs: &[Input]) -> Result<Vec<(Input, PathBuf)>> {
    let (mut shards, mut names) = (Vec::new(), HashSet::default());
    for input in inputs {
        let Some(path) = input.path().filter(|_| input.is_file() || input.is_folder()) else {
            let advice = format!(
                "{input} is no file, so it has no name in a folder. Name an --output such as kept.jsonl"
            );
            return Err(BadOption(advice).into());
        };
        let base = if inputs.len() == 1 && input.is_folder() {
            path
        } else {
            path.parent().unwrap_or(path)
        };
        let files = input.files()?;
        if files.is_empty() {
            return Err(TextError::EmptyFolder(input.to_string()).into());
        }
        for file in files {
            let own: &Path = file.as_ref();
            let parts = own.strip_prefix(base).unwrap_or(own).components();
            let name: PathBuf =
                parts.filter(|part| matches!(part, std::path::Component::Normal(_))).collect();
            let name = renamed(options, name);
            if !names.insert(name.clone()) {
                let advice = format!(
                    "two inputs would both become {}. Name the folders that they are in",
                    name.display()
                );
                return Err(BadOption(advice).into());
            }
            shards.push((file, name));
        }
    }
    Ok(shards)
}

/// Tables come out as JSON Lines, and so do plain lines that get fields.
fn renamed(options: &FilterOptions, name: PathBuf) -> PathBuf {
    let extension = format_extension(&name);
    let is_table =
        options.format.layout.map_or(TABLES.contains(&&*extension), |own| own == Layout::Table);
    match compression_of(&name) {
        None if extension == office::DOCUMENT => {
            name.with_extension(if options.needs_records() { "jsonl" } else { "txt" })
        }
        _ if !(is_table || options.needs_records() && extension == "txt") => name,
        Some(compression) => name.with_extension("").with_extension(format!("jsonl.{compression}")),
        None => name.with_extension("jsonl"),
    }
}

fn is_folder(output: &Path) -> bool {
    let has_files_name =
        compression_of(output).is_some() || FILE_EXTENSIONS.contains(&&*format_extension(output));
    output.is_dir() || !(has_files_name || output.exists() || output == Path::new("-"))
}

/// A file of documents could be anyone's, so none is replaced.
fn check_file(output: &Path, inputs: &[Input]) -> Result<()> {
    let advice = match format_extension(output).as_str() {
        "csv" | "tsv" | office::WORKBOOK => {
            "documents are not written as a table. Name a file such as kept.jsonl"
        }
        parquet::EXTENSION if compression_of(output).is_some() => {
            "Parquet is compressed inside, so end its name in .parquet"
        }
        parquet::EXTENSION if !matches!(inputs, [only] if only.is_parquet()) => {
            "a Parquet file takes the rows of one Parquet file. Name a folder, or a file such as kept.jsonl"
        }
        _ if output.metadata().is_ok_and(|facts| facts.len() > 0) => {
            return Err(LmError::InTheWay(output.into()));
        }
        _ => return Ok(talweg_text::TemporaryFile::beside(output).map(drop)?),
    };
    Err(BadOption(advice.into()).into())
}

/// The next run would take the output for input.
fn check_is_outside(output: &Path, inputs: &[Input]) -> Result<(), BadOption> {
    let existing = std::path::absolute(output)
        .ok()
        .and_then(|own| own.ancestors().find_map(|own| own.canonicalize().ok()));
    let holds_it = |input: &&Input| {
        let folder =
            input.path().filter(|_| input.is_folder()).and_then(|own| own.canonicalize().ok());
        folder.zip(existing.as_ref()).is_some_and(|(folder, output)| output.starts_with(folder))
    };
    let advice = |input| {
        format!("{} lies in the input {input}. Name an output outside it", output.display())
    };
    inputs.iter().find(holds_it).map_or(Ok(()), |input| Err(BadOption(advice(input))))
}
