//! What `lm filter` is told.

use std::fmt::Debug;
use std::path::PathBuf;
use std::str::FromStr;

use clap::Args;
use talweg_session::{BadOption, ModelRef, needs, not_both, within};
use talweg_text::{Input, OnError, TextFormat};

use crate::{CuttingOptions, LanguageModel};

/// A document must meet all the bounds that are given.
#[derive(Args, Clone, Debug, Default)]
#[command(about = None, long_about = None)]
pub struct FilterOptions {
    /// The model of good text, an ARPA file or a KenLM binary. Or a classifier of `read train`
    #[arg(short, long)]
    pub model: ModelRef<LanguageModel>,
    /// The documents, as lines, JSON Lines, CSV, TSV or Parquet: a file, a folder, or - for standard input
    #[arg(value_name = "DOCS")]
    pub documents: Input,
    /// Further files or folders
    #[arg(value_name = "MORE")]
    pub more_documents: Vec<Input>,
    /// A folder that gets a file for each input, and where a run can be started again; or one file, such as kept.jsonl.gz
    #[arg(short, long, value_name = "FOLDER")]
    pub output: Option<PathBuf>,
    /// Write the other documents to this folder or file
    #[arg(long, value_name = "FOLDER")]
    pub dropped: Option<PathBuf>,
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
    /// With a classifier: the label to keep. --keep then ranks by its probability
    #[arg(long, value_name = "NAME")]
    pub label: Option<String>,
    /// Keep documents that have at least this probability of the label, such as 0.5
    #[arg(long, value_name = "X")]
    pub min_probability: Option<f32>,
    /// Add each document's number of tokens
    #[arg(long)]
    pub tokens: bool,
    /// Add each document's bucket, as in CCNet: head for the best 30%, middle up to 60%, or tail
    #[arg(long)]
    pub buckets: bool,
    /// Add buckets whose middle and tail start at these perplexities
    #[arg(long, value_name = "X,X", value_delimiter = ',')]
    pub bucket_limits: Vec<f32>,
    /// Put this before the names of the fields that are added to a record, such as new_
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    pub prefix: String,
    #[command(flatten)]
    pub cutting: CuttingOptions,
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
    /// Whether what becomes of a document depends on the others.
    pub(super) fn ranks(&self) -> bool {
        self.keep.is_some() || self.buckets && self.bucket_limits.is_empty()
    }

    pub(super) fn has_buckets(&self) -> bool {
        self.buckets || !self.bucket_limits.is_empty()
    }

    /// Whether fields are asked for, which a plain line has no place for.
    pub(super) fn needs_records(&self) -> bool {
        self.tokens || self.has_buckets()
    }

    /// All that decides what is written of a document with given scores.
    pub(super) fn choices(&self) -> impl Debug {
        let bounds = (
            self.max_perplexity,
            self.min_perplexity,
            self.keep,
            self.max_oovs,
            self.max_difference,
            self.min_probability,
        );
        (bounds, self.tokens, self.buckets, &self.bucket_limits, &self.prefix)
    }

    pub(super) fn check(&self, is_classifier: bool) -> Result<(), BadOption> {
        within("--min-probability", self.min_probability, 0.0..=1.0)?;
        needs(
            ("--label", self.label.is_some()),
            ("a classifier of `read train` as --model", is_classifier),
        )?;
        needs(
            ("--min-probability", self.min_probability.is_some()),
            ("--label", self.label.is_some() || is_classifier),
        )?;
        let of_language_models = [
            ("--max-perplexity", self.max_perplexity.is_some()),
            ("--min-perplexity", self.min_perplexity.is_some()),
            ("--max-oovs", self.max_oovs.is_some()),
            ("--against", self.against.is_some()),
            ("--buckets", self.has_buckets()),
            ("--subwords", self.cutting.subwords.is_some()),
            ("--preprocess", self.cutting.preprocess.is_some()),
            ("--fast", self.fast),
        ];
        of_language_models
            .into_iter()
            .try_for_each(|option| not_both(option, ("a classifier", is_classifier)))?;

        within("--keep, in percent,", self.keep.map(|own| own.0), 0.0..=100.0)?;
        within("--max-oovs, in percent,", self.max_oovs.map(|own| own.0), 0.0..=100.0)?;
        let difference = ("--max-difference", self.max_difference.is_some());
        needs(difference, ("--against", self.against.is_some()))?;

        if !matches!(self.bucket_limits[..], [] | [_, _]) || !self.bucket_limits.is_sorted() {
            return Err(BadOption(
                "--bucket-limits takes two rising perplexities, such as 340,520".into(),
            ));
        }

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
