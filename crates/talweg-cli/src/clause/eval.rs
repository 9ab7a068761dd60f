mod tables;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use serde::Serialize;
use talweg_clause::{BUILT_IN, ClauseError, Comparison, Corpus, Documents, Evaluation, Tagger};
use talweg_report::Report;

use super::flags::ClauseFlags;
use crate::console::Console;
use crate::error::CliError;
use crate::flags::warn_of_skipped;

/// How many clauses of those that only one model gets right are listed, for each model.
const LISTED_ON_CONSOLE: usize = 5;
const LISTED_IN_REPORT: usize = 200;

/// Measure a model on labelled clauses, or compare two
#[derive(Args)]
#[command(after_help = "Examples:
  talweg clause eval -m clause.talweg test.csv --report eval.html
  talweg clause eval -m loc.talweg -m clause.talweg test.csv")]
pub struct Eval {
    /// Labelled clauses: JSON Lines, CSV, TSV or XML; - for standard input
    #[arg(required = true, value_name = "DATA")]
    data: Vec<PathBuf>,
    /// The model. Name a second to compare it with the first
    #[arg(short, long = "model", value_name = "MODEL", default_value = BUILT_IN)]
    models: Vec<PathBuf>,
    /// The label for clauses of no type. Figures are given with and without it [default: OTHER]
    #[arg(long, value_name = "LABEL")]
    other_label: Option<String>,
    /// Records with each document's doc and raw text, on which to measure the segmenter [default: the
    /// clauses, joined]
    #[arg(long, value_name = "FILE")]
    documents: Option<PathBuf>,
    #[command(flatten)]
    common: ClauseFlags,
}

/// The first model's figures stand at the top.
#[derive(Serialize)]
struct Measures<'a> {
    #[serde(flatten)]
    first: &'a Evaluation,
    #[serde(skip_serializing_if = "Option::is_none")]
    second: Option<&'a Evaluation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    comparison: Option<Comparison<'a>>,
}

impl Eval {
    pub fn run(self, threads: Option<NonZeroUsize>, console: &mut Console) -> Result<(), CliError> {
        if self.models.len() > 2 {
            return Err(CliError::Usage("name one model, or two to compare".into()));
        }
        let (notes, common) = (console.notes, &self.common);
        let input = common.options(self.data.iter().chain(&self.models).chain(&self.documents))?;
        let (engine, mut faults) =
            (common.precision.engine(threads)?, common.input.on_error.faults(notes));
        let models = self
            .models
            .iter()
            .map(|path| console.models.open::<Tagger>(path))
            .collect::<Result<Vec<_>, _>>()?;
        let corpus = Corpus::labelled(&self.data, &input, &mut faults)?;
        let documents = self
            .documents
            .as_ref()
            .map(|path| Documents::read(path, &input, &mut faults))
            .transpose()?;
        let (other, mut again) = (self.other_label.as_deref(), faults.silenced());
        let each = models.iter().zip([&mut faults, &mut again]);
        let evaluations = each.map(|(model, faults)| {
            Evaluation::new((&engine, model), &corpus, documents.as_ref(), other, faults)
        });
        let evaluations = evaluations.collect::<Result<Vec<_>, ClauseError>>()?;
        warn_of_skipped(notes, &faults);
        evaluations[0].warnings.iter().for_each(|warning| notes.warn(warning));

        let (first, second) = (&evaluations[0], evaluations.get(1));
        let measures = Measures {
            first,
            second,
            comparison: second.map(|second| first.compare(second, &corpus)),
        };
        let names: Vec<_> = self.models.iter().map(|path| path.display().to_string()).collect();
        if let Some(path) = &common.report {
            page(&corpus, &names, &evaluations, measures.comparison.as_ref()).save(path)?;
        }
        let Some(comparison) = measures.comparison.as_ref().filter(|_| !console.json) else {
            console.record(&measures, &tables::rows(first))?;
            let tables = [
                Some(tables::classes(first)),
                tables::genres(first),
                Some(tables::confusion(first)),
            ];
            let is_shown = !console.json;
            return tables
                .iter()
                .flatten()
                .filter(|_| is_shown)
                .try_for_each(|table| table.print(console));
        };
        console.record(&measures, &tables::comparison_rows(comparison, &names))?;
        let listed =
            [0, 1].map(|model| tables::only_right(comparison, &names, model, LISTED_ON_CONSOLE));
        let tables = [Some(tables::models(&evaluations, &names)), tables::gains(comparison)];
        tables.iter().chain(&listed).flatten().try_for_each(|table| table.print(console))
    }
}

fn page(
    corpus: &Corpus,
    names: &[String],
    evaluations: &[Evaluation],
    comparison: Option<&Comparison>,
) -> Report {
    let mut report = Report::new("Clause types: evaluation");
    report.facts(&[("data", corpus.name.clone())]);
    if let Some(comparison) = comparison {
        report.heading("Comparison").facts(&tables::comparison_rows(comparison, names));
        report
            .text("A p below 0.05 says that the models differ by more than chance would explain.");
        let tables = [Some(tables::models(evaluations, names)), tables::gains(comparison)];
        tables.iter().flatten().for_each(|table| table.add_to(&mut report));
    }
    for (evaluation, name) in evaluations.iter().zip(names) {
        tables::classes(evaluation).add_to(report.heading(name).facts(&tables::rows(evaluation)));
        tables::genres(evaluation).inspect(|table| table.add_to(&mut report));
        report.matrix(
            "true ↓ predicted →",
            &evaluation.confusion.classes,
            &evaluation.confusion.counts,
        );
    }
    for (model, comparison) in (0..2).filter_map(|model| Some((model, comparison?))) {
        if let Some(table) = tables::only_right(comparison, names, model, LISTED_IN_REPORT) {
            table.add_to(report.heading(format!("Clauses that only {} gets right", names[model])));
        }
    }
    report
}
