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

/// Masking each word in turn may cost about as much as reading this many words.
const MOST_WORK: usize = 1 << 16;
/// A longer document gets this many masks in each of this many rounds.
const MASKS: usize = 80;
const ROUNDS: u32 = 3;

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
        let fall = |_, own: Verdict| verdict.probabilities[best] - own.probabilities[best];
        let query = |part: &Range<usize>| Query {
            further: places[part.end - 1] - places[part.start],
            ..Query::masked(question, places[part.start])
        };
        let effects_of = |parts: &[Range<usize>]| {
            self.jury().judge(on, &parts.iter().map(query).collect::<Vec<_>>(), fall)
        };
        let parts = search(places.len(), is_short(data, question), effects_of)?;
        let mut effects = vec![0.0; places.len()];
        for (part, effect) in &parts {
            effects[part.clone()].fill(effect / part.len() as f32);
        }
        let singles: Vec<_> = parts.iter().map(|own| &own.0).filter(|own| own.len() == 1).collect();
        let queries: Vec<_> = singles.iter().map(|part| query(part)).collect();
        let odds = self.settings.reward_shift.unwrap_or(0.0).exp();
        let reward =
            |_, Verdict { probabilities: own, .. }| odds * own[1] / (odds * own[1] + own[0]);
        let rewards = self.obfuscator.as_ref().map(|own| Jury::of(own).judge(on, &queries, reward));
        let spread = |own: Vec<f32>| {
            let mut all = vec![0.0; places.len()];
            singles.iter().zip(own).for_each(|(part, reward)| all[part.start] = reward);
            all
        };
        let (rewards, mut place) = (rewards.transpose()?.map(spread), 0);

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

/// A mask has its sentence read again, and all words weighed again, which is several times as quick.
fn is_short(data: &Encoded, question: usize) -> bool {
    let (corpus, document) = (data.corpus, data.corpus.questions[question].document);
    let sentences = corpus.sentences(document).iter().map(|&id| corpus.words(id).len().pow(2));
    sentences.sum::<usize>() + corpus.length(document).pow(2) / 8 <= MOST_WORK
}

/// Cuts a document's `words` into parts, each with the effect of masking it. A short one is cut into
/// single words. A long one would so take quadratic time, and only its weightiest parts are.
fn search(
    words: usize,
    is_short: bool,
    effects_of: impl Fn(&[Range<usize>]) -> graph::Result<Vec<f32>>,
) -> graph::Result<Vec<(Range<usize>, f32)>> {
    let cut = |whole: Range<usize>, count: usize| {
        let (count, length) = (count.min(whole.len()), whole.len());
        let edge = move |index: usize| whole.start + index * length / count;
        (0..count).map(move |index| edge(index)..edge(index + 1))
    };
    let (mut new, mut done): (Vec<_>, _) =
        (cut(0..words, if is_short { words } else { MASKS }).collect(), Vec::new());
    for rounds_left in (0..ROUNDS).rev() {
        let effects = effects_of(&new)?;
        let mut measured: Vec<_> = new.drain(..).zip(effects).collect();
        measured.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        for (part, effect) in measured {
            if part.len() == 1 || rounds_left == 0 || new.len() >= MASKS {
                done.push((part, effect));
            } else {
                let count = (part.len() as f64).powf(1.0 / f64::from(rounds_left)).ceil();
                new.extend(cut(part, count as usize));
            }
        }
    }
    Ok(done)
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    #[test]
    fn a_long_document_gets_few_masks_and_its_telling_words_are_found() {
        for words in [300, 3_000, 20_000] {
            let (telling, masks) = ([(7, 0.5), (words - 123, -0.25)], Cell::new(0));
            let effects_of = |parts: &[std::ops::Range<usize>]| {
                masks.set(masks.get() + parts.len());
                let effect = |part: &std::ops::Range<usize>| {
                    telling.iter().filter(|own| part.contains(&own.0)).map(|own| own.1).sum()
                };
                Ok(parts.iter().map(effect).collect())
            };
            let parts = super::search(words, false, effects_of).unwrap();
            assert!(
                telling.iter().all(|&(place, effect)| parts.contains(&(place..place + 1, effect)))
            );
            assert_eq!(parts.iter().map(|own| own.0.len()).sum::<usize>(), words);
            assert!(masks.get() < 280, "{}", masks.get());
        }
    }
}
