mod flags;
mod progress;
mod report;

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use serde::Serialize;
use talweg_lm::{Engine, Facts, LanguageModel, LmError, TrainOptions, Trained, TrainedNgram};
use talweg_nn::train::Ending;

use self::flags::Architecture;
pub use self::flags::Train;
use self::progress::ProgressView;
use crate::console::Console;
use crate::error::CliError;
use crate::format::{self, count, duration};
use crate::training::{check_report, stop_on_ctrl_c};

#[derive(Serialize)]
struct NetworkResult {
    dev_perplexity: f64,
    train_tokens: u64,
    steps: u64,
    epochs: f64,
    ending: Option<Ending>,
    seconds: f64,
    words_per_second: f64,
    gflops: f64,
    instruction_set: &'static str,
}

#[derive(Serialize)]
struct NgramResult {
    dev_perplexity: Option<f64>,
    train_tokens: u64,
    ngrams: Vec<u64>,
    seconds: f64,
}

struct Run<'a> {
    engine: Engine,
    options: TrainOptions,
    report: Option<&'a Path>,
    started: Instant,
    stop: &'a AtomicBool,
}

impl Train {
    pub fn run(self, threads: Option<NonZeroUsize>, console: &mut Console) -> Result<(), CliError> {
        let started = Instant::now();
        let stop = stop_on_ctrl_c()?;
        let (engine, architecture, report) =
            (self.precision.engine(threads)?, self.network.arch, self.report.clone());
        let options = self.into_options();
        let outputs = vec![options.output.clone(), options.checkpoint_path()];
        check_report(report.as_ref(), outputs, &options.inputs())?;
        let run = Run { engine, options, report: report.as_deref(), started, stop };
        match architecture {
            Architecture::Feedforward => run.train_network(console),
            Architecture::Ngram => run.train_ngram(console),
        }
    }
}

impl Run<'_> {
    fn train_network(self, console: &mut Console) -> Result<(), CliError> {
        let mut view = ProgressView::new(console.notes);
        let result =
            talweg_lm::train(&self.engine, &self.options, self.stop, |event| view.show(event));
        view.clear();
        let write_report = |rows: &[(&str, String)]| -> Result<(), CliError> {
            let Some(path) = self.report else { return Ok(()) };
            let description = LanguageModel::open(&self.options.output)?.describe();
            Ok(report::of_network(&self.options, rows, &description, &view.history).save(path)?)
        };
        if let Err(error @ LmError::Diverged { .. }) = &result {
            write_report(&[("error", error.to_string())])?;
        }

        let Trained { summary, words_per_second, multiply_adds_per_word } = result?;
        let result = NetworkResult {
            dev_perplexity: summary.dev_perplexity,
            train_tokens: summary.train_tokens,
            steps: summary.steps,
            epochs: summary.words_seen as f64 / summary.train_tokens as f64,
            ending: summary.ending,
            seconds: self.started.elapsed().as_secs_f64(),
            words_per_second,
            // Three products a layer, and two operations in a multiply-add.
            gflops: 6.0 * multiply_adds_per_word as f64 * words_per_second / 1e9,
            instruction_set: self.engine.instruction_set(),
        };
        let (time, speed) = (duration(self.started.elapsed()), count(words_per_second as u64));
        let rows = [
            ("model", self.options.output.display().to_string()),
            ("training", format!("{:.1} epochs, {}", result.epochs, format::ending(result.ending))),
            ("time", format!("{time}, at {speed} words/s")),
            ("dev perplexity", format!("{:.2} without OOVs", result.dev_perplexity)),
        ];
        write_report(&rows)?;
        let printed = console.record(&result, &rows);
        match summary.ending {
            Some(Ending::Interrupted) => Err(CliError::Interrupted(self.options.output)),
            _ => printed,
        }
    }

    fn train_ngram(self, console: &mut Console) -> Result<(), CliError> {
        let mut view = ProgressView::new(console.notes);
        let TrainedNgram { model, dev_perplexity } =
            talweg_lm::train_ngram(&self.engine, &self.options, self.stop, |event| {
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
