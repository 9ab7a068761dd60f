//! `lm vectors`, `lm neighbors` and `lm similarity`: what a network has learnt about words.

mod report;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args, ValueEnum};
use serde::Serialize;
use talweg_lm::{Agreement, Engine, LanguageModel, Neighbor, Precision, Space};
use talweg_text::{FileKind, LineReader, WordPair, check_outputs, format_extension, source_name};

use crate::console::Console;
use crate::error::CliError;
use crate::flags::parse_top;
use crate::flags::{EncodingFlag, report_output};
use crate::format::{count, percent, printable};

#[derive(Args)]
struct SpaceFlags {
    /// The network
    #[arg(short, long)]
    model: PathBuf,
    /// Which of a word's two vectors to take
    #[arg(long, value_enum, default_value = "context")]
    space: SpaceName,
}

#[derive(Clone, Copy, ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
enum SpaceName {
    /// Its embedding: what it says about the next word
    Context,
    /// Its rows of the output layer: after what it comes
    Prediction,
}

impl From<SpaceName> for Space {
    fn from(name: SpaceName) -> Self {
        match name {
            SpaceName::Context => Self::Context,
            SpaceName::Prediction => Self::Prediction,
        }
    }
}

/// Write a network's word vectors in word2vec's format, or a map of its words and classes
#[derive(Args)]
#[command(
    after_help = "Example:\n  talweg lm vectors -m model.talweg -o vectors.txt --report words.html"
)]
#[command(group(ArgGroup::new("outputs").args(["output", "report"]).required(true).multiple(true)))]
pub struct Vectors {
    #[command(flatten)]
    space: SpaceFlags,
    /// Where to write them. A name that ends in .gz, .xz or .zst is compressed
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write the binary format [default: if the name ends in .bin]
    #[arg(long, requires = "output")]
    binary: bool,
    /// Write an HTML report with a map of the frequent words, and the class tree
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
}

#[derive(Serialize)]
struct Written {
    words: usize,
    dimensions: usize,
    space: SpaceName,
}

impl Vectors {
    pub fn run(self, threads: Option<NonZeroUsize>, console: &mut Console) -> Result<(), CliError> {
        let vectors = self.output.as_deref().map(|path| (path, FileKind::Vectors));
        let outputs: Vec<_> = vectors.into_iter().chain(report_output(&self.report)).collect();
        check_outputs(&outputs, &[&self.space.model])?;
        let model = LanguageModel::open(&self.space.model)?;
        let space = model.space(self.space.space.into())?;
        let vectors = space.vectors();
        let (words, dimensions) = (vectors.words.len(), vectors.dimensions);
        let mut rows = vec![("vectors", format!("{} of {dimensions} numbers", count(words)))];
        if let Some(path) = &self.report {
            let engine = Engine::new(threads, Precision::Auto)?;
            report::of_words(&engine, (&self.space.model, &model), &space)?.save(path)?;
        }
        if let Some(path) = &self.output {
            vectors.write(path, self.binary || format_extension(path) == "bin")?;
            rows.push(("saved as", path.display().to_string()));
        }
        console.record(&Written { words, dimensions, space: self.space.space }, &rows)
    }
}

/// List the words whose vectors are nearest to a word's, by cosine
#[derive(Args)]
#[command(after_help = "Example:\n  talweg lm neighbors -m model.talweg monday river --top 5")]
pub struct Neighbors {
    #[command(flatten)]
    space: SpaceFlags,
    /// The words to look up
    #[arg(required = true, value_name = "WORD")]
    words: Vec<String>,
    /// How many neighbours to list for each; 0 lists them all
    #[arg(long, default_value_t = 10, value_name = "K", value_parser = parse_top)]
    top: usize,
}

#[derive(Serialize)]
struct NeighborRow<'a> {
    query: &'a str,
    #[serde(flatten)]
    neighbor: Neighbor<'a>,
}

impl Neighbors {
    /// The words that have a vector are answered, before any other is refused.
    pub fn run(self, console: &mut Console) -> Result<(), CliError> {
        let model = LanguageModel::open(&self.space.model)?;
        let (space, mut unknown) = (model.space(self.space.space.into())?, Vec::new());
        for query in &self.words {
            let Some(neighbors) = space.neighbors(query) else {
                unknown.push(format!("{query:?}"));
                continue;
            };
            for neighbor in neighbors.into_iter().take(self.top) {
                if console.json {
                    console.json_line(&NeighborRow { query, neighbor })?;
                } else {
                    let [query, word] = [query, neighbor.word].map(printable);
                    console.line(format_args!("{query}\t{:.3}\t{word}", neighbor.similarity))?;
                }
            }
        }
        if unknown.is_empty() { Ok(()) } else { Err(CliError::NoVector(unknown.join(", "))) }
    }
}

/// Measure how well a network's vectors agree with ratings of how alike words are
#[derive(Args)]
#[command(after_help = "Example:\n  talweg lm similarity -m model.talweg wordsim353.tsv")]
pub struct Similarity {
    #[command(flatten)]
    space: SpaceFlags,
    /// Files with two words and a rating on each line
    #[arg(required = true, value_name = "PAIRS")]
    pairs: Vec<PathBuf>,
    #[command(flatten)]
    encoding: EncodingFlag,
}

#[derive(Serialize)]
struct SimilarityRow {
    file: String,
    #[serde(flatten)]
    agreement: Agreement,
}

impl Similarity {
    pub fn run(self, console: &mut Console) -> Result<(), CliError> {
        let read =
            |path: &Path| WordPair::read_all(LineReader::open(path, self.encoding.encoding)?);
        let files = self.pairs.iter().map(|path| read(path)).collect::<Result<Vec<_>, _>>()?;
        let model = LanguageModel::open(&self.space.model)?;
        let space = model.space(self.space.space.into())?;
        for (path, pairs) in self.pairs.iter().zip(files) {
            let row = SimilarityRow { file: source_name(path), agreement: space.agreement(&pairs) };
            let Agreement { pairs, covered, coverage, spearman } = row.agreement;
            let spearman = spearman
                .map_or("none: too few pairs are covered".into(), |own| format!("{own:.3}"));
            let coverage =
                format!("{} of {} pairs ({})", count(covered), count(pairs), percent(coverage));
            console.record(
                &row,
                &[("file", row.file.clone()), ("Spearman", spearman), ("coverage", coverage)],
            )?;
        }
        Ok(())
    }
}
