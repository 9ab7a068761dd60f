//! What a network trains on: the sources of its examples, their counts, and the dev text.

use std::ops::Range;

use talweg_session::Clock;
use talweg_text::Vocabulary;
use talweg_train::Cuts;

use super::id_file::IdFile;
use super::reading::{Reading, Text};
use crate::dev::DevText;
use crate::lexicon::Lexicon;
use crate::shape::MOST_ORDER;
use crate::{LmError, Result, TrainOptions, Warning};

/// Held-out text comes in this many evenly spaced blocks: it spans the corpus, yet is mostly not
/// next to the sentences trained on.
const HELD_OUT_BLOCKS: u64 = 20;
/// A part of a source comes in at most so many blocks, of at least as many tokens.
const MOST_BLOCKS: u64 = 1 << 10;
const LEAST_TOKENS_TO_HOLD_OUT_FROM: u64 = 1_000;

pub(super) struct Corpus {
    pub lexicon: Lexicon,
    /// The ids below this are known whether or not the text has them.
    pub given: usize,
    /// One for each weighted file, or one for all the text.
    pub sources: Vec<Source>,
    /// How often each id occurs in the text to train on.
    pub counts: Vec<u64>,
    /// How often each id is expected in an epoch.
    pub frequencies: Vec<f64>,
    pub dev: DevText,
    /// The tokens of an epoch.
    pub train_tokens: usize,
    /// By which `--resume` knows it.
    pub checksum: u32,
    pub cuts: Cuts,
    ids: IdFile,
}

/// A stretch of the file of ids.
pub(super) struct Source {
    start: u64,
    /// The tokens to train on, and how many of them an epoch takes.
    pub tokens: u64,
    pub per_epoch: u64,
    /// Each of the first blocks has this many tokens to train on, then `held` tokens held out.
    kept: u64,
    held: u64,
}

impl Source {
    fn new(range: Range<u64>, held_out: u64) -> Self {
        let all = range.end - range.start;
        let has_enough = all >= LEAST_TOKENS_TO_HOLD_OUT_FROM;
        let held = if has_enough { held_out.min(all / 10) / HELD_OUT_BLOCKS } else { 0 };
        let (tokens, kept) = (all - HELD_OUT_BLOCKS * held, all / HELD_OUT_BLOCKS - held);
        Self { start: range.start, tokens, per_epoch: tokens, kept, held }
    }

    /// Where the training tokens with these `numbers` stand in the file.
    pub fn spans(&self, numbers: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let span = move |block: u64| {
            let end = if block < HELD_OUT_BLOCKS { (block + 1) * self.kept } else { self.tokens };
            let shift = self.start + block * self.held;
            numbers.start.max(block * self.kept) + shift..numbers.end.min(end) + shift
        };
        (0..=HELD_OUT_BLOCKS).map(span).filter(|span| !span.is_empty())
    }

    fn held_out(&self) -> impl Iterator<Item = Range<u64>> {
        let end = |block: u64| self.start + block * (self.kept + self.held);
        (1..=HELD_OUT_BLOCKS).map(move |block| end(block) - self.held..end(block))
    }
}

impl Corpus {
    /// The words of `base` keep their ids.
    pub fn read(mut reading: Reading, base: Option<&Lexicon>) -> Result<Self> {
        let Text { lexicon, given, ids, ends } = reading.text(base)?;
        let sources = sources(reading.options, &ends)?;
        let mut corpus = Self {
            counts: vec![0; lexicon.vocabulary.size()],
            frequencies: vec![0.0; lexicon.vocabulary.size()],
            train_tokens: sources.iter().map(|source| source.per_epoch as usize).sum(),
            dev: DevText::default(),
            checksum: 0,
            cuts: Cuts::default(),
            lexicon,
            given,
            sources,
            ids,
        };
        if let Some(dev) = &reading.options.dev {
            corpus.dev = reading.dev(dev, &corpus.lexicon)?;
        }
        corpus.count(reading.clock)?;
        if reading.options.dev.is_none() {
            corpus.use_held_out(&mut |warning| reading.warn(warning))?;
        }
        Ok(Self { cuts: reading.cuts, ..corpus })
    }

    /// How many different tokens of the text `words` of training see.
    pub fn tokens_seen_in(&self, words: u64) -> f64 {
        let epochs = words as f64 / self.train_tokens as f64;
        let seen = |source: &Source| (epochs * source.per_epoch as f64).min(source.tokens as f64);
        self.sources.iter().map(seen).sum()
    }

    /// Adds `span` to `ids` with the words before it, and returns where it starts there.
    pub fn load(&self, span: Range<u64>, ids: &mut Vec<u32>) -> Result<usize> {
        ids.push(Vocabulary::END);
        self.ids.load(span.start.saturating_sub(MOST_ORDER as u64)..span.end, ids)?;
        Ok(ids.len() - (span.end - span.start) as usize)
    }

