use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use talweg_report::{Chart, Marks, Report, Series};
use talweg_text::{check_outputs, files_of, source_name};

use super::model::model_rows;
use super::{Scoring, warn_of_skipped_lines};
use crate::console::Console;
use crate::error::CliError;
use crate::flags::report_output;
use crate::format::{count, percent};
use crate::table::Table;

/// The longest bar in a terminal.
const BAR: f64 = 40.0;
const ROUGH: &str = "the network was trained to add up its context's words, and far ones may have smaller \
                     embeddings, so these shares are rough. For exact ones, train with --pooling max";

/// Measure how much each place of the context counts
///
/// The first hidden layer takes the maximum over the context's words. A place's influence is how
/// often it gives that maximum.
#[derive(Args)]
#[command(after_help = "Example:
  talweg lm train corpus.txt -o max.talweg --pooling max --order 12
  talweg lm influence -m max.talweg test.txt --report influence.html")]
#[command(mut_arg("model", |arg| arg.help("A feed-forward network, best trained with --pooling max")))]
pub struct Influence {
    #[command(flatten)]
    scoring: Scoring,
    /// Write an HTML report with a plot
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
}

impl Influence {
    pub fn run(self, threads: Option<NonZeroUsize>, console: &mut Console) -> Result<(), CliError> {
        let (scoring, notes) = (&self.scoring, console.notes);
        let inputs = [vec![scoring.model.clone()], files_of(&scoring.text)?].concat();
        check_outputs(report_output(&self.report).as_slice(), &inputs)?;
        let ((model, engine, reader), mut faults) =
            (scoring.open(threads)?, scoring.on_error.faults(notes));
        let found = model.influence(&engine, reader, &mut faults)?;
        warn_of_skipped_lines(notes, &scoring.text, &faults);
        let mut rows = vec![
            ("text", source_name(&scoring.text)),
            ("tokens", format!("{} with a full context", count(found.tokens))),
        ];
        console.record(&found, &rows)?;
        let (places, highest) =
            ((1u32..).zip(&found.shares), found.shares.iter().copied().fold(0.0, f64::max));
        if !console.json {
            let row = |(place, &share): (u32, &f64)| {
                vec![
                    place.to_string(),
                    percent(share),
                    "█".repeat((BAR * share / highest).round() as usize),
                ]
            };
            Table::new(&["words back", "share", ""], places.clone().map(row))
                .ending_in_text()
                .print(console)?;
        }
        if !found.max_pooling {
            notes.warn(ROUGH);
            rows.push(("warning", ROUGH.into()));
        }
        let Some(path) = &self.report else { return Ok(()) };
        let series = vec![Series::new(
            "share",
            places.clone().map(|(place, share)| (place.into(), 100.0 * share)),
        )];
        let (x_label, y_label) = ("words back".into(), "share of hidden units (%)".into());
        Ok(Report::new("Influence of the context")
            .facts(&rows)
            .text("Each hidden unit takes its value from one word of the context. The bars show how often that is the word at each place.")
            .chart(Chart { marks: Marks::Bars(0.8), x_label, y_label, series })
            .table(&["words back", "share"], places.map(|(place, &share)| vec![place.to_string(), percent(share)]))
            .heading("Model")
            .facts(&model_rows(&model.describe()))
            .save(path)?)
    }
}
