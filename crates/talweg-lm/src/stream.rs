//! Scoring a text of any length, a block of lines at a time.

use rayon::prelude::*;
use talweg_kernels::Cpu;
use talweg_session::{BadOption, Session};
use talweg_text::{Document, DocumentReader, Faults, Stopped};

use crate::blocks::{BLOCK_BYTES, Block, PARTING, is_blank, lines_of};
use crate::hybrid::CACHED_TOKENS;
use crate::lexicon::LEAST_SHARE;
use crate::{Engine, LanguageModel, LineScore, LmError, Reach, Result, Totals};

const TEXTS_AT_ONCE: usize = 50_000;

/// What an unknown word costs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Oovs {
    /// The probability of `<unk>`, which is that of all unknown words together, as in KenLM.
    Pooled,
    /// That, times the probability of its spelling.
    Spelt,
}

/// Scores blocks of lines, one after another.
struct BlockScorer<'a> {
    model: &'a LanguageModel,
    cpu: Cpu,
    reach: Reach,
    oovs: Oovs,
    /// The end of the text so far, if the `reach` needs it.
    ids: Vec<u32>,
}

impl LanguageModel {
    /// Gives each document a score, and hands them to `each` in order. Returns the totals.
    pub fn score_each(
        &self,
        engine: &Engine,
        (reader, reach): (DocumentReader, Reach),
        faults: &mut Faults,
        mut each: impl FnMut(Vec<Document>, Vec<LineScore>) -> Result<(), Stopped>,
    ) -> Result<Totals> {
        let (mut scorer, mut totals) = (self.block_scorer(engine, reach)?, Totals::default());
        each_block(engine, reader, faults, |documents| {
            self.lexicon.check_is_cut(documents.iter().map(|own| own.text.as_str()))?;
            let scores = engine.install(|| scorer.score_documents(&documents));
            scores.iter().for_each(|score| totals.add(score.totals));
            Ok(each(documents, scores)?)
        })?;
        Ok(totals)
    }

    /// The totals of a whole text, which is read as in training.
    pub fn evaluate(
        &self,
        session: &Session,
        (mut reader, reach): (DocumentReader, Reach),
        faults: &mut Faults,
    ) -> Result<Totals> {
        let engine = &session.engine;
        let (mut scorer, mut totals) = (self.block_scorer(engine, reach)?, Totals::default());
        let (mut blocks, mut is_last) = (Vec::new(), false);
        while !is_last {
            let block = Block::read(&mut reader, faults, || Ok(session.check_not_stopped()?))?;
            is_last = block.is_last;
            blocks.push(block);
            if is_last || blocks.len() == engine.threads() {
                let tokenizer = self.lexicon.cutter.tokenizer;
                let lines: Vec<_> =
                    blocks.iter().flat_map(|own| own.lines(tokenizer, reach)).collect();
                self.lexicon.check_is_cut(lines.iter().map(AsRef::as_ref))?;
                let scores = engine.install(|| scorer.score(&lines));
                // A model that never met such lines in training would pay dearly for them.
                let counts = |line: &str| line != PARTING || self.scorer.trained_reach() == reach;
                for (own, _) in scores.iter().zip(&lines).filter(|(_, line)| counts(line)) {
                    totals.add(own.totals);
                }
                blocks.clear();
            }
        }
        match totals.tokens {
            0 => Err(LmError::EmptyText { name: reader.name().into() }),
            _ => Ok(totals),
        }
    }

    /// The totals of each text, scored as a line.
    pub fn score_texts(&self, engine: &Engine, texts: &[&str], oovs: Oovs) -> Vec<Totals> {
        let how = (engine.cpu, Reach::Line);
        let score = |texts| engine.install(|| self.score_lines(how, texts, oovs));
        texts.chunks(TEXTS_AT_ONCE).flat_map(score).map(|line| line.totals).collect()
    }

    /// The same for texts that mostly start as their neighbours do. What they share is computed once.
    pub(crate) fn score_alternatives(&self, engine: &Engine, texts: &[&str]) -> Vec<Totals> {
        // A window is computed once anyway, wherever it comes.
        if self.state_size.hidden == 0 {
            return self.score_texts(engine, texts, Oovs::Spelt);
        }
        let by_prefix = |ids: &[u32]| self.log_probabilities_by_prefix(engine, ids);
        let score = |texts| engine.install(|| self.score_with(texts, Oovs::Spelt, by_prefix));
        texts.chunks(TEXTS_AT_ONCE).flat_map(score).map(|line| line.totals).collect()
    }

