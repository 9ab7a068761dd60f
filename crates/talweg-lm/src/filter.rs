//! `lm filter`: scoring documents, and keeping the best.

mod classifier;
mod conventions;
mod documents;
mod jobs;
mod judge;
mod kept;
mod options;
mod repetition;
mod rereadable;
mod result;
mod stamps;
mod symbols;
mod writer;

use std::sync::Arc;

use talweg_session::{Progress, Session, Sink};
use talweg_text::{Document, DocumentReader, Faults, FileKind, Input};

pub use self::classifier::{Classifier, ClassifierError, Labeller};
pub(crate) use self::conventions::Conventions;
use self::documents::DocumentScore;
use self::jobs::{Job, Plan};
use self::judge::{Judge, Scored};
pub use self::kept::{Bucket, Kept};
pub use self::options::{FilterOptions, Percent};
use self::rereadable::Rereadable;
pub use self::result::Filtered;
use self::stamps::Shard;
use self::writer::writing;
use crate::commands::{open_cut_models, warn_of_untidy_text};
use crate::stream::each_block;
use crate::{LanguageModel, LmError, Result, Totals, Warning};

struct Filter<'a> {
    options: Arc<FilterOptions>,
    session: &'a Session,
    models: &'a Models,
    faults: Faults,
    /// Of the documents that this run has scored.
    totals: Totals,
    scored: u64,
    /// Those with no more OOVs than text of the model's kind.
    familiar: u64,
}

enum Models {
    /// With a second, documents rank by cross-entropy difference, and without by perplexity.
    Language(Vec<Arc<LanguageModel>>),
    Classifier(Labeller),
}

/// A job's inputs, and the scores that they had at a first reading.
struct Ranked<'a> {
    sources: Vec<Rereadable<'a>>,
    scores: Vec<Scored>,
}

/// The documents that are kept go to the output, or without one to `sink`, in their order and a block at a time.
pub fn filter(
    options: &FilterOptions,
    session: &Session,
    classifier: &Classifier,
    sink: Sink<Vec<Kept>>,
) -> Result<Filtered> {
    let is_classifier = FileKind::of(&options.model.path) == Some(classifier.kind);
    options.check(is_classifier)?;
    let labeller = is_classifier
        .then(|| (classifier.open)(&options.model.path, options.label.as_deref()))
        .transpose()?;
    let plan = Plan::new(options)?;
    let named: Vec<_> = [&options.model].into_iter().chain(&options.against).collect();
    let models = match labeller {
        Some(labeller) => Models::Classifier(labeller),
        None => Models::Language(open_cut_models(session, &named, options.fast, &options.cutting)?),
    };
    let mut filter = Filter {
        options: options.clone().into(),
        session,
        models: &models,
        faults: session.faults(options.on_error),
        totals: Totals::default(),
        scored: 0,
        familiar: 0,
    };

    let is_ranking = options.ranks() && plan.jobs.iter().any(|job| job.done.is_none());
    let mut ranked = Vec::new();
    for job in plan.jobs.iter().filter(|_| is_ranking) {
        ranked.push(filter.rank(job, options)?);
        report_shards(session, "scoring", ranked.len(), &plan);
    }
    let mut judge = Judge::new(options, ranked.iter().flat_map(|own| &own.scores));

    let (mut all, mut ranked) = (Filtered::default(), ranked.into_iter());
    for (job, index) in plan.jobs.iter().zip(1..) {
        all.add(&match (&job.done, ranked.next()) {
            (Some(done), ranked) => {
                // Ties at the cut are used up in the documents' order.
                ranked.iter().flat_map(|own| &own.scores).for_each(|own| _ = judge.passes(own));
                Filtered { shards_done_before: 1, ..done.clone() }
            }
            (None, ranked) => match &job.shard {
                Some(shard) => shard.run(|| filter.write(job, ranked, &mut judge, sink))?,
                None => filter.write(job, ranked, &mut judge, sink)?,
            },
        });
        report_shards(session, "writing", index, &plan);
    }
    plan.finish(options, session)?;
    filter.warn();
    if options.output.is_none() {
        session.note(all.note());
    }
    Ok(all)
}

fn report_shards(session: &Session, stage: &str, done: usize, plan: &Plan) {
    let all = plan.jobs.len();
    if done < all {
        let (text, fraction) =
            (format!("{stage}: {done} of {all} shards"), Some(done as f64 / all as f64));
        session.progress(false, || Progress { text, fraction, ..Progress::default() });
    }
}

