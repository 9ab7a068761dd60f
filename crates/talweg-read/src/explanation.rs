//! `read explain`: what each word of a document does for an answer (section 6).

mod maps;

use std::ops::Range;
use std::path::PathBuf;

use clap::Args;
use serde::Serialize;
use talweg_kernels::Cpu;
use talweg_nn::graph;
use talweg_report::Report;
use talweg_report::format::count;
use talweg_session::{Session, Sink};
use talweg_text::words::words;

pub use self::maps::WordMap;
use crate::answering::Waiting;
use crate::batch::{Batch, Query};
use crate::encoded::Encoded;
use crate::ensemble::{Ensemble, Prediction};
use crate::{AnswerOptions, Answered, Reader, Result};

/// Masking each word in turn may cost about as much as reading this many words.
const MOST_WORK: usize = 1 << 16;
/// A longer document gets this many masks in each of this many rounds.
const MASKS: usize = 80;
const ROUNDS: u32 = 3;
/// A browser is slow with more questions.
const MOST_IN_REPORT: usize = 200;

#[derive(Args, Clone, Debug, Default)]
pub struct ExplainOptions {
    /// Write an HTML report
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    #[command(flatten)]
    pub answer: AnswerOptions,
}

/// An answer, with the words behind it. It serialises as its record, to which `words` is added.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Explanation {
    pub answered: Answered,
    #[serde(skip)]
    pub sentences: Vec<Sentence>,
}

#[derive(Clone, Debug)]
pub struct Sentence {
    pub text: String,
    pub words: Vec<Word>,
}

/// A punctuation mark is never masked, so its effect and reward are 0.
#[derive(Clone, Debug)]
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

#[derive(Serialize)]
struct WordRecord<'a> {
    word: &'a str,
    sentence: usize,
    effect: f32,
    expected_reward: Option<f32>,
    attention: Option<f32>,
}

pub fn explain(options: &ExplainOptions, session: &Session, sink: Sink<Explanation>) -> Result<()> {
    let (ExplainOptions { report: path, answer: asking }, engine) = (options, &session.engine);
    asking.check(path.as_deref())?;
    let model = asking.model.open_with(Reader::open)?;
    let (mut report, mut seen) = (Report::new("Reading: the words behind each answer"), 0);
    report.facts(&[("model", asking.model.to_string())]);

    asking.stream(session, &model, 1, |Waiting { corpus, items, .. }| {
        let data = Encoded::new(&model, &corpus);
        for (question, (item, doubt)) in items.into_iter().enumerate() {
            let (prediction, sentences) =
                engine.install(|| model.explain_one((engine.cpu, &data), question))?;
            let answer = asking.answer(&data, (question, doubt), &prediction);
            let answered = asking
                .answered(item, &answer, |own| own.with("words", &word_records(&sentences)))?;
            let explanation = Explanation { answered, sentences };

            seen += 1;
            if path.is_some() && seen <= MOST_IN_REPORT {
                explanation.add_to(&mut report, seen == 1);
            }
            sink(explanation)?;
        }
        Ok(())
    })?;

    if seen > MOST_IN_REPORT {
        report.text(format!("These are the first {MOST_IN_REPORT} of {} questions.", count(seen)));
    }
    Ok(path.as_ref().map_or(Ok(()), |path| report.save(path, &session.warnings()))?)
}

fn word_records(sentences: &[Sentence]) -> Vec<WordRecord<'_>> {
    let mut records = Vec::new();
    for (sentence, Sentence { text, words }) in sentences.iter().enumerate() {
        for &Word { ref span, effect, expected_reward, attention } in words {
            let word = &text[span.clone()];
            records.push(WordRecord { word, sentence, effect, expected_reward, attention });
        }
    }
    records
}

impl Reader {
    fn explain_one(
        &self,
        on @ (cpu, data): (Cpu, &Encoded),
        question: usize,
    ) -> graph::Result<(Prediction, Vec<Sentence>)> {
        let clean = [Query::clean(question)];
        let batch = Batch { wants_attention: true, ..Batch::new(data, &clean) };
        let prediction = self.ensemble().predictions(cpu, &batch)?.remove(0);
        let (best, places) = (prediction.best(), data.maskable(question));
        let fall = |_, own: Prediction| prediction.probabilities[best] - own.probabilities[best];
        let query = |part: &Range<usize>| Query {
            further: places[part.end - 1] - places[part.start],
            ..Query::masked(question, places[part.start])
        };
        let effects_of = |parts: &[Range<usize>]| {
            self.ensemble().predict(on, &parts.iter().map(query).collect::<Vec<_>>(), fall)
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
            |_, Prediction { probabilities: own, .. }| odds * own[1] / (odds * own[1] + own[0]);
        let rewards =
            self.obfuscator.as_ref().map(|own| Ensemble::of(own).predict(on, &queries, reward));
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
                attention: prediction.attention.get(place - 1).copied(),
                effect: masked.map_or(0.0, |at| effects[at]),
                expected_reward: rewards.as_ref().map(|all| masked.map_or(0.0, |at| all[at])),
            }
        };
        let texts = data.corpus.sentences(data.corpus.questions[question].document).iter();
        let texts = texts.map(|&id| data.corpus.text(id)).filter(|text| !text.is_empty());
        let sentences = texts
            .map(|own| Sentence { text: own.into(), words: words(own).map(&mut word).collect() });
        let sentences = sentences.collect();
        Ok((prediction, sentences))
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
            assert!(telling.iter().all(|&(at, effect)| parts.contains(&(at..at + 1, effect))));
            assert_eq!(parts.iter().map(|own| own.0.len()).sum::<usize>(), words);
            assert!(masks.get() < 280, "{}", masks.get());
        }
    }
}