    /// `log_probabilities` is given the ids of all the texts. Runs on the current pool.
    fn score_with(
        &self,
        texts: &[impl AsRef<str> + Sync],
        oovs: Oovs,
        log_probabilities: impl FnOnce(&[u32]) -> Vec<f32> + Send,
    ) -> Vec<LineScore> {
        let mut lines: Vec<_> =
            texts.par_iter().map(|text| LineScore::of(&self.lexicon, text.as_ref())).collect();
        let ids: Vec<_> =
            lines.iter().flat_map(|line| &line.tokens).map(|token| token.id).collect();
        let spell = || {
            let lines = lines.par_iter().filter(|_| oovs == Oovs::Spelt);
            let words = lines.flat_map_iter(|line| line.unknown_words().map(|own| own.word));
            self.lexicon.spell(&words.collect::<Vec<_>>())
        };
        let (scores, spellings) = rayon::join(|| log_probabilities(&ids), spell);
        let (mut scores, mut spellings) = (scores.into_iter(), spellings.into_iter());
        lines.iter_mut().for_each(|line| line.fill(&mut scores, &mut spellings));
        lines
    }

    pub fn score_line(&self, engine: &Engine, text: &str) -> LineScore {
        let how = (engine.cpu, Reach::Line);
        engine.install(|| self.score_lines(how, &[text], self.usual_oovs())).remove(0)
    }

    /// Runs on the current pool.
    pub fn score_lines(
        &self,
        (cpu, reach): (Cpu, Reach),
        lines: &[impl AsRef<str> + Sync],
        oovs: Oovs,
    ) -> Vec<LineScore> {
        BlockScorer { model: self, cpu, reach, oovs, ids: Vec::new() }.score(lines)
    }

    /// The natural-log probability of each text by the frequencies of its tokens alone.
    pub fn score_without_context(&self, engine: &Engine, texts: &[&str]) -> Vec<f64> {
        let score = |text: &&str| {
            let mut sum = 0.0;
            self.lexicon.cutter.cut(text, |token| {
                let share = self.lexicon.unigrams[self.lexicon.look_up(token).0 as usize];
                sum += f64::from(share.max(LEAST_SHARE).ln());
            });
            sum
        };
        engine.install(|| texts.par_iter().map(score).collect())
    }

    fn block_scorer(&self, engine: &Engine, reach: Reach) -> Result<BlockScorer<'_>> {
        if reach == Reach::Document && !self.scorer.reads_across_lines() {
            let advice = "--across-lines needs a finished model of the default --arch, or one that was trained with --across-lines";
            return Err(BadOption(advice.into()).into());
        }
        let oovs = self.usual_oovs();
        Ok(BlockScorer { model: self, cpu: engine.cpu, reach, oovs, ids: Vec::new() })
    }
}

impl BlockScorer<'_> {
    /// Runs on the current pool.
    fn score(&mut self, texts: &[impl AsRef<str> + Sync]) -> Vec<LineScore> {
        let Self { model, cpu, reach, oovs, ref mut ids } = *self;
        model.score_with(texts, oovs, |new| {
            if reach != Reach::Document {
                return model.scorer.log_probabilities((cpu, reach), new, 0);
            }
            ids.drain(..ids.len().saturating_sub(CACHED_TOKENS));
            ids.extend(new);
            model.scorer.log_probabilities((cpu, reach), ids, ids.len() - new.len())
        })
    }

    /// A record of several lines gets the sum of those that are not blank.
    fn score_documents(&mut self, documents: &[Document]) -> Vec<LineScore> {
        let (tokenizer, mut lines, mut counts) =
            (self.model.lexicon.cutter.tokenizer, Vec::new(), Vec::new());
        for Document { text, record, starts_file, .. } in documents {
            let parts = *starts_file && self.reach == Reach::Document;
            lines.extend(parts.then_some(PARTING.into()));
            let before = lines.len();
            if record.is_some() && !is_blank(text) {
                lines.extend(lines_of([text.as_str()], tokenizer, self.reach));
            } else {
                lines.push(text.into());
            }
            counts.push((usize::from(parts), lines.len() - before));
        }
        let mut scores = self.score(&lines).into_iter().zip(&lines);
        let pool = |(partings, count)| {
            let own = scores
                .by_ref()
                .skip(partings)
                .take(count)
                .filter(|(_, line)| count == 1 || !is_blank(line));
            LineScore::pooled(own.map(|(score, _)| score))
        };
        counts.into_iter().map(pool).collect()
    }
}

/// A block has enough documents for each thread to have a few dozen tasks. It ends when the input
/// pauses, so a program that writes a line and waits gets its answer.
pub(crate) fn each_block(
    engine: &Engine,
    mut reader: DocumentReader,
    faults: &mut Faults,
    mut each: impl FnMut(Vec<Document>) -> Result<()>,
) -> Result<()> {
    let mut has_more = Ok(true);
    while has_more? {
        let (mut documents, mut room) = (Vec::new(), BLOCK_BYTES * engine.threads());
        has_more = loop {
            match reader.next_document() {
                Ok(Some(document)) => {
                    room = (room - 1).saturating_sub(document.size_in_bytes());
                    documents.push(document);
                }
                Ok(None) => break Ok(false),
                // The next line may be long in coming, and those before it wait for an answer.
                Err(fault) => break faults.skip(fault).map(|()| true),
            }
            if reader.is_drained() || room == 0 {
                break Ok(true);
            }
        };
        // The documents before a fault are still answered.
        each(documents)?;
    }
    Ok(())
}
