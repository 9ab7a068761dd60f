mod flags;

use std::num::NonZeroUsize;

use indexmap::IndexMap;
use serde::Serialize;
use talweg_nn::train::Ending;
use talweg_report::Report;
use talweg_text::source_name;
use talweg_wer::{Event, Predictor, TrainOptions, Trained};

pub use self::flags::Train;
use super::model::{inputs, model_rows};
use crate::console::Console;
use crate::encoder::downloading;
use crate::error::CliError;
use crate::flags::warn_of_skipped;
use crate::format::{self, count, duration, points};
use crate::training::{Start, conclude};
use crate::watch::{Curve, Curves, Watch};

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
        let (start, notes) = (self.run.start(threads, console)?, console.notes);
        let Start { time: started, engine, report, .. } = &start;
        let (mut faults, options) = (self.input.on_error.faults(notes), self.into_options()?);
        let output = options.run.output.as_path();
        start.check_report((output, options.save_features.as_deref()), &options.inputs())?;
        let mut watch = Watch::new(notes, *started);
        let result = start.run(|stop| {
            talweg_wer::train(engine, &options, &mut faults, stop, |event| match event {
                Event::Warning(warning) => watch.warn(warning),
                Event::Download(download) => watch.say(downloading(download)),
                Event::Reading { utterances, inputs: read } => notes.say(format_args!(
                    "reading {} utterances: {}",
                    count(utterances),
                    inputs(read)
                )),
                Event::Listening(share) => watch.prepare("listening", share),
                Event::Course(event) => watch.see(event, curve),
            })
        });
        let curves = watch.finish();
        warn_of_skipped(notes, &faults);

        let Trained { model, dev_errors } = result?;
        let training = &model.settings.training;
        let others: Vec<_> =
            dev_errors.iter().map(|(name, error)| format!("{name} {}", points(*error))).collect();
        let rows = [
            ("model", output.display().to_string()),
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
            page(&options, &rows, &model, curves).save(path)?;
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
        conclude((training.ending, output), printed, notes)
    }
}

fn curve(network: usize) -> Curve {
    Curve { name: format!("network {}", network + 1), measure: "dev MAE" }
}

fn page(
    options: &TrainOptions,
    result: &[(&str, String)],
    model: &Predictor,
    curves: Curves,
) -> Report {
    let mut rows: Vec<_> =
        options.manifests.iter().map(|path| ("data", source_name(path))).collect();
    rows.extend(options.dev.iter().map(|path| ("dev data", source_name(path))));
    let mut report = Report::new("Error rate prediction: training");
    report.facts(&[&rows, result].concat());
    curves.add_to(&mut report, "dev MAE, points");
    report.heading("Model").facts(&model_rows(model));
    report
}
