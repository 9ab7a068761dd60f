//! Reading documents of any length through windows of bounded size.

use std::collections::VecDeque;
use std::ops::Range;

use rand::RngExt;
use talweg_nn::random::Generator;

/// Clauses or words of documents, one after another.
pub(crate) struct Run<T> {
    pub items: Vec<T>,
    /// Of each item in its document, from 0.
    pub places: Vec<usize>,
}

/// How many items a window decides, and how many more it reads on each side.
#[derive(Clone, Copy)]
pub(crate) struct Reach {
    pub size: usize,
    pub margin: usize,
}

/// Both lie within one document.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Window {
    pub read: Range<usize>,
    pub kept: Range<usize>,
}

impl Window {
    /// From a value for each item that is read, those of the kept ones.
    pub fn keep<V>(&self, values: &mut impl Iterator<Item = V>) -> Vec<V> {
        let own = self.read.clone().zip(values);
        own.filter_map(|(index, value)| self.kept.contains(&index).then_some(value)).collect()
    }
}

impl<T> Default for Run<T> {
    fn default() -> Self {
        Self { items: Vec::new(), places: Vec::new() }
    }
}

impl<T> Run<T> {
    pub fn push(&mut self, item: T, starts_document: bool) {
        self.places
            .push(self.places.last().filter(|_| !starts_document).map_or(0, |last| last + 1));
        self.items.push(item);
    }

    pub fn windows(&self, reach: Reach) -> Vec<Window> {
        self.windows_from(0, reach, true)
    }

    /// Before the end of the input, only those that later items cannot change.
    fn windows_from(&self, mut start: usize, reach: Reach, is_end: bool) -> Vec<Window> {
        let (mut windows, span) = (Vec::new(), reach.size + reach.margin);
        while start + (if is_end { 0 } else { span }) < self.items.len() {
            let end = self.end_within(start, span);
            let kept = start..end.min(start + reach.size);
            let read = start - self.places[start].min(reach.margin)..end;
            start = kept.end;
            windows.push(Window { read, kept });
        }
        windows
    }

    /// Where the document of `start` ends, looking at most `span` items ahead.
    fn end_within(&self, start: usize, span: usize) -> usize {
        let most = self.items.len().min(start + span);
        (start + 1..most).find(|&index| self.places[index] == 0).unwrap_or(most)
    }

    /// The window moved at random within its document, so that each epoch cuts the text anew.
    pub fn shifted(&self, window: Range<usize>, random: &mut Generator) -> Range<usize> {
        let Range { start, end } = window;
        let half = (end - start) / 2;
        let (lowest, highest) =
            (start - self.places[start].min(half), self.end_within(end - 1, half + 1));
        let shift = random.random_range(0..=2 * half);
        let moved = |edge: usize| (edge + shift).saturating_sub(half).clamp(lowest, highest);
        let first = if lowest == start { start } else { moved(start) };
        let last = if highest == end { end } else { moved(end) };
        if first < last { first..last } else { start..end }
    }
}

/// A [`Run`] that forgets what is done. Each item has a companion, which comes back with its result.
pub(crate) struct Queue<T, C> {
    run: Run<T>,
    companions: VecDeque<C>,
}

impl<T, C> Default for Queue<T, C> {
    fn default() -> Self {
        Self { run: Run::default(), companions: VecDeque::new() }
    }
}

impl<T, C> Queue<T, C> {
    pub fn push(&mut self, item: T, starts_document: bool, companion: C) {
        self.run.push(item, starts_document);
        self.companions.push_back(companion);
    }

    pub fn waiting(&self) -> usize {
        self.companions.len()
    }

    /// `predict` gives a result for each kept item. It may look back `memory` items from any window.
    pub fn take<V, E>(
        &mut self,
        (reach, memory): (Reach, usize),
        is_end: bool,
        predict: impl FnOnce(&Run<T>, &[Window]) -> Result<Vec<V>, E>,
    ) -> Result<Vec<(V, C)>, E> {
        let done = self.run.items.len() - self.waiting();
        let results = predict(&self.run, &self.run.windows_from(done, reach, is_end))?;
        let forgotten = (done + results.len()).saturating_sub(reach.margin + memory);
        self.run.items.drain(..forgotten);
        self.run.places.drain(..forgotten);
        let companions = self.companions.drain(..results.len());
        Ok(results.into_iter().zip(companions).collect())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use talweg_nn::random::generator;

    use super::*;

    /// For each kept item, all that its window reads.
    fn seen(run: &Run<usize>, windows: &[Window]) -> Result<Vec<Vec<usize>>, ()> {
        let each =
            |window: &Window| vec![run.items[window.read.clone()].to_vec(); window.kept.len()];
        Ok(windows.iter().flat_map(each).collect())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn windows_stay_in_one_document_however_the_input_arrives(
            steps in prop::collection::vec((prop::bool::weighted(0.1), any::<bool>()), 1..80),
            size in 1..9usize, margin in 0..5usize,
        ) {
            let (reach, mut whole, mut queue) = (Reach { size, margin }, Run::default(), Queue::default());
            let mut streamed = Vec::new();
            for (index, &(starts, takes)) in steps.iter().enumerate() {
                whole.push(index, starts);
                queue.push(index, starts, index);
                if takes {
                    streamed.extend(queue.take((reach, 0), false, seen).unwrap());
                }
            }
            streamed.extend(queue.take((reach, 0), true, seen).unwrap());
            let windows = whole.windows(reach);
            prop_assert_eq!(streamed, seen(&whole, &windows).unwrap().into_iter().zip(0..).collect::<Vec<_>>());
            for Window { read, kept } in windows {
                for range in [read, whole.shifted(kept.clone(), &mut generator(kept.start as u64, &[]))] {
                    prop_assert!(!range.is_empty() && range.skip(1).all(|index| !steps[index].0));
                }
            }
        }
    }
}
