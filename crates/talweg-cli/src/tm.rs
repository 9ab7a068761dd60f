//! The `tm` commands.

use clap::Subcommand;
use talweg::Session;
use talweg::tm::{self, ScoredPair};

use crate::console::Console;
use crate::error::CliError;

#[derive(Subcommand)]
pub enum Command {
    /// Train a translation model on sentence pairs, for rescoring and for ranking pairs
    ///
    /// It scores translations, and writes none. Without --alignment, it learns to align the words too.
    #[command(
        after_help = "Example:\n  talweg tm train --source train.en --target train.fr -o tm.talweg --time-limit 5m"
    )]
    Train(Box<tm::TrainOptions>),

    /// Measure a translation model's perplexity on sentence pairs
    #[command(
        after_help = "Example:\n  talweg tm eval -m tm.talweg --source test.en --target test.fr"
    )]
    Eval(tm::ScoreOptions),

    /// Score each sentence pair, to rank those of a noisy corpus
    ///
    /// Prints a line for each: its fit, log10 probability, tokens and OOVs, separated by tabs. The
    /// higher the fit, the more the target looks like a translation of the source.
    #[command(
        after_help = "Example:\n  talweg tm score -m tm.talweg --source crawl.en --target crawl.fr"
    )]
    Score(tm::ScoreOptions),
}

impl Command {
    pub fn run(self, session: &Session, console: &mut Console) -> Result<(), CliError> {
        match self {
            Self::Train(options) => console.train(|| tm::train(&options, session)),
            Self::Eval(options) => console.summary(&tm::evaluate(&options, session)?),
            Self::Score(options) => {
                console.each(|sink| tm::score(&options, session, sink), print_pair)
            }
        }
    }
}

fn print_pair(console: &mut Console, pair: ScoredPair) -> Result<(), CliError> {
    if console.json {
        return console.json_line(&pair);
    }
    let ScoredPair { line, fit, log10_prob, tokens, oovs, .. } = pair;
    console.heading(format_args!("{}fit\tlog10 p\ttokens\tOOVs", line.map_or("", |_| "line\t")))?;
    let line = line.map(|line| format!("{line}\t")).unwrap_or_default();
    console.line(format_args!("{line}{fit:.3}\t{log10_prob:.3}\t{tokens}\t{oovs}"))
}
