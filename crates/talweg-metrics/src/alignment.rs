//! The cheapest way to edit a reference into a hypothesis.
//!
//! Where several tie, this gives the one that RapidFuzz gives, and so jiwer's counts of each kind
//! of error. No Rust crate does. The table of distances is held as bits (Myers 1999, Hyyrö 2004):
//! for each cell, whether it is one above or one below the cell before it in its row.

use foldhash::HashMap;
use serde::Serialize;

/// Time grows with the product of the lengths.
const MOST_TOKENS: usize = 500_000;

#[derive(Debug, thiserror::Error)]
#[error(
    "an utterance has {0} words or characters, and at most {MOST_TOKENS} can be aligned. Put one \
     utterance on each line"
)]
pub struct TooLong(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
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

    let matches = |count| std::iter::repeat_n(Edit::Match, count);
    let (mut reference, mut hypothesis) = (reference.iter().copied(), hypothesis.iter().copied());
    let step = |edit| Step {
        edit,
        reference: if edit == Edit::Insertion { "" } else { reference.next().unwrap_or_default() },
        hypothesis: if edit == Edit::Deletion { "" } else { hypothesis.next().unwrap_or_default() },
    };
    Ok(matches(start).chain(inner.into_iter().rev()).chain(matches(end)).map(step).collect())
}

/// The last first. A row is a prefix of the hypothesis, and a column one of the reference.
fn edits(reference: &[&str], hypothesis: &[&str]) -> Vec<Edit> {
    let mut places = HashMap::<_, Vec<_>>::default();
    for (place, &token) in reference.iter().enumerate() {
        places.entry(token).or_default().push(place);
    }
    let next = |row: &Row, token: &str| row.next(places.get(token).map_or(&[], Vec::as_slice));

    // Only the first row of each band is kept, and the band is worked out again on the way back.
    let band = hypothesis.len().isqrt().max(256);
    let mut firsts =
        vec![Row(vec![Bits { rises: u64::MAX, falls: 0 }; reference.len().div_ceil(64)])];
    for tokens in hypothesis[..hypothesis.len().saturating_sub(1)].chunks_exact(band) {
        let last = firsts[firsts.len() - 1].clone();
        firsts.push(tokens.iter().fold(last, |row, token| next(&row, token)));
    }
    let (mut edits, mut column) = (Vec::new(), reference.len());
    for (first, tokens) in firsts.into_iter().zip(hypothesis.chunks(band)).rev() {
        let mut rows = vec![first];
        tokens.iter().for_each(|token| rows.push(next(&rows[rows.len() - 1], token)));
        for (row, token) in tokens.iter().enumerate().rev() {
            while column > 0 && rows[row + 1].step_into(column) > 0 {
                edits.push(Edit::Deletion);
                column -= 1;
            }
            if column == 0 || rows[row].step_into(column) < 0 {
                edits.push(Edit::Insertion);
            } else {
                column -= 1;
                let is_same = reference[column] == *token;
                edits.push(if is_same { Edit::Match } else { Edit::Substitution });
            }
        }
    }
    edits.resize(edits.len() + column, Edit::Deletion);
    edits
}

#[derive(Clone)]
struct Row(Vec<Bits>);

#[derive(Clone, Copy)]
struct Bits {
    rises: u64,
    falls: u64,
}

impl Row {
    /// The distance in `column`, less the one before it.
    fn step_into(&self, column: usize) -> i8 {
        let (Bits { rises, falls }, bit) = (self.0[(column - 1) / 64], (column - 1) % 64);
        (rises >> bit & 1) as i8 - (falls >> bit & 1) as i8
    }

    /// The row after a token that the reference has at `places`.
    fn next(&self, places: &[usize]) -> Self {
        let mut matches = vec![0u64; self.0.len()];
        places.iter().for_each(|place| matches[place / 64] |= 1 << (place % 64));
        let mut carry = Bits { rises: 1, falls: 0 };
        let word = |(&Bits { rises, falls }, matches): (&Bits, u64)| {
            let matches = matches | carry.falls;
            let level = ((matches & rises).wrapping_add(rises) ^ rises) | matches | falls;
            // How each cell differs from the one in the row before.
            let (grows, shrinks) = (falls | !(level | rises), level & rises);
            let before =
                std::mem::replace(&mut carry, Bits { rises: grows >> 63, falls: shrinks >> 63 });
            let (grows, shrinks) = (grows << 1 | before.rises, shrinks << 1 | before.falls);
            Bits { rises: shrinks | !(level | grows), falls: grows & level }
        };
        Self(self.0.iter().zip(matches).map(word).collect())
    }
}
