//! The `bleu` commands.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use talweg_metrics::{Bleu, BleuReferences, BleuTokenizer};
use talweg_text::Paired;

use crate::console::Console;
use crate::error::CliError;
use crate::flags::BleuTokenizerName;
use crate::format::count;
use crate::pairing::{PairingFlags, warn_of_decomposed};

#[derive(Subcommand)]
pub enum Command {
    Score(Score),
}

/// Measure the BLEU of translations, as sacreBLEU does
#[derive(Args)]
#[command(after_help = "Example:\n  talweg bleu score ref.txt hyp.txt")]
pub struct Score {
    /// One or more files of references: a sentence on each line, or records
    #[arg(required = true, value_name = "REF")]
    references: Vec<PathBuf>,
    /// The translations
    #[arg(value_name = "HYP")]
    hypothesis: PathBuf,
    /// How sentences are cut into tokens [default: 13a, or zh for Chinese without spaces]
    #[arg(long, value_enum)]
    tokenize: Option<BleuTokenizerName>,
    /// Ignore case
    #[arg(long)]
    lowercase: bool,
    #[command(flatten)]
    pairing: PairingFlags,
}

#[derive(serde::Serialize)]
struct Report {
    #[serde(flatten)]
    bleu: Bleu,
    tokenize: BleuTokenizer,
}

impl Command {
    pub fn run(self, console: &mut Console) -> Result<(), CliError> {
        match self {
            Self::Score(score) => score.run(console),
        }
    }
}

impl Score {
    fn run(self, console: &mut Console) -> Result<(), CliError> {
        let Paired { hypotheses, references, .. } =
            self.pairing.read(&self.references, Some(&self.hypothesis))?;
        warn_of_decomposed(console.notes, [&references[0], &hypotheses]);
        let tokenizer = match self.tokenize {
            Some(name) => name.into(),
            None => BleuTokenizer::for_references(&references[0], BleuTokenizer::Wmt13a)?,
        };
        let split = |text: &String| {
            tokenizer.split(&if self.lowercase { text.to_lowercase() } else { text.clone() })
        };
        let tally = |(index, hypothesis)| {
            let references: Vec<_> =
                references.iter().map(|texts: &Vec<String>| split(&texts[index])).collect();
            BleuReferences::new(&references).tally(&split(hypothesis))
        };
        let bleu = Bleu::of(&hypotheses.iter().enumerate().map(tally).sum());
        let rows = [
            ("BLEU", format!("{:.2}", bleu.bleu)),
            ("precisions", bleu.precisions.map(|precision| format!("{precision:.1}")).join(" / ")),
            ("brevity penalty", format!("{:.3}", bleu.brevity_penalty)),
            (
                "length",
                format!(
                    "{}, against {} in the references",
                    count(bleu.hypothesis_length),
                    count(bleu.reference_length)
                ),
            ),
            ("tokenizer", serde_json::json!(tokenizer).as_str().unwrap_or_default().into()),
        ];
        console.record(&Report { bleu, tokenize: tokenizer }, &rows)
    }
}
