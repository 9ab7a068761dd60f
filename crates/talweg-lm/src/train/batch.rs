//! Drawing a step's examples.

use std::ops::Range;

use rayon::prelude::*;
use talweg_nn::random::{Generator, Shuffle, generator};
use talweg_text::Vocabulary;

use super::Purpose;
use super::corpus::Corpus;
use super::sample::{MOST_SAMPLE_TOKENS, Sample};
use super::unknown::UnknownWords;
use crate::Result;
use crate::contexts::{ContextKind, Contexts, lead_in, starts_document, starts_line};
use crate::parameters::Parameters;

/// Each piece has its own generator, so the examples do not depend on the number of threads.
const PIECE: u64 = 128;
/// A long line is cut at each multiple of this many tokens of the sample, since a batch needs many
/// sequences for its steps to be matmuls.
const LONG_LINE_PIECE: usize = 64;
/// No line is cut before it has so many.
const LEAST_UNCUT: usize = 48;
/// The words that are read before a piece.
const TRAINING_LEAD_IN: usize = 16;

/// A word to predict for each of the contexts' rows.
#[derive(Default)]
pub(super) struct Examples {
    pub contexts: Contexts,
    pub targets: Vec<u32>,
}

impl Examples {
    /// Adds these `sequences` of `other`.
    pub fn append(&mut self, other: &Self, sequences: Range<usize>) {
        self.targets.extend(&other.targets[self.contexts.append(&other.contexts, sequences)]);
    }
}

/// How many adjacent tokens are drawn together: the lines that start among them.
pub(super) fn stretch_length(context: ContextKind) -> usize {
    match context {
        ContextKind::Line { across_lines: true } => 96,
        ContextKind::Line { across_lines: false } => 16,
        _ => 1,
    }
}

pub(super) struct Sampler<'a> {
    pub corpus: &'a Corpus,
    pub unknown: UnknownWords,
    pub sample: Sample,
    seed: u64,
}

impl<'a> Sampler<'a> {
    pub fn new(corpus: &'a Corpus, seed: u64) -> Self {
        Self { corpus, unknown: UnknownWords::new(corpus), sample: Sample::default(), seed }
    }

    /// Loads the sample that gives `example`.
    pub fn move_to(&mut self, example: u64) -> Result<()> {
        self.sample.move_to(example, self.corpus, (self.seed, MOST_SAMPLE_TOKENS))
    }

    /// The examples with these `numbers`. Each token of a sample gives one, in a random order, if the
    /// network predicts its word. Whole lines make their count only about that of the numbers.
    pub fn draw(&mut self, parameters: &Parameters, mut numbers: Range<u64>) -> Result<Examples> {
        let mut examples = Examples::default();
        while !numbers.is_empty() {
            self.move_to(numbers.start)?;
            let end = numbers.end.min(self.sample.examples.end);
            let firsts: Vec<_> = (numbers.start..end).step_by(PIECE as usize).collect();
            let draw = |first: u64| self.draw_piece(parameters, first..end.min(first + PIECE));
            for piece in firsts.into_par_iter().map(draw).collect::<Vec<_>>() {
                examples.append(&piece, 0..piece.contexts.ends.len());
            }
            numbers.start = end;
        }
        Ok(examples)
    }

    fn draw_piece(&self, parameters: &Parameters, numbers: Range<u64>) -> Examples {
        let (sample, length) = (&self.sample, stretch_length(parameters.network.context));
        let random = &mut generator(self.seed, &[Purpose::Order as u64, sample.number]);
        let order = Shuffle::new(sample.tokens().div_ceil(length) as u64, random);
        let turn = |number: u64| (number - sample.examples.start).div_ceil(length as u64);
        let starts =
            (turn(numbers.start)..turn(numbers.end)).map(|own| order.at(own) as usize * length);
        let random = &mut generator(self.seed, &[Purpose::Hiding as u64, numbers.start]);
        if parameters.network.context.is_line() {
            let stretches = starts.map(|own| self.next_line(own)..self.next_line(own + length));
            self.sequences(parameters, stretches, random)
        } else {
            self.windows(parameters, starts.map(|own| sample.position(own)).collect(), random)
        }
    }

    fn windows(
        &self,
        parameters: &Parameters,
        positions: Vec<usize>,
        random: &mut Generator,
    ) -> Examples {
        // A loop of loads alone lets their cache misses overlap.
        let targets: Vec<_> = positions.iter().map(|&position| self.sample.ids[position]).collect();
        let (mut windows, reader) =
            (parameters.read_windows(&self.sample.ids, &positions), parameters.windows());
        let mut examples = Examples::default();
        for (window, mut target) in windows.chunks_exact_mut(reader.length).zip(targets) {
            self.unknown.hide(&parameters.sides, (window, &mut target), random);
            if (target as usize) < parameters.tree.words() {
                examples.contexts.push_window(parameters.network.context, window);
                examples.targets.push(target);
            }
        }
        examples
    }

    fn sequences(
        &self,
        parameters: &Parameters,
        stretches: impl Iterator<Item = Range<usize>>,
        random: &mut Generator,
    ) -> Examples {
        let (ids, mut contexts, mut targets) = (&self.sample.ids, Contexts::default(), Vec::new());
        let is_start =
            if parameters.network.context.crosses_lines() { starts_document } else { starts_line };
        for stretch in stretches {
            let positions: Vec<_> = stretch.map(|index| self.sample.position(index)).collect();
            for run in positions.chunk_by(|&a, &b| b == a + 1 && !is_start(ids, b)) {
                contexts.push_sequence(
                    ids,
                    lead_in(ids, (run[0], TRAINING_LEAD_IN), starts_line),
                    run,
                );
                targets.extend(run.iter().map(|&position| ids[position]));
            }
        }
        for (&row, target) in contexts.rows.iter().zip(&mut targets) {
            self.unknown.hide(&parameters.sides, (&mut contexts.words[row..=row], target), random);
        }
        let is_predicted =
            |&(_, target): &(usize, u32)| (target as usize) < parameters.tree.words();
        (contexts.rows, targets) =
            contexts.rows.into_iter().zip(targets).filter(is_predicted).unzip();
        Examples { contexts, targets }
    }

    /// The first token of the sample from `index` on that starts a line, or a piece of a long one.
    fn next_line(&self, index: usize) -> usize {
        let (sample, tokens) = (&self.sample, self.sample.tokens());
        let is_cut = |&at: &usize| {
            let (ids, position) = (&sample.ids, sample.position(at));
            let before = &ids[position.saturating_sub(LEAST_UNCUT)..position];
            let cuts_a_long_line =
                at.is_multiple_of(LONG_LINE_PIECE) && !before.contains(&Vocabulary::END);
            at == 0 || starts_line(ids, position) || cuts_a_long_line
        };
        (index..tokens).find(is_cut).unwrap_or(tokens)
    }
}
