use std::path::PathBuf;

use clap::Args;
use indicatif::DecimalBytes;
use serde::Serialize;
use talweg_lm::{Description, LanguageModel, LmError};
use talweg_nn::file::{FileError, ModelFile};
use talweg_text::Splitting;

use crate::console::Console;
use crate::error::CliError;
use crate::format::{self, count};

/// Show what a model file holds and how it was trained
#[derive(Args)]
#[command(after_help = "Example:\n  talweg info model.talweg --verify")]
pub struct Info {
    /// The model file
    model: PathBuf,
    /// Check every checksum, even in a file over 100 MB
    #[arg(long)]
    verify: bool,
}

#[derive(Serialize)]
struct Report {
    kind: String,
    format_version: u32,
    bytes: usize,
    verified: bool,
    #[serde(flatten)]
    model: Description,
}

impl Info {
    pub fn run(self, console: &mut Console) -> Result<(), CliError> {
        let report = self.read().map_err(LmError::from)?;
        console.record(&report, &rows(&report))
    }

    fn read(&self) -> Result<Report, FileError> {
        let file = ModelFile::open(&self.model)?;
        if self.verify {
            file.verify()?;
        }
        Ok(Report {
            kind: file.kind().into(),
            format_version: file.format_version(),
            bytes: file.size_in_bytes(),
            verified: self.verify || file.is_checked_on_opening(),
            model: LanguageModel::from_file(&file)?.describe(),
        })
    }
}

fn rows(
    Report { format_version, bytes, verified, model, .. }: &Report,
) -> Vec<(&'static str, String)> {
    let Description { shortlist, classes, tree_depth, recipe, training, .. } = model;
    let tree = match (classes, training.tree_learnt) {
        (0, _) => "one softmax over the whole vocabulary".into(),
        (_, true) => format!("shortlist {shortlist}, {classes} learnt classes, depth {tree_depth}"),
        (_, false) => format!("shortlist {shortlist}, {classes} classes by frequency"),
    };
    let splitting = match model.tokenizer.splitting {
        Splitting::Whitespace => "whitespace",
        Splitting::Unicode => "unicode",
    };
    let case = if model.tokenizer.lowercase { "lower-cased" } else { "case kept" };
    let checks =
        if *verified { "all checksums right" } else { "weights not checked (see --verify)" };
    let epochs = training.words_seen as f64 / training.train_tokens as f64;
    vec![
        ("kind", "language model".into()),
        ("file", format!("{}, format {format_version}, {checks}", DecimalBytes(*bytes as u64))),
        ("network", format::network(&model.shape)),
        ("output", format!("SOUL: {tree}")),
        ("vocabulary", format!("{} words", count(model.vocabulary_size))),
        ("tokenizer", format!("{splitting}, {case}")),
        ("parameters", count(model.parameters)),
        ("trained on", format!("{} tokens, {epochs:.1} epochs", count(training.train_tokens))),
        (
            "training",
            format!("{} steps, {}", count(training.steps), format::ending(training.ending)),
        ),
        (
            "settings",
            format!(
                "batch {}, learning rate {}, dropout {}, weight decay {}, seed {}",
                recipe.batch_size,
                recipe.learning_rate,
                recipe.dropout,
                recipe.weight_decay,
                recipe.seed
            ),
        ),
        ("dev perplexity", format!("{:.2} without OOVs", training.dev_perplexity)),
    ]
}
