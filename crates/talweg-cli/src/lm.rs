//! The `lm` commands, and what those that score a text share.

mod arpa;
mod eval;
mod filter;
mod mix;
pub mod model;
mod next;
mod score;
mod train;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use talweg_lm::{LanguageModel, LineScore, Totals, Warning};
use talweg_text::{Faults, LineReader, source_name};

use crate::console::{Console, Notes};
use crate::error::CliError;
use crate::flags::{EncodingFlag, OnErrorFlag, PrecisionFlag};

#[derive(Subcommand)]
pub enum Command {
    Train(Box<train::Train>),
    Eval(eval::Eval),
    Score(score::Score),
    Next(next::Next),
    Mix(mix::Mix),
    Filter(filter::Filter),
    Import(arpa::Import),
    Export(arpa::Export),
}

impl Command {
    pub fn run(self, threads: Option<NonZeroUsize>, console: &mut Console) -> Result<(), CliError> {
        match self {
            Self::Train(train) => train.run(threads, console),
            Self::Eval(eval) => eval.run(threads, console),
            Self::Score(score) => score.run(threads, console),
            Self::Next(next) => next.run(threads, console),
            Self::Mix(mix) => mix.run(threads, console),
            Self::Filter(filter) => filter.run(threads, console),
            Self::Import(import) => import.run(console),
            Self::Export(export) => export.run(threads, console),
        }
    }
}

/// A model, and a text to run through it.
#[derive(Args)]
struct Scoring {
    /// The model, or an ARPA file
    #[arg(short, long)]
    model: PathBuf,
    /// The text, a sentence on each line: a file (plain, gzip, xz or zstd), or - for standard input
    text: PathBuf,
    #[command(flatten)]
    encoding: EncodingFlag,
    #[command(flatten)]
    on_error: OnErrorFlag,
    #[command(flatten)]
    precision: PrecisionFlag,
}

struct Scored {
    totals: Totals,
    skipped_lines: u64,
    has_subwords: bool,
}

impl Scoring {
    fn run(
        &self,
        threads: Option<NonZeroUsize>,
        notes: Notes,
        each_block: impl FnMut(&[LineScore]) -> Result<(), CliError>,
    ) -> Result<Scored, CliError> {
        LineReader::check(&self.text)?;
        let model = LanguageModel::open(&self.model)?;
        let engine = self.precision.engine(threads)?;
        let reader = LineReader::open(&self.text, self.encoding.encoding)?;
        let mut faults = self.on_error.faults(notes);
        let totals = model.score_lines(&engine, reader, &mut faults, each_block)?;
        warn_after_reading(notes, &self.text, &faults, &totals);
        Ok(Scored { totals, skipped_lines: faults.skipped, has_subwords: model.has_subwords() })
    }
}

fn warn_after_reading(
    notes: Notes,
    text: &Path,
    &Faults { skipped, .. }: &Faults,
    totals: &Totals,
) {
    let name = source_name(text);
    if skipped > 0 {
        let lines = if skipped == 1 { "line" } else { "lines" };
        notes.warn(format_args!("skipped {skipped} {lines} of {name} that could not be read"));
    }
    if let Some(warning) = Warning::about_unknown_words(&name, totals.oovs, totals.tokens) {
        notes.warn(warning);
    }
}
