use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use indexmap::IndexMap;
use serde::Serialize;
use talweg_metrics::Metric;
use talweg_rescore::{Evaluation, Judge, ListOptions, ModelEntry, Weights};

use super::features::add_features;
use super::{Judging, ListFlags, OtherFiles, evaluation_rows};
use crate::console::Console;
use crate::error::CliError;
use crate::flags::BleuTokenizerName;
use crate::format::printable;

/// Find the weights that choose best from an N-best list with references
#[derive(Args)]
#[command(
    after_help = "Example:\n  talweg rescore tune dev.nbest --ref dev.txt -m model.talweg --metric wer -o weights.json"
)]
#[command(mut_arg("references", |arg| arg.required(true)))]
pub struct Tune {
    /// A language model, ARPA file or translation model; give it once for each
    #[arg(short, long = "model", value_name = "MODEL")]
    models: Vec<PathBuf>,
    /// What to tune for
    #[arg(long, value_enum, ignore_case = true)]
    metric: MetricName,
    /// Where to save the weights, as JSON
    #[arg(short, long, value_name = "WEIGHTS")]
    output: PathBuf,
    #[command(flatten)]
    list: ListFlags,
    /// In JSON Lines, a further field that is a feature; give it once for each
    #[arg(long = "feature", value_name = "NAME")]
    fields: Vec<String>,
    /// How BLEU cuts sentences into tokens [default: none, or zh for Chinese without spaces]
    #[arg(long, value_enum)]
    tokenize: Option<BleuTokenizerName>,
    /// Have the metric ignore case
    #[arg(long)]
    lowercase: bool,
    /// Have the metric ignore case and punctuation
    #[arg(long)]
    normalize: bool,
    /// How many more searches start from random weights
    #[arg(long, default_value_t = 20, value_name = "N")]
    restarts: u16,
    /// The seed of those
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
}

#[derive(Clone, Copy, ValueEnum)]
enum MetricName {
    Wer,
    Bleu,
}

#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    evaluation: &'a Evaluation,
    weights: &'a IndexMap<String, f64>,
}

impl Tune {
    pub fn run(self, threads: Option<NonZeroUsize>, console: &mut Console) -> Result<(), CliError> {
        let metric = match self.metric {
            MetricName::Wer => Metric::Wer,
            MetricName::Bleu => Metric::Bleu,
        };
        let judge = Judge {
            metric,
            tokenize: self.tokenize.unwrap_or(BleuTokenizerName::None).into(),
            lowercase: self.lowercase,
            normalize: self.normalize,
        };
        let engine = self.list.precision.engine(threads)?;
        let files = OtherFiles { models: &self.models, read: None, written: Some(&self.output) };
        let judging = Judging { judge, chooses_tokenizer: self.tokenize.is_none() };
        let options = ListOptions { fields: &self.fields, ..ListOptions::default() };
        let mut input = self.list.read(&engine, (judging, options), files, console.notes)?;
        let models = self.models.iter().map(|path| ModelEntry::of(path)).collect();
        add_features(&engine, &mut input, &self.list.fast, console.notes)?;

        let judged = &input.marking.as_ref().expect("--ref is required").judged;
        let values = engine
            .install(|| talweg_rescore::tune(&input.list, judged, self.restarts.into(), self.seed));
        console.go_on()?;
        let weights = Weights::new(input.judge, models, self.fields, (&input.list, &values));
        weights.write(&self.output)?;

        let evaluation = &self.list.finish(&input, &values)?.expect("--ref is required");
        let used = weights.weights.iter().filter(|(_, weight)| **weight != 0.0);
        let used: Vec<_> =
            used.map(|(name, weight)| format!("{} {weight:.3}", printable(name))).collect();
        let mut rows = evaluation_rows(evaluation);
        rows.extend([
            ("weights", used.join(", ")),
            ("saved as", self.output.display().to_string()),
        ]);
        console.record(&Report { evaluation, weights: &weights.weights }, &rows)
    }
}
