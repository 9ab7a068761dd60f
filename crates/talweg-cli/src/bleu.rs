//! The `bleu` commands.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use talweg_metrics::{Bleu, BleuReferences, BleuTokenizer};
use talweg_text::{Layout, LineReader, TextError, Transcripts};

use crate::console::Console;
use crate::error::CliError;
use crate::flags::{BleuTokenizerName, EncodingFlag, check_one_stdin};
use crate::format::count;

#[derive(Subcommand)]
pub enum Command {
    Score(Score),
}

/// Measure the BLEU of translations, as sacreBLEU does
#[derive(Args)]
#[command(after_help = "Example:\n  talweg bleu score ref.txt hyp.txt")]
pub struct Score {
    /// One or more files of references, a sentence on each line
    #[arg(required = true, value_name = "REF")]
    references: Vec<PathBuf>,
    /// The translations
    #[arg(value_name = "HYP")]
    hypothesis: PathBuf,
    /// How sentences are cut into tokens
    #[arg(long, value_enum, default_value = "13a")]
    tokenize: BleuTokenizerName,
    /// Ignore case
    #[arg(long)]
    lowercase: bool,
    #[command(flatten)]
    encoding: EncodingFlag,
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
        check_one_stdin(
            &self
                .references
                .iter()
                .chain([&self.hypothesis])
                .map(PathBuf::as_path)
                .collect::<Vec<_>>(),
        )?;
        let read = |path: &PathBuf| -> Result<_, TextError> {
            let [texts] = Transcripts::read(
                LineReader::open(path, self.encoding.encoding)?,
                Layout::Lines,
                [&["text"]],
            )?;
            Ok(texts)
        };
        let Transcripts { name, texts: hypotheses, .. } = read(&self.hypothesis)?;
        let references = self
            .references
            .iter()
            .map(|path| read(path)?.paired_with(&name, hypotheses.len(), None));
        let references = references.collect::<Result<Vec<_>, _>>()?;
        if hypotheses.is_empty() {
            return Err(CliError::NothingToScore(name));
        }
        let tokenizer = BleuTokenizer::from(self.tokenize);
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
        ];
        console.record(&bleu, &rows)
    }
}
