mod report;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use indexmap::IndexMap;
use serde::Serialize;
use talweg_wer::{Evaluation, Figures};

use super::flags::{IntervalFlag, UsingFlags};
use crate::console::Console;
use crate::error::CliError;
use crate::flags::warn_of_skipped;
use crate::format::{self, count, group_name, percent, points, printable};
use crate::table::Table;

/// Measure a model's predictions against transcripts that have been checked
///
/// With several models, it measures each and their average, and tests each pair for a difference.
#[derive(Args)]
#[command(after_help = "Examples:
  talweg wer eval -m wer.talweg test.jsonl --by speaker --report eval.html
  talweg wer eval -m wer.talweg -m trees.talweg test.jsonl")]
pub struct Eval {
    /// The model. Several are compared and averaged
    #[arg(short, long = "model", value_name = "MODEL", required = true)]
    models: Vec<PathBuf>,
    /// Measure for each value of these fields too
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    by: Vec<String>,
    #[command(flatten)]
    interval: IntervalFlag,
    #[command(flatten)]
    using: UsingFlags,
}

#[derive(Serialize)]
struct Measures<'a> {
    #[serde(flatten)]
    all: Figures,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    by: IndexMap<&'a str, Vec<Group<'a>>>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    label_accuracy: IndexMap<&'a str, f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    models: Vec<OfModel<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    comparisons: Vec<Comparison<'a>>,
}

#[derive(Serialize)]
struct Group<'a> {
    value: Option<&'a str>,
    #[serde(flatten)]
    figures: Figures,
}

#[derive(Serialize)]
struct OfModel<'a> {
    model: &'a str,
    #[serde(flatten)]
    figures: Figures,
}

#[derive(Serialize)]
struct Comparison<'a> {
    models: [&'a str; 2],
    /// The first one's MAE less the second's.
    mae_difference: f64,
    p_value: f64,
}

impl Eval {
    pub fn run(self, threads: Option<NonZeroUsize>, console: &mut Console) -> Result<(), CliError> {
        let notes = console.notes;
        let mut opened = self.using.open(&self.models, None, threads, console)?;
        let (panel, utterances, faults) = opened.parts(self.interval.interval);
        let evaluation = panel.evaluate(utterances, &self.by, faults)?;
        warn_of_skipped(notes, faults);
        evaluation.warnings.iter().for_each(|warning| notes.warn(warning));
        let names: Vec<_> = self.models.iter().map(|path| path.display().to_string()).collect();
        let measures = Measures::of(&evaluation, &names, &self.by);
        for (field, _) in measures
            .by
            .iter()
            .filter(|(_, groups)| groups.iter().all(|group| group.value.is_none()))
        {
            notes.warn(format_args!("no record has the field {field:?}"));
        }
        let rows = measures.rows(self.interval.interval);
        if let Some(path) = &self.using.report {
            let rows =
                [&[("model", names.join(", ")), ("data", utterances.name.clone())], &rows[..]]
                    .concat();
            panel.engine.install(|| report::page(&rows, &measures, &evaluation)).save(path)?;
        }
        console.record(&measures, &rows)?;
        if !console.json {
            let groups = measures.by.iter().map(|(field, groups)| group_table(field, groups));
            groups.chain(measures.model_tables()).try_for_each(|table| table.print(console))?;
        }
        Ok(())
    }
}

impl<'a> Measures<'a> {
    fn of(evaluation: &'a Evaluation, names: &'a [String], fields: &'a [String]) -> Self {
        let groups = |field: &'a String| {
            (
                field.as_str(),
                evaluation
                    .groups(field)
                    .into_iter()
                    .map(|(value, figures)| Group { value, figures })
                    .collect(),
            )
        };
        let each = names.iter().enumerate().filter(|_| names.len() > 1);
        let models: Vec<_> = each
            .map(|(index, model)| OfModel { model, figures: evaluation.of_model(index) })
            .collect();
        let compare = |(first, second): (usize, usize)| Comparison {
            models: [&names[first], &names[second]],
            mae_difference: models[first].figures.mae - models[second].figures.mae,
            p_value: evaluation.compare(first, second),
        };
        Self {
            all: evaluation.figures(),
            by: fields.iter().map(groups).collect(),
            label_accuracy: evaluation
                .confusions()
                .iter()
                .map(|(field, confusion)| (*field, confusion.accuracy()))
                .collect(),
            comparisons: (0..models.len())
                .flat_map(|first| (first + 1..models.len()).map(move |second| (first, second)))
                .map(compare)
                .collect(),
            models,
        }
    }

    fn rows(&self, interval: u8) -> Vec<(&'static str, String)> {
        let all = &self.all;
        let mut rows = vec![
            ("utterances", count(all.utterances)),
            ("MAE", format!("{} points", points(all.mae))),
            ("RMSE", format!("{} points", points(all.rmse))),
            ("Kendall", correlation(all.kendall)),
            ("Pearson", correlation(all.pearson)),
            ("true WER", percent(all.true_wer)),
            ("estimated WER", percent(all.estimated_wer)),
            ("intervals", format!("cover {}, and should cover {interval}%", percent(all.coverage))),
        ];
        if !self.models.is_empty() {
            rows.insert(0, ("measured", format!("the average of {} models", self.models.len())));
        }
        rows.extend(self.label_accuracy.iter().map(|(field, accuracy)| {
            ("accuracy", format!("{} for {}", percent(*accuracy), printable(field)))
        }));
        rows
    }

    fn model_tables(&self) -> Vec<Table> {
        if self.models.is_empty() {
            return Vec::new();
        }
        let each = self.models.iter().map(|one| (one.model.into(), &one.figures));
        let row = |Comparison { models: [first, second], mae_difference, p_value }: &Comparison| {
            vec![
                format!("{first} less {second}"),
                points(*mae_difference),
                format::p_value(*p_value),
            ]
        };
        vec![
            figure_table("model", each.chain([("their average".into(), &self.all)])),
            Table::new(&["difference", "MAE", "Wilcoxon's p"], self.comparisons.iter().map(row)),
        ]
    }
}

fn correlation(value: Option<f64>) -> String {
    value.map_or("-".into(), |value| format!("{value:.3}"))
}

fn group_table(field: &str, groups: &[Group]) -> Table {
    figure_table(field, groups.iter().map(|group| (group_name(group.value), &group.figures)))
}

fn figure_table<'a>(heading: &str, rows: impl Iterator<Item = (String, &'a Figures)>) -> Table {
    let row = |(name, one): (String, &Figures)| {
        let [true_wer, estimated, coverage] =
            [one.true_wer, one.estimated_wer, one.coverage].map(percent);
        vec![
            name,
            count(one.utterances),
            points(one.mae),
            correlation(one.kendall),
            true_wer,
            estimated,
            coverage,
        ]
    };
    Table::new(
        &[heading, "utterances", "MAE", "Kendall", "true WER", "estimated", "covered"],
        rows.map(row),
    )
}
