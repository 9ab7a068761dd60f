use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use talweg_lm::LanguageModel;

use crate::console::Console;
use crate::error::CliError;
use crate::flags::PrecisionFlag;
use crate::format::printable;

/// List the likeliest next words
#[derive(Args)]
#[command(after_help = "Example:\n  talweg lm next -m model.talweg \"she opened the\" --top 5")]
pub struct Next {
    /// The model, or an ARPA file
    #[arg(short, long)]
    model: PathBuf,
    /// The start of a sentence [default: none, for its first word]
    words: Vec<String>,
    /// How many words to list; 0 lists them all
    #[arg(long, default_value_t = 10, value_name = "K")]
    top: usize,
    #[command(flatten)]
    precision: PrecisionFlag,
}

impl Next {
    pub fn run(self, threads: Option<NonZeroUsize>, console: &mut Console) -> Result<(), CliError> {
        let model = LanguageModel::open(&self.model)?;
        let engine = self.precision.engine(threads)?;
        let (words, unknown) = model.next_words(&engine, &self.words.join(" "), self.top);
        if !unknown.is_empty() {
            let unknown = unknown.join(" ");
            console.notes.warn(format_args!("out of vocabulary: {}", printable(&unknown)));
        }
        for next in words {
            if console.json {
                console.json_line(&next)?;
            } else if next.prob >= 1e-4 {
                console.line(format_args!("{:.6}\t{}", next.prob, printable(next.word)))?;
            } else {
                console.line(format_args!("{:.3e}\t{}", next.prob, printable(next.word)))?;
            }
        }
        Ok(())
    }
}
