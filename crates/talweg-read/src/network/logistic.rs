//! Logistic regression on hashed binary features.

use candle_core::Tensor;
use talweg_nn::graph::{Builder, Embedding, Pass, Result, Table};

use super::{Design, Output};
use crate::Settings;
use crate::batch::{Batch, Mention};

/// A column for each answer, or one for all cloze candidates.
pub(super) struct Logistic {
    table: Embedding,
    buckets: u32,
}

impl Logistic {
    pub fn new(builder: &mut Builder, settings: &Settings) -> Result<Self> {
        let columns = if settings.is_cloze { 1 } else { settings.answers.len() };
        let table = Table { spread: 0.0, rate: if settings.is_cloze { 0.1 } else { 0.3 } };
        let table = builder.table("features", [settings.buckets, columns], table)?;
        Ok(Self { table, buckets: settings.buckets as u32 })
    }

    /// A feature is a kind and two numbers.
    fn row(&self, feature: [u32; 3]) -> u32 {
        crc32fast::hash(feature.map(u32::to_le_bytes).as_flattened()) % self.buckets
    }

    /// Each word of the document, alone and with the question, and each word of the question.
    /// Divided by the root of their number, so that long documents do not weigh more.
    fn of_answers(&self, pass: &mut Pass, batch: &Batch) -> Result<Tensor> {
        let hash = |word: u32| batch.data.token(word).hash;
        let (mut ids, mut lengths) = (Vec::new(), Vec::new());
        for query in 0..batch.queries.len() {
            let asked =
                batch.question(query).iter().filter(|&&word| batch.data.token(word).is_word());
            let asked: Vec<_> = asked.map(|&word| hash(word)).collect();
            let question =
                asked.iter().fold(0, |all, &word| crc32fast::hash(&u32::to_le_bytes(all ^ word)));
            let mut words: Vec<_> = batch.words_of(batch.document(query)).map(hash).collect();
            words.sort_unstable();
            words.dedup();
            let start = ids.len();
            ids.push(self.row([0, question, 0]));
            ids.extend(asked.iter().map(|&word| self.row([1, word, 0])));
            let features = words.iter().flat_map(|&word| [[2, word, 0], [3, word, question]]);
            ids.extend(features.map(|own| self.row(own)));
            lengths.push(ids.len() - start);
        }
        let rows = self.table.forward(pass, ids)?;
        let scales = lengths.iter().map(|&count| (count as f32).powf(-0.5));
        let scales = Tensor::from_iter(scales, rows.device())?;
        Ok(pass.sum(&rows, &lengths)?.broadcast_mul(&scales.unsqueeze(1)?)?.reshape(((), 1))?)
    }

    /// How often the document has a candidate, whether the question has it, which it is, and that
    /// with the word on either side of the gap.
    pub fn of_candidates(
        &self,
        pass: &mut Pass,
        batch: &Batch,
        mentions: &[Mention],
    ) -> Result<Tensor> {
        const FEATURES: usize = 5;
        let (data, mut ids) = (batch.data, Vec::new());
        let mut counts = vec![0u32; batch.list_lengths().iter().sum()];
        mentions.iter().for_each(|own| counts[own.slot] += 1);
        for (query, list) in batch.lists().enumerate() {
            let (words, gap) = (batch.question(query), data.gap(batch.question(query)));
            let beside = |step| {
                let word = gap.and_then(|gap| words.get(gap.checked_add_signed(step)?));
                word.map_or(0, |&word| data.token(word).hash)
            };
            for choice in list.iter().map(|&at| &data.choices[at as usize]) {
                let parts = choice.tokens.iter().map(|own| own.hash ^ own.case as u32);
                let own = parts.fold(0, |all: u32, part| all.rotate_left(7) ^ part);
                let is_asked =
                    words.iter().any(|&word| data.token(word).hash == choice.tokens[0].hash);
                let count = (2.0 * (counts[ids.len() / FEATURES] as f32).ln_1p()) as u32;
                let features: [_; FEATURES] = [
                    [0, count, 0],
                    [1, is_asked.into(), 0],
                    [2, own, 0],
                    [3, own, beside(-1)],
                    [4, own, beside(1)],
                ];
                ids.extend(features.map(|feature| self.row(feature)));
            }
        }
        let rows = self.table.forward(pass, ids)?;
        pass.sum(&rows, &vec![FEATURES; counts.len()])
    }
}

impl Design for Logistic {
    fn words(&self) -> Option<&Embedding> {
        None
    }

    fn forward(&self, pass: &mut Pass, batch: &Batch) -> Result<Output> {
        let scores = match batch.data.settings.is_cloze {
            true => self.of_candidates(pass, batch, &batch.mentions())?,
            false => self.of_answers(pass, batch)?,
        };
        Ok(Output { scores, attention: Vec::new() })
    }
}
