//! The `read` commands.

mod answer;
mod eval;
mod explain;
mod flags;
pub mod model;
mod train;

use std::num::NonZeroUsize;

use clap::Subcommand;

use crate::console::Console;
use crate::error::CliError;

#[derive(Subcommand)]
pub enum Command {
    Train(Box<train::Train>),
    Answer(answer::Answering),
    Eval(eval::Eval),
    Explain(explain::Explain),
}

impl Command {
    pub fn run(self, threads: Option<NonZeroUsize>, console: &mut Console) -> Result<(), CliError> {
        match self {
            Self::Train(train) => train.run(threads, console),
            Self::Answer(answer) => answer.run(threads, console),
            Self::Eval(eval) => eval.run(threads, console),
            Self::Explain(explain) => explain.run(threads, console),
        }
    }
}
