//! The `wer` commands.

mod score;

use clap::Subcommand;

use crate::console::Console;
use crate::error::CliError;

#[derive(Subcommand)]
pub enum Command {
    Score(score::Score),
}

impl Command {
    pub fn run(self, console: &mut Console) -> Result<(), CliError> {
        match self {
            Self::Score(score) => score.run(console),
        }
    }
}
