use std::path::{Path, PathBuf};

use clap::Args;
use indicatif::DecimalBytes;
use serde::Serialize;
use talweg_clause::{BUILT_IN, Tagger, open_file};
use talweg_lm::{Facts, LanguageModel, LmError};
use talweg_nn::file::{FileError, ModelFile};
use talweg_read::Reader;
use talweg_tm::TranslationModel;
use talweg_wer::Predictor;

use crate::console::Console;
use crate::error::CliError;
use crate::{clause, lm, read, tm, wer};

/// Show what a model file holds and how it was trained
#[derive(Args)]
#[command(after_help = "Example:\n  talweg info model.talweg")]
pub struct Info {
    /// The model, or an ARPA file
    model: PathBuf,
    /// Check every checksum, as is always done
    #[arg(long = "verify")]
    _verify: bool,
}

#[derive(Serialize)]
struct Report<T> {
    kind: &'static str,
    /// An ARPA file has none.
    #[serde(flatten)]
    file: Option<FileFacts>,
    #[serde(flatten)]
    model: T,
}

#[derive(Serialize)]
struct FileFacts {
    format_version: u32,
    bytes: usize,
    verified: bool,
}

#[derive(Serialize)]
struct TranslationFacts {
    #[serde(flatten)]
    settings: talweg_tm::Settings,
    #[serde(flatten)]
    network: Facts,
}

impl Info {
    pub fn of(model: PathBuf) -> Self {
        Self { model, _verify: false }
    }

    pub fn run(self, console: &mut Console) -> Result<(), CliError> {
        if self.model == Path::new(BUILT_IN) {
            return self.show_other(console, &open_file(&self.model)?);
        }
        match LanguageModel::open(&self.model) {
            Err(LmError::File(FileError::OtherKind { .. })) => {
                self.show_other(console, &ModelFile::open(&self.model)?)
            }
            opened => {
                let model = opened?;
                let description = model.describe();
                self.show(
                    console,
                    ["lm", "language model"],
                    model.file(),
                    &description,
                    lm::model::model_rows(&description),
                )
            }
        }
    }

    fn show_other(&self, console: &mut Console, file: &ModelFile) -> Result<(), CliError> {
        match file.kind() {
            talweg_clause::KIND => {
                let model = Tagger::read(file)?;
                let rows = [
                    clause::model::model_rows(&model),
                    clause::model::training_rows(&model.settings),
                ];
                self.show(
                    console,
                    ["clause", "clause tagger"],
                    Some(file),
                    &model.settings,
                    rows.concat(),
                )
            }
            talweg_read::KIND => {
                let model = Reader::read(file)?;
                let rows =
                    [read::model::model_rows(&model), read::model::training_rows(&model.settings)];
                self.show(console, ["read", "reader"], Some(file), &model.settings, rows.concat())
            }
            talweg_tm::KIND => {
                let model = TranslationModel::open(&self.model)?;
                let facts = TranslationFacts {
                    settings: model.settings,
                    network: model.network.describe().facts,
                };
                self.show(
                    console,
                    ["tm", "translation model"],
                    Some(file),
                    &facts,
                    tm::model_rows(&model),
                )
            }
            talweg_wer::KIND => {
                let model = Predictor::read(file)?;
                let rows = wer::model::model_rows(&model);
                self.show(
                    console,
                    ["wer", "error rate predictor"],
                    Some(file),
                    &model.settings,
                    rows,
                )
            }
            other => Err(CliError::OtherKind(self.model.clone(), other.into())),
        }
    }

    fn show(
        &self,
        console: &mut Console,
        [kind, name]: [&'static str; 2],
        file: Option<&ModelFile>,
        model: &impl Serialize,
        rows: Vec<(&str, String)>,
    ) -> Result<(), CliError> {
        let file = file.map(|file| FileFacts {
            format_version: file.format_version(),
            bytes: file.size_in_bytes(),
            verified: true,
        });
        let about_file = file.as_ref().map_or(
            "ARPA text".into(),
            |FileFacts { format_version, bytes, .. }| {
                format!(
                    "{}, format {format_version}, all checksums right",
                    DecimalBytes(*bytes as u64)
                )
            },
        );
        console.record(
            &Report { kind, file, model },
            &[vec![("kind", name.into()), ("file", about_file)], rows].concat(),
        )
    }
}
