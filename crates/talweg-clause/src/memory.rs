//! The corrected clauses that a model remembers. A network that is forced to fit a few hard cases
//! gets worse on all other text, so it learns from them gently, and this keeps them.
//!
//! How a clause becomes a key is part of the stored format.

use std::collections::BTreeMap;

use talweg_nn::file::{FileError, ModelFile, ModelWriter};

use crate::network::Encoded;
use crate::windows::Run;

const TENSOR: &str = "corrections";
/// A clause with fewer tokens recurs in other senses, so it is known together with the one before it.
const TELLING_TOKENS: usize = 6;

/// Keys with their classes, in order.
#[derive(Clone, Default)]
pub(crate) struct Memory(Vec<[u64; 2]>);

fn key(run: &Run<Encoded>, index: usize) -> u64 {
    let needs_context = run.items[index].tokens.len() < TELLING_TOKENS && run.places[index] > 0;
    let tokens =
        run.items[index - usize::from(needs_context)..=index].iter().flat_map(|own| &own.tokens);
    // FNV-1a, over the words' hashes.
    tokens.fold(0xcbf2_9ce4_8422_2325, |all, token| {
        (all ^ u64::from(token.hash)).wrapping_mul(0x100_0000_01b3)
    })
}

impl Memory {
    /// Adds the clauses that have `classes`. Of two that are the same, the later counts.
    pub fn with(&self, run: &Run<Encoded>, classes: &[Option<usize>]) -> Self {
        let new =
            classes.iter().enumerate().filter_map(|(at, &own)| Some((key(run, at), own? as u64)));
        let all: BTreeMap<_, _> = self.0.iter().map(|&row| row.into()).chain(new).collect();
        Self(all.into_iter().map(Into::into).collect())
    }

    pub fn class(&self, run: &Run<Encoded>, index: usize) -> Option<usize> {
        if self.0.is_empty() {
            return None;
        }
        let at = self.0.binary_search_by_key(&key(run, index), |row| row[0]).ok()?;
        Some(self.0[at][1] as usize)
    }

    pub fn write<'a>(&'a self, writer: &mut ModelWriter<'a>) {
        if !self.0.is_empty() {
            writer.table(TENSOR, &self.0);
        }
    }

    pub fn read(file: &ModelFile) -> Result<Self, FileError> {
        Ok(Self(if file.contains(TENSOR) { file.table(TENSOR)?.to_vec() } else { Vec::new() }))
    }
}
