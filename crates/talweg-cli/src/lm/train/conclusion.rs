//! What is printed and reported when a network's training has ended.

use std::path::Path;
use std::time::Instant;

use serde::Serialize;
use talweg_lm::{Engine, LmError, Trained};
use talweg_nn::train::Ending;

use super::{ProgressView, report};
use crate::console::Console;
use crate::error::CliError;
use crate::format::{self, count, duration};
use crate::lm::model::{Rows, fast_error_row};
use crate::training::conclude;

pub struct NetworkRun<'a> {
    pub engine: &'a Engine,
    pub output: &'a Path,
    pub report: Option<&'a Path>,
    /// For the report.
    pub title: &'a str,
    pub inputs: Rows,
    pub started: Instant,
}

#[derive(Serialize)]
struct NetworkResult {
    dev_perplexity: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    fast_error: Option<f64>,
    train_tokens: u64,
    steps: u64,
    epochs: f64,
    ending: Option<Ending>,
    seconds: f64,
    words_per_second: f64,
    gflops: f64,
    instruction_set: &'static str,
}

impl NetworkRun<'_> {
    /// `describe` tells of the saved model.
    pub fn conclude(
        self,
        (mut view, result): (ProgressView, Result<Trained, LmError>),
        describe: impl Fn() -> Result<Rows, CliError>,
        console: &mut Console,
    ) -> Result<(), CliError> {
        view.clear();
        let write_report = |rows: &[(&str, String)]| -> Result<(), CliError> {
            let Some(path) = self.report else { return Ok(()) };
            let opening = [&self.inputs[..], rows].concat();
            Ok(report::of_network(self.title, &opening, &describe()?, &view.history).save(path)?)
        };
        if let Err(error @ LmError::Diverged { .. }) = &result {
            write_report(&[("error", error.to_string())])?;
        }

        let Trained { summary, words_per_second, multiply_adds_per_word } = result?;
        let result = NetworkResult {
            dev_perplexity: summary.dev_perplexity,
            fast_error: summary.fast_error,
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
        let mut rows = vec![
            ("model", self.output.display().to_string()),
            ("training", format!("{:.1} epochs, {}", result.epochs, format::ending(result.ending))),
            ("time", format!("{time}, at {speed} words/s")),
            ("dev perplexity", format!("{:.2} without OOVs", result.dev_perplexity)),
        ];
        rows.extend(summary.fast_error.map(fast_error_row));
        write_report(&rows)?;
        let printed = console.record(&result, &rows);
        conclude((summary.ending, self.output), printed, console.notes)
    }
}
