//! `lm filter`: scoring documents, and keeping the best.

use std::fs::File;
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

use talweg_text::{
    Encoding, Faults, Layout, LineReader, Record, RecordReader, TextError, source_name,
};

use crate::stream::read_block;
use crate::{Engine, LanguageModel, LmError, Totals};

pub struct Filter<'a> {
    pub engine: &'a Engine,
    pub model: &'a LanguageModel,
    /// With one, documents rank by cross-entropy difference, and without by perplexity.
    pub contrast: Option<Contrast<'a>>,
    pub criteria: Criteria,
}

/// A model of general text, to set against that of good text (Moore and Lewis 2010).
pub struct Contrast<'a> {
    general: &'a LanguageModel,
    /// What an OOV costs each model beyond its unknown word, in log10: the good, then the general.
    oov_costs: [f64; 2],
}

impl<'a> Contrast<'a> {
    /// As in a mixture, each model shares its unknown word's probability among the words that only
    /// the other has. Otherwise the smaller vocabulary would win on every rare word.
    pub fn new(good: &LanguageModel, general: &'a LanguageModel) -> Self {
        let cost = |own: &LanguageModel, other: &LanguageModel| {
            let is_lacking = |word: &&str| own.lexicon.vocabulary.id(word).is_none();
            (other.lexicon.vocabulary.words().filter(is_lacking).count() as f64 + 1.0).log10()
        };
        Self { general, oov_costs: [cost(good, general), cost(general, good)] }
    }

    fn difference(&self, good: Totals, general: Totals) -> f64 {
        let cross_entropy = |mut totals: Totals, oov_cost: f64| {
            totals.log10_prob -= totals.oovs as f64 * oov_cost;
            -totals.log10_prob_per_word()
        };
        cross_entropy(good, self.oov_costs[0]) - cross_entropy(general, self.oov_costs[1])
    }
}

/// A document must meet all that are given.
#[derive(Clone, Copy, Default)]
pub struct Criteria {
    pub min_perplexity: Option<f32>,
    pub max_perplexity: Option<f32>,
    pub max_difference: Option<f32>,
    pub max_oov_share: Option<f64>,
    /// The share of all documents to keep, at most.
    pub keep: Option<f64>,
}

pub struct Documents {
    pub path: PathBuf,
    pub encoding: Encoding,
    /// `None` tells it from the file.
    pub layout: Option<Layout>,
    pub field: String,
}

pub struct Document {
    pub record: Record,
    pub text: String,
    /// Whether it was a plain line.
    pub is_plain: bool,
}

/// Eight bytes, which is all that ranking keeps of a document.
#[derive(Clone, Copy)]
pub struct Figures {
    pub perplexity: f32,
    /// In log10 for each word. Without a second model it is 0.
    pub difference: f32,
}

/// Stands for a document that is out of bounds.
const REJECTED: Figures = Figures { perplexity: f32::NAN, difference: f32::NAN };

#[derive(Default)]
pub struct Filtered {
    pub read: u64,
    pub kept: u64,
    pub totals: Totals,
}

