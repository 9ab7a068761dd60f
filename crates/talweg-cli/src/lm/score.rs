use std::fmt;
use std::io::{self, IsTerminal, Write};
use std::num::NonZeroUsize;

use clap::Args;
use rayon::prelude::*;
use serde::Serialize;
use talweg_lm::{LineScore, WordScore};

use super::{ReachFlag, Scoring};
use crate::console::Console;
use crate::error::CliError;
use crate::flags::FastFlag;
use crate::format::printable;

const LINES_PRINTED_AT_ONCE: usize = 256;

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
    #[command(flatten)]
    fast: FastFlag,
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
        let (notes, as_json) = (console.notes, console.json);
        let (mut model, engine, reader) = self.scoring.open(threads)?;
        self.fast.apply(&engine, &mut [(&self.scoring.model, &mut model)])?;
        let print_block = |lines: &[LineScore]| {
            if !lines.is_empty() && std::mem::take(&mut needs_heading) {
                let line = if self.scoring.on_error.skips() { "line\t" } else { "" };
                console.line(format_args!("{line}log10 p\tppl\ttokens\tOOVs"))?;
            }
            let parts = lines.par_chunks(LINES_PRINTED_AT_ONCE).map(|own| self.print(own, as_json));
            for part in engine.install(|| parts.collect::<Vec<_>>()) {
                console.write(&part?)?;
            }
            console.flush()
        };
        self.scoring.run((&model, &engine, reader), &self.reach, notes, print_block).map(drop)
    }

    fn print(&self, lines: &[LineScore], as_json: bool) -> io::Result<Vec<u8>> {
        let mut text = Vec::new();
        for row in lines.iter().map(|line| self.row(line)) {
            if as_json {
                serde_json::to_writer(&mut text, &row)?
            } else {
                write!(text, "{row}")?
            }
            text.push(b'\n');
        }
        Ok(text)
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
