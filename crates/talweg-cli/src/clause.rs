//! The `clause` commands.

mod analyze;
mod eval;
mod flags;
pub mod model;
mod quantize;
mod tag;
mod train;

use std::num::NonZeroUsize;

use clap::Subcommand;

use crate::console::Console;
use crate::error::CliError;

#[derive(Subcommand)]
pub enum Command {
    Train(Box<train::Train>),
    Tag(tag::Tag),
    Eval(eval::Eval),
    #[command(alias = "analyse")]
    Analyze(analyze::Analyze),
    Quantize(quantize::Quantize),
}

impl Command {
    pub fn run(self, threads: Option<NonZeroUsize>, console: &mut Console) -> Result<(), CliError> {
        match self {
            Self::Train(train) => train.run(threads, console),
            Self::Tag(tag) => tag.run(threads, console),
            Self::Eval(eval) => eval.run(threads, console),
            Self::Analyze(analyze) => analyze.run(threads, console),
            Self::Quantize(quantize) => quantize.run(console),
        }
    }
}
