use std::num::NonZeroUsize;

use clap::Args;
use serde::Serialize;
use talweg_lm::LmError;
use talweg_text::source_name;

use super::{ReachFlag, Scored, Scoring};
use crate::console::Console;
use crate::error::CliError;
use crate::format::count;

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
        let (model, engine, reader) = self.scoring.open(threads)?;
        let Scored { totals, skipped_lines, has_subwords } =
            self.scoring
                .run((&model, &engine, reader), &self.reach, console.notes, |_| console.go_on())?;
        if totals.tokens == 0 {
            return Err(LmError::EmptyText { name: source_name(&self.scoring.text) }.into());
        }
        let report = Report {
            tokens: totals.tokens,
            oovs: totals.oovs,
            perplexity: totals.perplexity(),
            perplexity_without_oovs: totals.perplexity_without_oovs(),
            perplexity_per_word: has_subwords.then(|| 10f64.powf(-totals.log10_prob_per_word())),
            skipped_lines: self.scoring.on_error.skips().then_some(skipped_lines),
        };
        let oov_percent = 100.0 * totals.oovs as f64 / totals.tokens as f64;
        let mut rows = vec![
            ("tokens", count(totals.tokens)),
            ("OOVs", format!("{} ({oov_percent:.2}%)", count(totals.oovs))),
            ("perplexity", format!("{:.2}", report.perplexity)),
            ("perplexity without OOVs", format!("{:.2}", report.perplexity_without_oovs)),
        ];
        rows.extend(
            report.perplexity_per_word.map(|value| ("perplexity per word", format!("{value:.2}"))),
        );
        console.record(&report, &rows)
    }
}
