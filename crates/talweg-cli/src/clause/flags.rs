//! Flags that the commands on clauses share.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use talweg_clause::{Format, InputOptions};
use talweg_text::{FileKind, Layout, check_outputs};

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
    pub fn options<'a>(
        &self,
        read: impl IntoIterator<Item = &'a PathBuf>,
    ) -> Result<InputOptions, CliError> {
        self.input.options(read, self.report.as_deref())
    }
}

impl InputFlags {
    /// Checks that the `report` would harm none of the files that the command reads.
    pub fn options<'a>(
        &self,
        read: impl IntoIterator<Item = &'a PathBuf>,
        report: Option<&Path>,
    ) -> Result<InputOptions, CliError> {
        let read: Vec<&Path> = read.into_iter().map(PathBuf::as_path).collect();
        check_one_stdin(&read)?;
        check_outputs(report.map(|path| (path, FileKind::Report)).as_slice(), &read)?;
        Ok(InputOptions {
            encoding: self.encoding.encoding,
            format: self.format.map(|name| match name {
                FormatName::Text => Format::Records(Layout::Lines),
                FormatName::Json => Format::Records(Layout::Json),
                FormatName::Csv => Format::Records(Layout::Table),
                FormatName::Xml => Format::Xml,
            }),
            text_field: self.text_field.clone(),
            label_field: self.label_field.clone(),
            document_field: self.doc_field.clone(),
            genre_field: self.genre_field.clone(),
            genre: self.genre.clone(),
        })
    }
}
