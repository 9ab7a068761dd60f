use std::num::NonZeroUsize;

use clap::Args;
use serde::Serialize;
use talweg_lm::LanguageModel;
use talweg_text::DocumentReader;

use super::{ReachFlag, Scoring, warn_after_reading};
use crate::console::Console;
use crate::error::CliError;
use crate::format::{count, perplexity};

/// Measure a model's perplexity on a text
#[derive(Args)]
#[command(after_help = "Example:\n  talweg lm eval -m model.talweg test.txt")]
pub struct Eval {
    #[command(flatten)]
    scoring: Scoring,
    #[command(flatten)]
    reach: ReachFlag,
}

#[derive(Serialize)]
struct Report {
    tokens: u64,
    oovs: u64,
    perplexity: f64,
    perplexity_without_oovs: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    perplexity_per_word: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    skipped_lines: Option<u64>,
}

impl Eval {
    pub fn run(self, threads: Option<NonZeroUsize>, console: &mut Console) -> Result<(), CliError> {
        DocumentReader::check(&self.scoring.text)?;
        let model = console.models.open::<LanguageModel>(&self.scoring.model)?;
        let (engine, reader) = (self.scoring.precision.engine(threads)?, self.scoring.reader()?);
        let (input, mut faults) =
            ((reader, self.reach.reach()), self.scoring.on_error.faults(console.notes));
        let totals = model.evaluate(&engine, input, &mut faults, || console.go_on())?;
        warn_after_reading(console.notes, &self.scoring.text, &faults, &totals);
        let report = Report {
            tokens: totals.tokens,
            oovs: totals.oovs,
            perplexity: totals.perplexity(),
            perplexity_without_oovs: totals.perplexity_without_oovs(),
            perplexity_per_word: model.has_subwords().then(|| totals.perplexity_per_word()),
            skipped_lines: self.scoring.on_error.skips().then_some(faults.skipped),
        };
        let oov_percent = 100.0 * totals.oovs as f64 / totals.tokens as f64;
        let mut rows = vec![
            ("tokens", count(totals.tokens)),
            ("OOVs", format!("{} ({oov_percent:.2}%)", count(totals.oovs))),
            ("perplexity", perplexity(report.perplexity, 2).to_string()),
            ("perplexity without OOVs", format!("{:.2}", report.perplexity_without_oovs)),
        ];
        rows.extend(
            report
                .perplexity_per_word
                .map(|value| ("perplexity per word", perplexity(value, 2).to_string())),
        );
        console.record(&report, &rows)
    }
}
