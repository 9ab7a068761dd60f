//! Flags that the commands on manifests share.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use talweg_nn::Engine;
use talweg_text::{Faults, check_outputs};
use talweg_wer::{InputOptions, Panel, Predictor, Utterances, files_of};

use crate::console::Console;
use crate::error::CliError;
use crate::flags::{
    BlankFlag, EncodingFlag, LayoutName, OnErrorFlag, PrecisionFlag, check_one_stdin, report_output,
};

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub struct ManifestFlags {
    /// NeMo manifests, CSV or TSV tables, Kaldi data folders, or the JSON files of Whisper or
    /// whisper.cpp; - for standard input
    #[arg(required = true, value_name = "MANIFEST", help_heading = None::<&str>)]
    pub manifests: Vec<PathBuf>,
    /// The recogniser's transcripts of a Kaldi folder [default: the file hyp in it]
    #[arg(long, value_name = "FILE")]
    hyp: Option<PathBuf>,
    /// The field with the recogniser's transcript [default: pred_text]
    #[arg(long, value_name = "NAME")]
    hyp_field: Option<String>,
    /// The field with the reference [default: text]
    #[arg(long, value_name = "NAME")]
    ref_field: Option<String>,
    /// The field with the audio file's path [default: audio_filepath]
    #[arg(long, value_name = "NAME")]
    audio_field: Option<String>,
    /// The manifests' format [default: by a file's name and first line]
    #[arg(long, value_enum)]
    format: Option<LayoutName>,
    #[command(flatten)]
    blank: BlankFlag,
    #[command(flatten)]
    encoding: EncodingFlag,
    #[command(flatten)]
    pub on_error: OnErrorFlag,
}

impl ManifestFlags {
    /// `other` is a further manifest that the command reads.
    pub fn options(&self, other: Option<&PathBuf>) -> Result<InputOptions, CliError> {
        check_one_stdin(
            &self
                .manifests
                .iter()
                .chain(other)
                .chain(&self.hyp)
                .map(PathBuf::as_path)
                .collect::<Vec<_>>(),
        )?;
        if self.hyp.is_some() && self.manifests.iter().filter(|path| path.is_dir()).count() != 1 {
            return Err(CliError::Usage(
                "--hyp goes with one Kaldi folder. With several, put a file named hyp in each"
                    .into(),
            ));
        }
        Ok(InputOptions {
            encoding: self.encoding.encoding,
            layout: self.format.map(Into::into),
            audio_field: self.audio_field.clone(),
            reference_field: self.ref_field.clone(),
            transcript_field: self.hyp_field.clone(),
            kaldi_transcripts: self.hyp.clone(),
            blank_references: self.blank.meaning(),
        })
    }
}

#[derive(Args)]
pub struct IntervalFlag {
    /// The percentage of true rates that intervals should cover
    #[arg(long, value_name = "PERCENT", default_value = "80", value_parser = clap::value_parser!(u8).range(10..=99))]
    pub interval: u8,
}

/// What is open while models are in use.
pub struct Opened {
    engine: Engine,
    pub models: Vec<Arc<Predictor>>,
    pub utterances: Utterances,
    pub faults: Faults,
}

#[derive(Args)]
pub struct UsingFlags {
    /// Write an HTML report
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    #[command(flatten)]
    precision: PrecisionFlag,
    #[command(flatten)]
    pub input: ManifestFlags,
}

impl UsingFlags {
    pub fn open(
        &self,
        models: &[PathBuf],
        other: Option<&PathBuf>,
        threads: Option<NonZeroUsize>,
        console: &Console,
    ) -> Result<Opened, CliError> {
        let utterances = Utterances::open(&self.input.manifests, &self.input.options(other)?)?;
        let inputs = self.input.manifests.iter().chain(models).chain(other).chain(&self.input.hyp);
        check_outputs(report_output(&self.report).as_slice(), &files_of(inputs))?;
        let models =
            models.iter().map(|path| console.models.open(path)).collect::<Result<_, _>>()?;
        Ok(Opened {
            engine: self.precision.engine(threads)?,
            models,
            utterances,
            faults: self.input.on_error.faults(console.notes),
        })
    }
}

impl Opened {
    pub fn parts(&mut self, interval: u8) -> (Panel<'_>, &mut Utterances, &mut Faults) {
        let panel = Panel {
            engine: &self.engine,
            models: &self.models,
            level: f32::from(interval) / 100.0,
        };
        (panel, &mut self.utterances, &mut self.faults)
    }
}
