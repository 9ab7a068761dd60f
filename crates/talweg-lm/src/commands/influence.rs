//! `lm influence`: the measurement, and its report.

use std::path::PathBuf;

use clap::Args;
use talweg_report::format::{count, percent};
use talweg_report::{Chart, Marks, Report, Series, Summarize, Summary, Table};
use talweg_session::Session;

use super::{TextOptions, warn_of_untidy_text};
use crate::{Influence, Result, Totals};

/// The longest bar in a terminal.
const BAR: f64 = 40.0;
const ROUGH: &str = "the network was trained to add up its context's words, and far ones may have smaller \
                     embeddings, so these shares are rough. For exact ones, train with --pooling max";

#[derive(Args, Clone, Debug, Default)]
pub struct InfluenceOptions {
    #[command(flatten)]
    pub input: TextOptions,
    /// Write an HTML report with a plot
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
}

pub fn influence(options: &InfluenceOptions, session: &Session) -> Result<Influence> {
    let input = &options.input;
    let files = [vec![input.model.path.clone().into()], input.text.files()?].concat();
    Report::check_path(options.report.as_deref(), &files)?;

    let (model, reader, mut faults) = input.open(session, false, &Default::default())?;
    let found = model.influence(&session.engine, reader, &mut faults)?;
    warn_of_untidy_text(session, &input.text.to_string(), &faults, &Totals::default());
    if !found.max_pooling {
        session.warn(ROUGH);
    }

    let Some(path) = &options.report else { return Ok(found) };
    let places = || (1u32..).zip(&found.shares);
    let series =
        vec![Series::new("share", places().map(|(place, share)| (place.into(), 100.0 * share)))];
    let (x_label, y_label) = ("words back".into(), "share of hidden units (%)".into());
    Report::new("Influence of the context")
        .answer(percent(found.shares.iter().take(2).sum()), "The last two words of the context decide this share of the network's hidden units.")
        .facts(&found.summary().rows)
        .text("Each hidden unit takes its value from one word of the context. The bars show how often that is the word at each place.")
        .chart(Chart { marks: Marks::Bars(0.8), x_label, y_label, series })
        .table(&["words back", "share"], places().map(|(place, &share)| vec![place.to_string(), percent(share)]))
        .heading("Model")
        .facts(&model.describe().rows())
        .save(path, &session.warnings())?;
    Ok(found)
}

impl Summarize for Influence {
    fn summary(&self) -> Summary {
        let highest = self.shares.iter().copied().fold(0.0, f64::max);
        let row = |(place, &share): (u32, &f64)| {
            let bar = "█".repeat((BAR * share / highest).round() as usize);
            vec![place.to_string(), percent(share), bar]
        };
        let table = Table::new(&["words back", "share", ""], (1..).zip(&self.shares).map(row));
        let tokens = format!("{} with a full context", count(self.tokens));
        let rows = vec![("text", self.text.clone()), ("tokens", tokens)];
        Summary { rows, tables: vec![table.ending_in_text()] }
    }
}
