//! References, and how far each hypothesis is from them.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use talweg_metrics::{
    BleuReferences, BleuTokenizer, ErrorCounts, Metric, Tally, TooLong, Unit, align, normalize,
};
use talweg_text::{Encoding, Layout, LineReader, REFERENCE_FIELDS, Transcripts, looks_like_id};

use crate::{Hypothesis, Judged, NbestList, RescoreError};

const SOURCE_FIELDS: [&str; 3] = ["source", "src", "text"];

/// One text for each sentence of a list, from each file.
pub struct References(pub Vec<Vec<String>>);

impl References {
    /// Refuses files that do not match the list. Lines are taken to start with ids if `has_ids`, or
    /// if they look so.
    pub fn read(
        paths: &[PathBuf],
        how: (Encoding, bool),
        list: &NbestList,
    ) -> Result<Self, RescoreError> {
        Self::in_fields(paths, &REFERENCE_FIELDS, how, list)
    }

    /// The sentences that the list's hypotheses translate.
    pub fn read_source(
        path: &Path,
        encoding: Encoding,
        list: &NbestList,
    ) -> Result<Vec<String>, RescoreError> {
        Ok(Self::in_fields(&[path.into()], &SOURCE_FIELDS, (encoding, false), list)?.0.concat())
    }

    fn in_fields(
        paths: &[PathBuf],
        fields: &[&str],
        (encoding, has_ids): (Encoding, bool),
        list: &NbestList,
    ) -> Result<Self, RescoreError> {
        let ids: Vec<_> = list.sentences.keys().cloned().collect();
        let read = |path: &PathBuf| {
            let mut reader = LineReader::open(path, encoding)?;
            let layout = Layout::of(&mut reader)?;
            let [mut texts] = Transcripts::read(reader, layout, [fields])?;
            // A sentence or two may well start with their own number, or a word with a digit.
            let is_listed = |word: &str| list.sentences.contains_key(word);
            let is_telling = |word: &str| {
                word.chars().any(|c| !c.is_alphabetic()) && word.parse::<u64>().is_err()
            };
            let has_ids = has_ids
                || texts.first_words().any(|word| is_listed(word) && is_telling(word))
                || texts.start_with(|word| is_listed(word) && word.parse::<u64>().is_err())
                || ids.len() > 2 && texts.start_with(|word| is_listed(word) || looks_like_id(word));
            if has_ids {
                texts.split_off_ids()?;
            }
            texts.paired_with(&list.name, ids.len(), Some(&ids))
        };
        Ok(Self(paths.iter().map(read).collect::<Result<_, _>>()?))
    }
}

/// It is part of the weights file.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Judge {
    pub metric: Metric,
    /// For BLEU.
    pub tokenize: BleuTokenizer,
    pub lowercase: bool,
    /// Whether case and punctuation are dropped.
    pub normalize: bool,
}

impl Judge {
    /// WER looks at the first reference alone. Runs on the current pool.
    pub fn judge(self, list: &NbestList, references: &References) -> Result<Judged, RescoreError> {
        let sentence = |index: usize| {
            let references: Vec<_> =
                references.0.iter().map(|texts| self.prepare(&texts[index])).collect();
            self.tallies(&list.sentences[index], &references)
        };
        let tallies =
            (0..list.sentences.len()).into_par_iter().map(sentence).collect::<Result<_, _>>()?;
        Ok(Judged { metric: self.metric, tallies })
    }

    /// A text as the metric sees it.
    fn prepare(self, text: &str) -> String {
        match self {
            Self { normalize: true, .. } => normalize(text),
            Self { lowercase: true, .. } => text.to_lowercase(),
            _ => text.into(),
        }
    }

    fn tallies(
        self,
        hypotheses: &[Hypothesis],
        references: &[String],
    ) -> Result<Vec<Tally>, TooLong> {
        let texts = hypotheses.iter().map(|hypothesis| self.prepare(&hypothesis.text));
        match self.metric {
            Metric::Wer => {
                let reference = Unit::Word.split(&references[0]);
                texts
                    .map(|text| {
                        Ok(ErrorCounts::of(&align(&reference, &Unit::Word.split(&text))?).into())
                    })
                    .collect()
            }
            Metric::Bleu => {
                let references: Vec<_> =
                    references.iter().map(|text| self.tokenize.split(text)).collect();
                let references = BleuReferences::new(&references);
                Ok(texts.map(|text| references.tally(&self.tokenize.split(&text))).collect())
            }
        }
    }
}
