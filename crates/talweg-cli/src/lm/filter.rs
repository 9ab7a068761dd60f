use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use talweg_lm::{Criteria, Figures, LanguageModel};
use talweg_text::{Document, DocumentReader, Record, source_name};

use super::warn_of_untidy_text;
use crate::console::Console;
use crate::error::CliError;
use crate::flags::{FastFlag, FormatFlags, OnErrorFlag, PrecisionFlag, PrefixFlag};
use crate::format::{count, perplexity};

/// Keep the documents that a model finds likely
///
/// Gibberish, other languages and repetition get a high perplexity. Records come out as JSON Lines,
/// with their perplexity added. Plain lines come out as they are, or as records with --json. With
/// no bound, every document is kept.
#[derive(Args)]
#[command(after_help = "Examples:
  talweg lm filter -m clean.talweg crawl.jsonl.gz --keep 30 > kept.jsonl
  talweg lm filter -m medical.talweg --against general.talweg crawl.txt --keep 5 > medical.txt")]
pub struct Filter {
    /// The model of good text, or an ARPA file
    #[arg(short, long)]
    model: PathBuf,
    /// The documents, as lines, JSON Lines, CSV or TSV: a file, a folder, or - for standard input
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
    #[command(flatten)]
    prefix: PrefixFlag,
    #[command(flatten)]
    format: FormatFlags,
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

#[derive(serde::Serialize)]
struct Added {
    perplexity: f32,
    #[serde(skip_serializing_if = "Option::is_none")]
    cross_entropy_difference: Option<f32>,
}

/// As a share.
fn parse_percent(text: &str) -> Result<f64, String> {
    match text.trim_end_matches('%').trim_end().parse::<f64>() {
        Ok(bare) if 0.0 < bare && bare < 1.0 && !text.ends_with('%') => Err(format!(
            "this may be a share or a percentage. Write {}% or {text}%",
            (100.0 * bare) as f32
        )),
        Ok(percent @ 0.0..=100.0) => Ok(percent / 100.0),
        _ => Err("write a percentage from 0 to 100, such as 30 or 0.5%".into()),
    }
}

impl Filter {
    pub fn run(self, threads: Option<NonZeroUsize>, console: &mut Console) -> Result<(), CliError> {
        let Self { min_perplexity, max_perplexity, max_difference, keep, .. } = self;
        if min_perplexity.zip(max_perplexity).is_some_and(|(least, most)| least > most) {
            return Err(CliError::Usage("--min-perplexity is above --max-perplexity".into()));
        }
        DocumentReader::check(&self.documents)?;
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
            against: against.as_deref(),
            criteria: Criteria {
                min_perplexity,
                max_perplexity,
                max_difference,
                max_oov_share: self.max_oovs,
                keep,
            },
        };
        let (format, mut faults, mut highest) =
            (self.format.format(), self.on_error.faults(console.notes), 0.0f32);
        let name = source_name(&self.documents);
        let print = |Document { record, text, file, .. }, figures: Figures| {
            highest = highest.max(figures.perplexity);
            if record.is_none() && !console.json {
                return console.users_line(&text);
            }
            let record = record.unwrap_or_else(|| Record::default().with(format.field(), &text));
            let cross_entropy_difference = against.is_some().then_some(figures.difference);
            let added = Added { perplexity: figures.perplexity, cross_entropy_difference };
            console.json_line(&self.prefix.extended(
                record,
                file.as_deref().unwrap_or(&name),
                &added,
            )?)
        };
        let filtered = filter.run((&self.documents, &format), &mut faults, print)?;
        console.flush()?;
        warn_of_untidy_text(console.notes, &self.documents, &faults, &filtered.totals);
        filtered.warning(&name).into_iter().for_each(|own| console.notes.warn(own));
        let range = if filtered.kept > 0 {
            format!(", with perplexities up to {}", perplexity(highest.into(), 1))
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