impl Filter<'_> {
    fn rank<'a>(&mut self, job: &'a Job, options: &'a FilterOptions) -> Result<Ranked<'a>> {
        let is_alone = options.more_documents.is_empty() && options.documents.is_file();
        let sources =
            job.inputs.iter().map(|input| Rereadable::new(input, &options.format, is_alone));
        let sources = sources.collect::<Result<Vec<_>>>()?;
        if let Some(scores) = job.shard.as_ref().and_then(Shard::saved_scores) {
            return Ok(Ranked { sources, scores });
        }
        let mut scores = Vec::new();
        for source in &sources {
            self.each_scored(source.open()?, |_, own| {
                scores.extend(own);
                Ok(())
            })?;
        }
        job.shard.iter().try_for_each(|shard| shard.save_scores(&scores))?;
        Ok(Ranked { sources, scores })
    }

    fn write(
        &mut self,
        job: &Job,
        ranked: Option<Ranked>,
        judge: &mut Judge,
        sink: Sink<Vec<Kept>>,
    ) -> Result<Filtered> {
        let (options, mut result) = (self.options.clone(), Filtered::of_shard(judge));
        writing((job.kept.as_ref(), &job.inputs[0]), &options, |mut kept| {
            writing((job.dropped.as_ref(), &job.inputs[0]), &options, |mut dropped| {
                let mut offer = |input: &Input, block: Vec<Document>, scores: Vec<Scored>| {
                    let mut sorted = [Vec::new(), Vec::new()];
                    let fault = block.into_iter().zip(scores).try_for_each(|(document, own)| {
                        let passes = judge.passes(&own);
                        result.count(&own, passes, options.label.is_none());
                        if passes || dropped.is_some() {
                            let bucket = judge.bucket(&own);
                            sorted[usize::from(passes)].push(Kept::new(
                                (input, document),
                                (own, bucket),
                                &options,
                            )?);
                        }
                        Ok(())
                    });
                    // The documents before a fault are still answered.
                    let [failing, passing] = sorted;
                    dropped.as_mut().map_or(Ok(()), |own| own.add(failing))?;
                    match kept.as_mut() {
                        Some(writer) => writer.add(passing)?,
                        None => sink(passing)?,
                    }
                    fault
                };
                match ranked {
                    Some(ranked) => self.read_again(&job.inputs, ranked, offer),
                    None => job.inputs.iter().try_for_each(|input| {
                        let reader = DocumentReader::open(input, &options.format)?;
                        self.each_scored(reader, |block, scores| offer(input, block, scores))
                    }),
                }
            })
        })?;
        Ok(result)
    }

    fn read_again(
        &self,
        inputs: &[Input],
        Ranked { sources, scores }: Ranked,
        mut offer: impl FnMut(&Input, Vec<Document>, Vec<Scored>) -> Result<()>,
    ) -> Result<()> {
        let (mut scores, changed) =
            (scores.into_iter(), |input: &Input| LmError::Changed(input.to_string()));
        for (source, input) in sources.iter().zip(inputs) {
            each_block(
                &self.session.engine,
                source.open()?,
                &mut self.faults.silenced(),
                |block| {
                    let score_of =
                        |document: &Document| scores.next().filter(|own| own.is_of(document));
                    let own = block
                        .iter()
                        .map(score_of)
                        .collect::<Option<_>>()
                        .ok_or_else(|| changed(input))?;
                    offer(input, block, own)
                },
            )?;
        }
        scores.next().map_or(Ok(()), |_| Err(changed(&inputs[inputs.len() - 1])))
    }

    fn each_scored(
        &mut self,
        reader: DocumentReader,
        mut each: impl FnMut(Vec<Document>, Vec<Scored>) -> Result<()>,
    ) -> Result<()> {
        let Self { session, models, faults, totals, scored, familiar, .. } = self;
        each_block(&session.engine, reader, faults, |block| {
            let texts: Vec<_> = block.iter().map(|document| document.text.as_str()).collect();
            let (model, against) = match models {
                Models::Language(all) => (&*all[0], all.get(1).map(Arc::as_ref)),
                Models::Classifier(labeller) => {
                    let found = block.iter().zip(labeller(session, &texts)?);
                    let scores =
                        found.map(|(document, own)| Scored::by_classifier(document, own)).collect();
                    return each(block, scores);
                }
            };
            model.lexicon.check_is_cut(texts.iter().copied())?;
            let own = DocumentScore::of_each(model, &session.engine, &texts);
            let others = against
                .map(|general| (general, DocumentScore::of_each(general, &session.engine, &texts)));

            let mut scores = Vec::with_capacity(block.len());
            for (index, (own, document)) in own.iter().zip(&block).enumerate() {
                let difference = |(general, others): &(&LanguageModel, Vec<_>)| {
                    DocumentScore::difference([(own, model), (&others[index], general)])
                };
                let Totals { oovs, tokens, .. } = own.totals();
                totals.add(own.totals());
                *scored += 1;
                *familiar += u64::from(!Warning::are_many_unknown(oovs, tokens) && tokens > 1);
                scores.push(Scored::new(document, own, others.as_ref().map_or(0.0, difference)));
            }
            each(block, scores)
        })
    }

    fn warn(&self) {
        let name = match self.options.more_documents.len() {
            0 => self.options.documents.to_string(),
            more => format!("{} and {more} more", self.options.documents),
        };
        warn_of_untidy_text(self.session, &name, &self.faults, &self.totals);
        // A crawl is full of unknown words. They suggest the wrong model only if nearly every
        // document has many.
        let warning = Warning::about_unknown_words(&name, self.totals.oovs, self.totals.tokens);
        if let Some(warning) = warning.filter(|_| 10 * self.familiar < self.scored) {
            self.session.warn(warning);
        }
    }
}
