//! The `read` commands.

use clap::Subcommand;
use clap::builder::styling::{Ansi256Color, Style};
use talweg::read::{
    self, AnswerOptions, Answered, EvalOptions, ExplainOptions, Explanation, TrainOptions,
};
use talweg::{Session, Sink};
use talweg_report::format::printable;

use crate::console::{ColorFlag, Console};
use crate::error::CliError;
use crate::sheet::SheetFlags;

/// For each class of word map, in a terminal's 256 colours, from pale to dark.
const SHADES: [[u8; 3]; 3] = [[195, 153, 75], [230, 223, 215], [194, 157, 77]];

#[derive(Subcommand)]
pub enum Command {
    /// Learn to answer questions on documents, from answered ones
    ///
    /// Each record needs a document and an answer. With no question, it learns to label texts. The model chooses among the answers that
    /// it has seen, or among each question's own candidates. Ctrl-C saves the best model so far.
    #[command(after_help = "Examples:
  talweg read train reviews.csv -o classifier.talweg
  talweg read train answered.csv -o read.talweg --vectors glove.txt
  talweg read train answered.csv -o read.talweg --encoder sentence-transformers/all-MiniLM-L6-v2
  talweg read train CamRest676.json -o paper.talweg --arch memory --protocol adversarial")]
    Train(Box<TrainOptions>),
    /// Answer questions on documents, each with a confidence
    #[command(after_help = "Examples:
  talweg read answer -m read.talweg questions.jsonl --json
  talweg read answer -m read.talweg reviews.csv --question \"How is the room?\" --threshold 0.8 --csv
  talweg read answer -m read.talweg --document \"Thai food, please.\" --question \"What is the food?\"")]
    Answer {
        #[command(flatten)]
        sheet: SheetFlags,
        #[command(flatten)]
        options: AnswerOptions,
    },
    /// Measure a model on answered questions: by question, by confidence, and with a word masked
    #[command(
        after_help = "Example:\n  talweg read eval -m read.talweg test.jsonl --report eval.html"
    )]
    Eval(EvalOptions),
    /// Answer questions, and show the words that decided each answer
    #[command(after_help = "Examples:
  talweg read explain -m read.talweg review.txt --question \"How is the room?\"
  talweg read explain -m read.talweg questions.jsonl --report why.html")]
    Explain {
        #[command(flatten)]
        color: ColorFlag,
        #[command(flatten)]
        options: ExplainOptions,
    },
}

impl Command {
    pub fn run(self, session: &Session, console: &mut Console) -> Result<(), CliError> {
        match self {
            Self::Train(options) => console.train(|| read::train(&options, session)),
            Self::Answer { sheet, options } => answer(options, &sheet, session, console),
            Self::Eval(options) => console.summary(&read::evaluate(&options, session)?),
            Self::Explain { color, options } => explain(options, color.is_on(), session, console),
        }
    }
}

fn answer(
    mut options: AnswerOptions,
    sheet: &SheetFlags,
    session: &Session,
    console: &mut Console,
) -> Result<(), CliError> {
    options.no_added_fields = !sheet.is_given() && !console.json;
    options.as_columns = sheet.is_given();
    let command = |sink: Sink<Answered>| read::answer(&options, session, sink);
    match (sheet.is_given(), console.json) {
        (true, _) => sheet.write(console, command, |answered| answered.record),
        (_, true) => console.each(command, |console, answered| console.json_line(&answered)),
        _ => console.each(command, |console, answered| console.line(answered)),
    }
}

fn explain(
    mut options: ExplainOptions,
    is_coloured: bool,
    session: &Session,
    console: &mut Console,
) -> Result<(), CliError> {
    options.answer.no_added_fields = !console.json;
    let mut is_first = true;
    let print = |console: &mut Console, found: Explanation| {
        if console.json {
            return console.json_line(&found);
        }
        if !std::mem::take(&mut is_first) {
            console.line("")?;
        }

        console.line(&found.answered)?;
        for map in found.maps() {
            console.line(format_args!("  {}: {}", map.name, map.top_words(&found)))?;
            for parts in map.shaded(&found).filter(|_| is_coloured) {
                console.line(shaded_line(parts, SHADES[map.class]))?;
            }
        }
        Ok(())
    };
    console.each(|sink| read::explain(&options, session, sink), print)
}

fn shaded_line(parts: Vec<(&str, f32)>, shades: [u8; 3]) -> String {
    let mut line = String::from("    ");
    for (text, weight) in parts {
        let shade = [0.15, 0.4, 0.7].iter().rposition(|&least| weight >= least);
        let style = shade.map_or(Style::new(), |at| Ansi256Color(16).on(Ansi256Color(shades[at])));
        line += &format!("{style}{}{style:#}", printable(text));
    }
    line
}
