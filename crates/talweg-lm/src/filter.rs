//! `lm filter`: scoring documents, and keeping the best.

mod conventions;
mod documents;
mod repetition;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, Write};
use std::path::Path;

use talweg_text::{
    Document, DocumentReader, Faults, LineReader, Source, TextError, TextFormat, source_name,
};

pub(crate) use self::conventions::Conventions;
use self::documents::DocumentScore;
use crate::stream::read_block;
use crate::{Engine, LanguageModel, LmError, Totals, Warning};

pub struct Filter<'a> {
    pub engine: &'a Engine,
    pub model: &'a LanguageModel,
    /// A model of general text. With one, documents rank by cross-entropy difference, and without
    /// by perplexity.
    pub against: Option<&'a LanguageModel>,
    pub criteria: Criteria,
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

/// With a checksum, it is all that ranking keeps of a document.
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
    /// The documents that have no more OOVs than text of the model's kind.
    familiar: u64,
}

impl Filtered {
    /// A crawl is full of unknown words. They suggest the wrong model only if nearly every document
    /// has many.
    pub fn warning(&self, name: &str) -> Option<Warning> {
        let Totals { oovs, tokens, .. } = self.totals;
        Warning::about_unknown_words(name, oovs, tokens).filter(|_| 10 * self.familiar < self.read)
    }

    fn add(&mut self, document: Totals) {
        self.totals.add(document);
        self.read += 1;
        self.familiar += u64::from(
            !Warning::are_many_unknown(document.oovs, document.tokens) && document.tokens > 1,
        );
    }
}

impl Filter<'_> {
    /// Hands the documents that are kept to `keep`, in their order.
    pub fn run<E: From<LmError>>(
        &self,
        (path, format): (&Path, &TextFormat),
        faults: &mut Faults,
        mut keep: impl FnMut(Document, Figures) -> Result<(), E>,
    ) -> Result<Filtered, E> {
        let (mut summary, mut kept) = (Filtered::default(), 0);
        let mut offer = |document, figures: Figures| {
            if figures.perplexity.is_nan() {
                return Ok(());
            }
            kept += 1;
            keep(document, figures)
        };
        let Some(share) = self.criteria.keep else {
            let reader = DocumentReader::open(path, format).map_err(LmError::from)?;
            self.each_block(reader, faults, |block| {
                let figures = self.score(&block, &mut summary);
                block
                    .into_iter()
                    .zip(figures)
                    .try_for_each(|(document, figures)| offer(document, figures))
            })?;
            return Ok(Filtered { kept, ..summary });
        };

        let (source, mut all) = (Rereadable::new(path, format)?, Vec::new());
        let checksum = |document: &Document| crc32fast::hash(document.text.as_bytes());
        let mut checksums = Vec::new();
        self.each_block::<E>(source.open()?, faults, |block| {
            all.extend(self.score(&block, &mut summary));
            checksums.extend(block.iter().map(checksum));
            Ok(())
        })?;
        self.reject_the_worst(&mut all, share);
        let mut all = all.into_iter().zip(checksums);
        let changed = || E::from(LmError::Changed(source_name(path)));
        self.each_block(source.open()?, &mut faults.silenced(), |block| {
            block.into_iter().try_for_each(|document| match all.next() {
                Some((figures, scored)) if scored == checksum(&document) => {
                    offer(document, figures)
                }
                _ => Err(changed()),
            })
        })?;
        if all.next().is_some() {
            return Err(changed());
        }
        Ok(Filtered { kept, ..summary })
    }

    fn each_block<E: From<LmError>>(
        &self,
        mut reader: DocumentReader,
        faults: &mut Faults,
        mut each: impl FnMut(Vec<Document>) -> Result<(), E>,
    ) -> Result<(), E> {
        loop {
            let (block, has_more) = read_block(self.engine, faults, &mut reader);
            each(block)?;
            if !has_more? {
                return Ok(());
            }
        }
    }

    fn score(&self, block: &[Document], all: &mut Filtered) -> Vec<Figures> {
        let Criteria { min_perplexity, max_perplexity, max_difference, max_oov_share, .. } =
            self.criteria;
        let texts: Vec<_> = block.iter().map(|document| document.text.as_str()).collect();
        let own = DocumentScore::of_each(self.model, self.engine, &texts);
        let differences = self.against.map_or(vec![0.0; own.len()], |general| {
            let pairs = own.iter().zip(DocumentScore::of_each(general, self.engine, &texts));
            pairs
                .map(|(own, other)| {
                    DocumentScore::difference([(own, self.model), (&other, general)]) as f32
                })
                .collect()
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
        own.iter().map(DocumentScore::totals).zip(differences).map(figures).collect()
    }

    /// Of documents that tie at the cut, the first are kept.
    fn reject_the_worst(&self, all: &mut [Figures], share: f64) {
        let rank = |figures: &Figures| {
            if self.against.is_some() { figures.difference } else { figures.perplexity }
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

/// An input that can be read twice: an open file, a temporary copy of a pipe, or a folder.
struct Rereadable<'a> {
    path: &'a Path,
    format: &'a TextFormat,
    file: Option<File>,
}

impl<'a> Rereadable<'a> {
    fn new(path: &'a Path, format: &'a TextFormat) -> Result<Self, LmError> {
        DocumentReader::check(path)?;
        let file = if path == Path::new("-") || !(path.is_file() || path.is_dir()) {
            Some(copy_of_pipe(path)?)
        } else if path.is_file() {
            Some(
                File::open(path)
                    .map_err(|source| TextError::Open { name: source_name(path), source })?,
            )
        } else {
            None
        };
        Ok(Self { path, format, file })
    }

    fn open(&self) -> Result<DocumentReader, LmError> {
        let Self { path, format, .. } = *self;
        let Some(mut file) = self.file.as_ref() else {
            return Ok(DocumentReader::open(path, format)?);
        };
        let file = file.rewind().and_then(|()| file.try_clone()).map_err(spool_error)?;
        Ok(DocumentReader::new(LineReader::new(source_name(path), file, format.encoding)?, format)?)
    }
}

fn copy_of_pipe(path: &Path) -> Result<File, LmError> {
    let mut pipe = BufReader::with_capacity(1 << 16, Source::open(path)?);
    let mut copy = tempfile::tempfile().map_err(spool_error)?;
    loop {
        let block =
            pipe.fill_buf().map_err(|error| TextError::unreadable(&source_name(path), 1, error))?;
        copy.write_all(block).map_err(spool_error)?;
        match block.len() {
            0 => return Ok(copy),
            length => pipe.consume(length),
        }
    }
}

fn spool_error(source: io::Error) -> LmError {
    LmError::Spool { folder: std::env::temp_dir(), source }
}
