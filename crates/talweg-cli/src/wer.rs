//! The `wer` commands.

mod charts;
mod eval;
mod flags;
pub mod model;
mod predict;
mod probe;
mod score;
mod train;

use std::num::NonZeroUsize;

use clap::Subcommand;
use talweg_metrics::has_joined_words;

use crate::console::{Console, Notes};
use crate::error::CliError;

#[derive(Subcommand)]
pub enum Command {
    Score(score::Score),
    Train(Box<train::Train>),
    Predict(predict::Predict),
    Eval(eval::Eval),
    Probe(probe::Probe),
}

pub fn warn_of_joined_words<'a>(notes: Notes, texts: impl IntoIterator<Item = &'a String>) {
    if let Some(text) = texts.into_iter().find(|text| has_joined_words(text)) {
        let start: String = text.chars().take(60).collect();
        notes.warn(format_args!(
            "a lone tab or no-break space does not split words, as in jiwer, unless you add --normalize. \
             There is one in the text that starts {start:?}"
        ));
    }
}

impl Command {
    pub fn run(self, threads: Option<NonZeroUsize>, console: &mut Console) -> Result<(), CliError> {
        match self {
            Self::Score(score) => score.run(console),
            Self::Train(train) => train.run(threads, console),
            Self::Predict(predict) => predict.run(threads, console),
            Self::Eval(eval) => eval.run(threads, console),
            Self::Probe(probe) => probe.run(threads, console),
        }
    }
}
