//! Flags that the commands on questions share.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use talweg_read::{Format, Input, InputOptions, Slots};
use talweg_text::{FileKind, Layout, check_outputs};

use crate::error::CliError;
use crate::flags::{EncodingFlag, OnErrorFlag, PrecisionFlag, PrefixFlag, check_one_stdin};

#[derive(Args)]
pub struct ReadFlags {
    #[command(flatten)]
    pub precision: PrecisionFlag,
    #[command(flatten)]
    pub input: InputFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub struct InputFlags {
    /// The field with the document's text [default: document]
    #[arg(long, value_name = "NAME", alias = "field")]
    text_field: Option<String>,
    /// The field with the question [default: question]
    #[arg(long, value_name = "NAME")]
    question_field: Option<String>,
    /// The field with the true answer [default: answer]
    #[arg(long, value_name = "NAME")]
    answer_field: Option<String>,
    /// The field with a question's own candidates [default: candidates]
    #[arg(long, value_name = "NAME")]
    candidates_field: Option<String>,
    /// The field that names a question's document [default: doc]
    #[arg(long, value_name = "NAME")]
    doc_field: Option<String>,
    /// The input's format [default: by a file's name and first line]
    #[arg(long, value_enum)]
    format: Option<FormatName>,
    /// Where the answers of a CamRest file come from
    #[arg(long, value_enum, default_value = "goal")]
    slots: SlotsName,
    #[command(flatten)]
    encoding: EncodingFlag,
    #[command(flatten)]
    pub on_error: OnErrorFlag,
}

#[derive(Clone, Copy, ValueEnum)]
enum FormatName {
    /// One document in plain text
    #[value(alias = "plain")]
    Text,
    /// JSON Lines, a JSON array or CamRest
    #[value(aliases = ["jsonl", "camrest"])]
    Json,
    /// CSV or TSV with a header
    #[value(alias = "tsv")]
    Csv,
    /// bAbI or the Children's Book Test
    #[value(alias = "cbt")]
    Babi,
}

#[derive(Clone, Copy, ValueEnum)]
enum SlotsName {
    /// What the user was told to ask for
    Goal,
    /// What the user said last
    State,
}

impl InputFlags {
    /// Checks that the `report` would harm none of the files that the command reads.
    pub fn options<'a>(
        &self,
        read: impl IntoIterator<Item = &'a PathBuf>,
        report: Option<&PathBuf>,
    ) -> Result<InputOptions, CliError> {
        let read: Vec<&Path> = read.into_iter().map(PathBuf::as_path).collect();
        check_one_stdin(&read)?;
        check_outputs(report.map(|path| (path.as_path(), FileKind::Report)).as_slice(), &read)?;
        Ok(InputOptions {
            encoding: self.encoding.encoding,
            format: self.format.map(|name| match name {
                FormatName::Text => Format::Records(Layout::Lines),
                FormatName::Json => Format::Records(Layout::Json),
                FormatName::Csv => Format::Records(Layout::Table),
                FormatName::Babi => Format::Numbered,
            }),
            document_field: self.text_field.clone(),
            question_field: self.question_field.clone(),
            answer_field: self.answer_field.clone(),
            candidates_field: self.candidates_field.clone(),
            doc_field: self.doc_field.clone(),
            slots: match self.slots {
                SlotsName::Goal => Slots::Goal,
                SlotsName::State => Slots::State,
            },
            ..InputOptions::default()
        })
    }
}

/// What to ask, and of which model.
#[derive(Args)]
pub struct Asking {
    /// Questions: JSON Lines, CSV, TSV, bAbI, CBT or CamRest. With --question, also one document in
    /// plain text; - for standard input
    #[arg(value_name = "DATA", required_unless_present = "document")]
    data: Vec<PathBuf>,
    /// The model
    #[arg(short, long, value_name = "MODEL")]
    pub model: PathBuf,
    /// The text of one document, in place of DATA
    #[arg(
        long,
        value_name = "TEXT",
        conflicts_with = "data",
        requires = "question",
        allow_hyphen_values = true
    )]
    document: Option<String>,
    /// Ask this of every document. Repeat it for more questions
    #[arg(long, value_name = "TEXT")]
    question: Vec<String>,
    /// The candidates of every question, with | between them
    #[arg(long, value_name = "A|B", conflicts_with = "candidates_field")]
    candidates: Option<String>,
    /// Give no answer below this confidence, from 0 to 1
    #[arg(long, value_name = "X", default_value_t = 0.0, value_parser = parse_share, alias = "min-confidence")]
    pub threshold: f32,
    #[command(flatten)]
    pub prefix: PrefixFlag,
}

fn parse_share(text: &str) -> Result<f32, &'static str> {
    text.parse()
        .ok()
        .filter(|share| (0.0..=1.0).contains(share))
        .ok_or("write a number from 0 to 1, such as 0.8")
}

impl Asking {
    pub fn input(&self, common: &ReadFlags, report: Option<&PathBuf>) -> Result<Input, CliError> {
        let options = InputOptions {
            questions: self.question.clone(),
            candidates: self.candidates.clone(),
            ..common.input.options(self.data.iter().chain([&self.model]), report)?
        };
        Ok(Input { paths: self.data.clone(), document: self.document.clone(), options })
    }
}
