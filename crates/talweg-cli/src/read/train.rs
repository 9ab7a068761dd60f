mod flags;

use std::num::NonZeroUsize;

use serde::Serialize;
use talweg_nn::train::Ending;
use talweg_read::{Attacks, Event, Trained};
use talweg_report::Report;
use talweg_text::source_name;

pub use self::flags::Train;
use super::model::{model_rows, network, training_rows};
use crate::console::Console;
use crate::encoder::downloading;
use crate::error::CliError;
use crate::flags::warn_of_skipped;
use crate::format::{count, duration};
use crate::training::{Start, conclude};
use crate::watch::{Curve, Watch};

#[derive(Serialize)]
struct Outcome {
    dev_accuracy: f64,
    /// Of giving each question its commonest answer.
    constant_accuracy: f64,
    questions: usize,
    dev_questions: usize,
    networks: usize,
    epochs: f64,
    attacks: Option<Attacks>,
    ending: Option<Ending>,
    seconds: f64,
}

impl Train {
    pub fn run(self, threads: Option<NonZeroUsize>, console: &mut Console) -> Result<(), CliError> {
        let (start, notes) = (self.run.start(threads, console)?, console.notes);
        let Start { time: started, engine, report, .. } = &start;
        let (mut faults, options) = (self.input.on_error.faults(notes), self.into_options()?);
        let output = options.run.output.as_path();
        start.check_report((output, None), &options.inputs())?;
        let mut watch = Watch::new(notes, *started);
        let curve =
            |lesson: usize| Curve { name: format!("network {}", lesson + 1), measure: "dev loss" };
        let result = start.run(|stop| {
            talweg_read::train(engine, &options, &mut faults, stop, |event| match event {
                Event::Warning(warning) => watch.warn(warning),
                Event::Download(download) => watch.say(downloading(download)),
                Event::Starting(settings) => watch.say(format_args!(
                    "training {}, on {} questions with {}",
                    network(settings),
                    count(settings.training.questions),
                    match settings.is_cloze {
                        true => "their own candidates".into(),
                        false => format!("{} answers", count(settings.answers.len())),
                    }
                )),
                Event::Course(event) => watch.see(event, curve),
            })
        });
        let curves = watch.finish();
        warn_of_skipped(notes, &faults);

        let Trained { model, constant_accuracy } = result?;
        let training = &model.settings.training;
        let mut rows =
            vec![("model", output.display().to_string()), ("time", duration(started.elapsed()))];
        rows.extend(training_rows(&model.settings));
        if let Some(path) = report {
            let mut files: Vec<_> =
                options.data.iter().take(10).map(|path| ("data", source_name(path))).collect();
            files.extend(options.dev.iter().map(|path| ("dev data", source_name(path))));
            let mut report = Report::new("Reading: training");
            curves.add_to(
                report.facts(&[files, rows.clone()].concat()),
                "dev loss: Brier score, from 0 to 100",
            );
            report.heading("Model").facts(&model_rows(&model)).save(path)?;
        }
        let outcome = Outcome {
            dev_accuracy: training.dev_accuracy,
            constant_accuracy,
            questions: training.questions,
            dev_questions: training.dev_questions,
            networks: model.settings.networks,
            epochs: training.epochs,
            attacks: training.attacks,
            ending: training.ending,
            seconds: started.elapsed().as_secs_f64(),
        };
        let printed = console.record(&outcome, &rows);
        conclude((training.ending, output), printed, notes)
    }
}
