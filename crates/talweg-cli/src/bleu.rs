//! The `bleu` commands.

use clap::Subcommand;
use talweg::Session;
use talweg::metrics::{self, BleuOptions};

use crate::console::Console;
use crate::error::CliError;

#[derive(Subcommand)]
pub enum Command {
    /// Measure the BLEU of translations, as sacreBLEU does
    #[command(after_help = "Example:\n  talweg bleu score ref.txt hyp.txt")]
    Score(BleuOptions),
}

impl Command {
    pub fn run(self, session: &Session, console: &mut Console) -> Result<(), CliError> {
        let Self::Score(options) = self;
        console.summary(&metrics::bleu(&options, session)?)
    }
}
