//! The training and dev text, held as one array of word ids.

use std::cmp::Reverse;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use talweg_text::{LineReader, Token, Vocabulary};

use super::TrainOptions;
use crate::model::look_up;
use crate::{LmError, Warning};

/// Held-out text comes in this many evenly spaced blocks: it spans the corpus, yet is mostly not
/// next to the sentences trained on.
const HELD_OUT_BLOCKS: usize = 20;
const LEAST_TOKENS_TO_HOLD_OUT_FROM: usize = 1_000;
const LEAST_USEFUL_TOKENS: usize = 2_000;

pub(super) struct Corpus {
    /// The most frequent words have the lowest ids.
    pub vocabulary: Vocabulary,
    /// The training text, then the dev file's if there is one. Each sentence has its end mark.
    pub ids: Vec<u32>,
    /// How often each id is a target in training.
    pub counts: Vec<u64>,
    pub literal_unknown: bool,
    /// Where the dev tokens stand in `ids`, without those unseen in training.
    pub dev: Vec<usize>,
    /// The number of tokens to train on.
    pub train_tokens: usize,
    /// Each of the first blocks has this many tokens to train on, then `held` tokens held out.
    kept: usize,
    held: usize,
}

/// Reading ends early, in an error at `stop` and with a warning at `deadline`.
pub(super) struct Reading<'a> {
    pub options: &'a TrainOptions,
    pub deadline: Option<Instant>,
    pub stop: &'a AtomicBool,
    pub warn: &'a mut dyn FnMut(Warning),
}

impl Corpus {
    pub fn read(mut reading: Reading) -> Result<Self, LmError> {
        let options = reading.options;
        let (mut first_seen, mut ids) = (Vocabulary::default(), Vec::new());
        let mut names = Vec::new();
        for path in &options.texts {
            let (name, is_whole) = reading.tokens(path, |token| {
                ids.push(if let Token::Word(word) = token {
                    first_seen.add(word)
                } else {
                    Vocabulary::END
                });
            })?;
            names.push(name);
            if !is_whole {
                break;
            }
        }
        if ids.iter().all(|&id| id == Vocabulary::END) {
            return Err(LmError::EmptyText { name: names.join(" + ") });
        }
        let literal_unknown = ids.contains(&Vocabulary::UNKNOWN);
        let min_count = options.min_count.unwrap_or(1);
        let vocabulary = renumber_by_frequency(&first_seen, &mut ids, min_count);
        if vocabulary.size() == Vocabulary::FIRST_WORD as usize && !literal_unknown {
            return Err(LmError::NoFrequentWord { min_count });
        }
        if ids.len() < LEAST_USEFUL_TOKENS {
            (reading.warn)(Warning::TinyCorpus(ids.len()));
        }

        let held = if options.dev.is_some() { 0 } else { held_out_block(ids.len()) };
        let mut corpus = Self {
            counts: vec![0; vocabulary.size()],
            vocabulary,
            literal_unknown,
            dev: Vec::new(),
            train_tokens: ids.len() - HELD_OUT_BLOCKS * held,
            kept: (ids.len() / HELD_OUT_BLOCKS - held).max(1),
            held,
            ids,
        };
        for index in 0..corpus.train_tokens {
            let id = corpus.ids[corpus.train_position(index)];
            corpus.counts[id as usize] += 1;
        }
        match &options.dev {
            Some(path) => corpus.read_dev(path, reading)?,
            None => corpus.use_held_out(reading.warn),
        }
        Ok(corpus)
    }

    /// Where the training token numbered `index` stands in `ids`.
    pub fn train_position(&self, index: usize) -> usize {
        index + (index / self.kept).min(HELD_OUT_BLOCKS) * self.held
    }

    /// At most `most` of the dev tokens, evenly spaced.
    pub fn dev_sample(&self, most: usize) -> Vec<usize> {
        let count = most.min(self.dev.len());
        (0..count).map(|index| self.dev[index * self.dev.len() / count]).collect()
    }