    /// Text that is not held out, as whole sentences. Each source gives the number of tokens that
    /// `part` says, from all over it.
    pub fn training_ids(&self, part: impl Fn(&Source) -> u64) -> Result<Vec<u32>> {
        let mut spans = Vec::new();
        for (source, taken) in self.sources.iter().map(|source| (source, part(source))) {
            let blocks = (taken / MOST_BLOCKS).clamp(1, MOST_BLOCKS);
            for block in 0..blocks {
                let [own, wanted] = [source.tokens, taken]
                    .map(|tokens| tokens * block / blocks..tokens * (block + 1) / blocks);
                let end = own.end.min(own.start + wanted.end - wanted.start);
                spans.extend(source.spans(own.start..end));
            }
        }
        let mut ids = Vec::new();
        for adjacent in spans.chunk_by(|a, b| a.end == b.start) {
            self.ids.load(adjacent[0].start..adjacent[adjacent.len() - 1].end, &mut ids)?;
            ids.extend((ids.last() != Some(&Vocabulary::END)).then_some(Vocabulary::END));
        }
        Ok(ids)
    }

    fn count(&mut self, clock: Clock) -> Result<()> {
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(self.lexicon.vocabulary.as_bytes());
        hasher.update(bytemuck::cast_slice(&self.dev.ids));
        for source in &self.sources {
            let rate = source.per_epoch as f64 / source.tokens as f64;
            hasher.update(&source.per_epoch.to_le_bytes());
            for span in source.spans(0..source.tokens) {
                self.ids.scan(span, |ids| {
                    hasher.update(bytemuck::cast_slice(ids));
                    for &id in ids {
                        self.counts[id as usize] += 1;
                        self.frequencies[id as usize] += rate;
                    }
                    Ok(clock.check_not_stopped()?)
                })?;
            }
        }
        self.checksum = hasher.finalize();
        self.lexicon.set_unigrams(&self.frequencies);
        Ok(())
    }

    fn use_held_out(&mut self, warn: &mut dyn FnMut(Warning)) -> Result<()> {
        let is_known = |id: u32| match id {
            Vocabulary::UNKNOWN => self.lexicon.literal_unknown,
            id => (id as usize) < self.given || self.counts[id as usize] > 0,
        };
        let mut dev = DevText::default();
        for span in self.sources.iter().flat_map(Source::held_out) {
            let positions = self.load(span, &mut dev.ids)?..dev.ids.len();
            for at in positions {
                if is_known(dev.ids[at]) { &mut dev.positions } else { &mut dev.oovs }.push(at);
            }
        }
        let oovs = dev.oovs.len() as u64;
        let tokens = oovs + dev.positions.len() as u64;
        Warning::about_unknown_words("the held-out text", oovs, tokens).map(&mut *warn);
        if dev.positions.is_empty() {
            warn(Warning::NoDevText);
            for span in self.sources.iter().flat_map(|source| source.spans(0..source.per_epoch)) {
                dev.positions.extend(self.load(span, &mut dev.ids)?..dev.ids.len());
            }
        }
        self.dev = dev;
        Ok(())
    }
}

/// With weights, an epoch is as long as it can be without repeating any text. So the source that
/// is smallest for its weight is seen once, and a part of each other.
fn sources(options: &TrainOptions, ends: &[u64]) -> Result<Vec<Source>> {
    let (shares, ends) = match options.shares()? {
        Some(shares) => (shares, ends),
        None => (vec![1.0], &ends[ends.len() - 1..]),
    };
    let ranges: Vec<_> =
        [0].iter().chain(ends).zip(ends).map(|(&start, &end)| start..end).collect();
    if let Some(index) = ranges.iter().position(Range::is_empty) {
        return Err(LmError::EmptyText { name: options.texts[index].to_string() });
    }
    let epoch = |sizes: Vec<u64>| {
        let lengths = sizes.iter().zip(&shares).map(|(&tokens, share)| tokens as f64 / share);
        lengths.fold(f64::INFINITY, f64::min)
    };
    // In all, 2% of an epoch, but no fewer than a figure needs and no more than it gains from.
    let whole = epoch(ranges.iter().map(|range| range.end - range.start).collect());
    let held_out = if options.dev.is_some() { 0.0 } else { (whole / 50.0).clamp(2e3, 1e5) };
    let source = |(range, share): (Range<u64>, &f64)| Source::new(range, (share * held_out) as u64);
    let mut sources: Vec<_> = ranges.into_iter().zip(&shares).map(source).collect();
    let epoch = epoch(sources.iter().map(|source| source.tokens).collect());
    for (source, share) in sources.iter_mut().zip(&shares) {
        source.per_epoch = ((share * epoch).round() as u64).clamp(1, source.tokens);
    }
    Ok(sources)
}
