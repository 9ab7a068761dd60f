mod flags;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Instant;

use indexmap::IndexMap;
use serde::Serialize;
use talweg_nn::train::{Ending, Progress};
use talweg_report::{Chart, Marks, Report, Series};
use talweg_text::{check_outputs, source_name};
use talweg_wer::{Event, Predictor, TrainOptions, Trained};

pub use self::flags::Train;
use super::flags::warn_of_skipped;
use super::model::{inputs, model_rows};
use crate::console::Console;
use crate::error::CliError;
use crate::format::{self, count, duration, points};
use crate::training::{Meter, stop_on_ctrl_c};

#[derive(Serialize)]
struct Outcome {
    dev_mae: f64,
    /// Of a constant guess, and of each half of an ensemble.
    dev_mae_of: IndexMap<&'static str, f64>,
    utterances: usize,
    dev_utterances: usize,
    epochs: f64,
    ending: Option<Ending>,
    seconds: f64,
}

impl Train {
    pub fn run(self, threads: Option<NonZeroUsize>, console: &mut Console) -> Result<(), CliError> {
        let (started, stop, notes) = (Instant::now(), stop_on_ctrl_c()?, console.notes);
        let (engine, report, mut faults) = (
            self.precision.engine(threads)?,
            self.report.clone(),
            self.input.on_error.faults(notes),
        );
        let options = self.into_options()?;
        if let Some(report) = &report {
            check_outputs(
                &options.outputs().iter().chain([report]).map(PathBuf::as_path).collect::<Vec<_>>(),
                &options.inputs(),
            )?;
        }
        let (mut meter, mut checks) = (Meter::new(notes), Vec::new());
        let result = talweg_wer::train(&engine, &options, &mut faults, stop, |event| match event {
            Event::Warning(warning) => {
                meter.clear();
                notes.warn(warning);
            }
            Event::Reading { utterances, inputs: read } => notes.say(format_args!(
                "reading {} utterances: {}",
                count(utterances),
                inputs(read)
            )),
            Event::Expecting(time) => notes
                .say(format_args!("expected time: about {}", duration(started.elapsed() + time))),
            Event::Progress { network, networks, progress } => {
                checks.extend(progress.just_checked.then_some((network, progress)));
                let text = || {
                    format!(
                        "network {} of {networks}  epoch {:.1}  dev MAE {}",
                        network + 1,
                        progress.epochs,
                        points(progress.dev_loss)
                    )
                };
                meter.show(
                    (network as f64 + progress.fraction) / networks as f64,
                    progress.just_checked && checks.len().is_multiple_of(networks),
                    text,
                );
            }
        });
        meter.clear();
        warn_of_skipped(notes, &faults);

        let Trained { model, dev_errors } = result?;
        let training = &model.settings.training;
        let others: Vec<_> =
            dev_errors.iter().map(|(name, error)| format!("{name} {}", points(*error))).collect();
        let rows = [
            ("model", options.output.display().to_string()),
            (
                "training",
                format!(
                    "{} utterances, {}",
                    count(training.utterances),
                    format::ending(training.ending)
                ),
            ),
            ("time", duration(started.elapsed())),
            (
                "dev MAE",
                format!(
                    "{} points on {} utterances ({})",
                    points(training.dev_mae),
                    count(training.dev_utterances),
                    others.join(", ")
                ),
            ),
        ];
        if let Some(path) = report {
            page(&options, &rows, &model, &checks).save(&path)?;
        }
        let outcome = Outcome {
            dev_mae: training.dev_mae,
            dev_mae_of: dev_errors.into_iter().collect(),
            utterances: training.utterances,
            dev_utterances: training.dev_utterances,
            epochs: training.epochs,
            ending: training.ending,
            seconds: started.elapsed().as_secs_f64(),
        };
        let printed = console.record(&outcome, &rows);
        match training.ending {
            Some(Ending::Interrupted) => Err(CliError::Interrupted(options.output)),
            _ => printed,
        }
    }
}

/// `checks` are the reports that came with a dev figure, each with its network.
fn page(
    options: &TrainOptions,
    result: &[(&str, String)],
    model: &Predictor,
    checks: &[(usize, Progress)],
) -> Report {
    let mut rows: Vec<_> =
        options.manifests.iter().map(|path| ("data", source_name(path))).collect();
    rows.extend(options.dev.iter().map(|path| ("dev data", source_name(path))));
    let mut report = Report::new("Error rate prediction: training");
    report.facts(&[&rows, result].concat());
    let curve = |checks: &[(usize, Progress)]| {
        Series::new(
            format!("network {}", checks[0].0 + 1),
            checks.iter().map(|(_, check)| (check.epochs, 100.0 * check.dev_loss)),
        )
    };
    let series: Vec<_> = checks.chunk_by(|a, b| a.0 == b.0).map(curve).collect();
    if !series.is_empty() {
        report
            .heading("Learning curves")
            .text("Lower is better, and each network keeps its best weights. If the curves are still falling at the end, more epochs will help.")
            .chart(Chart { marks: Marks::Lines, x_label: "epochs".into(), y_label: "dev MAE, points".into(), series });
    }
    report.heading("Model").facts(&model_rows(model));
    report
}
