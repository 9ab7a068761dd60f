//! Reading the training and dev questions.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use talweg_nn::graph::StartingWords;
use talweg_session::Session;
use talweg_text::words::folded;
use talweg_text::{Faults, Input, TextError, names};
use talweg_train::folds::{folds, hold_out};

use super::{TrainOptions, label_set};
use crate::corpus::{Corpus, Question};
use crate::settings::MOST_ANSWERS;
use crate::{Architecture, Questions, ReadError, Result, Settings, Warning};

const LEAST_QUESTIONS: usize = 10;
const FEW_QUESTIONS: usize = 300;
/// A tenth is held out, or less where that would be more than this.
const MOST_HELD_OUT: usize = 10_000;
/// The most questions on one document that are learnt together.
const LARGEST_BUNDLE: usize = 8;

pub(super) struct Data {
    pub corpus: Corpus,
    /// Places in the corpus's questions.
    pub train: Vec<usize>,
    pub dev: Vec<usize>,
    /// Whether it was cut from the training data.
    pub is_dev_held_out: bool,
}

/// What a question shares with the others on its document.
fn group(question: &Question) -> Cow<'_, str> {
    question.doc.as_deref().map_or_else(|| format!("\n{}", question.document).into(), Cow::from)
}

impl Data {
    /// The settings hold only the answers, the questions and whether they are cloze ones. `base` is
    /// the model to fine-tune.
    pub fn read(
        options: &TrainOptions,
        base: Option<&Settings>,
        faults: &mut Faults,
        session: &Session,
    ) -> Result<(Self, Settings)> {
        let (mut corpus, mut is_cloze) = (Corpus::default(), base.map(|base| base.is_cloze));
        let mut unanswered = 0;
        let mut read = |data: &[Input], least| {
            let input = Questions::of(data, &options.input);
            let start = corpus.questions.len();
            unanswered += input.each_answered(faults, |item, answer| {
                let is_cloze = *is_cloze.get_or_insert(!item.candidates.is_empty());
                check_candidates(item, answer, is_cloze)?;
                corpus.push(item, Some(answer), options.arch(base))
            })?;
            let first_texts = corpus.questions[start..].iter().map(|own| {
                let mut texts = corpus.sentences(own.document).iter().map(|&id| corpus.text(id));
                texts.find(|text| !text.trim().is_empty()).unwrap_or_default()
            });
            let (name, found) = (input.name(), corpus.questions.len() - start);
            TextError::check_not_blank(&name, options.input.document_names()[0], first_texts)?;
            if found < least {
                return Err(ReadError::TooFew { name, found, least });
            }
            Ok((Vec::from_iter(start..start + found), name))
        };
        let (all, name) = read(&options.data, LEAST_QUESTIONS)?;
        let dev = options.dev.as_ref().map(|own| read(std::slice::from_ref(own), 1)).transpose()?;

        let is_cloze = is_cloze.unwrap_or_default();
        let settings = Settings {
            answers: match is_cloze {
                true => label_set::candidates(&corpus, &all, base),
                false => label_set::answers(&corpus, &all, base, session),
            },
            questions: label_set::questions(&corpus, &all, base),
            is_cloze,
            ..Settings::default()
        };
        let found = settings.answers.len();
        if !is_cloze && !(2..=MOST_ANSWERS).contains(&found) {
            return Err(ReadError::Answers { name, found, most: MOST_ANSWERS });
        }
        let (train, dev) = dev
            .map_or_else(|| split(&corpus, &all, options.run.seed()), |dev| (all.clone(), dev.0));
        let data = Self { corpus, train, dev, is_dev_held_out: options.dev.is_none() };
        let unanswered = (unanswered > 0).then_some(Warning::Unanswered(unanswered));
        let few = (all.len() < FEW_QUESTIONS && base.is_none())
            .then_some(Warning::FewQuestions(all.len()));
        [unanswered, few, data.overlap()].into_iter().flatten().for_each(|own| session.warn(own));
        Ok((data, settings))
    }

    fn questions<'a>(&'a self, places: &'a [usize]) -> impl Iterator<Item = &'a Question> {
        places.iter().map(|&place| &self.corpus.questions[place])
    }

    /// Short documents may well be the same by chance, so a few do not count.
    fn overlap(&self) -> Option<Warning> {
        let seen: HashSet<_> =
            self.questions(&self.train).map(|own| (own.document, &own.doc)).collect();
        let shared =
            self.questions(&self.dev).filter(|own| seen.contains(&(own.document, &own.doc)));
        let (shared, all) = (shared.count(), self.dev.len());
        (20 * shared > all).then_some(Warning::Overlap { shared, all })
    }

