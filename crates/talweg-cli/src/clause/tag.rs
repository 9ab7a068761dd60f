mod page;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use clap::builder::styling::{AnsiColor, Style};
use indexmap::IndexMap;
use talweg_clause::{BUILT_IN, TagOptions, Tagged, Tagger};
use talweg_text::Record;
use unicode_width::UnicodeWidthStr;

use self::page::Page;
use super::flags::ClauseFlags;
use crate::console::Console;
use crate::error::CliError;
use crate::flags::{ColorFlag, PrefixFlag, warn_of_skipped};
use crate::format::printable;
use crate::sheet::Sheet;

const COLOURS: [AnsiColor; 8] = [
    AnsiColor::Blue,
    AnsiColor::Red,
    AnsiColor::Green,
    AnsiColor::Magenta,
    AnsiColor::Yellow,
    AnsiColor::Cyan,
    AnsiColor::BrightRed,
    AnsiColor::BrightBlack,
];

/// Cut text into clauses and label them, or label records that are clauses already
#[derive(Args)]
#[command(after_help = "Examples:
  talweg clause tag essay.txt
  talweg clause tag -m clause.talweg essay.txt --report essay.html
  talweg clause tag -m clause.talweg clauses.csv --csv > labelled.csv
  talweg clause tag -m clause.talweg documents.jsonl --segment --json")]
pub struct Tag {
    /// Plain text, or records: JSON Lines, CSV, TSV or XML; - for standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The model. The default is the one for English that is in the program
    #[arg(short, long, value_name = "MODEL", default_value = BUILT_IN)]
    model: PathBuf,
    /// Take each record as a whole document, and cut it into clauses
    #[arg(long)]
    segment: bool,
    /// Take each line of plain text as a clause
    #[arg(long, conflicts_with = "segment")]
    lines: bool,
    /// Print the results as CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    #[command(flatten)]
    prefix: PrefixFlag,
    #[command(flatten)]
    color: ColorFlag,
    #[command(flatten)]
    common: ClauseFlags,
}

impl Tag {
    pub fn run(self, threads: Option<NonZeroUsize>, console: &mut Console) -> Result<(), CliError> {
        let (notes, common) = (console.notes, &self.common);
        let input = common.options(self.inputs.iter().chain([&self.model]))?;
        let options =
            TagOptions { inputs: self.inputs, input, segment: self.segment, lines: self.lines };
        let (engine, model) =
            (common.precision.engine(threads)?, console.models.open::<Tagger>(&self.model)?);
        let (labels, mut faults) = (&model.settings.labels, common.input.on_error.faults(notes));
        let is_coloured = self.color.is_on();
        let (mut sheet, mut is_first) = (Sheet::default(), true);
        let mut page = common.report.as_ref().map(|_| Page::new(labels));
        let warning = model.tag(&engine, &options, &mut faults, |tagged| {
            page.iter_mut().for_each(|page| page.add(&tagged));
            if !console.json && !self.csv {
                if !std::mem::take(&mut is_first)
                    && (tagged.clause.starts_document || tagged.breaks > 1)
                    && is_coloured
                {
                    console.line("")?;
                }
                return console.line(view(&tagged, labels, is_coloured));
            }
            let Tagged { clause, verdict, .. } = tagged;
            let mut results = Record::default().with("predicted_label", &labels[verdict.class()]);
            let probabilities = labels.iter().zip(verdict.probabilities);
            match self.csv {
                true => probabilities
                    .for_each(|(label, share)| results.set(&format!("p_{label}"), &share)),
                false => results.set("probabilities", &probabilities.collect::<IndexMap<_, _>>()),
            }
            let record = self.prefix.extended(clause.record, &clause.source, &results)?;
            if self.csv { sheet.add(&record) } else { console.json_line(&record) }
        });
        // The records before a fault are printed too.
        let warning = sheet.print(console).and(warning)?;
        warning.inspect(|warning| notes.warn(warning));
        warn_of_skipped(notes, &faults);
        if let Some((page, path)) = page.zip(common.report.as_ref()) {
            page.finish(&self.model, &options.inputs).save(path)?;
        }
        Ok(())
    }
}

/// The label, its probability and the text on one line. The most attended word is bold.
fn view(Tagged { clause, verdict, .. }: &Tagged, labels: &[String], is_coloured: bool) -> String {
    let (class, width) = (verdict.class(), |label: &String| printable(label).width());
    let gap = labels.iter().map(width).max().unwrap_or(0) - width(&labels[class]);
    let start =
        format!("{}{:gap$}  {:.2}  ", printable(&labels[class]), "", verdict.probabilities[class]);
    let text = clause.text.split_whitespace().collect::<Vec<_>>().join(" ");
    if !is_coloured {
        return start + &printable(&text);
    }
    let top = verdict
        .attention(&text)
        .into_iter()
        .max_by(|a, b| a.1.total_cmp(&b.1))
        .map_or(0..0, |word| word.0);
    let [before, word, after] =
        [&text[..top.start], &text[top.clone()], &text[top.end..]].map(printable);
    let plain = Style::new().fg_color(Some(COLOURS[class % COLOURS.len()].into()));
    let bold = plain.bold();
    format!("{plain}{start}{before}{bold}{word}{bold:#}{plain}{after}{plain:#}")
}
