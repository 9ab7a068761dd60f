//! A spreadsheet's rows of totals, which are no records.

const LABELS: [&str; 16] = [
    "total",
    "totals",
    "subtotal",
    "sum",
    "average",
    "mean",
    "summe",
    "gesamt",
    "somme",
    "totale",
    "totaal",
    "suma",
    "итого",
    "合计",
    "总计",
    "合計",
];
/// Cells are shown rounded.
const TOLERANCE: f64 = 0.005;

pub(super) struct Totals {
    /// For each column, whether it holds the text that is wanted.
    is_text: Vec<bool>,
    /// Of each column's numbers so far, with their count.
    sums: Vec<(f64, usize)>,
    rows: usize,
}

impl Totals {
    pub fn new(is_text: Vec<bool>) -> Self {
        Self { sums: vec![(0.0, 0); is_text.len()], is_text, rows: 0 }
    }

    /// Whether the next row has figures alone, bar a label, and two of these three signs: a label such
    /// as "Total", a column's sum, and no text.
    pub fn are_in(&mut self, cells: &[String]) -> bool {
        let cells = || cells.iter().map(|cell| cell.trim());
        let mut labels =
            cells().filter(|cell| cell.contains(char::is_alphabetic) && !cell.starts_with('='));
        let label = labels.next();
        if self.rows >= 2 && labels.next().is_none() {
            let is_sum = |(cell, &(sum, count)): (&str, &(f64, usize))| {
                count >= 2 && number(cell).is_some_and(|own| (own - sum).abs() < TOLERANCE * sum)
            };
            let has_text =
                |(cell, &is_text): (&str, &bool)| is_text && cell.contains(char::is_alphabetic);
            let signs = [
                label.is_some_and(is_label),
                // The first column often counts the rows, and 1 and 2 make 3.
                cells().zip(&self.sums).skip(1).any(is_sum),
                !cells().zip(&self.is_text).any(has_text),
            ];
            if signs.iter().filter(|&&sign| sign).count() >= 2 {
                return true;
            }
        }
        self.rows += 1;
        for (cell, sum) in cells().zip(&mut self.sums) {
            number(cell).inspect(|own| *sum = (sum.0 + own, sum.1 + 1));
        }
        false
    }
}

fn is_label(cell: &str) -> bool {
    let cell = cell.to_lowercase();
    let words: Vec<_> =
        cell.split(|own: char| !own.is_alphabetic()).filter(|own| !own.is_empty()).collect();
    words.len() <= 3 && words.iter().any(|word| LABELS.contains(word))
}

fn number(cell: &str) -> Option<f64> {
    let is_figure = cell.starts_with(|first: char| first.is_ascii_digit());
    is_figure.then(|| cell.replace(',', ".").parse().ok())?
}
