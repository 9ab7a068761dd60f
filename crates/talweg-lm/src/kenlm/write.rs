//! Writing a trie that KenLM reads too, from start to end and without holding it.

use std::io::{self, Write};

use talweg_text::{Interruption, Vocabulary};

use super::bins::{BITS, Bins};
use super::bytes::bit_length;
use super::header::{Header, Layout};
use super::trie::{PLAIN_BITS, QUANTIZER_VERSION};
use super::word_hash;
use crate::ngram::{Batches, Listing, starts_with, values_of};

/// Bins are fitted to about so many values of each order.
const SAMPLED_ROWS: u64 = 1 << 20;

#[derive(Clone, Copy)]
pub(crate) struct TrieOptions {
    pub is_quantized: bool,
    pub has_words: bool,
}

/// The listing must have two orders or more, and the [numbering of](crate::ngram::Numbering::of) the vocabulary.
pub(crate) fn write_trie(
    out: &mut dyn Write,
    (listing, vocabulary): (&dyn Listing, &Vocabulary),
    TrieOptions { is_quantized, has_words }: TrieOptions,
) -> io::Result<()> {
    let (counts, layout) = (listing.counts(), Layout::Trie { is_quantized, has_arrays: false });
    let words = (0..counts[0] as u32).map(|number| listing.numbering().word(vocabulary, number));
    let mut start =
        Header { layout, multiplier: 1.5, has_words, counts: counts.clone() }.to_bytes();
    let hashes = [counts[0] - 1].into_iter().chain(words.clone().skip(1).map(word_hash)).chain([0]);
    start.extend(hashes.flat_map(u64::to_le_bytes));

    let orders = (2..=counts.len()).filter(|_| is_quantized);
    let bins = orders.map(|order| bins_of(listing, order)).collect::<io::Result<Vec<_>>>()?;
    if is_quantized {
        start.extend([QUANTIZER_VERSION, BITS as u8, BITS as u8, 0, 0, 0, 0, 0]);
        let tables = bins.iter().flatten().take(2 * bins.len() - 1);
        start.extend(tables.flat_map(|table| &table.0).flat_map(|value| value.to_le_bytes()));
    }
    out.write_all(&start)?;

    for order in 1..=counts.len() {
        write_level(out, (listing, order), order.checked_sub(2).and_then(|index| bins.get(index)))?;
    }
    let list = words.filter(|_| has_words).flat_map(|word| word.bytes().chain([0]));
    out.write_all(&list.collect::<Vec<_>>())
}

/// For the probabilities, and for the back-offs.
fn bins_of(listing: &dyn Listing, order: usize) -> io::Result<[Bins; 2]> {
    let step = listing.counts()[order - 1].div_ceil(SAMPLED_ROWS).max(1) as usize;
    let mut sample = Vec::new();
    for batch in listing.batches(order)? {
        sample.extend(batch?.chunks(order + 2).step_by(step).map(values_of));
    }
    Ok([0, 1].map(|column| Bins::of(sample.iter().map(|values| values[column]).collect())))
}

fn write_level(
    out: &mut dyn Write,
    (listing, order): (&dyn Listing, usize),
    bins: Option<&[Bins; 2]>,
) -> io::Result<()> {
    let (counts, interruption) = (listing.counts(), Interruption::current());
    let is_top = order == counts.len();
    // The widths of a record's word, its two values and the place of its first child.
    let (word_bits, next_bits) =
        (bit_length(counts[0]), counts.get(order).map_or(0, |&own| bit_length(own)));
    let widths = match bins {
        _ if order == 1 => [0, 32, 32, 64],
        None => [word_bits, PLAIN_BITS[0], if is_top { 0 } else { PLAIN_BITS[1] }, next_bits],
        Some(_) => [word_bits, if is_top { 0 } else { BITS }, BITS, next_bits],
    };

    let above = if is_top { Box::new(std::iter::empty()) } else { listing.batches(order + 1)? };
    let mut children = Children { batches: above, batch: Vec::new(), start: 0, passed: 0 };
    let mut packed = Packed::default();
    for batch in listing.batches(order)? {
        for row in batch?.chunks(order + 2) {
            // A back-off of -0 would tell KenLM that nothing follows the n-gram.
            let [log_prob, backoff] = values_of(row).map(|value| value + 0.0);
            let [first, second] = match bins {
                None => [log_prob, backoff].map(|value| value.to_bits().into()),
                Some([probabilities, backoffs]) => {
                    [backoffs.nearest(backoff), probabilities.nearest(log_prob)]
                }
            };
            packed.push([row[order - 1].into(), first, second, children.passed], widths);
            children.pass_those_of(&row[..order])?;
        }
        interruption.check().map_err(io::Error::other)?;
        out.write_all(&packed.bytes)?;
        packed.bytes.clear();
    }

    // A last record ends the children of the one before. The reader takes 8 bytes at a time.
    packed.push([0, 0, 0, children.passed], widths);
    packed.bytes.extend(&packed.waiting.to_le_bytes()[..packed.waiting_bits.div_ceil(8) as usize]);
    packed.bytes.resize(packed.bytes.len() + if order == 1 { 16 } else { 8 }, 0);
    out.write_all(&packed.bytes)
}

/// The rows of the order above.
struct Children<'a> {
    batches: Batches<'a>,
    batch: Vec<u32>,
    start: usize,
    passed: u64,
}

impl Children<'_> {
    fn pass_those_of(&mut self, suffix: &[u32]) -> io::Result<()> {
        loop {
            if self.start == self.batch.len() {
                let Some(batch) = self.batches.next() else { return Ok(()) };
                (self.batch, self.start) = (batch?, 0);
            }
            if !starts_with(&self.batch[self.start..], suffix) {
                return Ok(());
            }
            (self.start, self.passed) = (self.start + suffix.len() + 3, self.passed + 1);
        }
    }
}

/// Fields, each with its lowest bit first.
#[derive(Default)]
struct Packed {
    bytes: Vec<u8>,
    waiting: u128,
    waiting_bits: u32,
}

impl Packed {
    fn push(&mut self, fields: [u64; 4], widths: [u32; 4]) {
        for (field, width) in fields.into_iter().zip(widths) {
            self.waiting |= (u128::from(field) & ((1 << width) - 1)) << self.waiting_bits;
            self.waiting_bits += width;
            if self.waiting_bits >= u64::BITS {
                self.bytes.extend((self.waiting as u64).to_le_bytes());
                (self.waiting, self.waiting_bits) =
                    (self.waiting >> u64::BITS, self.waiting_bits - u64::BITS);
            }
        }
    }
}
