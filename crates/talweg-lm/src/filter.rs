//! `lm filter`: scoring documents, and keeping the best.

mod conventions;
mod documents;
mod options;
mod repetition;
mod rereadable;
mod symbols;

use std::sync::Arc;

use serde::ser::{Serialize, SerializeMap, Serializer};
use talweg_report::format::{count, perplexity};
use talweg_session::{Session, Sink};
use talweg_text::{Document, DocumentReader, Faults, Record};

pub(crate) use self::conventions::Conventions;
use self::documents::DocumentScore;
pub use self::options::{FilterOptions, Percent};
use self::rereadable::Rereadable;
use crate::commands::{open_models, warn_of_untidy_text};
use crate::stream::each_block;
use crate::{Engine, LanguageModel, LmError, Result, Totals, Warning};

/// A document that has passed. It serialises as a record.
#[derive(Debug)]
#[non_exhaustive]
pub struct Kept {
    pub text: String,
    pub perplexity: f32,
    /// In log10 for each word, if there is a model of general text.
    pub cross_entropy_difference: Option<f32>,
    /// With those figures added, unless the document was a plain line.
    pub record: Option<Record>,
    options: Arc<FilterOptions>,
}

/// With a checksum, it is all that ranking keeps of a document.
#[derive(Clone, Copy)]
struct Figures {
    perplexity: f32,
    /// Without a second model it is 0.
    difference: f32,
}

/// Stands for a document that is out of bounds.
const REJECTED: Figures = Figures { perplexity: f32::NAN, difference: f32::NAN };

struct Filter<'a> {
    options: Arc<FilterOptions>,
    engine: &'a Engine,
    model: &'a LanguageModel,
    /// With one, documents rank by cross-entropy difference, and without by perplexity.
    against: Option<&'a LanguageModel>,
    sink: Sink<'a, Vec<Kept>>,
    totals: Totals,
    read: u64,
    /// The documents that have no more OOVs than text of the model's kind.
    familiar: u64,
    kept: u64,
    highest_kept: f32,
}

/// Hands the documents that are kept to `sink`, in their order and a block at a time.
pub fn filter(options: &FilterOptions, session: &Session, sink: Sink<Vec<Kept>>) -> Result<()> {
    options.check()?;
    DocumentReader::check(&options.documents)?;
    let models: Vec<_> = [&options.model].into_iter().chain(&options.against).collect();
    let models = open_models(session, &models, options.fast)?;

    let mut filter = Filter {
        options: options.clone().into(),
        engine: &session.engine,
        model: &models[0],
        against: models.get(1).map(Arc::as_ref),
        sink,
        totals: Totals::default(),
        read: 0,
        familiar: 0,
        kept: 0,
        highest_kept: 0.0,
    };
    let mut faults = session.faults(options.on_error);
    match options.keep {
        Some(Percent(percent)) => filter.keep_the_best(percent / 100.0, &mut faults)?,
        None => {
            let reader = DocumentReader::open(&options.documents, &options.format)?;
            each_block(&session.engine, reader, &mut faults, |block| {
                let figures = filter.score(&block);
                filter.offer(block, figures)
            })?;
        }
    }
    warn_of_untidy_text(session, &options.documents, &faults, &filter.totals);
    filter.conclude(session);
    Ok(())
}

