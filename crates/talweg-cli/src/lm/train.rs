mod conclusion;
mod flags;
mod progress;
mod report;
mod shared_flags;

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use serde::Serialize;
use talweg_lm::{Engine, Facts, LanguageModel, TrainOptions, TrainedNgram};

pub use self::conclusion::NetworkRun;
pub use self::flags::Train;
pub use self::progress::ProgressView;
pub use self::shared_flags::NetworkFlags;
use super::model::model_rows;
use crate::console::Console;
use crate::error::CliError;
use crate::format::{self, count, duration};

#[derive(Serialize)]
struct NgramResult {
    dev_perplexity: Option<f64>,
    train_tokens: u64,
    ngrams: Vec<u64>,
    seconds: f64,
}

struct Run<'a> {
    engine: &'a Engine,
    options: TrainOptions,
    report: Option<&'a Path>,
    started: Instant,
    stop: &'a AtomicBool,
}

impl Train {
    pub fn run(self, threads: Option<NonZeroUsize>, console: &mut Console) -> Result<(), CliError> {
        let (start, is_ngram) = (self.run.start(threads, console)?, self.is_ngram());
        let options = self.into_options();
        start.check_report((&options.output, None), &options.inputs()?)?;
        start.run(|stop| {
            let (engine, report) = (&start.engine, start.report.as_deref());
            let run = Run { engine, options, report, started: start.time, stop };
            if is_ngram { run.train_ngram(console) } else { run.train_network(console) }
        })
    }
}

impl Run<'_> {
    fn train_network(self, console: &mut Console) -> Result<(), CliError> {
        let mut view = ProgressView::new(console.notes);
        let result =
            talweg_lm::train(self.engine, &self.options, self.stop, |event| view.show(event));
        let Self { engine, options, report, started, .. } = &self;
        let (output, inputs) = (&options.output, report::inputs(options));
        let run = NetworkRun {
            engine,
            output,
            report: *report,
            title: report::TITLE,
            inputs,
            started: *started,
        };
        run.conclude(
            (view, result),
            || Ok(model_rows(&LanguageModel::open(output)?.describe())),
            console,
        )
    }

    fn train_ngram(self, console: &mut Console) -> Result<(), CliError> {
        let mut view = ProgressView::new(console.notes);
        let TrainedNgram { model, dev_perplexity } =
            talweg_lm::train_ngram(self.engine, &self.options, self.stop, |event| {
                view.show(event)
            })?;
        let description = model.describe();
        let Facts::Ngram(settings) = &description.facts else {
            unreachable!("it is an n-gram model")
        };
        let train_tokens =
            settings.estimation.as_ref().map_or(0, |estimation| estimation.train_tokens);
        let seconds = self.started.elapsed().as_secs_f64();
        let mut rows = vec![
            ("model", self.options.output.display().to_string()),
            ("n-grams", format::ngrams(settings)),
            (
                "time",
                format!("{}, for {} tokens", duration(self.started.elapsed()), count(train_tokens)),
            ),
        ];
        rows.extend(
            dev_perplexity
                .map(|perplexity| ("dev perplexity", format!("{perplexity:.2} without OOVs"))),
        );
        if let Some(path) = self.report {
            report::of_ngram(&self.options, &rows, &description, settings).save(path)?;
        }
        console.record(
            &NgramResult { dev_perplexity, train_tokens, ngrams: settings.ngrams.clone(), seconds },
            &rows,
        )
    }
}
