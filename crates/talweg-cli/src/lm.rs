//! The `lm` commands, and what those that score a text share.

mod arpa;
mod eval;
mod filter;
mod influence;
mod mix;
pub mod model;
mod next;
mod quantize;
mod score;
mod spaces;
pub mod train;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use talweg_lm::{Engine, LanguageModel, Reach, Totals, Warning};
use talweg_text::{DocumentReader, Faults, source_name};

use crate::console::{Console, Notes};
use crate::error::CliError;
use crate::flags::{FormatFlags, OnErrorFlag, PrecisionFlag};

#[derive(Subcommand)]
pub enum Command {
    Train(Box<train::Train>),
    Eval(eval::Eval),
    Score(score::Score),
    Next(next::Next),
    Mix(mix::Mix),
    Filter(filter::Filter),
    Vectors(spaces::Vectors),
    #[command(alias = "neighbours")]
    Neighbors(spaces::Neighbors),
    Similarity(spaces::Similarity),
    Influence(influence::Influence),
    #[command(alias = "quantise")]
    Quantize(quantize::Quantize),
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
            Self::Vectors(vectors) => vectors.run(threads, console),
            Self::Neighbors(neighbors) => neighbors.run(console),
            Self::Similarity(similarity) => similarity.run(console),
            Self::Influence(influence) => influence.run(threads, console),
            Self::Quantize(quantize) => quantize.run(threads, console),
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
    /// The text, as lines, JSON Lines, CSV or TSV: a file, a folder, or - for standard input
    text: PathBuf,
    #[command(flatten)]
    format: FormatFlags,
    #[command(flatten)]
    on_error: OnErrorFlag,
    #[command(flatten)]
    precision: PrecisionFlag,
}

#[derive(Args)]
struct ReachFlag {
    /// Read on from the lines before, back to an empty one. The model must have been trained so
    #[arg(long)]
    across_lines: bool,
}

impl ReachFlag {
    fn reach(&self) -> Reach {
        if self.across_lines { Reach::Document } else { Reach::Line }
    }
}

impl Scoring {
    fn open(
        &self,
        threads: Option<NonZeroUsize>,
    ) -> Result<(LanguageModel, Engine, DocumentReader), CliError> {
        DocumentReader::check(&self.text)?;
        let (model, engine) = (LanguageModel::open(&self.model)?, self.precision.engine(threads)?);
        Ok((model, engine, self.reader()?))
    }

    fn reader(&self) -> Result<DocumentReader, CliError> {
        Ok(DocumentReader::open(&self.text, &self.format.format())?)
    }
}

fn warn_after_reading(notes: Notes, text: &Path, faults: &Faults, totals: &Totals) {
    warn_of_untidy_text(notes, text, faults, totals);
    if let Some(warning) =
        Warning::about_unknown_words(&source_name(text), totals.oovs, totals.tokens)
    {
        notes.warn(warning);
    }
}

fn warn_of_untidy_text(notes: Notes, text: &Path, faults: &Faults, totals: &Totals) {
    warn_of_skipped_lines(notes, text, faults);
    if totals.untidy_lines > 0 {
        notes.warn(format_args!(
            "{} has no-break spaces or decomposed accents, which an ARPA model does not normalise, as \
             in KenLM. `lm import --tokenizer whitespace` makes a model that does",
            source_name(text)
        ));
    }
}

fn warn_of_skipped_lines(notes: Notes, text: &Path, &Faults { skipped, .. }: &Faults) {
    if skipped > 0 {
        let (lines, name) = (if skipped == 1 { "line" } else { "lines" }, source_name(text));
        notes.warn(format_args!("skipped {skipped} {lines} of {name} that could not be read"));
    }
}
