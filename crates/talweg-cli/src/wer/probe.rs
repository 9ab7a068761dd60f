use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use serde::Serialize;
use talweg_report::Report;
use talweg_wer::{FieldProbe, InputOptions, LayerProbe, ProbeOptions, Utterances};

use super::charts::map;
use super::flags::UsingFlags;
use crate::console::Console;
use crate::error::CliError;
use crate::flags::warn_of_skipped;
use crate::format::{count, percent, printable};
use crate::table::Table;

/// Find out what each layer of a model knows of a field, such as the accent
///
/// A small classifier is trained on each layer, with equally many utterances of each class.
#[derive(Args)]
#[command(
    after_help = "Example:\n  talweg wer probe -m wer.talweg train.jsonl --label accent,style --report probe.html"
)]
pub struct Probe {
    /// The model
    #[arg(short, long)]
    model: PathBuf,
    /// The fields to predict
    #[arg(long, value_name = "FIELD", value_delimiter = ',', required = true)]
    label: Vec<String>,
    /// Records on which to measure the classifiers [default: held-out speakers]
    #[arg(long, value_name = "MANIFEST")]
    test: Option<PathBuf>,
    /// The seed of all randomness
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    using: UsingFlags,
}

#[derive(Serialize)]
struct Probes {
    probes: Vec<FieldProbe>,
}

impl Probe {
    pub fn run(self, threads: Option<NonZeroUsize>, console: &mut Console) -> Result<(), CliError> {
        let notes = console.notes;
        let mut opened = self.using.open(
            std::slice::from_ref(&self.model),
            self.test.as_ref(),
            threads,
            console,
        )?;
        let input = InputOptions { kaldi_transcripts: None, ..self.using.input.options(None)? };
        let mut test = self.test.map(|path| Utterances::open(&[path], &input)).transpose()?;
        let options = ProbeOptions {
            fields: self.label,
            seed: self.seed,
            wants_maps: self.using.report.is_some(),
        };
        // No interval is shown.
        let (panel, utterances, faults) = opened.parts(80);
        let probes = panel
            .probe((utterances, test.as_mut()), &options, faults, |warning| notes.warn(warning))?;
        warn_of_skipped(notes, faults);
        if let Some(path) = &self.using.report {
            page(
                &[("model", self.model.display().to_string()), ("data", utterances.name.clone())],
                &probes,
            )
            .save(path)?;
        }
        if console.json {
            return console.json_line(&Probes { probes });
        }
        for (index, probe) in probes.iter().enumerate() {
            console.line(format_args!(
                "{}{}: {}",
                if index > 0 { "\n" } else { "" },
                printable(&probe.field),
                sizes(probe)
            ))?;
            table(probe).print(console)?;
        }
        Ok(())
    }
}

fn sizes(probe: &FieldProbe) -> String {
    format!(
        "{} utterances to train on and {} to test on. A guess is right {} of the time.",
        count(probe.train_utterances),
        count(probe.test_utterances),
        percent(probe.chance)
    )
}

fn table(probe: &FieldProbe) -> Table {
    let row = |one: &LayerProbe| {
        vec![
            one.layer.clone(),
            count(one.dimensions),
            percent(one.dev_accuracy),
            percent(one.accuracy),
        ]
    };
    Table::new(&["layer", "units", "dev accuracy", "test accuracy"], probe.layers.iter().map(row))
}

fn page(rows: &[(&str, String)], probes: &[FieldProbe]) -> Report {
    let mut report = Report::new("Error rate prediction: what the layers know");
    report.facts(rows).text(
        "Layers named A read the transcript, B the audio and F the explicit features, and C joins them. \
         Pictures are for the best layer and the top one. In them, utterances that the layer finds alike lie close together.",
    );
    for probe in probes {
        table(probe).add_to(report.heading(&probe.field).text(sizes(probe)));
        for LayerProbe { layer, confusion, map: points, .. } in
            probe.layers.iter().filter(|layer| !layer.map.is_empty())
        {
            report
                .heading(format!("{} in layer {layer}", probe.field))
                .chart(map(&confusion.classes, points));
            report.matrix("true ↓ predicted →", &confusion.classes, &confusion.counts);
        }
    }
    report
}
