//! Reading references and hypotheses, and finding which belongs to which.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use talweg_metrics::is_decomposed;
use talweg_text::{Layout, Paired, Pairing, TranscriptFormat};

use crate::console::Notes;
use crate::error::CliError;
use crate::flags::{BlankFlag, EncodingFlag, check_one_stdin};

#[derive(Args)]
pub struct PairingFlags {
    /// The files' format [default: by their names]
    #[arg(long, value_enum)]
    format: Option<FormatName>,
    /// Each line starts with its utterance's id, as in Kaldi
    #[arg(long, conflicts_with = "format")]
    kaldi: bool,
    /// Pair the files by position, whatever ids they have or seem to have
    #[arg(long)]
    in_order: bool,
    /// The field of a record that holds the reference [default: text]
    #[arg(long, value_name = "NAME")]
    ref_field: Option<String>,
    /// The field that holds the hypothesis [default: pred_text, prediction, or else text]
    #[arg(long, value_name = "NAME")]
    hyp_field: Option<String>,
    #[command(flatten)]
    blank: BlankFlag,
    #[command(flatten)]
    encoding: EncodingFlag,
}

#[derive(Clone, Copy, ValueEnum)]
enum FormatName {
    /// A text on each line
    #[value(alias = "plain")]
    Text,
    /// JSON Lines or a JSON array
    #[value(aliases = ["jsonl", "manifest"])]
    Json,
    /// CSV or TSV with a header
    #[value(alias = "tsv")]
    Csv,
    /// sclite's: the words, then an id in brackets
    Trn,
    /// Subtitles: SubRip or WebVTT
    #[value(alias = "vtt")]
    Srt,
    /// A word with its times on each line
    Ctm,
    /// A segment with its times on each line
    Stm,
}

impl PairingFlags {
    /// Without `hypotheses`, the first file of references has them too.
    pub fn read(
        &self,
        references: &[PathBuf],
        hypotheses: Option<&Path>,
    ) -> Result<Paired, CliError> {
        check_one_stdin(
            &references.iter().map(PathBuf::as_path).chain(hypotheses).collect::<Vec<_>>(),
        )?;
        let pairing = Pairing {
            encoding: self.encoding.encoding,
            format: self.format.map(|name| match name {
                FormatName::Text => TranscriptFormat::Records(Layout::Lines),
                FormatName::Json => TranscriptFormat::Records(Layout::Json),
                FormatName::Csv => TranscriptFormat::Records(Layout::Table),
                FormatName::Trn => TranscriptFormat::Trn,
                FormatName::Srt => TranscriptFormat::Subtitles,
                FormatName::Ctm => TranscriptFormat::Ctm,
                FormatName::Stm => TranscriptFormat::Stm,
            }),
            kaldi: self.kaldi,
            in_order: self.in_order,
            reference_field: self.ref_field.clone(),
            hypothesis_field: self.hyp_field.clone(),
            blank_references: self.blank.meaning(),
        };
        match pairing.read(references, hypotheses)? {
            Paired { name, hypotheses, .. } if hypotheses.is_empty() => {
                Err(CliError::NothingToScore(name))
            }
            paired => Ok(paired),
        }
    }
}

/// The metrics compare characters as their peers do, so both sides must write accents alike.
pub fn warn_of_decomposed<'a>(notes: Notes, sides: [impl IntoIterator<Item = &'a String>; 2]) {
    let [references, hypotheses] =
        sides.map(|texts| texts.into_iter().any(|text| is_decomposed(text)));
    if references != hypotheses {
        notes.warn(format_args!(
            "only the {} have decomposed accents, which do not match composed ones. Convert them, as with: uconv -x nfc",
            if references { "references" } else { "hypotheses" }
        ));
    }
}
