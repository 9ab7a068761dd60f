use std::fmt;
use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;

use clap::Args;
use serde::Serialize;
use talweg_lm::{LineScore, WordScore};

use super::{ReachFlag, Scoring};
use crate::console::Console;
use crate::error::CliError;
use crate::format::printable;

/// Score each line of a text
///
/// Prints a line for each: log10 probability, perplexity, tokens and OOVs, separated by tabs.
#[derive(Args)]
#[command(after_help = "Example:\n  talweg lm score -m model.talweg sentences.txt --json")]
pub struct Score {
    #[command(flatten)]
    scoring: Scoring,
    #[command(flatten)]
    reach: ReachFlag,
    /// Add each word's log10 probability
    #[arg(long)]
    words: bool,
}

#[derive(Serialize)]
struct Row<'a> {
    /// Given when lines may be skipped, since a row's place no longer tells it.
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u64>,
    log10_prob: f64,
    tokens: u64,
    oovs: u64,
    perplexity: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    words: Option<Vec<WordScore<'a>>>,
}

impl Score {
    pub fn run(self, threads: Option<NonZeroUsize>, console: &mut Console) -> Result<(), CliError> {
        let mut needs_heading = !console.json && io::stdout().is_terminal();
        let notes = console.notes;
        let print_block = |lines: &[LineScore]| {
            if !lines.is_empty() && std::mem::take(&mut needs_heading) {
                let line = if self.scoring.on_error.skips() { "line\t" } else { "" };
                console.line(format_args!("{line}log10 p\tppl\ttokens\tOOVs"))?;
            }
            for row in lines.iter().map(|line| self.row(line)) {
                if console.json { console.json_line(&row) } else { console.line(row) }?;
            }
            console.flush()
        };
        self.scoring.run((threads, &self.reach), notes, print_block).map(drop)
    }

    fn row<'a>(&self, line: &'a LineScore) -> Row<'a> {
        Row {
            line: self.scoring.on_error.skips().then_some(line.number),
            log10_prob: line.totals.log10_prob,
            tokens: line.totals.tokens,
            oovs: line.totals.oovs,
            perplexity: line.totals.perplexity(),
            words: self.words.then(|| line.words().collect()),
        }
    }
}

impl fmt::Display for Row<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { line, log10_prob, tokens, oovs, perplexity, words } = self;
        if let Some(line) = line {
            write!(out, "{line}\t")?;
        }
        write!(out, "{log10_prob:.3}\t{perplexity:.1}\t{tokens}\t{oovs}")?;
        for (index, word) in words.iter().flatten().enumerate() {
            let (gap, oov) =
                (if index == 0 { '\t' } else { ' ' }, if word.oov { " OOV" } else { "" });
            write!(out, "{gap}{} [{:.2}{oov}]", printable(word.word), word.log10_prob)?;
        }
        Ok(())
    }
}
