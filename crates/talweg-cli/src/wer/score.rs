use std::path::PathBuf;

use clap::Args;
use serde::Serialize;
use talweg_metrics::{Edit, ErrorCounts, Script, Step, Unit, align, normalize};
use talweg_text::Paired;
use unicode_width::UnicodeWidthStr;

use crate::console::Console;
use crate::error::CliError;
use crate::format::{count, printable};
use crate::pairing::{PairingFlags, warn_of_decomposed};

const VIEW_WIDTH: usize = 100;

/// Measure the word or character error rate of transcripts
///
/// Files are plain lines, Kaldi text (an id, then the words), records, trn, CTM, STM or subtitles.
/// Case and punctuation count, as in jiwer, unless you add --normalize.
#[derive(Args)]
#[command(after_help = "Examples:
  talweg wer score ref.txt hyp.txt --show-errors
  talweg wer score manifest.json")]
pub struct Score {
    /// The references, or one file of records with both references and hypotheses
    #[arg(value_name = "REF")]
    reference: PathBuf,
    /// The recogniser's transcripts
    #[arg(value_name = "HYP")]
    hypothesis: Option<PathBuf>,
    /// Count characters instead of words
    #[arg(long)]
    characters: bool,
    /// Count what lies between spaces, even in a script such as Chinese, which has none between words
    #[arg(long, conflicts_with = "characters")]
    words: bool,
    /// Ignore case and punctuation
    #[arg(long)]
    normalize: bool,
    /// Show each utterance with its errors
    #[arg(long)]
    show_errors: bool,
    #[command(flatten)]
    pairing: PairingFlags,
}

#[derive(Serialize)]
struct Report<'a> {
    wer: f64,
    #[serde(flatten)]
    counts: ErrorCounts,
    unit: Unit,
    #[serde(skip_serializing_if = "Option::is_none")]
    utterances: Option<Vec<Utterance<'a>>>,
}

#[derive(Serialize)]
struct Utterance<'a> {
    id: String,
    wer: f64,
    #[serde(flatten)]
    counts: ErrorCounts,
    alignment: Vec<Step<'a>>,
}

impl Score {
    pub fn run(self, console: &mut Console) -> Result<(), CliError> {
        let Paired { mut hypotheses, ids, mut references, .. } =
            self.pairing.read(&[self.reference], self.hypothesis.as_deref())?;
        let references = &mut references[0];
        if !self.characters && !self.words && Script::of(references) != Script::Spaced {
            return Err(CliError::NoSpaces);
        }
        if self.normalize {
            references.iter_mut().chain(&mut hypotheses).for_each(|text| *text = normalize(text));
        }
        warn_of_decomposed(console.notes, [&*references, &hypotheses]);
        if !self.characters {
            super::warn_of_joined_words(console.notes, references.iter().chain(&hypotheses));
        }
        let unit = if self.characters { Unit::Character } else { Unit::Word };
        let (mut counts, mut utterances) = (ErrorCounts::default(), Vec::new());
        for (index, (reference, hypothesis)) in references.iter().zip(&hypotheses).enumerate() {
            let alignment = align(&unit.split(reference), &unit.split(hypothesis))?;
            counts.add(&alignment);
            if self.show_errors {
                let id = ids[index].clone();
                let counts = ErrorCounts::of(&alignment);
                utterances.push(Utterance { id, wer: counts.rate(), counts, alignment });
            }
        }
        if !console.json {
            utterances.iter().try_for_each(|utterance| show(console, utterance, unit))?;
        }
        let (rate, length) = if self.characters { ("CER", "characters") } else { ("WER", "words") };
        let rows = [
            (rate, format!("{:.2}%", 100.0 * counts.rate())),
            ("substitutions", count(counts.substitutions)),
            ("deletions", count(counts.deletions)),
            ("insertions", count(counts.insertions)),
            (length, count(counts.words)),
        ];
        console.record(
            &Report {
                wer: counts.rate(),
                counts,
                unit,
                utterances: self.show_errors.then_some(utterances),
            },
            &rows,
        )
    }
}

/// The reference over the hypothesis, with a letter under each error.
fn show(console: &mut Console, utterance: &Utterance, unit: Unit) -> Result<(), CliError> {
    let Utterance { id, counts, alignment, .. } = utterance;
    console.line(format_args!(
        "{}: {} wrong of {}",
        printable(id),
        counts.errors(),
        counts.words
    ))?;
    let (mut lines, mut used) = ([const { String::new() }; 3], 0);
    for (index, step) in alignment.iter().enumerate() {
        let letter = match step.edit {
            Edit::Match => "",
            Edit::Substitution => "S",
            Edit::Deletion => "D",
            Edit::Insertion => "I",
        };
        let [reference, hypothesis] = [step.reference, step.hypothesis]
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
