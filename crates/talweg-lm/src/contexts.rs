//! What a network reads before each word that it predicts.

use std::ops::Range;

use talweg_text::Vocabulary;

use crate::shape::MOST_ORDER;

/// The words that a recurrent network reads first, when it starts scoring in the middle of a line.
pub(crate) const LEAD_IN: usize = 64;

#[derive(Clone, Copy)]
pub(crate) enum ContextKind {
    /// The last words at once, as one row. See [`Windows::push`] for the two sides.
    Window { places: usize, two_sided: bool },
    /// The last words one after another, with a row for each.
    WindowInOrder { places: usize },
    /// All the words of the line, with a row for each. Across lines, those before it count too.
    Line { across_lines: bool },
}

impl ContextKind {
    /// `None` if it has no fixed length.
    pub fn places(self) -> Option<usize> {
        match self {
            Self::Window { places, .. } | Self::WindowInOrder { places } => Some(places),
            Self::Line { .. } => None,
        }
    }

    pub fn is_line(self) -> bool {
        matches!(self, Self::Line { .. })
    }

    pub fn crosses_lines(self) -> bool {
        matches!(self, Self::Line { across_lines: true })
    }

    pub fn is_two_sided(self) -> bool {
        matches!(self, Self::Window { two_sided: true, .. })
    }
}

/// Sequences of words, laid one after another. A window is a sequence that makes one prediction.
#[derive(Default)]
pub(crate) struct Contexts {
    pub words: Vec<u32>,
    /// Where each sequence ends in `words`.
    pub ends: Vec<usize>,
    /// Ascending: the words after which a prediction is made.
    pub rows: Vec<usize>,
}

impl Contexts {
    pub fn clear(&mut self) {
        self.words.clear();
        self.ends.clear();
        self.rows.clear();
    }

    pub fn lengths(&self) -> Vec<usize> {
        [0].iter().chain(&self.ends).zip(&self.ends).map(|(start, end)| end - start).collect()
    }

    /// Adds one that [`Windows::push`] gave. A cell reads it forwards, from one
    /// start-of-sentence token at most.
    pub fn push_window(&mut self, kind: ContextKind, window: &[u32]) {
        if let ContextKind::Window { .. } = kind {
            self.words.extend(window);
        } else {
            let start = window.iter().position(|&id| id == Vocabulary::END);
            self.words.extend(window[..start.map_or(window.len(), |at| at + 1)].iter().rev());
        }
        self.ends.push(self.words.len());
        self.rows.push(self.words.len() - 1);
    }

    /// Adds a sequence that starts with the word before `first`, and predicts the words at the
    /// ascending `positions`.
    pub fn push_sequence(&mut self, ids: &[u32], first: usize, positions: &[usize]) {
        let (start, Some(&last)) = (self.words.len(), positions.last()) else { return };
        self.words.push(first.checked_sub(1).map_or(Vocabulary::END, |before| ids[before]));
        self.words.extend(&ids[first..last]);
        self.ends.push(self.words.len());
        self.rows.extend(positions.iter().map(|position| start + position - first));
    }

    /// Adds these `sequences` of `other`, and returns which of its predictions they make.
    pub fn append(&mut self, other: &Self, sequences: Range<usize>) -> Range<usize> {
        let start_of = |sequence: usize| sequence.checked_sub(1).map_or(0, |at| other.ends[at]);
        let (start, end) = (start_of(sequences.start), start_of(sequences.end));
        let rows_before = |word| other.rows.partition_point(|&row| row < word);
        let (made, own_start) = (rows_before(start)..rows_before(end), self.words.len());
        self.words.extend(&other.words[start..end]);
        self.ends.extend(other.ends[sequences].iter().map(|end| end - start + own_start));
        self.rows.extend(other.rows[made.clone()].iter().map(|row| row - start + own_start));
        made
    }
}

/// Reads windows of a fixed `length` from a text.
#[derive(Clone, Copy)]
pub(crate) struct Windows<'a> {
    pub length: usize,
    /// For each id, 1 if it is of the source side and 0 if of the target. Empty for a plain text.
    pub sides: &'a [u8],
}

impl Windows<'_> {
    /// Appends the words before `position`, the nearest first. Before the start of the sentence
    /// they are all the start-of-sentence token, which shares the end-of-sentence token's id.
    ///
    /// With two sides, the places take target and source words in turn (equation 9 of Le's thesis).
    /// The last tells the side to predict, by that side's unknown word.
    pub fn push(self, ids: &[u32], position: usize, windows: &mut Vec<u32>) {
        let (start, end) = (windows.len(), windows.len() + self.length);
        let before = ids[..position].iter().rev().take_while(|&&id| id != Vocabulary::END);
        if self.sides.is_empty() {
            windows.extend(before.take(self.length));
            return windows.resize(end, Vocabulary::END);
        }
        windows.resize(end, Vocabulary::END);
        let mut next = [start, start + 1];
        for &id in before.take(MOST_ORDER) {
            let place = &mut next[usize::from(self.sides[id as usize])];
            if *place < end - 1 {
                windows[*place] = id;
                *place += 2;
            } else if next.iter().all(|&place| place >= end - 1) {
                break;
            }
        }
        windows[end - 1] = unknown_like(self.sides, ids[position]);
    }
}

/// The unknown word of the side that `id` is of, by [`Windows::sides`].
pub(crate) fn unknown_like(sides: &[u8], id: u32) -> u32 {
    Vocabulary::UNKNOWN + sides.get(id as usize).map_or(0, |&side| u32::from(side))
}

pub(crate) fn starts_line(ids: &[u32], position: usize) -> bool {
    position == 0 || ids[position - 1] == Vocabulary::END
}

/// An empty line parts documents.
pub(crate) fn starts_document(ids: &[u32], position: usize) -> bool {
    position == 0 || starts_line(ids, position) && starts_line(ids, position - 1)
}

/// The nearest place up to `most` before `position` that `is_start`, or else the farthest.
pub(crate) fn lead_in(
    ids: &[u32],
    (position, most): (usize, usize),
    is_start: fn(&[u32], usize) -> bool,
) -> usize {
    let farthest = position.saturating_sub(most);
    (farthest..=position).rev().find(|&at| is_start(ids, at)).unwrap_or(farthest)
}

#[cfg(test)]
mod tests {
    use super::*;

    const END: u32 = Vocabulary::END;

    fn window(windows: Windows, ids: &[u32], position: usize) -> Vec<u32> {
        let mut found = Vec::new();
        windows.push(ids, position, &mut found);
        found
    }

    #[test]
    fn a_window_stops_at_the_start_of_its_sentence() {
        let windows = Windows { length: 4, sides: &[] };
        assert_eq!(window(windows, &[7, 8, END, 5, 6, 9], 5), [6, 5, END, END]);
    }

    /// The tuples are 3 4 → 7, and 5 → 8 9. Ids 1 and 2 are the unknown target and source words.
    #[test]
    fn a_window_of_two_sides_has_the_histories_of_equation_9() {
        let windows = Windows { length: 5, sides: &[1, 0, 1, 1, 1, 1, 1, 0, 0, 0] };
        let ids = [6, END, 3, 4, 7, 5, 8, 9, END];
        assert_eq!(window(windows, &ids, 3), [END, 3, END, END, 2]);
        assert_eq!(window(windows, &ids, 5), [7, 4, END, 3, 2]);
        assert_eq!(window(windows, &ids, 7), [8, 5, 7, 4, 1]);
        assert_eq!(window(windows, &ids, 8), [9, 5, 8, 4, 2]);
    }
}
