//! The part of the corpus that is in memory.
//!
//! Each source is an endless stream of its blocks, every pass in a new order. An epoch takes the
//! next stretch of each stream, as one sample or, if that would be too large, as several.

use std::ops::Range;

use talweg_nn::random::{Shuffle, generator};

use super::Purpose;
use super::corpus::{Corpus, Source};
use crate::Result;

/// 128 MB of ids.
pub(super) const MOST_SAMPLE_TOKENS: u64 = 1 << 25;
/// Enough blocks for a sample to span its source, each long enough to repay a seek on a disk.
const LEAST_BLOCKS: u64 = 1 << 10;
const MOST_BLOCK_TOKENS: u64 = 1 << 16;

#[derive(Default)]
pub(super) struct Sample {
    /// Its place among the samples of the run.
    pub number: u64,
    /// The examples of the run that it gives: one for each of its tokens.
    pub examples: Range<u64>,
    pub ids: Vec<u32>,
    /// Where its tokens stand in the corpus.
    spans: Vec<Range<u64>>,
    /// For each span, the tokens before it and where it starts in `ids`.
    starts: Vec<(usize, usize)>,
}

impl Sample {
    pub fn tokens(&self) -> usize {
        (self.examples.end - self.examples.start) as usize
    }

    /// Where the token numbered `index` stands in `ids`.
    pub fn position(&self, index: usize) -> usize {
        let (before, start) =
            self.starts[self.starts.partition_point(|start| start.0 <= index) - 1];
        start + index - before
    }

    /// Where all its tokens stand in `ids`.
    pub fn positions(&self) -> impl Iterator<Item = usize> {
        let positions =
            |(span, &(_, start)): (&Range<u64>, _)| start..start + (span.end - span.start) as usize;
        self.spans.iter().zip(&self.starts).flat_map(positions)
    }

    /// Becomes the sample that gives `example`.
    pub fn move_to(
        &mut self,
        example: u64,
        corpus: &Corpus,
        (seed, most_tokens): (u64, u64),
    ) -> Result<()> {
        if self.examples.contains(&example) {
            return Ok(());
        }
        let epoch_tokens = corpus.train_tokens as u64;
        let (epoch, parts) = (example / epoch_tokens, epoch_tokens.div_ceil(most_tokens));
        let taken =
            |source: &Source, part: u64| epoch * source.per_epoch + part * source.per_epoch / parts;
        let first_example = |part| corpus.sources.iter().map(|source| taken(source, part)).sum();
        let part = (1..parts).take_while(|&part| first_example(part) <= example).count() as u64;
        (self.number, self.examples) =
            (epoch * parts + part, first_example(part)..first_example(part + 1));

        let mut spans = Vec::new();
        for (source, index) in corpus.sources.iter().zip(0..) {
            let stretch = taken(source, part)..taken(source, part + 1);
            let blocks = blocks(source.tokens, stretch, (seed, index));
            spans.extend(blocks.into_iter().flat_map(|numbers| source.spans(numbers)));
        }
        if spans != self.spans {
            self.load(corpus, spans)?;
        }
        Ok(())
    }

    fn load(&mut self, corpus: &Corpus, spans: Vec<Range<u64>>) -> Result<()> {
        self.ids.clear();
        // Growing by doubling would take twice the memory for a moment.
        self.ids.reserve_exact(self.tokens() + spans.len() * (crate::shape::MOST_ORDER + 1));
        self.starts.clear();
        let mut before = 0;
        for span in &spans {
            self.starts.push((before, corpus.load(span.clone(), &mut self.ids)?));
            before += (span.end - span.start) as usize;
        }
        self.spans = spans;
        Ok(())
    }
}

/// The token numbers in a `stretch` of a source's stream: ascending, and joined where they meet.
fn blocks(tokens: u64, mut stretch: Range<u64>, (seed, source): (u64, u64)) -> Vec<Range<u64>> {
    let size = (tokens / LEAST_BLOCKS).clamp(1, MOST_BLOCK_TOKENS);
    let (whole_blocks, mut ranges) = (tokens / size, Vec::new());
    while !stretch.is_empty() {
        let (pass, offset) = (stretch.start / tokens, stretch.start % tokens);
        let random = &mut generator(seed, &[Purpose::Blocks as u64, source, pass]);
        let order = Shuffle::new(whole_blocks, random);
        // The short last block stays last.
        let block =
            if offset / size < whole_blocks { order.at(offset / size) } else { whole_blocks };
        let start = block * size + offset % size;
        let length = (tokens.min((block + 1) * size) - start).min(stretch.end - stretch.start);
        ranges.push(start..start + length);
        stretch.start += length;
    }
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, joined| {
        let meets = joined.end == next.start;
        joined.end = if meets { next.end } else { joined.end };
        meets
    });
    ranges
}

#[cfg(test)]
mod tests {
    use talweg_session::Session;
    use talweg_text::Input;

    use super::*;
    use crate::train::reading::Reading;
    use crate::{Precision, TrainOptions};

    /// Two texts of 3,000 and 30,000 tokens, in which no word occurs twice.
    fn corpus(shares: Option<Vec<f64>>, hold_out: bool) -> Corpus {
        let text = |(name, lines): (&str, usize)| {
            Input::lines(name, (0..lines).map(|line| format!("{name}{line} {name}{line}x")))
        };
        let texts = [("a", 1_000), ("b", 10_000)].map(text).to_vec();
        let (folder, dev) = (tempfile::tempdir().unwrap(), (!hold_out).then(|| texts[0].clone()));
        let mut options = TrainOptions { texts, dev, shares, ..TrainOptions::default() };
        options.run.output = folder.path().join("m");
        let session = Session::new(None, Precision::Auto).unwrap();
        Corpus::read(Reading::new(&options, &session, session.clock(None)), None).unwrap()
    }

    /// How often each id is a target in `epochs`, with samples of at most 2,500 tokens.
    fn targets(corpus: &Corpus, epochs: Range<u64>) -> Vec<u64> {
        let (mut sample, mut counts) = (Sample::default(), vec![0; corpus.counts.len()]);
        let tokens = corpus.train_tokens as u64;
        for example in epochs.start * tokens..epochs.end * tokens {
            sample.move_to(example, corpus, (7, 2_500)).unwrap();
            assert!(sample.tokens() <= 2_502);
            let position = sample.position((example - sample.examples.start) as usize);
            let word = |position: usize| corpus.lexicon.vocabulary.word(sample.ids[position]);
            let first = word(position).strip_suffix('x');
            assert!(first.is_none_or(|first| first == word(position - 1)));
            counts[sample.ids[position] as usize] += 1;
        }
        counts
    }

    #[test]
    fn an_epoch_of_many_samples_has_each_token_once_with_its_context() {
        let corpus = corpus(None, true);
        assert_eq!(corpus.train_tokens, 31_000);
        assert_eq!(targets(&corpus, 3..4), corpus.counts);
    }

    #[test]
    fn weights_give_the_small_text_whole_and_a_fresh_part_of_the_large_one() {
        let corpus = corpus(Some(vec![1.0, 2.0]), false);
        assert_eq!(corpus.train_tokens, 9_000);
        let counts = targets(&corpus, 0..5);
        for (word, count) in corpus.lexicon.vocabulary.words().zip(counts).skip(2) {
            assert_eq!(count, if word.starts_with('a') { 5 } else { 1 }, "{word}");
        }
    }
}
