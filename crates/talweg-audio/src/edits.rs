//! Playing a track as its edit list says: stretches of it, with silences between them.

use std::collections::VecDeque;

use crate::codec::Block;

/// All times are in seconds.
pub(crate) struct Edit {
    /// The silence that comes first.
    pub pause: f64,
    pub start: f64,
    pub end: f64,
}

pub(crate) struct Editor {
    /// Those that are not yet played, in the order of the track.
    edits: VecDeque<Edit>,
    /// The block that is being cut, and its start in the track.
    held: Option<(Block, f64)>,
}

impl Editor {
    pub fn new(edits: Vec<Edit>) -> Self {
        Self { edits: edits.into(), held: None }
    }

    pub fn is_done(&self) -> bool {
        self.edits.is_empty()
    }

    /// Takes the track's next block, once `next_block` has no more to give.
    pub fn feed(&mut self, block: Block, start: f64) {
        self.held = (!block.samples.is_empty()).then_some((block, start));
    }

    pub fn next_block(&mut self) -> Option<Block> {
        let (edit, (block, start)) = (self.edits.front_mut()?, self.held.as_ref()?);
        let (rate, length) = (block.rate, block.samples.len());
        let count = |seconds: f64| (seconds * f64::from(rate)).round() as usize;
        if edit.pause > 0.0 {
            // A second at a time, so that a long pause takes no memory.
            let seconds = edit.pause.min(1.0);
            edit.pause -= seconds;
            return Some(Block { rate, samples: vec![0.0; count(seconds)] });
        }
        let [from, to] = [edit.start, edit.end].map(|time| count(time - start));
        let samples = block.samples[from.min(length)..to.min(length)].to_vec();
        if to <= length {
            self.edits.pop_front();
        } else {
            self.held = None;
        }
        Some(Block { rate, samples })
    }
}
