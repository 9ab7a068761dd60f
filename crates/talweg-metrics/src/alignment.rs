//! The cheapest way to edit a reference into a hypothesis.
//!
//! Where several tie, this gives the one that RapidFuzz gives, and so jiwer's counts of each kind
//! of error. No Rust crate does. The table of distances is held as bits (Myers 1999, Hyyrö 2004):
//! for each cell, whether it is one above or one below the cell before it in its row.

use std::borrow::Cow;
use std::iter::repeat_n;

use foldhash::HashMap;
use serde::Serialize;

/// Time grows with the product of the lengths.
const MOST_TOKENS: usize = 500_000;
/// In [`Bits`].
const TILE_WIDTH: usize = 128;

#[derive(Debug, thiserror::Error)]
#[error(
    "an utterance has {0} words or characters, and at most {MOST_TOKENS} can be aligned. Put one \
     utterance on each line"
)]
pub struct TooLong(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Edit {
    Match,
    Substitution,
    Deletion,
    Insertion,
}

/// The side that an edit lacks is empty.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Step<'a> {
    pub edit: Edit,
    pub reference: &'a str,
    pub hypothesis: &'a str,
}

pub fn align<'a>(reference: &[&'a str], hypothesis: &[&'a str]) -> Result<Vec<Step<'a>>, TooLong> {
    let longest = reference.len().max(hypothesis.len());
    if longest > MOST_TOKENS {
        return Err(TooLong(longest));
    }
    let is_same = |(a, b): &(&&str, &&str)| a == b;
    let start = reference.iter().zip(hypothesis).take_while(is_same).count();
    let from_end = reference[start..].iter().rev().zip(hypothesis[start..].iter().rev());
    let end = from_end.take_while(is_same).count();
    let inner =
        edits(&reference[start..reference.len() - end], &hypothesis[start..hypothesis.len() - end]);

    let matches = |count| repeat_n(Edit::Match, count);
    let all = matches(start).chain(inner.into_iter().rev()).chain(matches(end));
    Ok(steps(all, reference, hypothesis))
}

/// Gives each of the `edits` its tokens.
pub(crate) fn steps<'a>(
    edits: impl Iterator<Item = Edit>,
    reference: &[&'a str],
    hypothesis: &[&'a str],
) -> Vec<Step<'a>> {
    let (mut reference, mut hypothesis) = (reference.iter().copied(), hypothesis.iter().copied());
    let step = |edit| Step {
        edit,
        reference: if edit == Edit::Insertion { "" } else { reference.next().unwrap_or_default() },
        hypothesis: if edit == Edit::Deletion { "" } else { hypothesis.next().unwrap_or_default() },
    };
    edits.map(step).collect()
}

/// The last first. A row is a prefix of the hypothesis, and a column one of the reference.
fn edits(reference: &[&str], hypothesis: &[&str]) -> Vec<Edit> {
    let mut table = Table::new(reference, hypothesis);
    let (mut edits, mut row, mut column) = (Vec::new(), hypothesis.len(), reference.len());
    while row > 0 && column > 0 {
        let edit = match table.steps_into(row, column) {
            [_, 1] => Edit::Deletion,
            [-1, _] => Edit::Insertion,
            _ if reference[column - 1] == hypothesis[row - 1] => Edit::Match,
            _ => Edit::Substitution,
        };
        row -= usize::from(edit != Edit::Deletion);
        column -= usize::from(edit != Edit::Insertion);
        edits.push(edit);
    }
    edits.extend(repeat_n(Edit::Insertion, row).chain(repeat_n(Edit::Deletion, column)));
    edits
}

/// The distances. Only the top and left edges of its tiles are kept, and the few tiles on the way back
/// are worked out again.
struct Table<'a> {
    hypothesis: &'a [&'a str],
    matches: Matches<'a>,
    /// Of a tile, in rows.
    height: usize,
    /// The row above each band of tiles.
    tops: Vec<Vec<Bits>>,
    /// `[rows, tiles in a row]`: what each row carries into each tile, as a step of -1, 0 or 1.
    lefts: Vec<i8>,
    /// The place of one tile, and its rows with the one above.
    tile: (Option<[usize; 2]>, Vec<Bits>),
}

