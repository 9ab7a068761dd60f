//! Charts that the reports on error rates share.

use talweg_report::{Chart, Marks, Series};
use talweg_wer::{BIN, BINS};

/// From the number of utterances in each bin.
pub fn histogram(series: &[(&str, [u64; BINS])]) -> Chart {
    let width = f64::from(100.0 * BIN).round();
    let bars = |(name, counts): &(&str, [u64; BINS])| {
        Series::new(
            *name,
            counts.iter().zip(0..).map(|(&count, bin)| (width * f64::from(bin), count as f64)),
        )
    };
    Chart {
        marks: Marks::Bars(0.85 * width),
        x_label: "error rate, %".into(),
        y_label: "utterances".into(),
        series: series.iter().map(bars).collect(),
    }
}

/// A t-SNE, whose points each have the number of a class.
pub fn map(classes: &[String], points: &[(usize, [f32; 2])]) -> Chart {
    let dots = |(class, name): (usize, &String)| {
        Series::new(
            name,
            points.iter().filter(|point| point.0 == class).map(|&(_, [x, y])| (x.into(), y.into())),
        )
    };
    Chart {
        marks: Marks::Dots,
        x_label: "t-SNE 1".into(),
        y_label: "t-SNE 2".into(),
        series: classes.iter().enumerate().map(dots).collect(),
    }
}
