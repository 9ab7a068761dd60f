use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use talweg_read::{Evaluation, Input, Masking, Reader, Tally};
use talweg_report::{Chart, Marks, Report, Series};
use talweg_text::source_name;

use super::flags::ReadFlags;
use crate::console::Console;
use crate::error::CliError;
use crate::flags::warn_of_skipped;
use crate::format::{count, percent, points};
use crate::table::Table;

/// Measure a model on answered questions: by question, by confidence, and with a word masked
#[derive(Args)]
#[command(after_help = "Example:\n  talweg read eval -m read.talweg test.jsonl --report eval.html")]
pub struct Eval {
    /// Answered questions: JSON Lines, CSV, TSV, bAbI, CBT or CamRest; - for standard input
    #[arg(required = true, value_name = "DATA")]
    data: Vec<PathBuf>,
    /// The model
    #[arg(short, long, value_name = "MODEL")]
    model: PathBuf,
    /// Mask each word in turn for this many of the questions, drawn at random; 0 for none
    #[arg(long, value_name = "N", default_value_t = 200)]
    masked: usize,
    /// Write an HTML report
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    common: ReadFlags,
}

impl Eval {
    pub fn run(self, threads: Option<NonZeroUsize>, console: &mut Console) -> Result<(), CliError> {
        let (notes, common) = (console.notes, &self.common);
        let options =
            common.input.options(self.data.iter().chain([&self.model]), self.report.as_ref())?;
        let input = Input { paths: self.data, document: None, options };
        let (engine, model) =
            (common.precision.engine(threads)?, console.models.open::<Reader>(&self.model)?);
        let mut faults = common.input.on_error.faults(notes);
        let found = Evaluation::new(&model, &engine, (&input, &mut faults), self.masked)?;
        found.warnings.iter().for_each(|warning| notes.warn(warning));
        warn_of_skipped(notes, &faults);

        let rows = [
            ("questions", count(found.all.questions)),
            ("accuracy", share(found.all.accuracy)),
            (
                "confidence",
                format!(
                    "{} on average, {} points from calibrated",
                    share(found.all.mean_confidence),
                    points(found.calibration_error)
                ),
            ),
        ];
        let sections = sections(&found);
        if let Some(path) = &self.report {
            let mut facts = vec![("model", self.model.display().to_string())];
            facts.extend(input.paths.iter().take(10).map(|path| ("data", source_name(path))));
            let mut report = Report::new("Reading: evaluation");
            report.facts(&[&facts[..], &rows].concat());
            for (heading, text, table) in &sections {
                table.add_to(report.heading(*heading).text(*text));
            }
            report
                .heading("Calibration")
                .text("Answers are grouped by tenths of confidence. Where the model's line is below the ideal one, it is too sure of itself.")
                .chart(calibration(&found.calibration))
                .save(path)?;
        }
        console.record(&found, &rows)?;
        let shown = if console.json { &[] } else { &sections[..] };
        shown.iter().try_for_each(|section| section.2.print(console))
    }
}

fn share(share: Option<f64>) -> String {
    share.map_or("-".into(), percent)
}

/// Each has a heading and a text, for the report.
fn sections(found: &Evaluation) -> Vec<(&'static str, &'static str, Table)> {
    let mut sections = Vec::new();
    if !found.by_question.is_empty() {
        let rows = found
            .by_question
            .iter()
            .map(|(text, own)| vec![text.clone(), count(own.questions), share(own.accuracy)]);
        let text = "The commonest questions that are asked more than once.";
        sections.push(("By question", text, Table::new(&["question", "asked", "accuracy"], rows)));
    }
    let rows = found.thresholds.iter().map(|own| {
        let answered = own.answered.questions as f64 / found.all.questions as f64;
        vec![own.threshold.to_string(), percent(answered), share(own.answered.accuracy)]
    });
    let text = "With --threshold, the model gives no answer below that confidence. The accuracy is that of the answers it gives.";
    sections.push(("Abstaining", text, Table::new(&["threshold", "answered", "accuracy"], rows)));
    if let Some(Masking { questions, clean, random, worst_case }) = found.masking {
        let rows = [("none", clean), ("a random word", random), ("the worst word", worst_case)];
        let rows =
            rows.map(|(name, accuracy)| vec![name.into(), count(questions), percent(accuracy)]);
        let text = "Each word of a document is hidden in turn. In the worst case, an answer must stay right whichever word it is.";
        sections.push(("Masking", text, Table::new(&["masked", "questions", "accuracy"], rows)));
    }
    sections
}

fn calibration(bins: &[Tally]) -> Chart {
    let points =
        bins.iter().filter_map(|own| Some((100.0 * own.mean_confidence?, 100.0 * own.accuracy?)));
    Chart {
        marks: Marks::Lines,
        x_label: "confidence, %".into(),
        y_label: "accuracy, %".into(),
        series: vec![
            Series::new("model", points),
            Series::new("ideal", [(0.0, 0.0), (100.0, 100.0)]),
        ],
    }
}
