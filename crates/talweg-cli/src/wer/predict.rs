use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use indexmap::IndexMap;
use serde::Serialize;
use talweg_report::Report;
use talweg_text::Record;
use talweg_wer::{Estimate, Prediction, Summary, Utterance};

use super::charts::histogram;
use super::flags::{IntervalFlag, UsingFlags};
use crate::console::Console;
use crate::error::CliError;
use crate::flags::{PrefixFlag, warn_of_skipped};
use crate::format::{count, group_name, percent};
use crate::sheet::Sheet;
use crate::table::Table;

const USUAL_WORST: usize = 20;
/// In characters.
const SHOWN_OF_A_TRANSCRIPT: usize = 50;

/// Predict the error rate of transcripts that have no reference
///
/// Each record comes out as JSON Lines, with predicted_wer and wer_interval added. With --summary,
/// --by or --worst, estimates for the whole collection and a worst-first list come out instead.
#[derive(Args)]
#[command(after_help = "Examples:
  talweg wer predict -m wer.talweg rest.jsonl > rated.jsonl
  talweg wer predict -m wer.talweg talks/*.json --summary --by speaker")]
pub struct Predict {
    /// The model. Several are averaged
    #[arg(short, long = "model", value_name = "MODEL", required = true)]
    models: Vec<PathBuf>,
    /// Print the estimate for the collection and for each file, and the worst utterances
    #[arg(long)]
    summary: bool,
    /// Estimate for each value of these fields too
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    by: Vec<String>,
    /// List this many of the worst; 0 lists all [default: 20]
    #[arg(long, value_name = "N")]
    worst: Option<usize>,
    /// Print the results as CSV
    #[arg(long, conflicts_with_all = ["json", "summary", "by", "worst"])]
    csv: bool,
    #[command(flatten)]
    prefix: PrefixFlag,
    #[command(flatten)]
    interval: IntervalFlag,
    #[command(flatten)]
    using: UsingFlags,
}

#[derive(Serialize)]
struct Overview<'a> {
    #[serde(flatten)]
    all: Estimate,
    by: IndexMap<&'a str, Vec<Group<'a>>>,
    worst: Vec<Record>,
}

#[derive(Serialize)]
struct Group<'a> {
    value: Option<&'a str>,
    #[serde(flatten)]
    estimate: Estimate,
}

impl Predict {
    pub fn run(self, threads: Option<NonZeroUsize>, console: &mut Console) -> Result<(), CliError> {
        let notes = console.notes;
        let mut opened = self.using.open(&self.models, None, threads, console)?;
        let prints_summary = self.summary || self.worst.is_some() || !self.by.is_empty();
        let mut fields = self.by.clone();
        // Each file's estimate takes memory, so they are kept only to be shown.
        fields.extend((prints_summary || self.using.report.is_some()).then(|| "file".into()));
        let most =
            Some(self.worst.unwrap_or(USUAL_WORST)).filter(|&most| most > 0).unwrap_or(usize::MAX);
        let (mut summary, mut sheet) = (Summary::new(&fields, most), Sheet::default());
        let (panel, utterances, faults) = opened.parts(self.interval.interval);
        let with_prediction = |utterance: &Utterance, prediction: &Prediction| {
            self.prefix.extended(
                utterance.record.clone(),
                &utterance.source(),
                &results(prediction),
            )
        };
        let warnings = panel.predict(utterances, faults, |utterance, prediction| {
            if self.csv {
                sheet.add(&with_prediction(&utterance, &prediction)?)?;
            } else if !prints_summary {
                console.json_line(&with_prediction(&utterance, &prediction)?)?;
            }
            summary.add(utterance, prediction);
            Ok::<_, CliError>(())
        });
        // The records before a fault are printed too.
        let warnings = sheet.print(console).and(warnings)?;
        console.flush()?;
        warn_of_skipped(notes, faults);
        warnings.into_iter().for_each(|warning| notes.warn(warning));
        if summary.all.utterances == 0 && (prints_summary || self.using.report.is_some()) {
            return Err(CliError::NothingToScore(utterances.name.clone()));
        }

        let (all, worst) = (summary.all, summary.worst());
        let mut by: IndexMap<_, _> = summary.groups().collect();
        by.retain(|field, groups| {
            let is_there = groups.iter().any(|group| group.0.is_some());
            if !is_there && self.by.iter().any(|asked| asked == field) {
                notes.warn(format_args!("no record has the field {field:?}"));
            }
            is_there
        });
        let rows = [
            ("estimated WER", percent(all.estimated_wer)),
            ("utterances", count(all.utterances)),
            ("words", format!("about {}", count(all.expected_words as u64))),
        ];
        // With an utterance in each file, the list of files would repeat that of utterances.
        let shown = by.iter().filter(|(field, groups)| {
            self.by.iter().any(|asked| asked == *field) || (groups.len() as u64) < all.utterances
        });
        let tables: Vec<_> =
            shown.map(|(field, groups)| (*field, group_table(field, groups, most))).collect();
        let worst_table = worst_table(&worst, self.interval.interval);
        if let Some(path) = &self.using.report {
            let mut report = Report::new("Predicted error rates");
            report.facts(&[&[("data", utterances.name.clone())], &rows[..]].concat());
            report.heading("Utterances").chart(histogram(&[("predicted", summary.histogram)]));
            tables.iter().for_each(|(field, table)| {
                table.add_to(report.heading(format!("By {field}, worst first")))
            });
            worst_table.add_to(report.heading("To look at first"));
            report.save(path)?;
        }
        if !prints_summary {
            if all.utterances > 0 {
                notes.say(format_args!(
                    "estimated WER {} over {} utterances. For a worst-first list, add --summary",
                    rows[0].1, rows[1].1
                ));
            }
            return Ok(());
        }
        let groups = |groups: Vec<_>| {
            groups.into_iter().map(|(value, estimate)| Group { value, estimate }).collect()
        };
        let worst = worst.iter().filter(|_| console.json);
        let worst = worst.map(|(utterance, prediction)| with_prediction(utterance, prediction));
        let worst = worst.collect::<Result<_, _>>()?;
        console.record(
            &Overview {
                all,
                by: by.clone().into_iter().map(|(field, all)| (field, groups(all))).collect(),
                worst,
            },
            &rows,
        )?;
        if !console.json {
            tables
                .iter()
                .map(|table| &table.1)
                .chain([&worst_table])
                .try_for_each(|table| table.print(console))?;
        }
        Ok(())
    }
}

fn results(prediction: &Prediction) -> Record {
    let rounded = |rate: f32| (f64::from(rate) * 1e6).round() / 1e6;
    let mut record = Record::default()
        .with("predicted_wer", &rounded(prediction.rate))
        .with("wer_interval", &prediction.interval.map(rounded))
        .with("expected_wer", &rounded(prediction.expected_rate))
        .with("expected_words", &rounded(prediction.expected_words));
    if prediction.note.is_some() {
        record.set("wer_note", &prediction.note);
    }
    if !prediction.labels.is_empty() {
        record.set(
            "predicted_labels",
            &prediction.labels.iter().cloned().collect::<IndexMap<_, _>>(),
        );
    }
    record
}

fn group_table(field: &str, groups: &[(Option<&str>, Estimate)], most: usize) -> Table {
    let row = |(name, estimate): &(_, Estimate)| {
        vec![
            group_name(*name),
            percent(estimate.estimated_wer),
            count(estimate.utterances),
            count(estimate.expected_words as u64),
        ]
    };
    let rest = (groups.len() > most).then(|| {
        [
            format!("and {} more", count(groups.len() - most)),
            String::new(),
            String::new(),
            String::new(),
        ]
        .into()
    });
    Table::new(
        &[field, "estimated WER", "utterances", "words"],
        groups.iter().take(most).map(row).chain(rest),
    )
}

fn worst_table(worst: &[(Utterance, Prediction)], interval: u8) -> Table {
    let row = |(utterance, prediction): &(Utterance, Prediction)| {
        let mut text: String = utterance.transcript.chars().take(SHOWN_OF_A_TRANSCRIPT).collect();
        text.extend((text.len() < utterance.transcript.len()).then_some('…'));
        let ([low, high], note) = (
            prediction.interval.map(|rate| 100.0 * rate),
            prediction.note.map(|note| format!(" ({note})")),
        );
        vec![
            utterance.name(),
            percent(prediction.rate.into()),
            format!("{low:.0} to {high:.0}%"),
            text + &note.unwrap_or_default(),
        ]
    };
    Table::new(
        &["utterance", "predicted WER", &format!("{interval}% interval"), "transcript"],
        worst.iter().map(row),
    )
    .ending_in_text()
}