impl Filter<'_> {
    fn keep_the_best(&mut self, share: f64, faults: &mut Faults) -> Result<()> {
        let options = self.options.clone();
        let source = Rereadable::new(&options.documents, &options.format)?;
        let checksum = |document: &Document| crc32fast::hash(document.text.as_bytes());
        let (mut all, mut checksums) = (Vec::new(), Vec::new());
        each_block(self.engine, source.open()?, faults, |block| {
            all.extend(self.score(&block));
            checksums.extend(block.iter().map(checksum));
            Ok(())
        })?;
        self.reject_the_worst(&mut all, share);

        let mut all = all.into_iter().zip(checksums);
        let changed = || LmError::Changed(options.documents.to_string());
        each_block(self.engine, source.open()?, &mut faults.silenced(), |block| {
            let figures_of = |document| {
                all.next().filter(|scored| scored.1 == checksum(document)).map(|scored| scored.0)
            };
            let figures =
                block.iter().map(figures_of).collect::<Option<_>>().ok_or_else(changed)?;
            self.offer(block, figures)
        })?;
        all.next().map_or(Ok(()), |_| Err(changed()))
    }

    fn score(&mut self, block: &[Document]) -> Vec<Figures> {
        let texts: Vec<_> = block.iter().map(|document| document.text.as_str()).collect();
        let own = DocumentScore::of_each(self.model, self.engine, &texts);
        let mut differences = vec![0.0; own.len()];
        if let Some(general) = self.against {
            let pairs = own.iter().zip(DocumentScore::of_each(general, self.engine, &texts));
            for (difference, (own, other)) in differences.iter_mut().zip(pairs) {
                *difference =
                    DocumentScore::difference([(own, self.model), (&other, general)]) as f32;
            }
        }
        let judge = |(own, difference): (&DocumentScore, _)| self.judge(own.totals(), difference);
        own.iter().zip(differences).map(judge).collect()
    }

    fn judge(&mut self, totals: Totals, difference: f32) -> Figures {
        let Totals { oovs, tokens, .. } = totals;
        self.totals.add(totals);
        self.read += 1;
        self.familiar += u64::from(!Warning::are_many_unknown(oovs, tokens) && tokens > 1);

        let (bounds, perplexity) = (&self.options, (totals.perplexity() as f32).min(f32::MAX));
        let passes = bounds.min_perplexity.is_none_or(|least| perplexity >= least)
            && bounds.max_perplexity.is_none_or(|most| perplexity <= most)
            && bounds.max_difference.is_none_or(|most| difference <= most)
            && bounds.max_oovs.is_none_or(|most| oovs as f64 <= most.0 / 100.0 * tokens as f64);
        if passes { Figures { perplexity, difference } } else { REJECTED }
    }

    fn offer(&mut self, block: Vec<Document>, figures: Vec<Figures>) -> Result<()> {
        let mut kept = Vec::new();
        let mut passing = block.into_iter().zip(figures).filter(|own| !own.1.perplexity.is_nan());
        let result = passing
            .try_for_each(|(document, own)| self.keep(document, own).map(|own| kept.push(own)));
        // The documents before a fault are still answered.
        (self.sink)(kept)?;
        result
    }

    fn keep(&mut self, document: Document, figures: Figures) -> Result<Kept> {
        let Document { record, text, file, .. } = document;
        let Figures { perplexity, difference } = figures;
        (self.kept, self.highest_kept) = (self.kept + 1, self.highest_kept.max(perplexity));

        let (cross_entropy_difference, options) =
            (self.against.map(|_| difference), self.options.clone());
        let mut kept = Kept { text, perplexity, cross_entropy_difference, record: None, options };
        if let Some(record) = record {
            let source =
                file.map_or_else(|| self.options.documents.to_string(), |file| file.to_string());
            let added =
                kept.figures().fold(Record::default(), |all, (name, value)| all.with(name, &value));
            kept.record = Some(record.extended(&source, &self.options.prefix, &added)?);
        }
        Ok(kept)
    }

    fn conclude(&self, session: &Session) {
        // A crawl is full of unknown words. They suggest the wrong model only if nearly every
        // document has many.
        let (name, Totals { oovs, tokens, .. }) = (self.options.documents.to_string(), self.totals);
        let warning = Warning::about_unknown_words(&name, oovs, tokens);
        if let Some(warning) = warning.filter(|_| 10 * self.familiar < self.read) {
            session.warn(warning);
        }

        let mut note = format!("kept {} of {} documents", count(self.kept), count(self.read));
        if self.kept > 0 {
            note +=
                &format!(", with perplexities up to {}", perplexity(self.highest_kept.into(), 1));
        }
        session.note(note);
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

impl Kept {
    fn figures(&self) -> impl Iterator<Item = (&'static str, f32)> {
        let difference =
            self.cross_entropy_difference.map(|value| ("cross_entropy_difference", value));
        [("perplexity", self.perplexity)].into_iter().chain(difference)
    }
}

impl Serialize for Kept {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if let Some(record) = &self.record {
            return record.serialize(serializer);
        }
        let mut fields = serializer.serialize_map(None)?;
        fields.serialize_entry(self.options.format.field(), &self.text)?;
        for (name, value) in self.figures() {
            fields.serialize_entry(&format!("{}{name}", self.options.prefix), &value)?;
        }
        fields.end()
    }
}
