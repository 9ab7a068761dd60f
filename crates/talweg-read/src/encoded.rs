//! A corpus as one model sees it: the tokens of its words, and what each question chooses from.

use foldhash::HashMap;
use talweg_pretrained::{Pieces, TextEncoder};
use talweg_text::words::{Case, Token, folded, tokens, words};
use talweg_text::{Vocabulary, names};

use crate::corpus::{Corpus, GAP, Question};
use crate::{Reader, Settings};

/// An answer that can be given.
pub(crate) struct Choice<'a> {
    pub text: &'a str,
    pub tokens: Vec<Token>,
    pub pieces: Pieces,
    /// Its place in the model's answers.
    pub known: Option<usize>,
    /// Of its first word.
    stem: u32,
}

pub(crate) struct Encoded<'a> {
    pub corpus: &'a Corpus,
    pub settings: &'a Settings,
    /// For each word.
    pub tokens: Vec<Token>,
    pub stems: Vec<u32>,
    pub encoder: Option<&'a TextEncoder>,
    /// For each text, if there is an encoder.
    pieces: Vec<Pieces>,
    pub choices: Vec<Choice<'a>>,
    /// For each word, the choices that start with it.
    pub starting: Vec<Vec<u32>>,
    /// The choices of each cloze question, or else one list for all.
    lists: Vec<Vec<u32>>,
    /// The place in the model's answers of each text that is one.
    known: HashMap<u32, usize>,
    /// The hash of its word.
    gap: u32,
}

/// The hash of a word's first five letters, which its forms mostly share. It is part of the stored format.
fn stem(word: &str) -> u32 {
    crc32fast::hash(folded(word).chars().take(5).collect::<String>().as_bytes())
}

impl<'a> Encoded<'a> {
    pub fn new(model: &'a Reader, corpus: &'a Corpus) -> Self {
        let (settings, vocabulary) = (&model.settings, &model.vocabulary);
        let encoder = model.encoder.as_deref();
        let cut = |text: &str| encoder.map(|own| own.cut(text)).unwrap_or_default();
        let pieces = corpus.texts().map_while(|text| Some(encoder?.cut(text))).collect();
        let token = |word: &str| Token::new(vocabulary, word, false);
        let mut all: Vec<_> = corpus.spellings.iter().map(|word| token(word)).collect();
        all[Corpus::NOTHING as usize] = Token::NOTHING;
        all[Corpus::MASK as usize] =
            Token { id: Vocabulary::UNKNOWN, hash: 1, case: Case::None, ..Token::NOTHING };

        let mut named = indexmap::IndexSet::<u32>::new();
        for question in &corpus.questions {
            named.extend(question.candidates.iter().chain(&question.answer));
        }
        let place = |&id: &u32| Some((id, model.answer_place(corpus.text(id))?));
        let known: HashMap<_, _> = named.iter().filter_map(place).collect();
        let choice = |text, known| {
            let mut own = tokens(vocabulary, text);
            own.extend(own.is_empty().then_some(Token::NOTHING));
            Choice {
                text,
                tokens: own,
                pieces: cut(text),
                known,
                stem: words(text).next().map_or(0, |span| stem(&text[span])),
            }
        };
        let (choices, lists): (Vec<_>, _) = if settings.is_cloze {
            let list = |question: &Question| {
                let places = question.candidates.iter().filter_map(|id| named.get_index_of(id));
                places.map(|place| place as u32).collect()
            };
            let choices = named.iter().map(|id| choice(corpus.text(*id), known.get(id).copied()));
            (choices.collect(), corpus.questions.iter().map(list).collect())
        } else {
            let answers = settings.answers.iter().enumerate();
            let choices = answers.map(|(place, text)| choice(text, Some(place)));
            (choices.collect(), vec![(0..settings.answers.len() as u32).collect()])
        };

        let mut by_hash = HashMap::<u32, Vec<u32>>::default();
        for (own, index) in choices.iter().zip(0..) {
            by_hash.entry(own.tokens[0].hash).or_default().push(index);
        }
        let starting =
            all.iter().map(|own| by_hash.get(&own.hash).cloned().unwrap_or_default()).collect();
        let (tokens, gap) = (all, token(GAP).hash);
        let stems = corpus.spellings.iter().map(|word| stem(word)).collect();
        Self {
            corpus,
            settings,
            tokens,
            stems,
            encoder,
            pieces,
            choices,
            starting,
            lists,
            known,
            gap,
        }
    }

    pub fn token(&self, word: u32) -> &Token {
        &self.tokens[word as usize]
    }

    pub fn pieces(&self, text: u32) -> &Pieces {
        self.pieces.get(text as usize).unwrap_or(Pieces::NOTHING)
    }

    /// What the networks score for a question, as places in [`Encoded::choices`].
    pub fn list(&self, question: usize) -> &[u32] {
        &self.lists[if self.settings.is_cloze { question } else { 0 }]
    }

    pub fn choice(&self, question: usize, place: usize) -> &Choice<'a> {
        &self.choices[self.list(question)[place] as usize]
    }

    /// The places in its list to which a question narrows a model with fixed answers, if it does.
    pub fn narrowed(&self, question: usize) -> Option<Vec<usize>> {
        let candidates = &self.corpus.questions[question].candidates;
        (!self.settings.is_cloze && !candidates.is_empty())
            .then(|| candidates.iter().filter_map(|id| self.known.get(id).copied()).collect())
    }

    /// The place of the true answer in the question's list, if it can be given.
    pub fn truth(&self, question: usize) -> Option<usize> {
        let (corpus, own) = (self.corpus, &self.corpus.questions[question]);
        let answer = own.answer?;
        if !self.settings.is_cloze {
            let place = self.known.get(&answer).copied();
            return place
                .filter(|place| self.narrowed(question).is_none_or(|own| own.contains(place)));
        }
        own.candidates.iter().position(|&id| id == answer).or_else(|| {
            let key = names::key(corpus.text(answer));
            own.candidates.iter().position(|&id| names::key(corpus.text(id)) == key)
        })
    }

    /// Whether a question's document has the first word of the choice at this `place`, in any form.
    pub fn is_named(&self, question: usize, place: usize) -> bool {
        let mut words = self.corpus.document_words(self.corpus.questions[question].document);
        words.any(|word| self.stems[word as usize] == self.choice(question, place).stem)
    }

    /// Where the words of a question have their gap.
    pub fn gap(&self, words: &[u32]) -> Option<usize> {
        words.iter().position(|&word| self.token(word).hash == self.gap)
    }

    /// The places in a question's document that can be masked: all but the punctuation.
    pub fn maskable(&self, question: usize) -> Vec<u32> {
        let words = self.corpus.document_words(self.corpus.questions[question].document).zip(0..);
        words.filter(|own| self.token(own.0).is_word()).map(|own| own.1).collect()
    }
}
