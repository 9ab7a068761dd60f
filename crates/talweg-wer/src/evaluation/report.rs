//! An evaluation for people: its rows, its tables and its HTML report.

use talweg_metrics::Confusion;
use talweg_nn::projection::project;
use talweg_report::format::{self, count, group_name, percent, points, printable};
use talweg_report::{Chart, Marks, Report, Rows, Series, Summarize, Summary, Table};

use super::{Comparison, Evaluated, Evaluation, Figures, TopLayer};
use crate::Group;
use crate::charts::{BINS, bin, histogram, map};

const BANDS: [(&str, f32); 4] =
    [("under 10%", 0.1), ("10 to 30%", 0.3), ("30 to 60%", 0.6), ("60% or more", f32::INFINITY)];
const MOST_DOTS: usize = 2_000;

impl Summarize for Evaluation {
    fn summary(&self) -> Summary {
        let groups = self.by.iter().map(|(field, groups)| group_table(field, groups));
        Summary { rows: self.rows(), tables: groups.chain(self.model_tables()).collect() }
    }
}

impl Evaluation {
    fn rows(&self) -> Rows {
        let Self { all, interval, .. } = self;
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
        rows.extend(self.word_auc.map(|area| ("wrong words", format!("AUC {area:.3}"))));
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
        let each = self.models.iter().map(|one| (one.model.clone(), &one.figures));
        let row = |Comparison { models: [first, second], mae_difference, p_value }: &Comparison| {
            let name = format!("{first} less {second}");
            vec![name, points(*mae_difference), format::p_value(*p_value)]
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

fn group_table(field: &str, groups: &[Group<Figures>]) -> Table {
    figure_table(field, groups.iter().map(|own| (group_name(own.value.as_deref()), &own.figures)))
}

fn figure_table<'a>(heading: &str, rows: impl Iterator<Item = (String, &'a Figures)>) -> Table {
    let row = |(name, one): (String, &Figures)| {
        let mut row = vec![name, count(one.utterances), points(one.mae), correlation(one.kendall)];
        row.extend([one.true_wer, one.estimated_wer, one.coverage].map(percent));
        row
    };
    let columns = [heading, "utterances", "MAE", "Kendall", "true WER", "estimated", "covered"];
    Table::new(&columns, rows.map(row))
}

fn band(rate: f32) -> usize {
    BANDS.iter().position(|band| rate < band.1).unwrap_or(0)
}

/// Runs on the current pool.
pub(super) fn page(
    inputs: Rows,
    evaluation: &Evaluation,
    all: &[Evaluated],
    confusions: &[(&str, Confusion)],
    top: &TopLayer,
) -> Report {
    const CORNER: &str = "true ↓ predicted →";
    let bands = BANDS.map(|band| band.0.to_owned());
    let counts = |rate: fn(&Evaluated) -> f32| {
        let mut counts = [0; BINS];
        all.iter().for_each(|one| counts[bin(rate(one))] += 1);
        counts
    };
    let dot =
        |one: &Evaluated| (100.0 * f64::from(one.average.rate), 100.0 * f64::from(one.truth.rate));
    let dots =
        Series::new("utterances", all.iter().step_by(all.len().div_ceil(MOST_DOTS)).map(dot));
    let pairs = all.iter().map(|one| (band(one.truth.rate), band(one.average.rate)));
    let confusion = Confusion::new(bands.clone().into(), pairs);

    let mut report = Report::new("Error rate prediction: evaluation");
    let Figures { mae, true_wer, estimated_wer, .. } = evaluation.all;
    let sentence = format!(
        "An utterance's predicted rate is so far from its true one, on average. The whole has a rate of {}, and is estimated at {}.",
        percent(true_wer),
        percent(estimated_wer)
    );
    report
        .answer(format!("{} points off", points(mae)), sentence)
        .facts(&[inputs, evaluation.rows()].concat())
        .text("MAE is the mean distance between an utterance's predicted and true rates. Kendall is 1 if they put the utterances in the same order, and 0 by chance. For these, and in the charts, true rates are clipped at 150%. The rates of the whole and of groups are not.")
        .heading("True and predicted rates")
        .chart(histogram(&[("true", counts(|one| one.truth.rate)), ("predicted", counts(|one| one.average.rate))]))
        .chart(Chart { marks: Marks::Dots, x_label: "predicted rate, %".into(), y_label: "true rate, %".into(), series: vec![dots] })
        .matrix(CORNER, &confusion.classes, &confusion.counts);
    for (field, groups) in &evaluation.by {
        group_table(field, groups).add_to(report.heading(format!("By {field}")));
    }
    if !evaluation.models.is_empty() {
        report.heading("Models").text(
            "A p below 0.05 says that two models' errors differ by more than chance would explain.",
        );
        evaluation.model_tables().iter().for_each(|table| table.add_to(&mut report));
    }
    for (field, Confusion { classes, counts }) in confusions {
        report.heading(format!("Predicting {field}")).matrix(CORNER, classes, counts);
    }

    let sampled = all.iter().step_by(top.stride).map(|one| band(one.truth.rate));
    let (layer, points): (_, Vec<_>) = (&top.name, sampled.zip(project(&top.rows)).collect());
    if !points.is_empty() {
        report
            .heading("How the model sees the utterances")
            .text(format!("Utterances that are alike in its top layer ({layer}) lie close together. Colours are true rates."))
            .chart(map(&bands, &points));
    }
    report
}
