//! `lm import`, `lm export` and `lm quantize`, which write a model in another form.

use std::path::{Path, PathBuf};

use clap::Args;
use serde::Serialize;
use talweg_report::{Summarize, Summary};
use talweg_session::{BadOption, Session};
use talweg_text::{
    Encoding, FileKind, LineReader, Splitting, Tokenizer, check_outputs, source_name,
};

use crate::lexicon::Cutter;
use crate::{
    Description, LanguageModel, LmError, MODEL, Result, WordOptions, is_arpa_name, open_subwords,
};

#[derive(Args, Clone, Debug, Default)]
pub struct ImportOptions {
    /// The ARPA file: plain, gzip, xz, zstd or bzip2
    pub arpa: PathBuf,
    /// Where to save the model
    #[arg(short, long, value_name = "MODEL")]
    pub output: PathBuf,
    #[command(flatten)]
    pub words: WordOptions,
    /// Cut words into pieces with this Hugging Face tokenizer.json, or as this model does
    #[arg(long, value_name = "FILE")]
    pub subwords: Option<PathBuf>,
    /// The text's encoding
    #[arg(long, default_value = "utf-8", value_name = "NAME")]
    pub encoding: Encoding,
}

#[derive(Args, Clone, Debug, Default)]
pub struct ExportOptions {
    /// The n-gram model
    #[arg(short, long)]
    pub model: PathBuf,
    /// The ARPA file to write, compressed if its name ends in .gz, .xz, .zst or .bz2
    #[arg(short, long, value_name = "ARPA")]
    pub output: PathBuf,
}

#[derive(Args, Clone, Debug, Default)]
pub struct QuantizeOptions {
    /// The network, or a mixture that has one
    #[arg(short, long)]
    pub model: PathBuf,
    /// Where to save the copy
    #[arg(short, long, value_name = "MODEL")]
    pub output: PathBuf,
}

/// A model that has been written.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Saved {
    #[serde(skip)]
    pub path: PathBuf,
    #[serde(flatten)]
    pub description: Description,
}

pub fn import(options: &ImportOptions, _: &Session) -> Result<Saved> {
    let ImportOptions { arpa, output, words, subwords, encoding } = options;
    check_model_output(output, &subwords.iter().chain([arpa]).collect::<Vec<_>>())?;
    let subwords = subwords.as_deref().map(open_subwords).transpose()?;
    LineReader::check(arpa)?;

    let model = LanguageModel::open_arpa(arpa, *encoding)?;
    let mut model = model.ok_or_else(|| LmError::NotArpa(source_name(arpa)))?;
    let splitting = words.tokenizer.unwrap_or(Splitting::Ascii);
    // An ARPA file does not record how its text was cut.
    model.lexicon.cutter =
        Cutter { tokenizer: Tokenizer::new(splitting, words.lowercase), subwords };
    model.save(output)?;
    Ok(Saved { path: output.clone(), description: model.describe() })
}

pub fn export(options: &ExportOptions, session: &Session) -> Result<Saved> {
    let ExportOptions { model, output } = options;
    check_outputs(&[(output, FileKind::Arpa)], &[model])?;
    let model = LanguageModel::open(model)?;
    if let Some(warning) = model.export(&session.engine, output)? {
        session.warn(warning);
    }
    Ok(Saved { path: output.clone(), description: model.describe() })
}

pub fn quantize(options: &QuantizeOptions, session: &Session) -> Result<Saved> {
    let QuantizeOptions { model, output } = options;
    check_model_output(output, &[model])?;
    let mut model = LanguageModel::open(model)?;
    model.quantize(&session.engine)?;
    model.save(output)?;
    Ok(Saved { path: output.clone(), description: model.describe() })
}

fn check_model_output(output: &Path, inputs: &[&PathBuf]) -> Result<()> {
    check_outputs(&[(output, MODEL)], inputs)?;
    if is_arpa_name(output) {
        let advice = "the output is no ARPA file, so give it a name such as model.talweg";
        return Err(BadOption(advice.into()).into());
    }
    Ok(())
}

impl Summarize for Saved {
    fn summary(&self) -> Summary {
        [vec![("model", self.path.display().to_string())], self.description.rows()].concat().into()
    }
}
