//! `lm import` and `lm export`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use talweg_lm::{Engine, LanguageModel, MODEL, Precision, is_arpa_name, open_subwords};
use talweg_text::{FileKind, LineReader, Splitting, Tokenizer, check_outputs, source_name};

use crate::console::Console;
use crate::error::CliError;
use crate::flags::{EncodingFlag, TokenizerFlags};
use crate::lm::model::show_saved;

/// Turn an ARPA file into a model file, which opens at once
///
/// An ARPA file does not say how its text was cut into words. The flags here can.
#[derive(Args)]
#[command(after_help = "Example:\n  talweg lm import 5gram.arpa.gz -o 5gram.talweg")]
#[command(mut_arg("tokenizer", |arg| arg.help("How lines are cut into words [default: at ASCII spaces, with no normalisation, as in KenLM]")))]
pub struct Import {
    /// The ARPA file: plain, gzip, xz, zstd or bzip2
    arpa: PathBuf,
    /// Where to save the model
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    #[command(flatten)]
    tokenizer: TokenizerFlags,
    #[command(flatten)]
    encoding: EncodingFlag,
}

impl Import {
    pub fn run(self, console: &mut Console) -> Result<(), CliError> {
        let TokenizerFlags { words, subwords } = &self.tokenizer;
        let inputs: Vec<_> = subwords.iter().chain([&self.arpa]).map(PathBuf::as_path).collect();
        check_outputs(&[(&self.output, MODEL)], &inputs)?;
        if is_arpa_name(&self.output) {
            return Err(CliError::Usage(
                "the output is no ARPA file, so give it a name such as model.talweg".into(),
            ));
        }
        let subwords = subwords.as_deref().map(open_subwords).transpose()?;
        LineReader::check(&self.arpa)?;
        let model = LanguageModel::open_arpa(&self.arpa, self.encoding.encoding)?;
        let mut model = model.ok_or_else(|| CliError::NotArpa(source_name(&self.arpa)))?;
        let splitting = words.splitting().unwrap_or(Splitting::Ascii);
        model.set_tokenizer(Tokenizer::new(splitting, words.lowercase), subwords);
        model.save(&self.output)?;
        show_saved(console, &self.output, &model)
    }
}

/// Write an n-gram model as an ARPA file
#[derive(Args)]
#[command(after_help = "Example:\n  talweg lm export -m 5gram.talweg -o 5gram.arpa.gz")]
pub struct Export {
    /// The n-gram model
    #[arg(short, long)]
    model: PathBuf,
    /// The ARPA file to write, compressed if its name ends in .gz, .xz, .zst or .bz2
    #[arg(short, long, value_name = "ARPA")]
    output: PathBuf,
}

impl Export {
    pub fn run(self, threads: Option<NonZeroUsize>, console: &mut Console) -> Result<(), CliError> {
        check_outputs(&[(&self.output, FileKind::Arpa)], &[&self.model])?;
        let model = LanguageModel::open(&self.model)?;
        if let Some(warning) =
            model.export(&Engine::new(threads, Precision::Auto)?, &self.output)?
        {
            console.notes.warn(warning);
        }
        show_saved(console, &self.output, &model)
    }
}