impl Filter<'_> {
    /// Hands the documents that are kept to `keep`, in their order.
    pub fn run<E: From<LmError>>(
        &self,
        documents: &Documents,
        faults: &mut Faults,
        mut keep: impl FnMut(Document, Figures) -> Result<(), E>,
    ) -> Result<Filtered, E> {
        let mut summary = Filtered::default();
        let mut offer = |document, figures: Figures| {
            summary.read += 1;
            if figures.perplexity.is_nan() {
                return Ok(());
            }
            summary.kept += 1;
            keep(document, figures)
        };
        let totals = &mut summary.totals;
        let Some(share) = self.criteria.keep else {
            let reader =
                LineReader::open(&documents.path, documents.encoding).map_err(LmError::from)?;
            self.each_block(documents, reader, faults, |block| {
                let figures = self.score(&block, totals);
                block
                    .into_iter()
                    .zip(figures)
                    .try_for_each(|(document, figures)| offer(document, figures))
            })?;
            return Ok(summary);
        };

        let (source, mut all) = (Rereadable::new(documents)?, Vec::new());
        self.each_block::<E>(documents, source.open()?, faults, |block| {
            all.extend(self.score(&block, totals));
            Ok(())
        })?;
        self.reject_the_worst(&mut all, share);
        let mut all = all.into_iter();
        self.each_block(documents, source.open()?, &mut faults.silenced(), |block| {
            block
                .into_iter()
                .zip(&mut all)
                .try_for_each(|(document, figures)| offer(document, figures))
        })?;
        Ok(summary)
    }

    fn each_block<E: From<LmError>>(
        &self,
        documents: &Documents,
        mut reader: LineReader,
        faults: &mut Faults,
        mut each: impl FnMut(Vec<Document>) -> Result<(), E>,
    ) -> Result<(), E> {
        let layout =
            documents.layout.map_or_else(|| Layout::of(&mut reader), Ok).map_err(LmError::from)?;
        let field = [documents.field.as_str()];
        let mut reader = RecordReader::new(reader, layout, &field).map_err(LmError::from)?;
        let mut next = || -> Result<_, TextError> {
            let Some(record) = reader.next_record()? else { return Ok(None) };
            let text = record.text(&field).map_err(|fault| fault.at(reader.name(), record.line))?;
            let bytes = record.size_in_bytes();
            Ok(Some((Document { record, text, is_plain: layout == Layout::Lines }, bytes)))
        };
        loop {
            let (block, has_more) = read_block(self.engine, faults, &mut next);
            each(block)?;
            if !has_more? {
                return Ok(());
            }
        }
    }

    fn score(&self, block: &[Document], all: &mut Totals) -> Vec<Figures> {
        let Criteria { min_perplexity, max_perplexity, max_difference, max_oov_share, .. } =
            self.criteria;
        let texts: Vec<_> = block.iter().map(|document| document.text.as_str()).collect();
        let own = self.model.score_documents(self.engine, &texts);
        let differences = self.contrast.as_ref().map_or(vec![0.0; own.len()], |contrast| {
            let pairs = own.iter().zip(contrast.general.score_documents(self.engine, &texts));
            pairs.map(|(&good, general)| contrast.difference(good, general) as f32).collect()
        });
        let figures = |(totals, difference): (Totals, f32)| {
            all.add(totals);
            let perplexity = (totals.perplexity() as f32).min(f32::MAX);
            let passes = min_perplexity.is_none_or(|least| perplexity >= least)
                && max_perplexity.is_none_or(|most| perplexity <= most)
                && max_difference.is_none_or(|most| difference <= most)
                && max_oov_share
                    .is_none_or(|most| totals.oovs as f64 <= most * totals.tokens as f64);
            if passes { Figures { perplexity, difference } } else { REJECTED }
        };
        own.into_iter().zip(differences).map(figures).collect()
    }

    /// Of documents that tie at the cut, the first are kept.
    fn reject_the_worst(&self, all: &mut [Figures], share: f64) {
        let rank = |figures: &Figures| {
            if self.contrast.is_some() { figures.difference } else { figures.perplexity }
        };
        let wanted = (share * all.len() as f64).round() as usize;
        let mut ranks: Vec<_> = all.iter().map(rank).filter(|rank| !rank.is_nan()).collect();
        if wanted >= ranks.len() {
            return;
        }
        let (better, &mut cut, _) = ranks.select_nth_unstable_by(wanted, f32::total_cmp);
        let mut ties = better.iter().filter(|&&rank| rank == cut).count();
        for figures in all {
            if rank(figures) == cut && ties > 0 {
                ties -= 1;
            } else if rank(figures) >= cut {
                *figures = REJECTED;
            }
        }
    }
}

/// An input that can be read twice: a file, or a temporary copy of a pipe.
struct Rereadable<'a> {
    documents: &'a Documents,
    copy: Option<File>,
}

impl<'a> Rereadable<'a> {
    fn new(documents: &'a Documents) -> Result<Self, LmError> {
        let (path, is_stdin) = (&documents.path, documents.path == Path::new("-"));
        LineReader::check(path)?;
        let copy = (is_stdin || !path.is_file()).then(|| {
            let mut copy = tempfile::tempfile()?;
            if is_stdin {
                io::copy(&mut io::stdin(), &mut copy)
            } else {
                io::copy(&mut File::open(path)?, &mut copy)
            }?;
            Ok(copy)
        });
        Ok(Self { documents, copy: copy.transpose().map_err(spool_error)? })
    }

    fn open(&self) -> Result<LineReader, LmError> {
        let Documents { path, encoding, .. } = self.documents;
        let Some(mut copy) = self.copy.as_ref() else {
            return Ok(LineReader::open(path, *encoding)?);
        };
        let copy = copy.rewind().and_then(|()| copy.try_clone()).map_err(spool_error)?;
        Ok(LineReader::new(source_name(path), copy, *encoding)?)
    }
}

fn spool_error(source: io::Error) -> LmError {
    LmError::Spool { folder: std::env::temp_dir(), source }
}
