//! The `wer` commands.

use clap::{ArgGroup, Subcommand};
use talweg::metrics::{self, Edit, Unit, UtteranceScore, WerOptions};
use talweg::wer::{
    self, EstimateOptions, EvalOptions, PredictOptions, ProbeOptions, SampleOptions, TrainOptions,
};
use talweg::{Record, Session, Sink};
use talweg_report::format::printable;
use unicode_width::UnicodeWidthStr;

use crate::console::Console;
use crate::error::CliError;
use crate::sheet::SheetFlags;

const VIEW_WIDTH: usize = 100;

#[derive(Subcommand)]
pub enum Command {
    /// Measure the word or character error rate of transcripts
    ///
    /// Files are plain lines, Kaldi text (an id, then the words), records, trn, CTM, STM or subtitles.
    /// Case and punctuation count, as in jiwer, unless you add --normalize. Several systems are
    /// compared by a paired test.
    #[command(after_help = "Examples:
  talweg wer score ref.txt hyp.txt --show-errors
  talweg wer score manifest.json --by speaker --report errors.html
  talweg wer score ref.txt old.txt new.txt --english")]
    Score(WerOptions),
    /// Choose the utterances to check, for `wer estimate`
    ///
    /// They come out as JSON Lines, each with a blank reference to fill in.
    #[command(after_help = "Example:\n  talweg wer sample unchecked.jsonl -n 100 -o sample.xlsx")]
    Sample {
        #[command(flatten)]
        sheet: SheetFlags,
        #[command(flatten)]
        options: SampleOptions,
    },
    /// Estimate a collection's error rate, with an interval, from a checked sample of it
    ///
    /// The estimate is unbiased with any model or none. The collection may still hold the sample.
    #[command(after_help = "Examples:
  talweg wer estimate unchecked.jsonl --checked sample.xlsx
  talweg wer estimate unchecked.jsonl --checked sample.xlsx -m wer.talweg --by accent --width 4")]
    Estimate(EstimateOptions),
    /// Learn to predict a recogniser's error rate, from transcripts that have been checked
    ///
    /// Each record needs the recogniser's transcript and the reference. The model also uses the audio
    /// and the durations, if the records have them. Ctrl-C saves the best model so far.
    #[command(after_help = "Examples:
  talweg wer train checked.jsonl -o wer.talweg
  talweg wer train checked.jsonl -o wer.talweg --encoder openai/whisper-tiny
  talweg wer train checked.jsonl -o wer.talweg --confidence avg_logprob --normalize")]
    Train(Box<TrainOptions>),
    /// Predict the error rate of transcripts that have no reference
    ///
    /// Each record comes out as JSON Lines, with predicted_wer and wer_interval added. With --summary,
    /// --by or --worst, estimates for the whole collection and a worst-first list come out instead.
    /// With no model, each record gets a risk, which says what to check first.
    #[command(after_help = "Examples:
  talweg wer predict -m wer.talweg rest.jsonl > rated.jsonl
  talweg wer predict -m wer.talweg talks/*.json --summary --by speaker
  talweg wer predict talks/*.json --worst 50 --report worst.html")]
    #[command(group = ArgGroup::new("table").args(["csv", "output"]).conflicts_with_all(["summary", "by", "worst"]))]
    Predict {
        #[command(flatten)]
        sheet: SheetFlags,
        #[command(flatten)]
        options: PredictOptions,
    },
    /// Measure a model's predictions against transcripts that have been checked
    ///
    /// With several models, it measures each and their average, and tests each pair for a difference.
    #[command(after_help = "Examples:
  talweg wer eval -m wer.talweg test.jsonl --by speaker --report eval.html
  talweg wer eval -m wer.talweg -m trees.talweg test.jsonl")]
    Eval(EvalOptions),
    /// Find out what each layer of a model knows of a field, such as the accent
    ///
    /// A small classifier is trained on each layer, with equally many utterances of each class.
    #[command(
        after_help = "Example:\n  talweg wer probe -m wer.talweg train.jsonl --label accent,style --report probe.html"
    )]
    Probe(ProbeOptions),
}

impl Command {
    pub fn run(self, session: &Session, console: &mut Console) -> Result<(), CliError> {
        match self {
            Self::Score(options) => {
                let score = metrics::wer(&options, session)?;
                if !console.json {
                    for utterance in score.utterances.iter().flatten() {
                        show(console, utterance, score.unit)?;
                    }
                }
                console.summary(&score)
            }
            Self::Train(options) => console.train(|| wer::train(&options, session)),
            Self::Predict { options, .. } if options.wants_summary() => {
                let options = PredictOptions { tables_only: !console.json, ..options };
                console.summary(&wer::summarize(&options, session)?)
            }
            Self::Predict { options, sheet } => {
                print_records(console, &sheet, |sink| wer::predict(&options, session, sink))
            }
            Self::Sample { options, sheet } => {
                print_records(console, &sheet, |sink| wer::sample(&options, session, sink))
            }
            Self::Estimate(options) => console.summary(&wer::estimate(&options, session)?),
            Self::Eval(options) => console.summary(&wer::evaluate(&options, session)?),
            Self::Probe(options) => {
                let result = wer::probe(&options, session)?;
                if console.json {
                    return console.json_line(&result);
                }
                for (index, probe) in result.probes.iter().enumerate() {
                    let (gap, field) = (if index > 0 { "\n" } else { "" }, printable(&probe.field));
                    console.line(format_args!("{gap}{field}: {}", probe.sizes()))?;
                    console.table(&probe.table())?;
                }
                Ok(())
            }
        }
    }
}

fn print_records(
    console: &mut Console,
    sheet: &SheetFlags,
    command: impl FnOnce(Sink<Record>) -> Result<(), talweg::Error>,
) -> Result<(), CliError> {
    match sheet.is_given() {
        true => sheet.write(console, command, |record| record),
        false => console.each(command, |console, record| console.json_line(&record)),
    }
}

/// The reference over the hypothesis, with a letter under each error.
fn show(console: &mut Console, utterance: &UtteranceScore, unit: Unit) -> Result<(), CliError> {
    let UtteranceScore { id, counts, alignment, .. } = utterance;
    let (id, errors) = (printable(id), counts.errors());
    console.line(format_args!("{id}: {errors} wrong of {}", counts.words))?;

    let (mut lines, mut used) = ([const { String::new() }; 3], 0);
    for (index, step) in alignment.iter().enumerate() {
        let letter = match step.edit {
            Edit::Match => "",
            Edit::Substitution => "S",
            Edit::Deletion => "D",
            Edit::Insertion => "I",
        };
        let [reference, hypothesis] = [step.reference.as_str(), step.hypothesis.as_str()]
            .map(|token| printable(if token.is_empty() { "*" } else { token }));
        let width = reference.width().max(hypothesis.width()).max(letter.len())
            + usize::from(unit == Unit::Word);
        for (line, cell) in lines.iter_mut().zip([&reference, &hypothesis, letter]) {
            line.extend([cell, &" ".repeat(width - cell.width())]);
        }
        used += width;
        if used + 20 > VIEW_WIDTH || index + 1 == alignment.len() {
            for (label, line) in ["ref", "hyp", "   "].into_iter().zip(std::mem::take(&mut lines)) {
                console.line(format!("  {label}  {line}").trim_end())?;
            }
            used = 0;
        }
    }
    console.line("")
}