impl<'a> Table<'a> {
    fn new(reference: &[&'a str], hypothesis: &'a [&'a str]) -> Self {
        let (matches, height) = (Matches::of(reference), hypothesis.len().isqrt().max(64));
        let (mut tops, mut lefts) = (Vec::new(), Vec::new());
        let mut row = vec![Bits { rises: u64::MAX, falls: 0 }; matches.width];
        for band in hypothesis.chunks(height) {
            tops.push(row.clone());
            let (pairs, rest) = band.as_chunks::<2>();
            // Each row waits for its own carries, so the processor overlaps two.
            pairs.iter().for_each(|&tokens| lefts.extend(matches.sweep(&mut row, tokens)));
            rest.iter().for_each(|&token| lefts.extend(matches.sweep(&mut row, [token])));
        }
        Self { hypothesis, matches, height, tops, lefts, tile: Default::default() }
    }

    /// The distance in a `column` less the one before it: in the row before `row`, and in `row`.
    fn steps_into(&mut self, row: usize, column: usize) -> [i8; 2] {
        let (word, bit) = ((column - 1) / 64, (column - 1) % 64);
        let [band, strip] = [(row - 1) / self.height, word / TILE_WIDTH];
        let words = strip * TILE_WIDTH..self.matches.width.min((strip + 1) * TILE_WIDTH);

        let (place, rows) = &mut self.tile;
        if place.replace([band, strip]) != Some([band, strip]) {
            let strips = self.matches.width.div_ceil(TILE_WIDTH);
            *rows = self.tops[band][words.clone()].into();
            for at in band * self.height..row {
                let (start, mask) = (rows.len(), self.matches.mask(self.hypothesis[at]));
                rows.extend_from_within(start - words.len()..);
                advance(
                    &mut rows[start..],
                    [&mask[words.clone()]],
                    [self.lefts[at * strips + strip]],
                );
            }
        }
        let above = (row - 1) % self.height;
        [above, above + 1].map(|at| rows[at * words.len() + word - words.start].step_at(bit))
    }
}

/// Where the reference has each token.
struct Matches<'a> {
    /// Of a row, in [`Bits`].
    width: usize,
    places: HashMap<&'a str, Vec<usize>>,
    /// Those of frequent tokens. A mask for every word would fill the memory.
    masks: HashMap<&'a str, Vec<u64>>,
}

impl<'a> Matches<'a> {
    fn of(reference: &[&'a str]) -> Self {
        let width = reference.len().div_ceil(64);
        let mut matches = Self { width, places: HashMap::default(), masks: HashMap::default() };
        for (place, &token) in reference.iter().enumerate() {
            matches.places.entry(token).or_default().push(place);
        }
        let frequent = matches.places.iter().filter(|own| own.1.len() > 1 + width / 8);
        matches.masks = frequent.map(|(&token, _)| (token, matches.mask(token).into())).collect();
        matches
    }

    fn mask(&self, token: &str) -> Cow<'_, [u64]> {
        if let Some(mask) = self.masks.get(token) {
            return mask.into();
        }
        let mut mask = vec![0; self.width];
        for place in self.places.get(token).into_iter().flatten() {
            mask[place / 64] |= 1 << (place % 64);
        }
        mask.into()
    }

    /// Moves a whole `row` down by the `tokens`. Returns what each carries into each tile.
    fn sweep<const N: usize>(
        &self,
        row: &mut [Bits],
        tokens: [&str; N],
    ) -> impl Iterator<Item = i8> + use<N> {
        let (masks, mut carries) = (tokens.map(|token| self.mask(token)), vec![[1; N]]);
        for (strip, part) in row.chunks_mut(TILE_WIDTH).enumerate() {
            let masks = masks.each_ref().map(|mask| &mask[strip * TILE_WIDTH..]);
            carries.push(advance(part, masks, carries[strip]));
        }
        let strips = carries.len() - 1;
        (0..N * strips).map(move |at| carries[at % strips][at / strips])
    }
}

/// For 64 cells of a row: whether each is one above, or one below, the cell before it.
#[derive(Clone, Copy)]
struct Bits {
    rises: u64,
    falls: u64,
}

impl Bits {
    fn step_at(self, bit: usize) -> i8 {
        (self.rises >> bit & 1) as i8 - (self.falls >> bit & 1) as i8
    }
}

/// Moves a part of a `row` down by a token for each of the `masks`. Takes what they carry in from the
/// left, and returns what they carry on.
fn advance<const N: usize>(row: &mut [Bits], masks: [&[u64]; N], carries: [i8; N]) -> [i8; N] {
    let masks = masks.map(|mask| &mask[..row.len()]);
    let mut carries =
        carries.map(|step| Bits { rises: (step > 0).into(), falls: (step < 0).into() });
    for (at, bits) in row.iter_mut().enumerate() {
        for (carry, mask) in carries.iter_mut().zip(masks) {
            let (Bits { rises, falls }, matches) = (*bits, mask[at] | carry.falls);
            let level = ((matches & rises).wrapping_add(rises) ^ rises) | matches | falls;
            // How each cell differs from the one in the row before.
            let (grows, shrinks) = (falls | !(level | rises), level & rises);
            let before =
                std::mem::replace(carry, Bits { rises: grows >> 63, falls: shrinks >> 63 });
            let (grows, shrinks) = (grows << 1 | before.rises, shrinks << 1 | before.falls);
            *bits = Bits { rises: shrinks | !(level | grows), falls: grows & level };
        }
    }
    carries.map(|carry| carry.step_at(0))
}
