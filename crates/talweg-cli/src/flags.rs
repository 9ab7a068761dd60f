//! Flags that several commands share.

use std::io::{self, IsTerminal};
use std::num::{NonZeroUsize, ParseIntError};
use std::path::{Path, PathBuf};

use clap::{Args, ColorChoice, ValueEnum};
use serde::Serialize;
use talweg_lm::{Engine, LanguageModel, Precision};
use talweg_metrics::BleuTokenizer;
use talweg_text::{
    BlankReferences, Encoding, Faults, FileKind, Layout, OnError, Output, Record, Splitting,
    TextError, TextFormat,
};

use crate::console::Notes;
use crate::error::CliError;
use crate::format::count;

#[derive(Args)]
pub struct PrecisionFlag {
    /// The precision of matrix products: auto takes bfloat16 and bytes where they are faster
    #[arg(long, value_enum, default_value = "auto")]
    precision: PrecisionName,
}

#[derive(Clone, Copy, ValueEnum)]
enum PrecisionName {
    Auto,
    F32,
}

impl PrecisionFlag {
    pub fn engine(&self, threads: Option<NonZeroUsize>) -> Result<Engine, CliError> {
        let precision = match self.precision {
            PrecisionName::Auto => Precision::Auto,
            PrecisionName::F32 => Precision::F32,
        };
        Ok(Engine::new(threads, precision)?)
    }
}

#[derive(Args)]
pub struct FastFlag {
    /// Score several times as fast, and less exactly. Needs a model of `lm train --self-normalize`
    #[arg(long)]
    fast: bool,
}

impl FastFlag {
    pub fn apply(
        &self,
        engine: &Engine,
        models: &mut [(&Path, &mut LanguageModel)],
    ) -> Result<(), CliError> {
        if self.fast && models.is_empty() {
            return Err(CliError::Usage("--fast needs a language model, as -m".into()));
        }
        Ok(if self.fast { LanguageModel::make_fast(engine, models) } else { Ok(()) }?)
    }
}

#[derive(Args)]
pub struct ColorFlag {
    /// Whether to print in colour
    #[arg(long, value_name = "WHEN", default_value = "auto", alias = "colour")]
    color: ColorChoice,
}

impl ColorFlag {
    pub fn is_on(&self) -> bool {
        match self.color {
            ColorChoice::Auto => {
                io::stdout().is_terminal()
                    && std::env::var_os("NO_COLOR").is_none_or(|set| set.is_empty())
            }
            choice => choice == ColorChoice::Always,
        }
    }
}

#[derive(Args)]
pub struct EncodingFlag {
    /// The text's encoding
    #[arg(long, default_value = "utf-8", value_name = "NAME")]
    pub encoding: Encoding,
}

#[derive(Args)]
pub struct FormatFlags {
    /// The field of a record that holds its text [default: text]
    #[arg(long, value_name = "NAME", alias = "text-field")]
    field: Option<String>,
    /// The text's format [default: by each file's name and first line]
    #[arg(long, value_enum)]
    format: Option<LayoutName>,
    #[command(flatten)]
    encoding: EncodingFlag,
}

impl FormatFlags {
    pub fn format(&self) -> TextFormat {
        TextFormat {
            encoding: self.encoding.encoding,
            layout: self.format.map(Into::into),
            field: self.field.clone(),
        }
    }
}

#[derive(Args)]
pub struct PrefixFlag {
    /// Put this before the names of the fields that are added to a record, such as new_
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    prefix: String,
}

impl PrefixFlag {
    /// A `record` of the file `source`, with the `results` added.
    pub fn extended(
        &self,
        record: Record,
        source: &str,
        results: &impl Serialize,
    ) -> Result<Record, TextError> {
        let line = record.line;
        record.extended(&self.prefix, results).map_err(|fault| fault.at(source, line))
    }
}

#[derive(Args)]
pub struct BlankFlag {
    /// What a record with a transcript and a blank reference means [default: an error]
    #[arg(long, value_enum, value_name = "MEANING")]
    blank_references: Option<BlankName>,
}

#[derive(Clone, Copy, ValueEnum)]
enum BlankName {
    /// It is not checked yet, and is left out
    Skip,
    /// Nothing was said
    Silence,
}

