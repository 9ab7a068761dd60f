use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use talweg_lm::{Contrast, Criteria, Document, Documents, Figures, LanguageModel};
use talweg_text::LineReader;

use super::warn_after_reading;
use crate::console::Console;
use crate::error::CliError;
use crate::flags::{EncodingFlag, FastFlag, LayoutName, OnErrorFlag, PrecisionFlag};
use crate::format::count;

/// Keep the documents that a model finds likely
///
/// Records come out as JSON Lines, with their perplexity added. Plain lines come out as they are,
/// or as records with --json. With no bound, every document is kept.
#[derive(Args)]
#[command(after_help = "Examples:
  talweg lm filter -m clean.talweg crawl.jsonl.gz --keep 30 > kept.jsonl
  talweg lm filter -m medical.talweg --against general.talweg crawl.txt --keep 5 > medical.txt")]
pub struct Filter {
    /// The model of good text, or an ARPA file
    #[arg(short, long)]
    model: PathBuf,
    /// The documents: lines of text, JSON Lines, a JSON array, CSV or TSV; - for standard input
    #[arg(value_name = "DOCS")]
    documents: PathBuf,
    /// Keep documents whose perplexity is at most this
    #[arg(long, value_name = "X", value_parser = parse_bound)]
    max_perplexity: Option<f32>,
    /// Keep documents whose perplexity is at least this; very low ones are often boilerplate
    #[arg(long, value_name = "X", value_parser = parse_bound)]
    min_perplexity: Option<f32>,
    /// Keep this percentage of the documents, the best ones
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    keep: Option<f64>,
    /// Keep documents with at most this percentage of tokens out of vocabulary
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    max_oovs: Option<f64>,
    /// A model of general text. --keep then ranks by cross-entropy difference (Moore-Lewis)
    #[arg(long, value_name = "MODEL")]
    against: Option<PathBuf>,
    /// Keep documents whose cross-entropy difference is at most this, such as 0
    #[arg(long, value_name = "X", requires = "against", allow_negative_numbers = true, value_parser = parse_bound)]
    max_difference: Option<f32>,
    /// The field of a record that holds its text
    #[arg(long, default_value = "text", value_name = "NAME", alias = "text-field")]
    field: String,
    /// The documents' format [default: by the file's name and first line]
    #[arg(long, value_enum)]
    format: Option<LayoutName>,
    #[command(flatten)]
    encoding: EncodingFlag,
    #[command(flatten)]
    on_error: OnErrorFlag,
    #[command(flatten)]
    precision: PrecisionFlag,
    #[command(flatten)]
    fast: FastFlag,
}

fn parse_bound(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|bound: &f32| !bound.is_nan()).ok_or("write a number")
}

/// As a share.
fn parse_percent(text: &str) -> Result<f64, &'static str> {
    let percent = text
        .trim_end_matches('%')
        .parse::<f64>()
        .ok()
        .filter(|percent| (0.0..=100.0).contains(percent));
    percent.map(|percent| percent / 100.0).ok_or("write a percentage from 0 to 100, such as 30")
}

impl Filter {
    pub fn run(self, threads: Option<NonZeroUsize>, console: &mut Console) -> Result<(), CliError> {
        let Self { min_perplexity, max_perplexity, max_difference, keep, .. } = self;
        if min_perplexity.zip(max_perplexity).is_some_and(|(least, most)| least > most) {
            return Err(CliError::Usage("--min-perplexity is above --max-perplexity".into()));
        }
        LineReader::check(&self.documents)?;
        let open = |path| console.models.open::<LanguageModel>(path);
        let (mut model, engine) = (open(self.model.as_path())?, self.precision.engine(threads)?);
        let mut against = self.against.as_deref().map(open).transpose()?;
        let named = [(self.model.as_path(), &mut model)].into_iter();
        let named = named.chain(self.against.as_deref().zip(against.as_mut()));
        // A caller's open models are shared, and already score as it wants.
        let mut models: Vec<_> =
            named.filter_map(|(path, own)| Some((path, Arc::get_mut(own)?))).collect();
        self.fast.apply(&engine, &mut models)?;
        let filter = talweg_lm::Filter {
            engine: &engine,
            model: &model,
            contrast: against.as_ref().map(|general| Contrast::new(&model, general)),
            criteria: Criteria {
                min_perplexity,
                max_perplexity,
                max_difference,
                max_oov_share: self.max_oovs,
                keep,
            },
        };
        let (encoding, layout) = (self.encoding.encoding, self.format.map(Into::into));
        let documents = Documents { path: self.documents, encoding, layout, field: self.field };
        let (mut faults, mut highest) = (self.on_error.faults(console.notes), 0.0f32);
        let mut expects_records = documents.field != "text";
        let print = |Document { mut record, text, is_plain }, figures: Figures| {
            highest = highest.max(figures.perplexity);
            if is_plain && std::mem::take(&mut expects_records) {
                console.notes.warn("the input is read as plain lines, which have no --field. If it has records, name its --format");
            }
            if is_plain && !console.json {
                return console.users_line(&text);
            }
            record.set("perplexity", &figures.perplexity);
            if against.is_some() {
                record.set("cross_entropy_difference", &figures.difference);
            }
            console.json_line(&record)
        };
        let filtered = filter.run(&documents, &mut faults, print)?;
        console.flush()?;
        warn_after_reading(console.notes, &documents.path, &faults, &filtered.totals);
        let range = if filtered.kept > 0 {
            format!(", with perplexities up to {highest:.1}")
        } else {
            String::new()
        };
        console.notes.say(format_args!(
            "kept {} of {} documents{range}",
            count(filtered.kept),
            count(filtered.read)
        ));
        Ok(())
    }
}
