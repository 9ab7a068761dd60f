//! Scoring a text of any length, a block of lines at a time.

use std::f64::consts::LOG10_E;

use rayon::prelude::*;
use serde::Serialize;
use talweg_text::{END_MARK, Faults, LineReader, TextError, Token};

use crate::contexts::LEAD_IN;
use crate::{Engine, LanguageModel, LmError, Reach};

/// Enough text for each thread to have a few dozen tasks.
const BLOCK_BYTES_PER_THREAD: usize = 1 << 18;

/// Sums over tokens, counted as KenLM counts them: the words, and an end mark for each sentence.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    pub log10_prob: f64,
    pub tokens: u64,
    pub oovs: u64,
    /// Those with an OOV, and spaces or accents that the model does not normalise.
    pub untidy_lines: u64,
    oov_log10_prob: f64,
    /// The tokens before words were cut into sub-words.
    uncut_tokens: u64,
}

impl Totals {
    pub fn perplexity(&self) -> f64 {
        10f64.powf(-self.log10_prob / self.tokens as f64)
    }

    /// Leaves out the unknown words' own scores. The words after them still count.
    pub fn perplexity_without_oovs(&self) -> f64 {
        10f64.powf((self.oov_log10_prob - self.log10_prob) / (self.tokens - self.oovs) as f64)
    }

    /// Unlike perplexity, it can be compared between models that cut words differently.
    pub fn log10_prob_per_word(&self) -> f64 {
        self.log10_prob / self.uncut_tokens as f64
    }

    pub fn add(&mut self, other: Self) {
        self.uncut_tokens += other.uncut_tokens;
        self.log10_prob += other.log10_prob;
        self.tokens += other.tokens;
        self.oovs += other.oovs;
        self.untidy_lines += other.untidy_lines;
        self.oov_log10_prob += other.oov_log10_prob;
    }
}

#[derive(Debug, Serialize)]
pub struct WordScore<'a> {
    pub word: &'a str,
    pub log10_prob: f64,
    pub oov: bool,
}

/// A scored line.
#[derive(Default)]
pub struct LineScore {
    /// Its place in the input, from 1.
    pub number: u64,
    pub totals: Totals,
    /// The tokens, each followed by a newline.
    spellings: String,
    /// For each token: its id, whether it is an OOV, and its natural-log probability.
    tokens: Vec<(u32, bool, f32)>,
}

impl LineScore {
    /// The tokens as the model saw them, `</s>` last.
    pub fn words(&self) -> impl Iterator<Item = WordScore<'_>> {
        self.spellings.split('\n').zip(&self.tokens).map(|(word, &(_, oov, score))| WordScore {
            word,
            log10_prob: f64::from(score) * LOG10_E,
            oov,
        })
    }
}

impl LanguageModel {
    /// Scores the lines, and hands them to `each_block` in order. Returns the totals.
    pub fn score_lines<E: From<LmError>>(
        &self,
        engine: &Engine,
        (mut reader, reach): (LineReader, Reach),
        faults: &mut Faults,
        mut each_block: impl FnMut(&[LineScore]) -> Result<(), E>,
    ) -> Result<Totals, E> {
        if reach == Reach::Document && !self.scorer.reads_across_lines() {
            let advice = "--across-lines needs a model that was trained with --arch recurrent --across-lines";
            return Err(LmError::BadOption(advice.into()).into());
        }
        let (mut totals, mut before) = (Totals::default(), Vec::new());
        let mut next = || {
            let Some(text) = reader.next_line()?.map(String::from) else { return Ok(None) };
            // A block ends when the input pauses, so a program that writes a line and waits gets
            // its answer.
            let bytes = if reader.is_drained() { usize::MAX } else { text.len() };
            Ok(Some(((reader.line_number(), text), bytes)))
        };
        loop {
            let (lines, has_more) = read_block(engine, faults, &mut next);
            let texts: Vec<_> = lines.iter().map(|line| line.1.as_str()).collect();
            let mut scores = self.score_block((engine, reach), &mut before, &texts);
            for (score, line) in scores.iter_mut().zip(&lines) {
                score.number = line.0;
                totals.add(score.totals);
            }
            // The lines before a fault are still answered.
            each_block(&scores)?;
            if !has_more? {
                return Ok(totals);
            }
        }
    }

    /// The totals of each text, scored as a line. What neighbours share is computed once.
    pub fn score_texts(&self, engine: &Engine, texts: &[&str]) -> Vec<Totals> {
        const TEXTS_AT_ONCE: usize = 50_000;
        let score = |texts| self.score_block((engine, Reach::Line), &mut Vec::new(), texts);
        texts.chunks(TEXTS_AT_ONCE).flat_map(score).map(|line| line.totals).collect()
    }