    /// All the questions, split this many times into those to learn from and those to measure on.
    pub fn folds(&self, count: usize, seed: u64) -> Vec<(Vec<usize>, Vec<usize>)> {
        let all = [&self.train[..], &self.dev].concat();
        let groups: Vec<_> = self.questions(&all).map(group).collect();
        let folds = folds(groups.iter().map(|own| Some(&**own)), count, seed);
        let part = |fold: usize, is_held: bool| {
            all.iter()
                .zip(&folds)
                .filter(|own| (*own.1 == fold) == is_held)
                .map(|own| *own.0)
                .collect()
        };
        (0..count).map(|fold| (part(fold, false), part(fold, true))).collect()
    }

    /// In the different training documents.
    pub fn words(&self) -> usize {
        let documents: HashSet<_> = self.questions(&self.train).map(|own| own.document).collect();
        documents.into_iter().map(|document| self.corpus.length(document)).sum()
    }

    /// The training questions, those of a document together.
    pub fn bundles(&self) -> Vec<Vec<usize>> {
        let mut groups = IndexMap::<_, Vec<_>>::new();
        for (&place, question) in self.train.iter().zip(self.questions(&self.train)) {
            groups.entry(group(question)).or_default().push(place);
        }
        // There must be enough of them for a round to hold some back.
        let largest = LARGEST_BUNDLE.min(self.train.len().div_ceil(8));
        groups.values().flat_map(|own| own.chunks(largest)).map(Vec::from).collect()
    }

    pub fn starting_words(
        &self,
        options: &TrainOptions,
        settings: &Settings,
    ) -> Result<StartingWords> {
        if settings.arch == Architecture::Logistic {
            return Ok(StartingWords::default());
        }
        let (corpus, mut seen, mut groups) = (&self.corpus, HashSet::default(), HashMap::default());
        let plain: Vec<_> = corpus.spellings.iter().map(|word| folded(word)).collect();
        let texts = self.questions(&self.train).map(|own| {
            let sentences = corpus.sentences(own.document).iter().copied();
            // A sentence counts once for a document's questions, and again in each other document.
            let next = groups.len();
            let group = *groups.entry(group(own)).or_insert(next);
            let new: Vec<_> = sentences.filter(|&text| seen.insert((group, text))).collect();
            let words = new.into_iter().chain([own.text]).flat_map(|text| corpus.words(text));
            words
                .filter(|&&word| word != Corpus::NOTHING)
                .map(|&word| plain[word as usize].as_str())
        });
        Ok(StartingWords::new(texts, options.vectors.as_ref(), settings.networks)?)
    }

    /// On the dev data, of the answer that training had most often for that question, or else for
    /// any. A cloze question gets the candidate that was most often an answer.
    pub fn constant_accuracy(&self) -> f64 {
        let mut counts = HashMap::<Option<u32>, IndexMap<u32, usize>>::default();
        for own in self.questions(&self.train) {
            for (key, answer) in [Some(own.text), None].into_iter().zip(own.answer.iter().cycle()) {
                *counts.entry(key).or_default().entry(*answer).or_default() += 1;
            }
        }
        let guess = |own: &Question| {
            let counts = counts.get(&Some(own.text)).unwrap_or(&counts[&None]);
            let choices = match own.candidates.is_empty() {
                true => counts.keys().collect(),
                false => Vec::from_iter(&own.candidates),
            };
            choices.into_iter().max_by_key(|&choice| counts.get(choice)).copied()
        };
        self.questions(&self.dev).filter(|own| guess(own) == own.answer).count() as f64
            / self.dev.len() as f64
    }
}

fn check_candidates(item: &crate::Item, answer: &str, is_cloze: bool) -> Result<(), TextError> {
    Err(item.malformed(match item.candidates.len() {
        0 if !is_cloze => return Ok(()),
        0 => "this question has no candidates, and the model's others have. Give all of them candidates, or none".into(),
        _ if !is_cloze => "this question has candidates, and the model's others have none. Give all of them candidates, or none".into(),
        1 => "there is only one candidate. Give a list, or put | between them".into(),
        _ if names::position(&item.candidates, answer).is_some() => return Ok(()),
        _ => format!("the answer {answer:?} is not among the candidates. Add it there, or leave such questions out with --on-error skip"),
    }))
}

fn split(corpus: &Corpus, all: &[usize], seed: u64) -> (Vec<usize>, Vec<usize>) {
    let named = all.iter().map(|&place| (place, group(&corpus.questions[place]))).collect();
    let folds = all.len().div_ceil(MOST_HELD_OUT).max(10);
    let (train, dev) = hold_out(named, |own: &(usize, Cow<str>)| Some(&own.1), folds, seed);
    [train, dev].map(|part| part.into_iter().map(|own| own.0).collect()).into()
}
