//! `read explain`: what each word of a document does for an answer (section 6).

use std::ops::Range;

use talweg_kernels::Cpu;
use talweg_nn::{Engine, graph};
use talweg_text::Faults;
use talweg_text::words::words;

use crate::answering::Waiting;
use crate::batch::{Batch, Query};
use crate::encoded::Encoded;
use crate::jury::{Jury, Verdict};
use crate::{Answer, Doubt, Input, Item, ReadError, Reader, Warning};

pub struct Explanation {
    pub answer: Answer,
    pub sentences: Vec<Sentence>,
}

pub struct Sentence {
    pub text: String,
    pub words: Vec<Word>,
}

/// A punctuation mark is never masked, so its effect and reward are 0.
pub struct Word {
    /// In the bytes of its sentence.
    pub span: Range<usize>,
    /// Its share of the reader's attention, if it has any.
    pub attention: Option<f32>,
    /// How far the answer's probability falls when this word is masked.
    pub effect: f32,
    /// The obfuscator's estimate of the chance that the reader fails when this word is masked.
    pub expected_reward: Option<f32>,
}

impl Reader {
    pub fn explain<E: From<ReadError>>(
        &self,
        engine: &Engine,
        input: (&Input, &mut Faults),
        mut emit: impl FnMut(Item, Explanation) -> Result<(), E>,
    ) -> Result<Vec<Warning>, E> {
        self.stream(input, 1, |Waiting { corpus, items, .. }| {
            let data = Encoded::new(self, &corpus);
            items.into_iter().enumerate().try_for_each(|(question, (item, doubt))| {
                let found =
                    engine.install(|| self.explain_one((engine.cpu, &data), question, doubt));
                emit(item, found.map_err(ReadError::from)?)
            })
        })
    }

    fn explain_one(
        &self,
        on @ (cpu, data): (Cpu, &Encoded),
        question: usize,
        doubt: Option<Doubt>,
    ) -> graph::Result<Explanation> {
        let clean = [Query::clean(question)];
        let batch = Batch { wants_attention: true, ..Batch::new(data, &clean) };
        let verdict = self.jury().verdicts(cpu, &batch)?.remove(0);
        let (best, places) = (verdict.best(), data.maskable(question));
        let queries: Vec<_> = places.iter().map(|&place| Query::masked(question, place)).collect();
        let fall = |_, own: Verdict| verdict.probabilities[best] - own.probabilities[best];
        let effects = self.jury().judge(on, &queries, fall)?;
        let odds = self.settings.reward_shift.unwrap_or(0.0).exp();
        let reward =
            |_, Verdict { probabilities: own, .. }| odds * own[1] / (odds * own[1] + own[0]);
        let rewards = self.obfuscator.as_ref().map(|own| Jury::of(own).judge(on, &queries, reward));
        let (rewards, mut place) = (rewards.transpose()?, 0);

        let mut word = |span| {
            let masked = places.binary_search(&(place as u32)).ok();
            place += 1;
            Word {
                span,
                attention: verdict.attention.get(place - 1).copied(),
                effect: masked.map_or(0.0, |at| effects[at]),
                expected_reward: rewards.as_ref().map(|all| masked.map_or(0.0, |at| all[at])),
            }
        };
        let texts = data.corpus.sentences(data.corpus.questions[question].document).iter();
        let texts = texts.map(|&id| data.corpus.text(id)).filter(|text| !text.is_empty());
        let sentences = texts.map(|text| Sentence {
            text: text.into(),
            words: words(text).map(&mut word).collect(),
        });
        Ok(Explanation {
            answer: data.answer(question, &verdict, doubt),
            sentences: sentences.collect(),
        })
    }
}
