//! Sequences of any length, as the windows that an encoder can read.

use foldhash::fast::RandomState;
use indexmap::IndexSet;

use super::{Marks, Pieces};

pub(super) struct Windows {
    /// Each once, between a start mark and an end-of-sentence token.
    pub ids: IndexSet<Vec<u32>, RandomState>,
    /// For each word, its place among the pieces of all the windows.
    pub rows: Vec<usize>,
}

impl Windows {
    /// An end-of-sentence token follows each text of a sequence. A sequence that is too long is read in windows
    /// that overlap, so that each word has an eighth of a window on either side.
    pub fn new<'a>(
        sequences: impl Iterator<Item = impl Iterator<Item = &'a Pieces>>,
        marks: Marks,
        longest: usize,
    ) -> Self {
        let (mut all, mut first_rows) = (Self { ids: IndexSet::default(), rows: vec![] }, vec![0]);
        let (room, margin) = (longest - 2, longest / 8);
        for texts in sequences {
            let (mut ids, mut starts) = (Vec::new(), Vec::new());
            for text in texts {
                starts.extend(text.starts().iter().map(|&start| ids.len() + start as usize));
                ids.extend(text.ids.iter().chain([&marks.end]));
            }
            ids.pop();
            let mut starts = starts.into_iter().peekable();
            while let Some(first) = starts.peek() {
                let from = first.saturating_sub(margin).min(ids.len().saturating_sub(room));
                let to = ids.len().min(from + room);
                let window = [&[marks.start], &ids[from..to], &[marks.end]].concat();
                let (index, is_new) = all.ids.insert_full(window);
                if is_new {
                    first_rows.push(first_rows[index] + to - from + 2);
                }
                while let Some(start) = starts.next_if(|&own| own + margin < to || to == ids.len())
                {
                    all.rows.push(first_rows[index] + 1 + start - from);
                }
            }
        }
        all
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn every_word_is_read_once_in_a_window_that_fits(
            sizes in prop::collection::vec(prop::collection::vec(1..30u32, 0..9), 1..6),
            longest in 16..70usize,
        ) {
            let (marks, mut next, mut wanted) = (Marks { start: 0, end: 1, mask: 2 }, 3, Vec::new());
            let texts: Vec<_> = sizes.iter().map(|words| {
                let mut text = Pieces::default();
                for size in words {
                    text.starts.push(text.ids.len() as u32);
                    text.ids.extend(next..next + size);
                    wanted.push(next);
                    next += size;
                }
                wanted.extend(words.is_empty().then_some(marks.end));
                text
            }).collect();
            let once = Windows::new([texts.iter()].into_iter(), marks, longest);
            let twice = Windows::new([texts.iter(), texts.iter()].into_iter(), marks, longest);
            prop_assert!(once.ids.iter().all(|own| own.len() <= longest && own[0] == 0));
            let pieces: Vec<_> = once.ids.iter().flatten().copied().collect();
            prop_assert_eq!(once.rows.iter().map(|&row| pieces[row]).collect::<Vec<_>>(), wanted);
            prop_assert_eq!((twice.ids, twice.rows), (once.ids, once.rows.repeat(2)));
        }
    }
}
