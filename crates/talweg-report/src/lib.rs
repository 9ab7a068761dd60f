//! Results for people: self-contained HTML reports, tables and figures. Internal to talweg: any release may change this API.
//!
//! A [`Report`] gives its answer first, then any warnings, and then the evidence: sections of text,
//! tables, charts and marked sentences. The page has no script and fetches nothing, and all that
//! goes into it is escaped.

mod chart;
pub mod format;
mod passage;
mod table;
mod transcript;
mod words;

use std::path::Path;

pub use chart::{Chart, Marks, Series};
use minijinja::{Environment, Value, context};
pub use passage::Span;
use serde::Serialize;
pub use table::{Rows, Summarize, Summary, Table};
use talweg_text::{FileKind, WriteError, check_outputs, write_text};
pub use transcript::Transcript;
pub use words::Branch;

#[derive(Serialize)]
pub struct Report {
    title: String,
    /// A figure or a few words, and the sentence that says what they mean.
    answer: Option<(String, String)>,
    blocks: Vec<Block>,
}

#[derive(Serialize)]
#[serde(tag = "kind", content = "content", rename_all = "lowercase")]
enum Block {
    Heading(String),
    Text(String),
    Facts(Vec<(String, String)>),
    Table(Table),
    /// Each cell has its shade, in percent.
    Matrix {
        corner: String,
        columns: Vec<String>,
        rows: Vec<(String, Vec<(String, u8)>)>,
    },
    Passage(Vec<Span>),
    Chart(Chart),
    Examples(Vec<Example>),
    Transcripts(Vec<Transcript>),
    /// What no shade and a full one stand for, and its colour.
    Scale(String, String, String),
    Map(Vec<words::Label>),
    Tree(Vec<Branch>),
}

/// Numbers, each shaded by its share of the highest.
pub struct HeatMap {
    pub corner: String,
    pub columns: Vec<String>,
    pub rows: Vec<(String, Vec<Option<f64>>)>,
    pub decimals: usize,
}

impl HeatMap {
    pub fn cell(&self, value: Option<f64>) -> String {
        value.map_or("-".into(), |value| format!("{value:.*}", self.decimals))
    }
}

/// Versions of one sentence, to be read against each other.
#[derive(Serialize)]
pub struct Example {
    pub title: String,
    pub verdict: Verdict,
    /// Each has a label, and its words with whether they are marked.
    pub versions: Vec<(&'static str, Vec<(String, bool)>)>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Better,
    Worse,
    Neither,
}

impl Report {
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), answer: None, blocks: Vec::new() }
    }

    /// What the page shows first: a large `figure`, and a `sentence` that can be read without it.
    pub fn answer(&mut self, figure: impl Into<String>, sentence: impl Into<String>) -> &mut Self {
        self.answer = Some((figure.into(), sentence.into()));
        self
    }

    pub fn heading(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Block::Heading(text.into()))
    }

    pub fn text(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Block::Text(text.into()))
    }

    /// Rows of a label and a text.
    pub fn facts(&mut self, rows: &[(&str, String)]) -> &mut Self {
        let rows = rows.iter().map(|(label, text)| (label.to_string(), text.clone()));
        self.push(Block::Facts(rows.collect()))
    }

    /// The first column names a row, and the others hold numbers.
    pub fn table(
        &mut self,
        columns: &[&str],
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> &mut Self {
        self.push(Block::Table(Table::new(columns, rows)))
    }

    /// A table whose last column holds text.
    pub fn listing(&mut self, columns: &[&str], rows: Vec<Vec<String>>) -> &mut Self {
        self.push(Block::Table(Table::new(columns, rows).ending_in_text()))
    }

    /// Counts with the same `names` for rows and columns, each shaded by its share of its row.
    pub fn matrix(&mut self, corner: &str, names: &[String], counts: &[Vec<usize>]) -> &mut Self {
        let shaded = |row: &Vec<usize>| {
            let total = row.iter().sum::<usize>().max(1) as f64;
            row.iter().map(|&count| (count.to_string(), shade(count as f64 / total))).collect()
        };
        let rows = names.iter().cloned().zip(counts.iter().map(shaded)).collect();
        self.push(Block::Matrix { corner: corner.into(), columns: names.into(), rows })
    }

    pub fn heat_map(&mut self, map: HeatMap) -> &mut Self {
        let highest =
            map.rows.iter().flat_map(|row| row.1.iter().flatten()).fold(0.0, |a, &b| b.max(a));
        let cell = |&value: &Option<f64>| (map.cell(value), shade(value.unwrap_or(0.0) / highest));
        let rows = map.rows.iter().map(|row| (row.0.clone(), row.1.iter().map(cell).collect()));
        let rows = rows.collect();
        self.push(Block::Matrix { corner: map.corner, columns: map.columns, rows })
    }

    pub fn passage(&mut self, spans: Vec<Span>) -> &mut Self {
        self.push(Block::Passage(spans))
    }

    pub fn chart(&mut self, chart: Chart) -> &mut Self {
        self.push(Block::Chart(chart))
    }

    /// Each is of this `measure` against epochs. The steep start would hide the end, so that gets a chart of its own.
    pub fn learning_curves(&mut self, measure: &str, series: Vec<Series>) -> &mut Self {
        let second_half = |own: &Series| {
            Series::new(&own.name, own.points[own.points.len() / 2..].iter().copied())
        };
        let ends: Vec<_> = series.iter().map(second_half).collect();
        let chart = |series| Chart {
            marks: Marks::Lines,
            x_label: "epochs".into(),
            y_label: measure.into(),
            series,
        };
        self.chart(chart(series));
        if ends.iter().any(|own| own.points.len() > 2) {
            self.text("The second half, enlarged:").chart(chart(ends));
        }
        self
    }

    pub fn examples(&mut self, examples: Vec<Example>) -> &mut Self {
        self.push(Block::Examples(examples))
    }

    pub fn transcripts(&mut self, transcripts: Vec<Transcript>) -> &mut Self {
        self.push(Block::Transcripts(transcripts))
    }

    /// The key to the shades of spans of this `class`, or of transcripts.
    pub fn scale(
        &mut self,
        class: usize,
        least: impl Into<String>,
        most: impl Into<String>,
    ) -> &mut Self {
        self.push(Block::Scale(least.into(), most.into(), chart::colour(class)))
    }

    /// Words at points of any scale, the most important first.
    pub fn map(&mut self, words: Vec<(String, [f64; 2])>) -> &mut Self {
        self.push(Block::Map(words::place(words)))
    }

    pub fn tree(&mut self, branches: Vec<Branch>) -> &mut Self {
        self.push(Block::Tree(branches))
    }

    /// Fails now if a report could not be saved at `path`, or would destroy a file.
    pub fn check_path(path: Option<&Path>, inputs: &[impl AsRef<Path>]) -> Result<(), WriteError> {
        check_outputs(path.map(|path| (path, FileKind::Report)).as_slice(), inputs)
    }

    pub fn save(&self, path: &Path, warnings: &[String]) -> Result<(), WriteError> {
        write_text(path, |out| {
            // The name's ending is what turns escaping on.
            let template = include_str!("../templates/report.html");
            let content = context! { warnings, ..Value::from_serialize(self) };
            let page = Environment::new().render_named_str("report.html", template, content);
            out.write_all(page.map_err(std::io::Error::other)?.as_bytes())
        })
    }

    fn push(&mut self, block: Block) -> &mut Self {
        self.blocks.push(block);
        self
    }
}

/// In percent. With more, text on the palest colour would be too faint on a dark page.
fn shade(share: f64) -> u8 {
    (40.0 * share).round() as u8
}
