//! References, and how far each hypothesis is from them.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use talweg_metrics::{
    BleuReferences, BleuTokenizer, ErrorCounts, Metric, Tally, TooLong, Unit, align, normalize,
};
use talweg_text::{Input, Pairing, Transcripts};

use crate::{Hypothesis, Judged, NbestList, Result};

const SOURCE_FIELDS: [&str; 3] = ["source", "src", "text"];

/// One text for each sentence of a list, from each file.
pub struct References(pub Vec<Vec<String>>);

impl References {
    /// Refuses `files` that do not match the list.
    pub fn of(files: Vec<Transcripts>, pairing: &Pairing, list: &NbestList) -> Result<Self> {
        let ids: Vec<_> = list.sentences.keys().map(String::as_str).collect();
        let pair = |texts| pairing.with_list(texts, &list.name, (&ids, list.is_numbered()));
        Ok(Self(files.into_iter().map(pair).collect::<Result<_, _>>()?))
    }

    /// The sentences that the list's hypotheses translate.
    pub fn read_source(input: &Input, pairing: &Pairing, list: &NbestList) -> Result<Vec<String>> {
        let pairing = Pairing { kaldi: false, ..pairing.clone() };
        Ok(Self::of(vec![pairing.open(input, &SOURCE_FIELDS)?], &pairing, list)?.0.concat())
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
    pub fn judge(self, list: &NbestList, references: &References) -> Result<Judged> {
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
                let errors = |text: String| {
                    Ok(ErrorCounts::of(&align(&reference, &Unit::Word.split(&text))?))
                };
                texts.map(|text| errors(text).map(Tally::from)).collect()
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