    pub fn checksum(&self) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(self.vocabulary.as_bytes());
        hasher.update(bytemuck::cast_slice(&self.ids));
        hasher.update(&(self.train_tokens as u64).to_le_bytes());
        hasher.finalize()
    }

    fn read_dev(&mut self, path: &Path, mut reading: Reading) -> Result<(), LmError> {
        let start = self.ids.len();
        let (name, _) = reading.tokens(path, |token| {
            let (id, is_oov) = look_up(&self.vocabulary, self.literal_unknown, token);
            if !is_oov {
                self.dev.push(self.ids.len());
            }
            self.ids.push(id);
        })?;
        if self.ids[start..].iter().all(|&id| id == Vocabulary::END) {
            return Err(LmError::EmptyText { name });
        }
        if self.dev.iter().all(|&position| self.ids[position] == Vocabulary::END) {
            return Err(LmError::ForeignDev { name });
        }
        let tokens = (self.ids.len() - start) as u64;
        let oovs = tokens - self.dev.len() as u64;
        Warning::about_unknown_words(&name, oovs, tokens).map(reading.warn);
        Ok(())
    }

    fn use_held_out(&mut self, warn: &mut dyn FnMut(Warning)) {
        let block = |index: usize| {
            let start = index * (self.kept + self.held) + self.kept;
            start..start + self.held
        };
        let is_known = |&position: &usize| match self.ids[position] {
            Vocabulary::UNKNOWN => self.literal_unknown,
            id => self.counts[id as usize] > 0,
        };
        self.dev = (0..HELD_OUT_BLOCKS).flat_map(block).filter(is_known).collect();
        let tokens = (HELD_OUT_BLOCKS * self.held) as u64;
        let oovs = tokens - self.dev.len() as u64;
        Warning::about_unknown_words("the held-out text", oovs, tokens).map(&mut *warn);
        if self.dev.is_empty() {
            warn(Warning::NoDevText);
            self.dev = (0..self.train_tokens).map(|index| self.train_position(index)).collect();
        }
    }
}

impl Reading<'_> {
    /// Returns the text's name, and whether it was read to its end.
    fn tokens(
        &mut self,
        path: &Path,
        mut emit: impl FnMut(Token),
    ) -> Result<(String, bool), LmError> {
        // Looking at the clock this seldom costs nothing, and leaves any text enough to work with.
        const BYTES_BETWEEN_LOOKS: usize = 1 << 18;
        let mut reader = LineReader::open(path, self.options.encoding)?;
        let (name, mut bytes) = (reader.name().to_owned(), 0);
        while let Some(line) = reader.next_line()? {
            self.options.tokenizer.tokenize(line, &mut emit);
            if self.stop.load(Ordering::Relaxed) {
                return Err(LmError::InterruptedEarly);
            }
            bytes += line.len() + 1;
            if bytes >= BYTES_BETWEEN_LOOKS {
                bytes = 0;
                if self.deadline.is_some_and(|deadline| Instant::now() > deadline) {
                    let line = reader.line_number();
                    (self.warn)(Warning::ReadingCutShort { name: name.clone(), line });
                    return Ok((name, false));
                }
            }
        }
        Ok((name, true))
    }
}

/// The size of each held-out block: in all, a tenth of a small text and 2% of a larger one, up to
/// 100,000 tokens.
fn held_out_block(tokens: usize) -> usize {
    if tokens < LEAST_TOKENS_TO_HOLD_OUT_FROM {
        return 0;
    }
    (tokens / 50).clamp(2_000, 100_000).min(tokens / 10) / HELD_OUT_BLOCKS
}

/// Sorts the words by count, turns those below `min_count` into the unknown word, and rewrites
/// `ids` to match.
fn renumber_by_frequency(first_seen: &Vocabulary, ids: &mut [u32], min_count: u64) -> Vocabulary {
    let mut counts = vec![0; first_seen.size()];
    ids.iter().for_each(|&id| counts[id as usize] += 1);
    let mut words: Vec<_> = (Vocabulary::FIRST_WORD..first_seen.size() as u32).collect();
    words.retain(|&id| counts[id as usize] >= min_count);
    words.sort_by_key(|&id| Reverse(counts[id as usize]));

    let mut vocabulary = Vocabulary::default();
    let mut new_ids = vec![Vocabulary::UNKNOWN; first_seen.size()];
    new_ids[Vocabulary::END as usize] = Vocabulary::END;
    for id in words {
        new_ids[id as usize] = vocabulary.add(first_seen.word(id));
    }
    ids.iter_mut().for_each(|id| *id = new_ids[*id as usize]);
    vocabulary
}
