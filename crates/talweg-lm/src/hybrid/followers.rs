//! How many different words follow each context of an index, in one bit a token for each length.
//!
//! A context of `c` ranks has at most `c` followers, and that number less 1 needs fewer than `c`
//! bits. So it is written in the bits of the context's own ranks, the lowest first.

use super::index::{Ranks, size};

pub(super) struct Followers {
    /// `[order - 1, bytes of a length]`
    bits: Vec<u8>,
    bytes_of_a_length: usize,
}

impl Followers {
    pub fn new(order: usize, tokens: usize) -> Self {
        // Room for reading a whole word at the last rank.
        let bytes_of_a_length = tokens / 8 + size_of::<u64>();
        Self { bits: vec![0; (order - 1) * bytes_of_a_length], bytes_of_a_length }
    }

    /// `None` if the `bytes` have another size.
    pub fn from_bytes(bytes: &[u8], order: usize, tokens: usize) -> Option<Self> {
        let mut new = Self::new(order, tokens);
        (bytes.len() == new.bits.len()).then(|| {
            new.bits.copy_from_slice(bytes);
            new
        })
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bits
    }

    /// For a context of so many words. That of none is not kept.
    pub fn set(&mut self, length: usize, context: Ranks, followers: u32) {
        if length > 0 && followers > 1 {
            let mut bits = u64::from(followers - 1) << (context[0] % 8);
            let mut at = self.first_byte(length, context);
            while bits > 0 {
                self.bits[at] |= bits as u8;
                (bits, at) = (bits >> 8, at + 1);
            }
        }
    }

    pub fn get(&self, length: usize, context: Ranks) -> u32 {
        let count = size(context);
        if count < 2 {
            return count;
        }
        let bytes = self.bits[self.first_byte(length, context)..].first_chunk();
        let bits = bytes.map_or(0, |&bytes| u64::from_le_bytes(bytes)) >> (context[0] % 8);
        1 + (bits & (u64::from(count).next_power_of_two() - 1)).min(u64::from(count - 1)) as u32
    }

    fn first_byte(&self, length: usize, context: Ranks) -> usize {
        (length - 1) * self.bytes_of_a_length + context[0] as usize / 8
    }
}
