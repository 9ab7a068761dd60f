//! The label set: the answers and questions that a model knows, from `all` those in a corpus's
//! training part. Those of a `base` model keep their places.

use foldhash::HashSet;
use indexmap::IndexMap;
use talweg_session::Session;
use talweg_text::names;

use crate::corpus::{Corpus, question_key};
use crate::settings::MOST_ANSWERS;
use crate::{Settings, Warning};

/// With more different questions, or with more than one in 20 asked only once, none counts as new.
const MOST_KNOWN_QUESTIONS: usize = 1_000;

/// The commonest cloze candidates that occur more than once.
pub(super) fn candidates(corpus: &Corpus, all: &[usize], base: Option<&Settings>) -> Vec<String> {
    if let Some(base) = base {
        return base.answers.clone();
    }
    let mut counts = IndexMap::<u32, usize>::new();
    for &text in all.iter().flat_map(|&place| &corpus.questions[place].candidates) {
        *counts.entry(text).or_default() += 1;
    }
    let repeated = counts.sorted_by(|_, a, _, b| b.cmp(a)).filter(|own| own.1 > 1);
    repeated.take(MOST_ANSWERS).map(|own| corpus.text(own.0).into()).collect()
}

pub(super) fn answers(
    corpus: &Corpus,
    all: &[usize],
    base: Option<&Settings>,
    session: &Session,
) -> Vec<String> {
    let questions = all.iter().map(|&place| &corpus.questions[place]);
    let mut answers = base.map(|base| base.answers.clone()).unwrap_or_default();
    let named: Vec<_> =
        questions.filter_map(|own| own.answer).map(|id| corpus.text(id).to_owned()).collect();
    let (counted, known): (_, HashSet<_>) =
        (names::count(&named), answers.iter().map(|own| names::key(own)).collect());
    for own in counted.iter().filter(|own| own.spellings.len() > 1).take(5) {
        let (answer, variant) = (own.spellings[0].into(), own.spellings[1].into());
        session.warn(Warning::Respelt { variant, answer });
    }
    let once = counted.iter().filter(|own| own.count == 1).count();
    if 4 * once > all.len() {
        session.warn(Warning::FreeForm { once, all: all.len() });
    }
    let new =
        counted.iter().map(|own| own.spellings[0]).filter(|own| !known.contains(&names::key(own)));
    answers.extend(new.map(String::from));
    answers
}

pub(super) fn questions(corpus: &Corpus, all: &[usize], base: Option<&Settings>) -> Vec<String> {
    let mut counts = IndexMap::<_, (&str, usize)>::new();
    let asked = all.iter().map(|&place| corpus.text(corpus.questions[place].text));
    let known = base.iter().flat_map(|base| &base.questions).map(|own| (own.as_str(), 2));
    for (text, times) in known.chain(asked.map(|text| (text, 1))) {
        counts.entry(question_key(text)).or_insert((text, 0)).1 += times;
    }
    let once = counts.values().filter(|own| own.1 == 1).count();
    let is_open = base.is_some_and(|base| base.questions.is_empty())
        || counts.len() > MOST_KNOWN_QUESTIONS
        || 20 * once > all.len();
    counts.into_values().filter(|_| !is_open).map(|own| own.0.into()).collect()
}
