//! Flags that the commands on clauses share.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use talweg_clause::{Format, InputOptions};
use talweg_text::{Layout, check_outputs};

use crate::error::CliError;
use crate::flags::{EncodingFlag, OnErrorFlag, PrecisionFlag, check_one_stdin};

#[derive(Args)]
pub struct ClauseFlags {
    /// Write an HTML report
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    #[command(flatten)]
    pub precision: PrecisionFlag,
    #[command(flatten)]
    pub input: InputFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub struct InputFlags {
    /// The field with the text [default: text]
    #[arg(long, value_name = "NAME", alias = "field")]
    text_field: Option<String>,
    /// The field with the label [default: label]
    #[arg(long, value_name = "NAME")]
    label_field: Option<String>,
    /// The field that names a clause's document [default: doc]
    #[arg(long, value_name = "NAME")]
    doc_field: Option<String>,
    /// The field with the genre [default: genre]
    #[arg(long, value_name = "NAME")]
    genre_field: Option<String>,
    /// The genre of all the input
    #[arg(long, value_name = "NAME", conflicts_with = "genre_field")]
    genre: Option<String>,
    /// The input's format [default: by a file's name and first line]
    #[arg(long, value_enum)]
    format: Option<FormatName>,
    #[command(flatten)]
    encoding: EncodingFlag,
    #[command(flatten)]
    pub on_error: OnErrorFlag,
}

#[derive(Clone, Copy, ValueEnum)]
enum FormatName {
    /// Plain text
    #[value(alias = "plain")]
    Text,
    /// JSON Lines or a JSON array
    #[value(alias = "jsonl")]
    Json,
    /// CSV or TSV with a header
    #[value(alias = "tsv")]
    Csv,
    /// That of the situation entity corpus
    Xml,
}

impl ClauseFlags {
    /// Checks that the report would harm none of the files that the command reads.
    pub fn options<'a>(
        &self,
        read: impl IntoIterator<Item = &'a PathBuf>,
    ) -> Result<InputOptions, CliError> {
        let (read, input): (Vec<&Path>, _) =
            (read.into_iter().map(PathBuf::as_path).collect(), &self.input);
        check_one_stdin(&read)?;
        check_outputs(self.report.as_deref().as_slice(), &read)?;
        Ok(InputOptions {
            encoding: input.encoding.encoding,
            format: input.format.map(|name| match name {
                FormatName::Text => Format::Records(Layout::Lines),
                FormatName::Json => Format::Records(Layout::Json),
                FormatName::Csv => Format::Records(Layout::Table),
                FormatName::Xml => Format::Xml,
            }),
            text_field: input.text_field.clone(),
            label_field: input.label_field.clone(),
            document_field: input.doc_field.clone(),
            genre_field: input.genre_field.clone(),
            genre: input.genre.clone(),
        })
    }
}
