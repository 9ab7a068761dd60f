//! The `lm` commands, and the flags that they share.

mod eval;
mod next;
mod progress;
mod score;
mod train;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};
use talweg_lm::{Engine, LanguageModel, LineScore, LmError, OnError, Precision, Totals, Warning};
use talweg_text::{Encoding, LineReader};

use crate::console::{Console, Notes};
use crate::error::CliError;

#[derive(Subcommand)]
pub enum Command {
    Train(Box<train::Train>),
    Eval(eval::Eval),
    Score(score::Score),
    Next(next::Next),
}

impl Command {
    pub fn run(self, threads: Option<NonZeroUsize>, console: &mut Console) -> Result<(), CliError> {
        match self {
            Self::Train(train) => train.run(threads, console),
            Self::Eval(eval) => eval.run(threads, console),
            Self::Score(score) => score.run(threads, console),
            Self::Next(next) => next.run(threads, console),
        }
    }
}

#[derive(Args)]
struct PrecisionFlag {
    /// The precision of matrix products: auto takes bfloat16 where the CPU has it
    #[arg(long, value_enum, default_value = "auto")]
    precision: PrecisionName,
}

#[derive(Clone, Copy, ValueEnum)]
enum PrecisionName {
    Auto,
    F32,
}

impl PrecisionFlag {
    fn engine(&self, threads: Option<NonZeroUsize>) -> Result<Engine, LmError> {
        let precision = match self.precision {
            PrecisionName::Auto => Precision::Auto,
            PrecisionName::F32 => Precision::F32,
        };
        Engine::new(threads, precision)
    }
}

/// A model, and a text to run through it.
#[derive(Args)]
struct Scoring {
    /// The model file
    #[arg(short, long)]
    model: PathBuf,
    /// The text, a sentence on each line: a file (plain, gzip, xz or zstd), or - for standard input
    text: PathBuf,
    /// The text's encoding
    #[arg(long, default_value = "utf-8", value_name = "NAME")]
    encoding: Encoding,
    /// What to do at a line that cannot be read
    #[arg(long, value_enum, default_value = "stop")]
    on_error: OnErrorName,
    #[command(flatten)]
    precision: PrecisionFlag,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum OnErrorName {
    Stop,
    Skip,
}

impl Scoring {
    fn skips(&self) -> bool {
        self.on_error == OnErrorName::Skip
    }

    /// Returns the totals and the number of lines skipped.
    fn run(
        &self,
        threads: Option<NonZeroUsize>,
        notes: Notes,
        each_block: impl FnMut(&[LineScore]) -> Result<(), CliError>,
    ) -> Result<(Totals, u64), CliError> {
        const FAULTS_SHOWN: u64 = 5;
        let model = LanguageModel::open(&self.model)?;
        let engine = self.precision.engine(threads)?;
        let reader = LineReader::open(&self.text, self.encoding).map_err(LmError::from)?;
        let name = reader.name().to_owned();
        let on_error = if self.skips() { OnError::Skip } else { OnError::Stop };
        let mut skipped = 0;
        let totals = model.score_lines(&engine, (reader, on_error), each_block, |fault| {
            skipped += 1;
            if skipped <= FAULTS_SHOWN {
                notes.warn(fault);
            }
        })?;
        if skipped > 0 {
            let lines = if skipped == 1 { "line" } else { "lines" };
            notes.warn(format_args!("skipped {skipped} {lines} of {name} that could not be read"));
        }
        if let Some(warning) = Warning::about_unknown_words(&name, totals.oovs, totals.tokens) {
            notes.warn(warning);
        }
        Ok((totals, skipped))
    }
}
