//! `wer predict`: a rate for each utterance, or estimates for the whole collection.

use std::path::PathBuf;

use indexmap::IndexMap;
use serde::Serialize;
use talweg_report::format::{count, group_name, percent};
use talweg_report::{Report, Summarize, Summary, Table};
use talweg_session::{ModelRef, Session, Sink};
use talweg_text::{Record, TextError};

use crate::charts::histogram;
use crate::summary::Totals;
use crate::{
    Ensemble, Estimate, Group, InputOptions, Prediction, Predictor, Result, Utterance, Warning,
};

const USUAL_WORST: usize = 20;
/// In characters.
const SHOWN_OF_A_TRANSCRIPT: usize = 50;

#[derive(clap::Args, Clone, Debug, Default)]
pub struct PredictOptions {
    /// The model. Several are averaged
    #[arg(short, long, value_name = "MODEL", required = true)]
    pub model: Vec<ModelRef<Predictor>>,
    /// Print the estimate for the collection and for each file, and the worst utterances
    #[arg(long)]
    pub summary: bool,
    /// Estimate for each value of these fields too
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    pub by: Vec<String>,
    /// List this many of the worst; 0 lists all [default: 20]
    #[arg(long, value_name = "N")]
    pub worst: Option<usize>,
    /// Leave [`Overview::worst`] empty, for a caller that shows only the tables. No field of a
    /// record can then clash with an added one.
    #[arg(skip)]
    pub tables_only: bool,
    /// Put this before the names of the fields that are added to a record, such as new_
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    pub prefix: String,
    /// The percentage of true rates that intervals should cover [default: 80]
    #[arg(long, value_name = "PERCENT")]
    pub interval: Option<u8>,
    /// Write an HTML report
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    #[command(flatten)]
    pub input: InputOptions,
}

impl PredictOptions {
    /// Whether they call for [`summarize`] in place of [`predict`].
    pub fn wants_summary(&self) -> bool {
        self.summary || self.worst.is_some() || !self.by.is_empty()
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Overview {
    #[serde(flatten)]
    pub all: Estimate,
    /// For `file` and each field of `by`, its groups, worst first.
    pub by: IndexMap<String, Vec<Group<Estimate>>>,
    /// As [`predict`] gives them, worst first.
    pub worst: Vec<Record>,
    #[serde(skip)]
    summary: Summary,
}

impl Summarize for Overview {
    fn summary(&self) -> Summary {
        self.summary.clone()
    }
}

/// Hands `sink` each record with its prediction. `by` and `worst` shape only the report.
pub fn predict(options: &PredictOptions, session: &Session, sink: Sink<Record>) -> Result<()> {
    let all = run(options, session, Some(sink))?.all;
    if all.utterances > 0 {
        let (rate, utterances) = (percent(all.estimated_wer), count(all.utterances));
        session.note(format_args!("estimated WER {rate} over {utterances} utterances. For a worst-first list, add --summary"));
    }
    Ok(())
}

pub fn summarize(options: &PredictOptions, session: &Session) -> Result<Overview> {
    run(options, session, None)
}

fn run(
    options: &PredictOptions,
    session: &Session,
    mut sink: Option<Sink<Record>>,
) -> Result<Overview> {
    let (models, report) = ((&options.model[..], options.interval), options.report.as_deref());
    let (mut ensemble, mut utterances) =
        Ensemble::open(session, models, (&options.input, None), report)?;

    // Each file's estimate takes memory, so they are kept only to be shown.
    let is_shown = sink.is_none() || report.is_some();
    let mut fields = options.by.clone();
    fields.extend(is_shown.then(|| "file".into()));
    let most = match options.worst {
        Some(0) => usize::MAX,
        most => most.unwrap_or(USUAL_WORST),
    };

    let mut totals = Totals::new(&fields, most);
    let average = |_: &Utterance, outputs: Vec<_>| Ok(Prediction::average(&outputs));
    let warnings = ensemble.run(&mut utterances, average, |utterance, prediction| {
        if let Some(sink) = &mut sink {
            sink(utterance.extended(&options.prefix, &results(&prediction))?)?;
        }
        totals.add(utterance, prediction);
        Ok(())
    })?;
    totals.drop_better();

    session.warn_of_skipped(&ensemble.faults);
    warnings.iter().for_each(|warning| session.warn(warning));
    if totals.all.utterances == 0 && is_shown {
        return Err(TextError::NothingToScore(utterances.name).into());
    }

    let (all, mut by, mut tables) = (totals.all, totals.groups(), Vec::new());
    by.retain(|field, groups| {
        let is_there = groups.iter().any(|group| group.value.is_some());
        if !is_there && options.by.contains(field) {
            session.warn(Warning::NoSuchField(field.clone()));
        }
        is_there
    });
    for (field, groups) in &by {
        // With an utterance in each file, the list of files would repeat that of utterances.
        if options.by.contains(field) || (groups.len() as u64) < all.utterances {
            tables.push((format!("By {field}, worst first"), group_table(field, groups, most)));
        }
    }
    tables.push(("To look at first".into(), worst_table(&totals.worst, ensemble.interval)));
    let rows = vec![
        ("estimated WER", percent(all.estimated_wer)),
        ("utterances", count(all.utterances)),
        ("words", format!("about {}", count(all.expected_words as u64))),
    ];

    if let Some(path) = report {
        let mut page = Report::new("Predicted error rates");
        page.facts(&[&[("data", utterances.name)], &rows[..]].concat());
        page.heading("Utterances").chart(histogram(&[("predicted", totals.histogram)]));
        tables.iter().for_each(|(heading, table)| table.add_to(page.heading(heading)));
        page.save(path)?;
    }

    let mut worst = Vec::new();
    if sink.is_none() && !options.tables_only {
        for (utterance, prediction) in &totals.worst {
            worst.push(utterance.extended(&options.prefix, &results(prediction))?);
        }
    }
    let tables = tables.into_iter().map(|(_, table)| table).collect();
    Ok(Overview { all, by, worst, summary: Summary { rows, tables } })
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
        let labels: IndexMap<_, _> = prediction.labels.iter().cloned().collect();
        record.set("predicted_labels", &labels);
    }
    record
}

fn group_table(field: &str, groups: &[Group<Estimate>], most: usize) -> Table {
    let mut rows = Vec::new();
    for Group { value, figures } in groups.iter().take(most) {
        let (name, words) = (group_name(value.as_deref()), count(figures.expected_words as u64));
        rows.push(vec![name, percent(figures.estimated_wer), count(figures.utterances), words]);
    }
    if groups.len() > most {
        let rest = format!("and {} more", count(groups.len() - most));
        rows.push(vec![rest, String::new(), String::new(), String::new()]);
    }
    Table::new(&[field, "estimated WER", "utterances", "words"], rows)
}

fn worst_table(worst: &[(Utterance, Prediction)], interval: u8) -> Table {
    let row = |(utterance, prediction): &(Utterance, Prediction)| {
        let mut text: String = utterance.transcript.chars().take(SHOWN_OF_A_TRANSCRIPT).collect();
        text.extend((text.len() < utterance.transcript.len()).then_some('…'));
        text.extend(prediction.note.map(|note| format!(" ({note})")));

        let [low, high] = prediction.interval.map(|rate| 100.0 * rate);
        let range = format!("{low:.0} to {high:.0}%");
        vec![utterance.name(), percent(prediction.rate.into()), range, text]
    };
    let columns = ["utterance", "predicted WER", &format!("{interval}% interval"), "transcript"];
    Table::new(&columns, worst.iter().map(row)).ending_in_text()
}
