//! The HTML report of `wer eval`.

use talweg_metrics::Confusion;
use talweg_report::{Chart, Marks, Report, Series};
use talweg_wer::{BINS, Evaluation, Marked, bin};

use super::{Measures, group_table};
use crate::wer::charts::{histogram, map};

const BANDS: [(&str, f32); 4] =
    [("under 10%", 0.1), ("10 to 30%", 0.3), ("30 to 60%", 0.6), ("60% or more", f32::INFINITY)];
const MOST_DOTS: usize = 2_000;

fn band(rate: f32) -> usize {
    BANDS.iter().position(|band| rate < band.1).unwrap_or(0)
}

pub(super) fn page(
    rows: &[(&str, String)],
    measures: &Measures,
    evaluation: &Evaluation,
) -> Report {
    let (marked, bands) = (&evaluation.marked, BANDS.map(|band| band.0.to_owned()));
    let counts = |rate: fn(&Marked) -> f32| {
        let mut counts = [0; BINS];
        marked.iter().for_each(|one| counts[bin(rate(one))] += 1);
        counts
    };
    let dots = marked.iter().step_by(marked.len().div_ceil(MOST_DOTS));
    let dots = Series::new(
        "utterances",
        dots.map(|one| (100.0 * f64::from(one.average.rate), 100.0 * f64::from(one.truth.rate))),
    );
    let confusion = Confusion::new(
        bands.clone().into(),
        marked.iter().map(|one| (band(one.truth.rate), band(one.average.rate))),
    );
    let mut report = Report::new("Error rate prediction: evaluation");
    report
        .facts(rows)
        .text("MAE is the mean distance between an utterance's predicted and true rates. Kendall is 1 if they put the utterances in the same order, and 0 by chance. True rates are clipped at 150%.")
        .heading("True and predicted rates")
        .chart(histogram(&[("true", counts(|one| one.truth.rate)), ("predicted", counts(|one| one.average.rate))]))
        .chart(Chart { marks: Marks::Dots, x_label: "predicted rate, %".into(), y_label: "true rate, %".into(), series: vec![dots] })
        .matrix("true ↓ predicted →", &confusion.classes, &confusion.counts);
    for (field, groups) in &measures.by {
        group_table(field, groups).add_to(report.heading(format!("By {field}")));
    }
    if !measures.models.is_empty() {
        report.heading("Models").text(
            "A p below 0.05 says that two models' errors differ by more than chance would explain.",
        );
        measures.model_tables().iter().for_each(|table| table.add_to(&mut report));
    }
    for (field, confusion) in evaluation.confusions() {
        report.heading(format!("Predicting {field}")).matrix(
            "true ↓ predicted →",
            &confusion.classes,
            &confusion.counts,
        );
    }
    let (layer, points) = evaluation.map();
    if !points.is_empty() {
        let points: Vec<_> =
            points.into_iter().map(|(one, point)| (band(one.truth.rate), point)).collect();
        report
            .heading("How the model sees the utterances")
            .text(format!("Utterances that are alike in its top layer ({layer}) lie close together. Colours are true rates."))
            .chart(map(&bands, &points));
    }
    report
}
