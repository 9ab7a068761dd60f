//! Scoring a text of any length, a block of lines at a time.

use std::f64::consts::LOG10_E;

use rayon::prelude::*;
use serde::Serialize;
use talweg_text::{END_MARK, LineReader, TextError, Token};

use crate::{Engine, LanguageModel, LmError};

/// Enough text for each thread to have a few dozen batches.
const BLOCK_BYTES_PER_THREAD: usize = 1 << 16;

/// What to do at a line that cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnError {
    Stop,
    Skip,
}

/// Sums over tokens, counted as KenLM counts them: the words, and an end mark for each sentence.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    pub log10_prob: f64,
    pub tokens: u64,
    pub oovs: u64,
    oov_log10_prob: f64,
}

impl Totals {
    pub fn perplexity(&self) -> f64 {
        10f64.powf(-self.log10_prob / self.tokens as f64)
    }

    /// Leaves out the unknown words' own scores. The words after them still count.
    pub fn perplexity_without_oovs(&self) -> f64 {
        10f64.powf((self.oov_log10_prob - self.log10_prob) / (self.tokens - self.oovs) as f64)
    }

    fn add(&mut self, other: Self) {
        self.log10_prob += other.log10_prob;
        self.tokens += other.tokens;
        self.oovs += other.oovs;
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
    /// The tokens, each followed by a space.
    spellings: String,
    /// For each token: its id, whether it is an OOV, and its natural-log probability.
    tokens: Vec<(u32, bool, f32)>,
}

impl LineScore {
    /// The tokens as the model saw them, `</s>` last.
    pub fn words(&self) -> impl Iterator<Item = WordScore<'_>> {
        self.spellings.split(' ').zip(&self.tokens).map(|(word, &(_, oov, score))| WordScore {
            word,
            log10_prob: f64::from(score) * LOG10_E,
            oov,
        })
    }
}

impl LanguageModel {
    /// Scores each line on its own, and hands them to `each_block` in order. Returns the totals.
    /// With [`OnError::Skip`], `each_skipped` hears of each line that could not be read.
    pub fn score_lines<E: From<LmError>>(
        &self,
        engine: &Engine,
        (mut reader, on_error): (LineReader, OnError),
        mut each_block: impl FnMut(&[LineScore]) -> Result<(), E>,
        mut each_skipped: impl FnMut(TextError),
    ) -> Result<Totals, E> {
        let mut totals = Totals::default();
        loop {
            let mut lines = Vec::new();
            let most_bytes = BLOCK_BYTES_PER_THREAD * engine.threads();
            let has_more = read_block(&mut reader, most_bytes, &mut lines);
            // The lines before a fault are still answered.
            let scores = engine.pool.install(|| self.score_block(engine, &lines));
            scores.iter().for_each(|line| totals.add(line.totals));
            each_block(&scores)?;
            match has_more {
                Ok(true) => {}
                Ok(false) => return Ok(totals),
                Err(error @ TextError::Line { .. }) if on_error == OnError::Skip => {
                    each_skipped(error);
                }
                Err(error) => return Err(LmError::from(error).into()),
            }
        }
    }

    fn score_block(&self, engine: &Engine, lines: &[(u64, String)]) -> Vec<LineScore> {
        let mut lines: Vec<_> =
            lines.par_iter().map(|(number, text)| self.tokenize(*number, text)).collect();
        let ids: Vec<_> = lines.iter().flat_map(|line| &line.tokens).map(|token| token.0).collect();
        let positions: Vec<_> = (0..ids.len()).collect();
        let mut scores =
            self.parameters.log_probabilities(engine.cpu, &ids, &positions).into_iter();
        for line in &mut lines {
            for ((_, is_oov, slot), score) in line.tokens.iter_mut().zip(&mut scores) {
                *slot = score;
                let log10_prob = f64::from(score) * LOG10_E;
                let (oovs, oov_log10_prob) = if *is_oov { (1, log10_prob) } else { (0, 0.0) };
                line.totals.add(Totals { log10_prob, tokens: 1, oovs, oov_log10_prob });
            }
        }
        lines
    }

    fn tokenize(&self, number: u64, text: &str) -> LineScore {
        let mut line = LineScore { number, ..LineScore::default() };
        self.settings.tokenizer.tokenize(text, |token| {
            let (id, is_oov) = self.look_up(token);
            line.tokens.push((id, is_oov, 0.0));
            line.spellings.push_str(if let Token::Word(word) = token { word } else { END_MARK });
            line.spellings.push(' ');
        });
        line
    }
}

/// Returns whether more may follow. A block ends early when the input pauses, so a program that
/// writes a line and waits gets its answer.
fn read_block(
    reader: &mut LineReader,
    most_bytes: usize,
    lines: &mut Vec<(u64, String)>,
) -> Result<bool, TextError> {
    let mut bytes = 0;
    while let Some(text) = reader.next_line()?.map(String::from) {
        bytes += text.len() + 1;
        lines.push((reader.line_number(), text));
        if bytes >= most_bytes || reader.is_drained() {
            return Ok(true);
        }
    }
    Ok(false)
}
