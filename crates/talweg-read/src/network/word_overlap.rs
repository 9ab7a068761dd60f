//! Word-overlap features: how much each sentence repeats the words that a reader has attended to.
//!
//! Following a name from one sentence to another is slow to learn from word vectors, in which
//! names are all alike. This gives it outright, and for words that training never saw.

use std::ops::Range;

use candle_core::{DType, Device, Tensor};
use foldhash::HashMap;
use talweg_nn::graph::Result;

use super::head::bounded_exp;
use crate::batch::Batch;

/// A list of places in another list.
struct Places {
    ids: Tensor,
    /// The length of that list.
    size: usize,
}

impl Places {
    fn new(ids: Vec<u32>, size: usize) -> Result<Self> {
        Ok(Self { ids: Tensor::new(ids, &Device::Cpu)?, size })
    }

    fn owners(lengths: &[usize]) -> Result<Self> {
        let ids = lengths.iter().zip(0..).flat_map(|(&length, id)| std::iter::repeat_n(id, length));
        Self::new(ids.collect(), lengths.len())
    }

    fn gather(&self, values: &Tensor) -> Result<Tensor> {
        Ok(values.index_select(&self.ids, 0)?)
    }

    fn sum(&self, values: &Tensor) -> Result<Tensor> {
        Ok(Tensor::zeros(self.size, DType::F32, &Device::Cpu)?.index_add(&self.ids, values, 0)?)
    }

    /// The softmax of `scores [ids, 1]`, among those with the same place.
    fn shares(&self, scores: &Tensor) -> Result<Tensor> {
        let odds = bounded_exp(&scores.flatten_all()?)?;
        Ok((&odds / self.gather(&self.sum(&odds)?)?)?)
    }
}

/// Occurrences of words, for all the queries in turn.
struct Occurrences {
    /// Among the rows of the batch's words.
    rows: Places,
    /// Among each query's different words.
    kinds: Places,
}

pub(super) struct WordOverlap {
    /// The sentence or question of each row of words.
    texts: Places,
    /// The query of each of the queries' sentences.
    queries: Places,
    in_questions: Occurrences,
    in_documents: Occurrences,
    /// The sentence of each of `in_documents`.
    sentences: Places,
}

impl WordOverlap {
    /// `texts` are the rows of words of the batch's sentences, and then of its questions.
    pub fn new(batch: &Batch, texts: &[Range<usize>]) -> Result<Self> {
        let (mut rows, mut kinds): ([Vec<u32>; 2], [Vec<u32>; 2]) = Default::default();
        let (mut seen, mut all, mut lengths) = (HashMap::default(), 0, Vec::new());
        for (query, &question) in batch.question_of.iter().enumerate() {
            let sentences = batch.document(query).iter().map(|&at| (1, at, &*batch.sentences[at]));
            let asked = (0, batch.sentences.len() + question, batch.questions[question]);
            for (part, text, words) in sentences.chain([asked]) {
                rows[part].extend(texts[text].clone().map(|row| row as u32));
                kinds[part].extend(words.iter().map(|&word| {
                    let next = (all + seen.len()) as u32;
                    *seen.entry(batch.data.token(word).hash).or_insert(next)
                }));
                lengths.extend((part == 1).then_some(words.len()));
            }
            all += seen.len();
            seen.clear();
        }
        let words = texts.last().map_or(0, |last| last.end);
        let ([asked_rows, rows], [asked_kinds, kinds]) = (rows, kinds);
        let occurrences = |rows, kinds| {
            let (rows, kinds) = (Places::new(rows, words)?, Places::new(kinds, all)?);
            Result::Ok(Occurrences { rows, kinds })
        };
        Ok(Self {
            texts: Places::owners(&texts.iter().map(Range::len).collect::<Vec<_>>())?,
            queries: Places::owners(&batch.sentence_counts())?,
            in_questions: occurrences(asked_rows, asked_kinds)?,
            in_documents: occurrences(rows, kinds)?,
            sentences: Places::owners(&lengths)?,
        })
    }

    /// `[sentences, 1]`: the softmax of these `scores` over each query's sentences.
    pub fn focus(&self, scores: &Tensor) -> Result<Tensor> {
        Ok(self.queries.shares(scores)?.unsqueeze(1)?)
    }

    /// `[sentences, 1]`: the attention on the words that each sentence has. Attention is shared out
    /// among the sentences by their `focus`, or else lies on the question. Within a text it goes by
    /// the softmax of `salience [words, 1]`.
    pub fn forward(&self, salience: &Tensor, focus: Option<&Tensor>) -> Result<Tensor> {
        let source = if focus.is_some() { &self.in_documents } else { &self.in_questions };
        let mut shares = source.rows.gather(&self.texts.shares(salience)?)?;
        if let Some(focus) = focus {
            shares = (shares * self.sentences.gather(&focus.flatten_all()?)?)?;
        }
        let repeated = self.in_documents.kinds.gather(&source.kinds.sum(&shares)?)?;
        Ok(self.sentences.sum(&repeated)?.unsqueeze(1)?)
    }
}
