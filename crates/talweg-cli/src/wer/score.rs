use std::collections::HashSet;
use std::path::{Path, PathBuf};

use clap::Args;
use serde::Serialize;
use talweg_metrics::{Edit, ErrorCounts, Step, Unit, align, normalize};
use talweg_text::{Layout, LineReader, Transcripts, looks_like_id};
use unicode_width::UnicodeWidthStr;

use crate::console::{Console, Notes};
use crate::error::CliError;
use crate::flags::{EncodingFlag, LayoutName, check_one_stdin};
use crate::format::{count, printable};

const VIEW_WIDTH: usize = 100;

/// Measure the word or character error rate of transcripts
///
/// Files are plain lines, Kaldi text (an id, then the words) or records. Case and punctuation
/// count, as in jiwer, unless you add --normalize.
#[derive(Args)]
#[command(after_help = "Examples:
  talweg wer score ref.txt hyp.txt --alignment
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
    /// Ignore case and punctuation
    #[arg(long)]
    normalize: bool,
    /// Show each utterance with its errors
    #[arg(long)]
    alignment: bool,
    /// The files' format [default: by their names and first lines]
    #[arg(long, value_enum)]
    format: Option<LayoutName>,
    /// Each line starts with its utterance's id, as in Kaldi [default: if they look so]
    #[arg(long, conflicts_with = "format")]
    kaldi: bool,
    /// The field of a record that holds the reference [default: text]
    #[arg(long, value_name = "NAME")]
    ref_field: Option<String>,
    /// The field that holds the hypothesis [default: pred_text, or else text]
    #[arg(long, value_name = "NAME")]
    hyp_field: Option<String>,
    #[command(flatten)]
    encoding: EncodingFlag,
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
        let (mut references, mut hypotheses) = self.read(console.notes)?;
        if references.texts.is_empty() {
            return Err(CliError::NothingToScore(references.name));
        }
        if self.normalize {
            references
                .texts
                .iter_mut()
                .chain(&mut hypotheses)
                .for_each(|text| *text = normalize(text));
        }
        let unit = if self.characters { Unit::Character } else { Unit::Word };
        let (mut counts, mut utterances) = (ErrorCounts::default(), Vec::new());
        for (index, (reference, hypothesis)) in references.texts.iter().zip(&hypotheses).enumerate()
        {
            let alignment = align(&unit.split(reference), &unit.split(hypothesis))?;
            counts.add(&alignment);
            if self.alignment {
                let id = references
                    .ids
                    .as_ref()
                    .map_or_else(|| (index + 1).to_string(), |ids| ids[index].clone());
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
                utterances: self.alignment.then_some(utterances),
            },
            &rows,
        )
    }

    /// The references, and the hypothesis of each.
    fn read(&self, notes: Notes) -> Result<(Transcripts, Vec<String>), CliError> {
        let reference_fields =
            self.ref_field.as_deref().map_or(vec!["text", "reference", "ref"], |name| vec![name]);
        let mut fields = self
            .hyp_field
            .as_deref()
            .map_or(vec!["pred_text", "hypothesis", "hyp"], |name| vec![name]);
        let (reader, layout) = self.open(&self.reference)?;
        let Some(path) = &self.hypothesis else {
            if layout == Layout::Lines {
                return Err(CliError::Usage(
                    "name the hypotheses too. Only a file of records can hold both".into(),
                ));
            }
            let [references, hypotheses] =
                Transcripts::read(reader, layout, [&reference_fields, &fields])?;
            return Ok((references, hypotheses.texts));
        };
        check_one_stdin(&[&self.reference, path])?;
        let [mut references] = Transcripts::read(reader, layout, [&reference_fields])?;
        fields.extend(self.hyp_field.is_none().then_some("text"));
        let (reader, layout) = self.open(path)?;
        let [mut hypotheses] = Transcripts::read(reader, layout, [&fields])?;

        let has_ids = |texts: &Transcripts| texts.ids.is_some() || texts.start_with(looks_like_id);
        let has_lines_with_ids =
            references.start_with(looks_like_id) || hypotheses.start_with(looks_like_id);
        if self.kaldi
            || self.format.is_none()
                && has_lines_with_ids
                && has_ids(&references)
                && has_ids(&hypotheses)
        {
            if !self.kaldi {
                notes.say("each line's first word is taken as its id, as in Kaldi. --format text turns that off");
            }
            references.split_off_ids()?;
            hypotheses.split_off_ids()?;
        } else if let (Some(own), Some(other)) = (&references.ids, &hypotheses.ids)
            && HashSet::<&String>::from_iter(own).is_disjoint(&other.iter().collect())
        {
            notes.warn("the two files share no id, so their records are paired in order");
            hypotheses.ids = None;
        } else if self.format.is_none() && has_lines_with_ids {
            notes.warn("the lines of one file seem to start with ids and those of the other do not, so the ids count as words");
        }
        let hypotheses = hypotheses.paired_with(
            &references.name,
            references.texts.len(),
            references.ids.as_deref(),
        )?;
        Ok((references, hypotheses))
    }

    fn open(&self, path: &Path) -> Result<(LineReader, Layout), CliError> {
        let mut reader = LineReader::open(path, self.encoding.encoding)?;
        let layout = self.format.map_or_else(|| Layout::of(&mut reader), |name| Ok(name.into()))?;
        Ok((reader, layout))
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
