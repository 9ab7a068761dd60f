use std::fmt;
use std::io::{self, IsTerminal, Write};
use std::num::NonZeroUsize;

use clap::Args;
use rayon::prelude::*;
use serde::Serialize;
use talweg_lm::{LineScore, WordScore};
use talweg_text::{Document, source_name};

use super::{ReachFlag, Scoring, warn_after_reading};
use crate::console::Console;
use crate::error::CliError;
use crate::flags::{FastFlag, PrefixFlag};
use crate::format::{perplexity, printable};

const LINES_PRINTED_AT_ONCE: usize = 256;

/// Score each line or record of a text
///
/// Prints a line for each: log10 probability, perplexity, tokens and OOVs, separated by tabs.
/// With --json, a record keeps its fields.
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
    #[command(flatten)]
    prefix: PrefixFlag,
}

#[derive(Serialize)]
struct Row<'a> {
    /// Given for a folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<&'a str>,
    /// Given then too, and when lines may be skipped, since a row's place no longer tells it.
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u64>,
    log10_prob: f64,
    tokens: u64,
    oovs: u64,
    perplexity: f64,
    spelling_log10_prob: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    words: Option<Vec<WordScore<'a>>>,
}

impl Score {
    pub fn run(self, threads: Option<NonZeroUsize>, console: &mut Console) -> Result<(), CliError> {
        let mut needs_heading = !console.json && io::stdout().is_terminal();
        let (notes, as_json) = (console.notes, console.json);
        let (mut model, engine, reader) = self.scoring.open(threads)?;
        self.fast.apply(&engine, &mut [(&self.scoring.model, &mut model)])?;
        let print_block = |documents: &[Document], scores: &[LineScore]| {
            if let Some(first) = documents.first().filter(|_| needs_heading) {
                let Row { file, line, .. } = self.row(first, &scores[0]);
                let (file, line) = (file.map_or("", |_| "file\t"), line.map_or("", |_| "line\t"));
                console.line(format_args!("{file}{line}log10 p\tppl\ttokens\tOOVs"))?;
                needs_heading = false;
            }
            let parts = documents
                .par_chunks(LINES_PRINTED_AT_ONCE)
                .zip(scores.par_chunks(LINES_PRINTED_AT_ONCE));
            let parts = parts.map(|(documents, scores)| self.print(documents, scores, as_json));
            for part in engine.install(|| parts.collect::<Vec<_>>()) {
                console.write(&part?)?;
            }
            console.flush()
        };
        let (input, mut faults) =
            ((reader, self.reach.reach()), self.scoring.on_error.faults(notes));
        let totals = model.score_each(&engine, input, &mut faults, print_block)?;
        warn_after_reading(notes, &self.scoring.text, &faults, &totals);
        Ok(())
    }

    fn print(
        &self,
        documents: &[Document],
        scores: &[LineScore],
        as_json: bool,
    ) -> Result<Vec<u8>, CliError> {
        let mut text = Vec::new();
        for (document, score) in documents.iter().zip(scores) {
            let row = self.row(document, score);
            match &document.record {
                _ if !as_json => write!(text, "{row}"),
                None => serde_json::to_writer(&mut text, &row).map_err(io::Error::from),
                Some(record) => {
                    let name =
                        row.file.map_or_else(|| source_name(&self.scoring.text), String::from);
                    let record = self.prefix.extended(record.clone(), &name, &row)?;
                    serde_json::to_writer(&mut text, &record).map_err(io::Error::from)
                }
            }?;
            text.push(b'\n');
        }
        Ok(text)
    }

    fn row<'a>(&self, document: &'a Document, score: &'a LineScore) -> Row<'a> {
        let (file, totals) = (document.file.as_deref(), score.totals);
        Row {
            file,
            line: (file.is_some() || self.scoring.on_error.skips()).then_some(document.line),
            log10_prob: totals.log10_prob(),
            tokens: totals.tokens,
            oovs: totals.oovs,
            perplexity: totals.perplexity(),
            spelling_log10_prob: totals.spelling_log10_prob,
            words: self.words.then(|| score.words().collect()),
        }
    }
}

impl fmt::Display for Row<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { file, line, log10_prob, tokens, oovs, words, .. } = self;
        if let Some(file) = file {
            write!(out, "{}\t", printable(file))?;
        }
        if let Some(line) = line {
            write!(out, "{line}\t")?;
        }
        write!(out, "{log10_prob:.3}\t{}\t{tokens}\t{oovs}", perplexity(self.perplexity, 1))?;
        for (index, word) in words.iter().flatten().enumerate() {
            let (gap, oov) =
                (if index == 0 { '\t' } else { ' ' }, if word.oov { " OOV" } else { "" });
            write!(out, "{gap}{} [{:.2}{oov}]", printable(word.word), word.log10_prob)?;
        }
        Ok(())
    }
}
