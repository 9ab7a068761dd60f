//! What `lm filter` is told.

use std::str::FromStr;

use clap::Args;
use talweg_session::{BadOption, ModelRef, needs, within};
use talweg_text::{Input, OnError, TextFormat};

use crate::LanguageModel;

/// A document must meet all the bounds that are given.
#[derive(Args, Clone, Debug, Default)]
#[command(about = None, long_about = None)]
pub struct FilterOptions {
    /// The model of good text, or an ARPA file
    #[arg(short, long)]
    pub model: ModelRef<LanguageModel>,
    /// The documents, as lines, JSON Lines, CSV or TSV: a file, a folder, or - for standard input
    #[arg(value_name = "DOCS")]
    pub documents: Input,
    /// Keep documents whose perplexity is at most this
    #[arg(long, value_name = "X")]
    pub max_perplexity: Option<f32>,
    /// Keep documents whose perplexity is at least this; very low ones are often boilerplate
    #[arg(long, value_name = "X")]
    pub min_perplexity: Option<f32>,
    /// Keep this percentage of the documents, the best ones
    #[arg(long, value_name = "PERCENT")]
    pub keep: Option<Percent>,
    /// Keep documents with at most this percentage of tokens out of vocabulary
    #[arg(long, value_name = "PERCENT")]
    pub max_oovs: Option<Percent>,
    /// A model of general text. --keep then ranks by cross-entropy difference (Moore-Lewis)
    #[arg(long, value_name = "MODEL")]
    pub against: Option<ModelRef<LanguageModel>>,
    /// Keep documents whose cross-entropy difference is at most this, such as 0
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    pub max_difference: Option<f32>,
    /// Put this before the names of the fields that are added to a record, such as new_
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    pub prefix: String,
    #[command(flatten)]
    pub format: TextFormat,
    /// What to do at a line that cannot be read
    #[arg(long, default_value = "stop")]
    pub on_error: OnError,
    /// Score several times as fast, and less exactly. Needs a model of `lm train --self-normalize`
    #[arg(long)]
    pub fast: bool,
}

/// From 0 to 100.
#[derive(Clone, Copy, Debug)]
pub struct Percent(pub f64);

impl FromStr for Percent {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim_end_matches('%').trim_end().parse::<f64>() {
            Ok(bare) if 0.0 < bare && bare < 1.0 && !text.ends_with('%') => Err(format!(
                "this may be a share or a percentage. Write {}% or {text}%",
                (100.0 * bare) as f32
            )),
            Ok(percent) => Ok(Self(percent)),
            Err(_) => Err("write a percentage from 0 to 100, such as 30 or 0.5%".into()),
        }
    }
}

impl FilterOptions {
    pub(super) fn check(&self) -> Result<(), BadOption> {
        within("--keep, in percent,", self.keep.map(|own| own.0), 0.0..=100.0)?;
        within("--max-oovs, in percent,", self.max_oovs.map(|own| own.0), 0.0..=100.0)?;
        let difference = ("--max-difference", self.max_difference.is_some());
        needs(difference, ("--against", self.against.is_some()))?;

        let bounds = [
            ("--max-perplexity", self.max_perplexity),
            ("--min-perplexity", self.min_perplexity),
            ("--max-difference", self.max_difference),
        ];
        if let Some((option, _)) = bounds.iter().find(|bound| bound.1.is_some_and(f32::is_nan)) {
            return Err(BadOption(format!("{option} must be a number")));
        }
        if self.min_perplexity.zip(self.max_perplexity).is_some_and(|(least, most)| least > most) {
            return Err(BadOption("--min-perplexity is above --max-perplexity".into()));
        }
        Ok(())
    }
}
