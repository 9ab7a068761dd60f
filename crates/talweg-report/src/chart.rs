//! Charts, as SVG.

use std::error::Error;
use std::ops::Range;

use plotters::prelude::*;
use serde::{Serialize, Serializer, ser};

/// Of the chart on a wide page, and on a phone. One that was scaled down could not be read.
const SIZES: [(u32, u32); 2] = [(760, 340), (360, 300)];

/// Told apart by people with any common colour blindness. All show on a light page and on a dark one.
const COLOURS: [RGBColor; 8] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(140, 90, 220),
    RGBColor(153, 153, 153),
];

pub struct Chart {
    pub marks: Marks,
    pub x_label: String,
    pub y_label: String,
    pub series: Vec<Series>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Marks {
    Lines,
    Dots,
    /// The series stand side by side, within this width around each `x`.
    Bars(f64),
}

pub struct Series {
    pub name: String,
    pub points: Vec<(f64, f64)>,
}

impl Series {
    /// Points that are not finite are left out.
    pub fn new(name: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let points = points.into_iter().filter(|(x, y)| x.is_finite() && y.is_finite());
        Self { name: name.into(), points: points.collect() }
    }
}

impl Chart {
    /// plotters escapes the labels.
    fn draw(&self, svg: &mut String, size: (u32, u32)) -> Result<(), Box<dyn Error>> {
        let points = || self.series.iter().flat_map(|series| &series.points);
        let reach = if let Marks::Bars(width) = self.marks { width / 2.0 } else { 0.0 };
        let xs = span(points().flat_map(|point| [point.0 - reach, point.0 + reach]));
        let floor = matches!(self.marks, Marks::Bars(_)).then_some(0.0);
        let ys = span(points().map(|point| point.1).chain(floor));
        let area = SVGBackend::with_string(svg, size).into_drawing_area();
        let mut builder = ChartBuilder::on(&area);
        builder.margin(12).x_label_area_size(44).y_label_area_size(60);
        let mut chart = builder.build_cartesian_2d(xs, ys)?;
        let counts = points().all(|point| point.0.fract() == 0.0);
        (chart.configure_mesh().x_desc(&self.x_label).y_desc(&self.y_label))
            .label_style(("sans-serif", 16))
            .x_label_formatter(&|x| {
                if counts && x.fract() != 0.0 { String::new() } else { tick(x) }
            })
            .y_label_formatter(&tick)
            .x_labels(size.0 as usize / 60)
            .y_labels(8)
            .light_line_style(TRANSPARENT)
            .bold_line_style(BLACK.mix(0.1))
            .draw()?;
        for (index, series) in self.series.iter().enumerate() {
            let colour = COLOURS[index % COLOURS.len()];
            let points = series.points.iter().copied();
            match self.marks {
                Marks::Lines => {
                    let dots = points.clone().filter(|_| series.points.len() <= 30);
                    chart.draw_series(dots.map(|point| Circle::new(point, 3, colour.filled())))?;
                    chart.draw_series(LineSeries::new(points, colour.stroke_width(2)))?
                }
                Marks::Dots => chart.draw_series(
                    points.map(|point| Circle::new(point, 3, colour.mix(0.5).filled())),
                )?,
                Marks::Bars(width) => {
                    let edge =
                        |index: usize| width * (index as f64 / self.series.len() as f64 - 0.5);
                    let corners = |(x, y)| [(x + edge(index), 0.0), (x + edge(index + 1), y)];
                    let bar = |point| Rectangle::new(corners(point), colour.filled());
                    chart.draw_series(points.map(bar))?
                }
            };
        }
        Ok(area.present()?)
    }
}

impl Serialize for Chart {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut svg = [String::new(), String::new()];
        for (svg, size) in svg.iter_mut().zip(SIZES) {
            self.draw(svg, size).map_err(ser::Error::custom)?;
        }
        // The key goes in the page, where it hides no curve.
        let key: Vec<_> =
            self.series.iter().map(|series| &series.name).zip((0..).map(colour)).collect();
        (svg, key).serialize(serializer)
    }
}

/// As CSS writes it.
pub(crate) fn colour(index: usize) -> String {
    let RGBColor(r, g, b) = COLOURS[index % COLOURS.len()];
    format!("#{r:02x}{g:02x}{b:02x}")
}

fn tick(value: &f64) -> String {
    let text = format!("{:.4}", value + 0.0);
    text.trim_end_matches('0').trim_end_matches('.').into()
}

/// With a margin, and never empty.
fn span(values: impl Iterator<Item = f64>) -> Range<f64> {
    let ends = values.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    let (least, most) = ends.unwrap_or((0.0, 1.0));
    let margin = (0.04 * (most - least)).max(1e-3 * most.abs()).max(1e-3);
    least - margin..most + margin
}
