//! Charts that the reports on error rates share.

use talweg_report::{Chart, Marks, Series};

use crate::MOST_RATE;

/// Rates are counted in bins this wide, which are centred on its multiples.
const BIN: f32 = 0.1;
pub const BINS: usize = (MOST_RATE / BIN + 1.5) as usize;

pub fn bin(rate: f32) -> usize {
    ((rate / BIN).round() as usize).min(BINS - 1)
}

/// From the number of utterances in each bin.
pub fn histogram(series: &[(&str, [u64; BINS])]) -> Chart {
    let width = f64::from(100.0 * BIN).round();
    let bars = |(name, counts): &(&str, [u64; BINS])| {
        let bars = counts.iter().zip(0..).map(|(&own, bin)| (width * f64::from(bin), own as f64));
        Series::new(*name, bars)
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
        let own = points.iter().filter(|point| point.0 == class);
        Series::new(name, own.map(|&(_, [x, y])| (x.into(), y.into())))
    };
    Chart {
        marks: Marks::Dots,
        x_label: "t-SNE 1".into(),
        y_label: "t-SNE 2".into(),
        series: classes.iter().enumerate().map(dots).collect(),
    }
}
