//! `read answer`: a stream of questions, and an answer to each.

use serde::Serialize;
use talweg_nn::Engine;
use talweg_text::Faults;

use crate::batch::Query;
use crate::corpus::Corpus;
use crate::encoded::Encoded;
use crate::jury::Verdict;
use crate::{Input, Item, ReadError, Reader, Warning};

/// So much is read before it is answered.
const MOST_QUESTIONS: usize = 2048;
const MOST_BYTES: usize = 4 << 20;

/// Why an answer's confidence may mean nothing.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    EmptyDocument,
    UnseenQuestion,
}

pub struct Answer {
    pub text: String,
    pub confidence: f32,
    pub doubt: Option<Doubt>,
}

impl Answer {
    /// `None` if the model abstains. With any threshold above 0, it does so in doubt too.
    pub fn given(&self, threshold: f32) -> Option<&str> {
        let is_sure = self.doubt.is_none() && self.confidence >= threshold;
        (is_sure || threshold == 0.0).then_some(&self.text)
    }
}

/// Counts doubts, for one warning of each kind.
#[derive(Default)]
pub(crate) struct Doubts {
    empty: usize,
    unseen: usize,
    example: Option<String>,
}

impl Doubts {
    pub fn of(&mut self, model: &Reader, item: &Item) -> Option<Doubt> {
        if item.document.is_empty() {
            self.empty += 1;
            return Some(Doubt::EmptyDocument);
        }
        model.is_unseen(&item.question).then(|| {
            self.unseen += 1;
            self.example.get_or_insert_with(|| item.question.clone());
            Doubt::UnseenQuestion
        })
    }

    pub fn warnings(self) -> Vec<Warning> {
        let unseen =
            self.example.map(|example| Warning::UnseenQuestions { count: self.unseen, example });
        unseen
            .into_iter()
            .chain((self.empty > 0).then_some(Warning::EmptyDocuments(self.empty)))
            .collect()
    }
}

impl Encoded<'_> {
    pub(crate) fn answer(
        &self,
        question: usize,
        verdict: &Verdict,
        doubt: Option<Doubt>,
    ) -> Answer {
        let best = verdict.best();
        Answer {
            text: self.choice(question, best).text.into(),
            confidence: verdict.probabilities[best],
            doubt,
        }
    }
}

/// Questions that are read, and wait for their answers.
#[derive(Default)]
pub(crate) struct Waiting {
    pub corpus: Corpus,
    pub items: Vec<(Item, Option<Doubt>)>,
    bytes: usize,
}

impl Reader {
    pub fn answer<E: From<ReadError>>(
        &self,
        engine: &Engine,
        (input, faults): (&Input, &mut Faults),
        mut emit: impl FnMut(Item, Answer) -> Result<(), E>,
    ) -> Result<Vec<Warning>, E> {
        self.stream((input, faults), MOST_QUESTIONS, |Waiting { corpus, items, .. }| {
            let data = Encoded::new(self, &corpus);
            let queries: Vec<_> = (0..items.len()).map(Query::clean).collect();
            let keep =
                |own: Query, verdict| data.answer(own.question, &verdict, items[own.question].1);
            let answers = engine.install(|| self.jury().judge((engine.cpu, &data), &queries, keep));
            let answers = answers.map_err(ReadError::from)?;
            items.into_iter().zip(answers).try_for_each(|((item, _), answer)| emit(item, answer))
        })
    }

    /// Hands on at `most` so many questions at a time. Those before a fault are handed on too.
    pub(crate) fn stream<E: From<ReadError>>(
        &self,
        (input, faults): (&Input, &mut Faults),
        most: usize,
        mut work: impl FnMut(Waiting) -> Result<(), E>,
    ) -> Result<Vec<Warning>, E> {
        let (mut waiting, mut doubts) = (Waiting::default(), Doubts::default());
        let read = input.each::<E>(faults, |item| {
            waiting.bytes += item.record.size_in_bytes();
            let taken = self
                .check_candidates(&item)
                .and_then(|()| waiting.corpus.push(&item, None, self.settings.arch));
            if taken.is_ok() {
                let doubt = doubts.of(self, &item);
                waiting.items.push((item, doubt));
            }
            if waiting.items.len() >= most || waiting.bytes >= MOST_BYTES {
                work(std::mem::take(&mut waiting))?;
            }
            Ok(taken)
        });
        if !waiting.items.is_empty() {
            work(waiting)?;
        }
        read.map(|()| doubts.warnings())
    }
}
