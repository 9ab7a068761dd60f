use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use talweg_lm::{Engine, LanguageModel, MODEL, Precision, is_arpa_name};
use talweg_text::check_outputs;

use super::model::show_saved;
use crate::console::Console;
use crate::error::CliError;

/// Write a compact copy of a network, for deployment
///
/// Its word tables have a byte for each number, which makes it about a quarter of the size.
#[derive(Args)]
#[command(after_help = "Example:\n  talweg lm quantize -m model.talweg -o small.talweg")]
pub struct Quantize {
    /// The network, or a mixture that has one
    #[arg(short, long)]
    model: PathBuf,
    /// Where to save the copy
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
}

impl Quantize {
    pub fn run(self, threads: Option<NonZeroUsize>, console: &mut Console) -> Result<(), CliError> {
        check_outputs(&[(&self.output, MODEL)], &[&self.model])?;
        if is_arpa_name(&self.output) {
            let advice = "the copy is no ARPA file, so give it a name such as small.talweg";
            return Err(CliError::Usage(advice.into()));
        }
        let mut model = LanguageModel::open(&self.model)?;
        model.quantize(&Engine::new(threads, Precision::Auto)?)?;
        model.save(&self.output)?;
        show_saved(console, &self.output, &model)
    }
}
