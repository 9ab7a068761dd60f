//! `lm vectors`, `lm neighbors` and `lm similarity`: what a network has learnt about words.

use std::path::PathBuf;

use clap::Args;
use serde::Serialize;
use talweg_report::format::{count, percent};
use talweg_report::{Summarize, Summary};
use talweg_session::{BadOption, ModelRef, Session, Sink, needs};
use talweg_text::{
    Encoding, FileKind, Input, LineReader, WordPair, check_outputs, format_extension,
};

use super::word_map;
use crate::{Agreement, LanguageModel, LmError, Result, Space};

#[derive(Args, Clone, Debug, Default)]
pub struct SpaceOptions {
    /// The network
    #[arg(short, long)]
    pub model: ModelRef<LanguageModel>,
    /// Which of a word's two vectors to take
    #[arg(long, default_value = "context")]
    pub space: Space,
}

#[derive(Args, Clone, Debug, Default)]
pub struct VectorsOptions {
    #[command(flatten)]
    pub source: SpaceOptions,
    /// Where to write them. A name that ends in .gz, .xz or .zst is compressed
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Write the binary format [default: if the name ends in .bin]
    #[arg(long)]
    pub binary: bool,
    /// Write an HTML report with a map of the frequent words, and the class tree
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
}

#[derive(Args, Clone, Debug, Default)]
pub struct NeighborsOptions {
    #[command(flatten)]
    pub source: SpaceOptions,
    /// The words to look up
    #[arg(required = true, value_name = "WORD")]
    pub words: Vec<String>,
    /// How many neighbours to list for each; 0 lists them all [default: 10]
    #[arg(long, value_name = "K")]
    pub top: Option<usize>,
}

#[derive(Args, Clone, Debug, Default)]
pub struct SimilarityOptions {
    #[command(flatten)]
    pub source: SpaceOptions,
    /// Files with two words and a rating on each line
    #[arg(required = true, value_name = "PAIRS")]
    pub pairs: Vec<Input>,
    /// The text's encoding
    #[arg(long, default_value = "utf-8", value_name = "NAME")]
    pub encoding: Encoding,
}

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct WrittenVectors {
    pub words: usize,
    pub dimensions: usize,
    pub space: Space,
    #[serde(skip)]
    pub path: Option<PathBuf>,
}

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Neighbor {
    pub query: String,
    pub word: String,
    /// The cosine.
    pub similarity: f32,
}

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Similarity {
    pub file: String,
    #[serde(flatten)]
    pub agreement: Agreement,
}

pub fn vectors(options: &VectorsOptions, session: &Session) -> Result<WrittenVectors> {
    let VectorsOptions { source, output, binary, report } = options;
    needs(("--binary", *binary), ("--output", output.is_some()))?;
    let outputs = [(output, FileKind::Vectors), (report, FileKind::Report)];
    let outputs: Vec<_> =
        outputs.iter().filter_map(|&(path, kind)| Some((path.as_deref()?, kind))).collect();
    if outputs.is_empty() {
        return Err(BadOption("give --output, --report or both".into()).into());
    }
    check_outputs(&outputs, &[&source.model.path])?;

    let model = source.model.open_with(LanguageModel::open)?;
    let space = model.space(source.space)?;
    if let Some(path) = report {
        word_map::report(&session.engine, (&source.model.path, &model), &space)?
            .save(path, &session.warnings())?;
    }
    let vectors = space.vectors();
    if let Some(path) = output {
        vectors.write(path, *binary || format_extension(path) == "bin")?;
    }
    let (words, dimensions) = (vectors.words.len(), vectors.dimensions);
    Ok(WrittenVectors { words, dimensions, space: source.space, path: output.clone() })
}

/// The words that have a vector are answered, before any other is refused.
pub fn neighbors(options: &NeighborsOptions, _: &Session, sink: Sink<Neighbor>) -> Result<()> {
    let model = options.source.model.open_with(LanguageModel::open)?;
    let (space, mut unknown) = (model.space(options.source.space)?, Vec::new());
    let top = options.top.map_or(10, |top| if top == 0 { usize::MAX } else { top });

    for query in &options.words {
        let Some(found) = space.neighbors(query) else {
            unknown.push(format!("{query:?}"));
            continue;
        };
        for (word, similarity) in found.into_iter().take(top) {
            sink(Neighbor { query: query.clone(), word: word.into(), similarity })?;
        }
    }
    if unknown.is_empty() { Ok(()) } else { Err(LmError::NoVector(unknown.join(", "))) }
}

pub fn similarity(options: &SimilarityOptions, _: &Session) -> Result<Vec<Similarity>> {
    let read = |input| WordPair::read_all(LineReader::open(input, options.encoding)?);
    let files = options.pairs.iter().map(read).collect::<Result<Vec<_>, _>>()?;
    let model = options.source.model.open_with(LanguageModel::open)?;
    let space = model.space(options.source.space)?;

    let files = options.pairs.iter().map(Input::to_string).zip(files);
    Ok(files.map(|(file, pairs)| Similarity { file, agreement: space.agreement(&pairs) }).collect())
}

impl Summarize for WrittenVectors {
    fn summary(&self) -> Summary {
        let mut rows =
            vec![("vectors", format!("{} of {} numbers", count(self.words), self.dimensions))];
        rows.extend(self.path.iter().map(|path| ("saved as", path.display().to_string())));
        rows.into()
    }
}

impl Summarize for Similarity {
    fn summary(&self) -> Summary {
        let Agreement { pairs, covered, coverage, spearman } = self.agreement;
        let spearman =
            spearman.map_or("none: too few pairs are covered".into(), |own| format!("{own:.3}"));
        let coverage =
            format!("{} of {} pairs ({})", count(covered), count(pairs), percent(coverage));
        vec![("file", self.file.clone()), ("Spearman", spearman), ("coverage", coverage)].into()
    }
}
