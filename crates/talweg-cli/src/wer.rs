//! The `wer` commands.

mod score;

use clap::Subcommand;
use talweg_metrics::has_joined_words;

use crate::console::{Console, Notes};
use crate::error::CliError;

#[derive(Subcommand)]
pub enum Command {
    Score(score::Score),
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
    pub fn run(self, console: &mut Console) -> Result<(), CliError> {
        match self {
            Self::Score(score) => score.run(console),
        }
    }
}
