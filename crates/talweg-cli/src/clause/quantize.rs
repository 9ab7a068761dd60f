use std::path::PathBuf;

use clap::Args;
use talweg_clause::Tagger;
use talweg_text::{FileKind, check_outputs};

use crate::console::Console;
use crate::error::CliError;
use crate::info;

/// Write a compact copy of a model, for deployment
///
/// Its weights have a byte for each number, which makes it about a quarter of the size.
#[derive(Args)]
#[command(after_help = "Example:\n  talweg clause quantize -m clause.talweg -o small.talweg")]
pub struct Quantize {
    /// The model
    #[arg(short, long)]
    model: PathBuf,
    /// Where to save the copy
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
}

impl Quantize {
    pub fn run(self, console: &mut Console) -> Result<(), CliError> {
        check_outputs(&[(&self.output, FileKind::Model(talweg_clause::KIND))], &[&self.model])?;
        console.models.open::<Tagger>(&self.model)?.save(&self.output, true)?;
        info::Info::of(self.output).run(console)
    }
}
