//! Dev text, as ids.

use talweg_text::Vocabulary;

use crate::{LmError, Result, Warning};

#[derive(Default)]
pub(crate) struct DevText {
    pub ids: Vec<u32>,
    /// Where the tokens that count stand in `ids`: all but the OOVs.
    pub positions: Vec<usize>,
    /// Where the OOVs stand.
    pub oovs: Vec<usize>,
}

impl DevText {
    pub fn push(&mut self, (id, is_oov): (u32, bool)) {
        if is_oov { &mut self.oovs } else { &mut self.positions }.push(self.ids.len());
        self.ids.push(id);
    }

    /// At most `most` of the positions, in evenly spaced runs of about this `length`.
    pub fn sample(&self, most: usize, length: usize) -> Vec<usize> {
        let runs: Vec<_> = self.positions.chunks(length).collect();
        let count = if most >= self.positions.len() { runs.len() } else { most / length };
        (0..count).flat_map(|index| runs[index * runs.len() / count]).copied().collect()
    }

    /// A [`DevText::sample`], and the OOVs that follow its tokens.
    pub fn with_oovs(&self, sample: &[usize]) -> Vec<usize> {
        let is_oov = |position: &usize| self.oovs.binary_search(position).is_ok();
        let with_followers = |&at: &usize| std::iter::once(at).chain((at + 1..).take_while(is_oov));
        sample.iter().flat_map(with_followers).collect()
    }

    /// Whether the file `name` can serve as dev text.
    pub fn check(&self, name: &str) -> Result<Option<Warning>> {
        if self.ids.iter().all(|&id| id == Vocabulary::END) {
            return Err(LmError::EmptyText { name: name.into() });
        }
        if self.positions.iter().all(|&position| self.ids[position] == Vocabulary::END) {
            return Err(LmError::ForeignDev { name: name.into() });
        }
        let oovs = self.ids.len() - self.positions.len();
        Ok(Warning::about_unknown_words(name, oovs as u64, self.ids.len() as u64))
    }
}
