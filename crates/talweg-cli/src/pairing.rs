//! Reading references and hypotheses, and finding which belongs to which.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use clap::Args;
use talweg_metrics::is_decomposed;
use talweg_text::{
    HYPOTHESIS_FIELDS, Layout, LineReader, REFERENCE_FIELDS, Transcripts, field_names,
    looks_like_id,
};

use crate::console::Notes;
use crate::error::CliError;
use crate::flags::{EncodingFlag, LayoutName, check_one_stdin};

#[derive(Args)]
pub struct PairingFlags {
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

/// All in the order of the hypotheses.
pub struct Paired {
    pub hypotheses: Transcripts,
    /// One set from each file.
    pub references: Vec<Vec<String>>,
}

impl PairingFlags {
    /// Without `hypotheses`, the first file of references has them too.
    pub fn read(
        &self,
        references: &[PathBuf],
        hypotheses: Option<&Path>,
        notes: Notes,
    ) -> Result<Paired, CliError> {
        check_one_stdin(
            &references.iter().map(PathBuf::as_path).chain(hypotheses).collect::<Vec<_>>(),
        )?;
        let reference_fields = field_names(&self.ref_field, &REFERENCE_FIELDS);
        let mut fields = field_names(&self.hyp_field, &HYPOTHESIS_FIELDS);
        let (reader, layout) = self.open(hypotheses.unwrap_or(&references[0]))?;
        let paired = if hypotheses.is_some() {
            fields.extend(self.hyp_field.is_none().then_some("text"));
            let [mut hypotheses] = Transcripts::read(reader, layout, [&fields])?;
            let read = |path: &PathBuf| {
                let (reader, layout) = self.open(path)?;
                let [references] = Transcripts::read(reader, layout, [&reference_fields])?;
                self.pair(&mut hypotheses, references, notes)
            };
            Paired {
                references: references.iter().map(read).collect::<Result<_, _>>()?,
                hypotheses,
            }
        } else if layout == Layout::Lines {
            return Err(CliError::Usage(
                "name the hypotheses too. Only a file of records can hold both".into(),
            ));
        } else {
            let [references, hypotheses] =
                Transcripts::read(reader, layout, [&reference_fields, &fields])?;
            Paired { hypotheses, references: vec![references.texts] }
        };
        if paired.hypotheses.texts.is_empty() {
            return Err(CliError::NothingToScore(paired.hypotheses.name));
        }
        Ok(paired)
    }

    fn open(&self, path: &Path) -> Result<(LineReader, Layout), CliError> {
        let mut reader = LineReader::open(path, self.encoding.encoding)?;
        let layout = self.format.map_or_else(|| Layout::of(&mut reader), |name| Ok(name.into()))?;
        Ok((reader, layout))
    }

    fn pair(
        &self,
        hypotheses: &mut Transcripts,
        mut references: Transcripts,
        notes: Notes,
    ) -> Result<Vec<String>, CliError> {
        if self.kaldi || self.format.is_none() && start_with_ids([hypotheses, &references], notes) {
            hypotheses.split_off_ids()?;
            references.split_off_ids()?;
        } else if let (Some(own), Some(other)) = (&references.ids, &hypotheses.ids)
            && HashSet::<&String>::from_iter(own).is_disjoint(&other.iter().collect())
        {
            notes.warn("the two files share no id, so their records are paired in order");
            references.ids = None;
        }
        Ok(references.paired_with(
            &hypotheses.name,
            hypotheses.texts.len(),
            hypotheses.ids.as_deref(),
        )?)
    }
}

/// The metrics compare characters as their peers do, so both sides must write accents alike.
pub fn warn_of_decomposed<'a>(notes: Notes, sides: [impl IntoIterator<Item = &'a String>; 2]) {
    let [references, hypotheses] =
        sides.map(|texts| texts.into_iter().any(|text| is_decomposed(text)));
    if references != hypotheses {
        notes.warn(format_args!(
            "only the {} have decomposed accents, which do not match composed ones. Convert them, as with: uconv -x nfc",
            if references { "references" } else { "hypotheses" }
        ));
    }
}

/// Whether to read lines as Kaldi's. It is a guess, so the user hears of it, and of any doubt.
fn start_with_ids(files: [&Transcripts; 2], notes: Notes) -> bool {
    let has_ids = |texts: &&Transcripts| texts.ids.is_some() || texts.start_with(looks_like_id);
    if files.iter().all(has_ids) && files.iter().any(|texts| texts.ids.is_none()) {
        notes.say(
            "each line's first word is taken as its id, as in Kaldi. --format text turns that off",
        );
        return true;
    }
    let may_be_id = |word: &str| looks_like_id(word) || word.parse::<u64>().is_ok();
    if let Some(texts) =
        files.iter().find(|texts| texts.texts.len() > 2 && texts.start_with(may_be_id))
    {
        notes.warn(format_args!(
            "the lines of {} seem to start with ids, which count as words here. If both files have ids, add --kaldi",
            texts.name
        ));
    }
    false
}
