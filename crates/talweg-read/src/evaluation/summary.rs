//! The figures of `read eval`, for people.

use talweg_metrics::{Confusion, Detection};
use talweg_report::format::{count, percent, points};
use talweg_report::{Chart, Marks, Report, Series, Summarize, Summary, Table};

use super::{EvalOptions, Evaluation, Masking, Tally};

/// A larger one could not be read on a page.
const MOST_IN_MATRIX: usize = 40;

impl Summarize for Evaluation {
    fn summary(&self) -> Summary {
        let (mean, error) = (or_dash(self.all.mean_confidence), points(self.calibration_error));
        let mut rows = vec![
            ("questions", count(self.all.questions)),
            ("accuracy", or_dash(self.all.accuracy)),
            ("confidence", format!("{mean} on average, {error} points from calibrated")),
        ];
        rows.splice(2..2, self.macro_f1.map(|own| ("macro F1", percent(own))));
        Summary { rows, tables: sections(self).into_iter().map(|section| section.2).collect() }
    }
}

impl Evaluation {
    pub(super) fn page(&self, options: &EvalOptions) -> Report {
        let mut facts = vec![("model", options.model.to_string())];
        facts.extend(options.data.iter().take(10).map(|input| ("data", input.to_string())));
        facts.extend(self.summary().rows);

        let mut report = Report::new("Reading: evaluation");
        let sentence = format!(
            "The model answers this share of the {} questions rightly.",
            count(self.all.questions)
        );
        report.answer(format!("{} right", or_dash(self.all.accuracy)), sentence).facts(&facts);
        for (heading, text, table) in sections(self) {
            table.add_to(report.heading(heading).text(text));
        }
        if let Some(Confusion { classes, counts }) =
            self.confusion.as_ref().filter(|own| own.classes.len() <= MOST_IN_MATRIX)
        {
            report.heading("Confusions").matrix("true ↓ predicted →", classes, counts);
        }
        report
            .heading("Calibration")
            .text("Answers are grouped by tenths of confidence. Where the model's line is below the ideal one, it is too sure of itself.")
            .chart(calibration(&self.calibration));
        report
    }
}

fn or_dash(fraction: Option<f64>) -> String {
    fraction.map_or("-".into(), percent)
}

/// Each has a heading and a text, for the report.
fn sections(found: &Evaluation) -> Vec<(&'static str, &'static str, Table)> {
    let mut sections = Vec::new();
    if !found.by_answer.is_empty() {
        let row = |(name, own): (&String, &Detection)| {
            vec![
                name.clone(),
                count(own.support),
                percent(own.precision),
                percent(own.recall),
                percent(own.f1),
            ]
        };
        let text = "Precision is how often an answer is right when it is given, and recall how often it is given when it is right.";
        let columns = ["answer", "true for", "precision", "recall", "F1"];
        sections.push(("By answer", text, Table::new(&columns, found.by_answer.iter().map(row))));
    }
    if !found.by_question.is_empty() {
        let all = found.by_question.iter();
        let rows =
            all.map(|(text, own)| vec![text.clone(), count(own.questions), or_dash(own.accuracy)]);
        let text = "The commonest questions that are asked more than once.";
        sections.push(("By question", text, Table::new(&["question", "asked", "accuracy"], rows)));
    }
    let rows = found.thresholds.iter().map(|own| {
        let answered = own.answered.questions as f64 / found.all.questions as f64;
        vec![own.threshold.to_string(), percent(answered), or_dash(own.answered.accuracy)]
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
    let ideal = Series::new("ideal", [(0.0, 0.0), (100.0, 100.0)]);
    let (x_label, y_label) = ("confidence, %".into(), "accuracy, %".into());
    Chart {
        marks: Marks::Lines,
        x_label,
        y_label,
        series: vec![Series::new("model", points), ideal],
    }
}