    /// The sums over each document's lines. Blank ones, as between paragraphs, are passed over.
    pub fn score_documents(&self, engine: &Engine, documents: &[&str]) -> Vec<Totals> {
        let (mut lines, mut counts) = (Vec::new(), Vec::new());
        for document in documents {
            let before = lines.len();
            lines.extend(document.lines().filter(|line| !line.trim().is_empty()));
            if lines.len() == before {
                lines.push("");
            }
            counts.push(lines.len() - before);
        }
        let mut scores = self.score_texts(engine, &lines).into_iter();
        let pool = |count| {
            let mut totals = Totals::default();
            scores.by_ref().take(count).for_each(|line| totals.add(line));
            totals
        };
        counts.into_iter().map(pool).collect()
    }

    pub fn score_line(&self, engine: &Engine, text: &str) -> LineScore {
        self.score_block((engine, Reach::Line), &mut Vec::new(), &[text]).remove(0)
    }

    /// The natural-log probability of each text by the frequencies of its tokens alone.
    pub fn score_without_context(&self, engine: &Engine, texts: &[&str]) -> Vec<f64> {
        // An ARPA file may give a word next to no probability, which is no frequency.
        const LEAST_SHARE: f32 = 1e-12;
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

    /// `ids` has the end of the text so far, if the `reach` needs it, and gets that of this block.
    fn score_block(
        &self,
        (engine, reach): (&Engine, Reach),
        ids: &mut Vec<u32>,
        texts: &[&str],
    ) -> Vec<LineScore> {
        engine.install(|| {
            let mut lines: Vec<_> = texts.par_iter().map(|text| self.tokenize(text)).collect();
            let earlier = ids.len();
            ids.extend(lines.iter().flat_map(|line| &line.tokens).map(|token| token.0));
            let mut scores =
                self.scorer.log_probabilities((engine.cpu, reach), ids).into_iter().skip(earlier);
            // Two more tell whether the lead-in starts after an empty line.
            let kept = if reach == Reach::Document { LEAD_IN + 2 } else { 0 };
            ids.drain(..ids.len().saturating_sub(kept));
            for line in &mut lines {
                for ((_, is_oov, slot), score) in line.tokens.iter_mut().zip(&mut scores) {
                    *slot = score;
                    let log10_prob = f64::from(score) * LOG10_E;
                    let (oovs, oov_log10_prob) = if *is_oov { (1, log10_prob) } else { (0, 0.0) };
                    line.totals.add(Totals {
                        log10_prob,
                        tokens: 1,
                        oovs,
                        oov_log10_prob,
                        ..Totals::default()
                    });
                }
            }
            lines
        })
    }

    fn tokenize(&self, text: &str) -> LineScore {
        let mut line = LineScore::default();
        line.spellings.reserve(text.len() + END_MARK.len() + 2);
        line.tokens.reserve(text.len() / 3 + 1);
        line.totals.uncut_tokens = self.lexicon.cutter.cut(text, |token| {
            let (id, is_oov) = self.lexicon.look_up(token);
            line.tokens.push((id, is_oov, 0.0));
            line.spellings.push_str(if let Token::Word(word) = token { word } else { END_MARK });
            line.spellings.push('\n');
        });
        let is_untidy = self.lexicon.cutter.tokenizer.leaves_untidy(text);
        line.totals.untidy_lines = u64::from(is_untidy && line.tokens.iter().any(|token| token.1));
        line
    }
}

/// Gathers items, which `next` gives with their sizes in bytes. Also returns whether more follow.
pub(crate) fn read_block<T>(
    engine: &Engine,
    faults: &mut Faults,
    next: &mut impl FnMut() -> Result<Option<(T, usize)>, TextError>,
) -> (Vec<T>, Result<bool, LmError>) {
    let (mut items, mut room) = (Vec::new(), BLOCK_BYTES_PER_THREAD * engine.threads());
    while room > 0 {
        match next() {
            Ok(Some((item, bytes))) => {
                items.push(item);
                room = (room - 1).saturating_sub(bytes);
            }
            Ok(None) => return (items, Ok(false)),
            Err(fault) => match faults.skip(fault) {
                // The next line may be long in coming, and those before it wait for an answer.
                Ok(()) => break,
                Err(error) => return (items, Err(error.into())),
            },
        }
    }
    (items, Ok(true))
}
