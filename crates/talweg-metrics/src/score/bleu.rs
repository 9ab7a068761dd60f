//! `bleu score`.

use clap::ValueEnum;
use serde::Serialize;
use talweg_report::format::count;
use talweg_report::{Summarize, Summary};
use talweg_session::Session;
use talweg_text::{Input, Paired, Pairing};

use super::{MetricsError, read, warn_of_decomposed};
use crate::{Bleu, BleuReferences, BleuTokenizer};

#[derive(clap::Args, Clone, Debug, Default)]
pub struct BleuOptions {
    /// One or more files of references: a sentence on each line, or records
    #[arg(required = true, value_name = "REF")]
    pub references: Vec<Input>,
    /// The translations
    #[arg(value_name = "HYP")]
    pub hypothesis: Input,
    /// How sentences are cut into tokens [default: 13a, or zh for Chinese without spaces]
    #[arg(long)]
    pub tokenize: Option<BleuTokenizer>,
    /// Ignore case
    #[arg(long)]
    pub lowercase: bool,
    #[command(flatten)]
    pub pairing: Pairing,
}

#[derive(Clone, Debug, Serialize)]
pub struct BleuScore {
    #[serde(flatten)]
    pub bleu: Bleu,
    /// The one that was given or chosen.
    pub tokenize: BleuTokenizer,
}

pub fn score_bleu(options: &BleuOptions, session: &Session) -> Result<BleuScore, MetricsError> {
    let Paired { hypotheses, references, .. } =
        read(&options.pairing, &options.references, Some(&options.hypothesis), &[])?;
    warn_of_decomposed(session, [&references[0], &hypotheses]);
    let tokenize = match options.tokenize {
        Some(tokenizer) => tokenizer,
        None => BleuTokenizer::for_references(&references[0], BleuTokenizer::Wmt13a)?,
    };

    let split = |text: &String| {
        tokenize.split(&if options.lowercase { text.to_lowercase() } else { text.clone() })
    };
    let tally = |(index, hypothesis)| {
        let references: Vec<_> =
            references.iter().map(|texts: &Vec<String>| split(&texts[index])).collect();
        BleuReferences::new(&references).tally(&split(hypothesis))
    };
    let bleu = Bleu::of(&hypotheses.iter().enumerate().map(tally).sum());
    Ok(BleuScore { bleu, tokenize })
}

impl Summarize for BleuScore {
    fn summary(&self) -> Summary {
        let Self { bleu, tokenize } = self;
        let (length, against) = (count(bleu.hypothesis_length), count(bleu.reference_length));
        let tokenizer = tokenize.to_possible_value().unwrap_or_default();
        Summary::from(vec![
            ("BLEU", format!("{:.2}", bleu.bleu)),
            ("precisions", bleu.precisions.map(|precision| format!("{precision:.1}")).join(" / ")),
            ("brevity penalty", format!("{:.3}", bleu.brevity_penalty)),
            ("length", format!("{length}, against {against} in the references")),
            ("tokenizer", tokenizer.get_name().into()),
        ])
    }
}
