use std::num::NonZeroUsize;

use clap::Args;
use talweg_read::{Answer, Doubt, Item, Reader};
use talweg_text::Record;

use super::flags::{Asking, ReadFlags};
use crate::console::Console;
use crate::error::CliError;
use crate::flags::warn_of_skipped;
use crate::format::printable;
use crate::sheet::Sheet;

/// Answer questions on documents, each with a confidence
#[derive(Args)]
#[command(after_help = "Examples:
  talweg read answer -m read.talweg questions.jsonl --json
  talweg read answer -m read.talweg reviews.csv --question \"How is the room?\" --threshold 0.8 --csv
  talweg read answer -m read.talweg --document \"Thai food, please.\" --question \"What is the food?\"")]
pub struct Answering {
    #[command(flatten)]
    asking: Asking,
    /// Print the results as CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    #[command(flatten)]
    common: ReadFlags,
}

impl Answering {
    pub fn run(self, threads: Option<NonZeroUsize>, console: &mut Console) -> Result<(), CliError> {
        let (notes, Self { asking, common, .. }) = (console.notes, &self);
        let (input, mut faults) =
            (asking.input(common, None)?, common.input.on_error.faults(notes));
        let (engine, model) =
            (common.precision.engine(threads)?, console.models.open::<Reader>(&asking.model)?);
        let mut sheet = Sheet::default();
        let warnings = model.answer(&engine, (&input, &mut faults), |item, answer| {
            if !self.csv && !console.json {
                return console.line(view(&item, &answer, asking.threshold));
            }
            let record = asking.prefix.extended(
                item.record,
                &item.source,
                &results(&answer, asking.threshold),
            )?;
            if self.csv { sheet.add(&record) } else { console.json_line(&record) }
        });
        // The records before a fault are printed too.
        let warnings = sheet.print(console).and(warnings)?;
        warnings.iter().for_each(|warning| notes.warn(warning));
        warn_of_skipped(notes, &faults);
        Ok(())
    }
}

pub fn results(answer: &Answer, threshold: f32) -> Record {
    (Record::default().with("predicted_answer", &answer.given(threshold)))
        .with("confidence", &answer.confidence)
        .with("doubt", &answer.doubt)
}

/// The answer, its confidence and any doubt.
pub fn verdict(answer: &Answer, threshold: f32) -> String {
    let doubt = answer.doubt.map_or("", |doubt| match doubt {
        Doubt::EmptyDocument => ", empty document",
        Doubt::UnseenQuestion => ", unseen question",
    });
    let given = printable(answer.given(threshold).unwrap_or("no answer"));
    format!("{given} ({:.2}{doubt})", answer.confidence)
}

pub fn view(item: &Item, answer: &Answer, threshold: f32) -> String {
    let doc = item.doc.as_deref().map(|doc| format!("{}  ", printable(doc))).unwrap_or_default();
    format!("{doc}{}  {}", printable(&item.question), verdict(answer, threshold))
}
