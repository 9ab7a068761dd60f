//! What makes a recurrent network a hybrid: the counts of its training text, and gates that mix
//! them in. The network generalises, and the counts remember what it has seen too seldom to learn.
//!
//! An *expert* is a relative frequency after one length of context: in the training text, or across
//! lines, in a cache of the document.

mod cache;
mod followers;
mod gate;
mod index;
#[cfg(test)]
mod tests;

use talweg_nn::file::{FileError, ModelFile, ModelWriter};
use talweg_text::Vocabulary;

pub(crate) use self::cache::{CACHED_TOKENS, CACHES, cached_counts};
pub(crate) use self::gate::{Evidence, Gate};
pub(crate) use self::index::NgramIndex;
use crate::Reach;
use crate::network::Packed;
use crate::parameters::{Floats, Parameters};

/// What each word gives up of its count after a context, since new text has it less often.
const DISCOUNT: f32 = 0.6;

/// What one expert knows of one word.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Counts {
    pub of_ngram: u32,
    pub of_context: u32,
    /// How many different words have followed the context.
    pub followers: u32,
}

impl Counts {
    /// The word's relative frequency, with each follower's count less the [`DISCOUNT`].
    fn share(self) -> f32 {
        if self.of_ngram == 0 || self.of_context == 0 {
            return 0.0;
        }
        let followers = self.followers.min(self.of_context) as f32;
        (self.of_ngram as f32 - DISCOUNT) / (self.of_context as f32 - DISCOUNT * followers)
    }
}

pub(crate) struct Hybrid {
    pub index: NgramIndex,
    /// Its experts are the index's orders.
    pub line_gate: Gate,
    /// Its experts are those, and then the [`CACHES`].
    pub document_gate: Gate,
}

impl Hybrid {
    /// [`Parameters::log_probabilities`], with the counts mixed in.
    pub fn log_probabilities(
        &self,
        parameters: &Parameters<impl Floats>,
        (packed, reach): (&Packed, Reach),
        ids: &[u32],
        positions: &[usize],
    ) -> Vec<f32> {
        let cached = (reach == Reach::Document).then(|| cached_counts(ids, positions));
        let mix = |own: &[usize], outputs: &[f32], log_probs: Vec<f32>| {
            let (mut gate, mut counts) = (&self.line_gate, self.index.counts(ids, own));
            if reach == Reach::UnseenLine {
                leave_copies_out(&mut counts, (ids, own), usize::MAX);
            }
            if let Some(cached) = &cached {
                let first = positions.partition_point(|&position| position < own[0]);
                counts = with_caches(&counts, gate.experts, &cached[first * CACHES.len()..]);
                gate = &self.document_gate;
            }
            let evidence = Evidence { outputs, counts: &counts, log_probs: &log_probs };
            gate.log_probabilities(evidence)
        };
        parameters.map_batches((packed, reach), ids, positions, mix).concat()
    }

    /// For the last word of each of `lines`, from the network's `log_probs` and one of the `rows` of
    /// its `outputs`.
    pub fn score_last(
        &self,
        lines: &[Vec<u32>],
        (outputs, rows): (&[f32], &[usize]),
        log_probs: &[f32],
    ) -> Vec<f32> {
        let distinct: Vec<_> = outputs.chunks(self.line_gate.output_dim()).collect();
        let outputs = &rows.iter().map(|&row| distinct[row]).collect::<Vec<_>>().concat();
        let counts = self.counts_of_last(lines.iter().map(Vec::as_slice));
        self.line_gate.log_probabilities(Evidence { outputs, counts: &counts, log_probs })
    }

    /// Mixes the counts into the network's `probabilities` of each word coming after `context`.
    pub fn mix_into(&self, (context, output): (&[u32], &[f32]), probabilities: &mut [f64]) {
        let experts = self.line_gate.experts;
        let line = |word: usize| [context, &[word as u32]].concat();
        let lines: Vec<_> = (0..probabilities.len()).map(line).collect();
        let counts = self.counts_of_last(lines.iter().map(Vec::as_slice));

        let weights = self.line_gate.weights(output, &counts[..experts]);
        for (probability, counts) in probabilities.iter_mut().zip(counts.chunks(experts)) {
            *probability = gate::mixed(*probability, &weights, counts);
        }
    }

    /// Each of `lines` starts with a start-of-sentence token.
    fn counts_of_last<'a>(&self, lines: impl Iterator<Item = &'a [u32]>) -> Vec<Counts> {
        let (mut ids, mut positions) = (Vec::new(), Vec::new());
        for line in lines {
            ids.extend(&line[line.len().saturating_sub(self.index.order)..]);
            positions.push(ids.len() - 1);
        }
        self.index.counts(&ids, &positions)
    }

    pub fn write<'a>(&'a self, prefix: &str, writer: &mut ModelWriter<'a>) {
        self.index.write(prefix, writer);
        self.line_gate.write(&format!("{prefix}line_gate"), writer);
        self.document_gate.write(&format!("{prefix}document_gate"), writer);
    }

    /// `None` if the file has no counts, as a checkpoint does not.
    pub fn read(
        file: &ModelFile,
        prefix: &str,
        parameters: &Parameters<impl Floats>,
    ) -> Result<Option<Self>, FileError> {
        let is_there = file.contains(&format!("{prefix}index.starts"));
        let Some(order) = parameters.shape.ngram_order.filter(|_| is_there) else {
            return Ok(None);
        };
        let gate = |name, experts| {
            Gate::read(file, &format!("{prefix}{name}"), experts, parameters.network.output_dim())
        };
        Ok(Some(Self {
            index: NgramIndex::read(file, prefix, order, parameters.words())?,
            line_gate: gate("line_gate", order)?,
            document_gate: gate("document_gate", order + CACHES.len())?,
        }))
    }
}

/// Adds a row of `cached` to each row of `counts [words, experts]`.
pub(crate) fn with_caches(counts: &[Counts], experts: usize, cached: &[Counts]) -> Vec<Counts> {
    let rows = counts.chunks(experts).zip(cached.chunks(CACHES.len()));
    rows.flat_map(|(counts, cached)| counts.iter().chain(cached)).copied().collect()
}

/// Takes a line out of its `counts [positions, experts]`, if the training text has every n-gram of
/// it. The line then scores as if it had not been trained on. One of at least `long` tokens loses all
/// its copies, and a shorter one, which may well come again by chance, loses one.
pub(crate) fn leave_copies_out(
    counts: &mut [Counts],
    (ids, positions): (&[u32], &[usize]),
    long: usize,
) {
    let (experts, mut start) = (counts.len() / positions.len(), 0);
    for line in positions.chunk_by(|&a, &b| b == a + 1 && ids[a] != Vocabulary::END) {
        let own = &mut counts[start * experts..][..line.len() * experts];
        start += line.len();
        let seen = own.iter().filter(|own| own.of_context > 0);
        let copies = seen.map(|own| own.of_ngram.min(own.of_context)).min().unwrap_or(0);
        let copies = if line.len() >= long { copies } else { copies.min(1) };
        for own in own.iter_mut().filter(|own| copies > 0 && own.of_context > 0) {
            own.followers = own.followers.saturating_sub(u32::from(own.of_ngram == copies));
            own.of_ngram -= copies;
            own.of_context -= copies;
        }
    }
}
