//! The `clause` commands.

use clap::Subcommand;
use clap::builder::styling::{AnsiColor, Style};
use talweg::Session;
use talweg::clause::{
    self, AddedFields, AnalyzeOptions, EvalOptions, QuantizeOptions, TagOptions, Tagged,
    TrainOptions,
};
use talweg_report::format::printable;
use unicode_width::UnicodeWidthStr;

use crate::console::{ColorFlag, Console};
use crate::error::CliError;
use crate::sheet::SheetFlags;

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

#[derive(Subcommand)]
pub enum Command {
    /// Learn to cut text into clauses and to label them, from labelled clauses
    ///
    /// Each record needs a text and a label, and records must be in the order of the text. Any language
    /// and any labels will do. Ctrl-C saves the best model so far.
    #[command(after_help = "Examples:
  talweg clause train clauses.csv -o clause.talweg --vectors glove.txt
  talweg clause train clauses.csv -o clause.talweg --encoder sentence-transformers/all-MiniLM-L6-v2
  talweg clause train corrected.xlsx -o clause.talweg --init builtin:en
  talweg clause train corpus/*.xml -o paper.talweg --arch con-lab5+gen")]
    Train(Box<TrainOptions>),
    /// Cut text into clauses and label them, or label records that are clauses already
    #[command(after_help = "Examples:
  talweg clause tag essay.txt
  talweg clause tag texts/ --uncertain-first -o tagged.xlsx
  talweg clause tag -m clause.talweg essay.txt --report essay.html
  talweg clause tag -m clause.talweg clauses.csv --csv > labelled.csv
  talweg clause tag -m clause.talweg documents.jsonl --segment --json")]
    Tag {
        #[command(flatten)]
        sheet: SheetFlags,
        #[command(flatten)]
        color: ColorFlag,
        #[command(flatten)]
        options: TagOptions,
    },
    /// Measure a model on labelled clauses, or compare two
    #[command(after_help = "Examples:
  talweg clause eval -m clause.talweg test.csv --report eval.html
  talweg clause eval -m loc.talweg -m clause.talweg test.csv")]
    Eval(EvalOptions),
    /// Count the clause types of each document and genre, and show what a model attends to
    ///
    /// Clauses go by their label, or else by their predicted_label, or else by the model's.
    #[command(after_help = "Examples:
  talweg clause analyze texts/ --table counts.xlsx --report genres.html
  talweg clause analyze -m clause.talweg clauses.jsonl --report attention.html")]
    #[command(alias = "analyse")]
    Analyze(AnalyzeOptions),
    /// Write a compact copy of a model, for deployment
    ///
    /// Its weights are int8, which makes it about a quarter of the size.
    #[command(after_help = "Example:\n  talweg clause quantize -m clause.talweg -o small.talweg")]
    Quantize(QuantizeOptions),
}

impl Command {
    pub fn run(self, session: &Session, console: &mut Console) -> Result<(), CliError> {
        match self {
            Self::Train(options) => console.train(|| clause::train(&options, session)),
            Self::Tag { sheet, options, .. } if sheet.is_given() => {
                let added_fields = if sheet.output.is_some() {
                    AddedFields::ForCorrecting
                } else {
                    AddedFields::Flat
                };
                let options = TagOptions { added_fields, ..options };
                sheet.write(
                    console,
                    |sink| clause::tag(&options, session, sink),
                    |tagged| tagged.record,
                )
            }
            Self::Tag { options, .. } if console.json => console.each(
                |sink| clause::tag(&options, session, sink),
                |console, tagged| console.json_line(&tagged),
            ),
            Self::Tag { options, color, .. } => {
                tag_as_text(options, color.is_on(), session, console)
            }
            Self::Eval(options) => console.summary(&clause::evaluate(&options, session)?),
            Self::Analyze(options) => console.summary(&clause::analyze(&options, session)?),
            Self::Quantize(options) => console.summary(&clause::quantize(&options, session)?),
        }
    }
}

fn tag_as_text(
    options: TagOptions,
    is_coloured: bool,
    session: &Session,
    console: &mut Console,
) -> Result<(), CliError> {
    let options = TagOptions { added_fields: AddedFields::Nothing, ..options };
    let mut is_first = true;
    let print = |console: &mut Console, tagged: Tagged| {
        if is_coloured && !is_first && (tagged.starts_document || tagged.breaks > 1) {
            console.line("")?;
        }
        is_first = false;
        console.line(view(&tagged, is_coloured))
    };
    console.each(|sink| clause::tag(&options, session, sink), print)
}

/// The label, its probability and the text on one line. The most attended word is bold.
fn view(Tagged { text, labels, prediction, .. }: &Tagged, is_coloured: bool) -> String {
    let (class, width) = (prediction.class(), |label: &String| printable(label).width());
    let gap = labels.iter().map(width).max().unwrap_or(0) - width(&labels[class]);
    let start = format!(
        "{}{:gap$}  {:.2}  ",
        printable(&labels[class]),
        "",
        prediction.probabilities[class]
    );
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    if !is_coloured {
        return start + &printable(&text);
    }
    let top = prediction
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
