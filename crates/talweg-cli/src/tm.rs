//! The `tm` commands, and what they share.

mod score;
mod train;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use talweg_tm::{PairFiles, TranslationModel, Units};

use crate::console::Console;
use crate::error::CliError;
use crate::flags::{EncodingFlag, OnErrorFlag};
use crate::format::count;
use crate::lm::model::{facts_rows, tokenizer_row};

#[derive(Subcommand)]
pub enum Command {
    Train(Box<train::Train>),
    /// Measure a translation model's perplexity on sentence pairs
    #[command(
        after_help = "Example:\n  talweg tm eval -m tm.talweg --source test.en --target test.fr"
    )]
    Eval(score::Scoring),
    /// Score each sentence pair, to rank those of a noisy corpus
    ///
    /// Prints a line for each: its fit, log10 probability, tokens and OOVs, separated by tabs. The
    /// higher the fit, the more the target looks like a translation of the source.
    #[command(
        after_help = "Example:\n  talweg tm score -m tm.talweg --source crawl.en --target crawl.fr"
    )]
    Score(score::Scoring),
}

impl Command {
    pub fn run(self, threads: Option<NonZeroUsize>, console: &mut Console) -> Result<(), CliError> {
        match self {
            Self::Train(train) => train.run(threads, console),
            Self::Eval(scoring) => scoring.evaluate(threads, console),
            Self::Score(scoring) => scoring.score(threads, console),
        }
    }
}

#[derive(Args)]
struct PairFlags {
    /// The sentences to translate, one on each line: a file (plain, gzip, xz or zstd), or -
    #[arg(long, value_name = "TEXT")]
    source: PathBuf,
    /// Their translations, line by line
    #[arg(long, value_name = "TEXT")]
    target: PathBuf,
    /// Their word alignments, such as 0-0 1-2, line by line [default: the model's own]
    #[arg(long, value_name = "LINKS")]
    alignment: Option<PathBuf>,
    /// Each link names its target word first
    #[arg(long)]
    swap_alignment: bool,
    #[command(flatten)]
    encoding: EncodingFlag,
    #[command(flatten)]
    on_error: OnErrorFlag,
}

impl PairFlags {
    fn files(&self) -> PairFiles {
        let (source, target, alignment) =
            (self.source.clone(), self.target.clone(), self.alignment.clone());
        PairFiles { source, target, alignment, is_swapped: self.swap_alignment }
    }
}

pub fn model_rows(model: &TranslationModel) -> Vec<(&'static str, String)> {
    let (settings, network) = (&model.settings, model.network.describe());
    let units = match settings.units {
        Units::Word => "words",
        Units::Phrase => "phrases",
        Units::Tuple => "tuples",
    };
    let own = vec![
        ("vocabulary", format!("{} {units}", count(network.vocabulary_size))),
        tokenizer_row(settings.tokenizer),
        ("pairs", count(settings.pairs)),
    ];
    [own, facts_rows(&network.facts, units)].concat()
}
