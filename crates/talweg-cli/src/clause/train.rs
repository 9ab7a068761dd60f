mod flags;

use std::num::NonZeroUsize;

use serde::Serialize;
use talweg_clause::{Event, Part, Trained, Trial};
use talweg_nn::train::Ending;
use talweg_report::Report;
use talweg_text::source_name;

pub use self::flags::Train;
use super::model::{model_rows, network, training_rows};
use crate::console::Console;
use crate::encoder::downloading;
use crate::error::CliError;
use crate::flags::warn_of_skipped;
use crate::format::{count, duration, percent};
use crate::table::Table;
use crate::training::{Start, conclude};
use crate::watch::{Curve, Watch};

#[derive(Serialize)]
struct Outcome<'a> {
    dev_accuracy: f64,
    /// Of always giving the commonest label.
    constant_accuracy: f64,
    dev_boundary_f1: Option<f64>,
    clauses: usize,
    dev_clauses: usize,
    epochs: f64,
    ending: Option<Ending>,
    seconds: f64,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    trials: &'a [Trial],
}

impl Train {
    pub fn run(self, threads: Option<NonZeroUsize>, console: &mut Console) -> Result<(), CliError> {
        let (start, notes) = (self.run.start(threads, console)?, console.notes);
        let Start { time: started, engine, report, .. } = &start;
        let (mut faults, options) = (self.input.on_error.faults(notes), self.into_options()?);
        let output = options.run.output.as_path();
        start.check_report((output, None), &options.inputs())?;
        let mut watch = Watch::new(notes, *started);
        let result = start.run(|stop| {
            talweg_clause::train(engine, &options, &mut faults, stop, |event| match event {
                Event::Warning(warning) => watch.warn(warning),
                Event::Download(download) => watch.say(downloading(download)),
                Event::Starting { clauses, settings } => watch.say(format_args!(
                    "training {}, on {} clauses with {} labels",
                    network(settings),
                    count(clauses),
                    settings.labels.len()
                )),
                Event::Trial(trial) => watch.say(format_args!(
                    "tried {}: {}",
                    flags_of(trial),
                    percent(trial.dev_accuracy)
                )),
                Event::Course(event, parts) => watch.see(event, |lesson| curve(parts[lesson])),
            })
        });
        let curves = watch.finish();
        warn_of_skipped(notes, &faults);

        let Trained { model, trials, constant_accuracy } = result?;
        let (training, mut rows) = (&model.settings.training, training_rows(&model.settings));
        rows.splice(
            ..0,
            [("model", output.display().to_string()), ("time", duration(started.elapsed()))],
        );
        let search = (!trials.is_empty()).then(|| search_table(&trials));
        if let Some(path) = report {
            let mut files: Vec<_> =
                options.data.iter().take(10).map(|path| ("data", source_name(path))).collect();
            files.extend(options.dev.iter().map(|path| ("dev data", source_name(path))));
            let mut report = Report::new("Clause types: training");
            curves
                .add_to(report.facts(&[files, rows.clone()].concat()), "dev error, or 100 - F1, %");
            search.iter().for_each(|table| table.add_to(report.heading("Search")));
            report.heading("Model").facts(&model_rows(&model)).save(path)?;
        }
        let outcome = Outcome {
            dev_accuracy: training.dev_accuracy,
            constant_accuracy,
            dev_boundary_f1: training.dev_boundary_f1,
            clauses: training.clauses,
            dev_clauses: training.dev_clauses,
            epochs: training.epochs,
            ending: training.ending,
            seconds: started.elapsed().as_secs_f64(),
            trials: &trials,
        };
        let search = search.filter(|_| !console.json);
        let printed = console
            .record(&outcome, &rows)
            .and_then(|()| search.map_or(Ok(()), |table| table.print(console)));
        conclude((training.ending, output), printed, notes)
    }
}

fn curve(part: Part) -> Curve {
    match part {
        Part::Network(index) => {
            Curve { name: format!("network {}", index + 1), measure: "dev error" }
        }
        Part::Chain => Curve { name: "CRF".into(), measure: "dev error" },
        Part::Segmenter => Curve { name: "segmenter".into(), measure: "100 - dev F1" },
    }
}

fn flags_of(Trial { recipe, .. }: &Trial) -> String {
    format!(
        "--hidden {} --layers {} --learning-rate {} --l2 {} --dropout {} --batch-size {}",
        recipe.units,
        recipe.layers,
        recipe.learning_rate,
        recipe.l2,
        recipe.dropout,
        recipe.batch_size
    )
}

/// The best first.
fn search_table(trials: &[Trial]) -> Table {
    let mut trials = trials.to_vec();
    trials.sort_by(|a, b| b.dev_accuracy.total_cmp(&a.dev_accuracy));
    let rows = trials.iter().map(|trial| vec![percent(trial.dev_accuracy), flags_of(trial)]);
    Table::new(&["dev accuracy", "settings"], rows).ending_in_text()
}