impl BlankFlag {
    pub fn meaning(&self) -> Option<BlankReferences> {
        self.blank_references.map(|name| match name {
            BlankName::Skip => BlankReferences::Skip,
            BlankName::Silence => BlankReferences::Silence,
        })
    }
}

#[derive(Args)]
pub struct OnErrorFlag {
    /// What to do at a line that cannot be read
    #[arg(long, value_enum, default_value = "stop")]
    on_error: OnErrorName,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum OnErrorName {
    Stop,
    Skip,
}

impl OnErrorFlag {
    pub fn skips(&self) -> bool {
        self.on_error == OnErrorName::Skip
    }

    pub fn faults(&self, notes: Notes) -> Faults {
        const FAULTS_SHOWN: u64 = 5;
        Faults::new(
            if self.skips() { OnError::Skip } else { OnError::Stop },
            move |count, fault| {
                if count <= FAULTS_SHOWN {
                    notes.warn(fault);
                }
            },
        )
    }
}

#[derive(Args)]
pub struct WordFlags {
    /// How lines are cut into words: whitespace for tokenised text, unicode for raw text
    /// [default: as the text needs]
    #[arg(long, value_enum)]
    tokenizer: Option<TokenizerName>,
    /// Turn all text to lower case, whenever the model reads any
    #[arg(long)]
    pub lowercase: bool,
}

#[derive(Args)]
pub struct TokenizerFlags {
    #[command(flatten)]
    pub words: WordFlags,
    /// Cut words into pieces with this Hugging Face tokenizer.json, or as this model does
    #[arg(long, value_name = "FILE")]
    pub subwords: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum TokenizerName {
    Whitespace,
    Unicode,
}

impl WordFlags {
    pub fn splitting(&self) -> Option<Splitting> {
        self.tokenizer.map(|name| match name {
            TokenizerName::Whitespace => Splitting::Whitespace,
            TokenizerName::Unicode => Splitting::Unicode,
        })
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum LayoutName {
    /// A text on each line
    #[value(alias = "plain")]
    Text,
    /// JSON Lines or a JSON array
    #[value(aliases = ["jsonl", "manifest"])]
    Json,
    /// CSV or TSV with a header
    #[value(alias = "tsv")]
    Csv,
}

impl From<LayoutName> for Layout {
    fn from(name: LayoutName) -> Self {
        match name {
            LayoutName::Text => Self::Lines,
            LayoutName::Json => Self::Json,
            LayoutName::Csv => Self::Table,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum BleuTokenizerName {
    /// WMT's rules, for raw text
    #[value(name = "13a")]
    Wmt13a,
    /// At white space, for tokenised text
    None,
    /// Into characters, for Japanese or Thai
    Char,
    /// Chinese into characters, and the rest by WMT's rules
    Zh,
}

impl From<BleuTokenizerName> for BleuTokenizer {
    fn from(name: BleuTokenizerName) -> Self {
        match name {
            BleuTokenizerName::Wmt13a => Self::Wmt13a,
            BleuTokenizerName::None => Self::None,
            BleuTokenizerName::Char => Self::Char,
            BleuTokenizerName::Zh => Self::Zh,
        }
    }
}

/// For `--top`, where 0 means all.
pub fn parse_top(text: &str) -> Result<usize, ParseIntError> {
    text.parse().map(|top| if top == 0 { usize::MAX } else { top })
}

pub fn report_output(report: &Option<PathBuf>) -> Option<Output<'_>> {
    report.as_deref().map(|path| (path, FileKind::Report))
}

/// Standard input can be read once.
pub fn check_one_stdin(inputs: &[&Path]) -> Result<(), CliError> {
    match inputs.iter().filter(|&&path| path == Path::new("-")).count() {
        0 | 1 => Ok(()),
        _ => Err(CliError::Usage("only one input can be -, for standard input".into())),
    }
}

pub fn warn_of_skipped(notes: Notes, &Faults { skipped, .. }: &Faults) {
    if skipped > 0 {
        notes.warn(format_args!(
            "skipped {} {} that could not be used",
            count(skipped),
            if skipped == 1 { "record" } else { "records" }
        ));
    }
}
