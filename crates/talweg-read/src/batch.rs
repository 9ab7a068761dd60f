//! Questions that go through a network together. What they share is listed once, so a document is
//! encoded once for all its questions, and a mask costs one more sentence.

use std::borrow::Cow;
use std::ops::Range;

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use talweg_nn::graph::spans;
use talweg_pretrained::Pieces;

use crate::corpus::Corpus;
use crate::encoded::Encoded;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Query {
    pub question: usize,
    /// The place in the document of a word that is hidden.
    pub mask: Option<u32>,
    /// How many words after it are hidden too.
    #[serde(skip)]
    pub further: u32,
}

impl Query {
    /// The places that are hidden.
    fn hidden(&self) -> Range<u32> {
        self.mask.map_or(0..0, |first| first..first + self.further + 1)
    }

    pub fn clean(question: usize) -> Self {
        Self { question, mask: None, further: 0 }
    }

    pub fn masked(question: usize, place: u32) -> Self {
        Self { question, mask: Some(place), further: 0 }
    }
}

/// A place where a document has one of a query's choices.
pub(crate) struct Mention {
    pub query: usize,
    /// Among the choices of all the queries, laid one after another.
    pub slot: usize,
    pub choice: usize,
    /// In the document.
    pub sentence: usize,
    /// In that sentence.
    pub words: Range<usize>,
}

/// A sentence or a question, for a table of words and for an encoder.
#[derive(Clone, Copy)]
pub(crate) struct Text<'a> {
    pub words: &'a [u32],
    pub pieces: &'a Pieces,
}

impl Text<'_> {
    pub const NOTHING: Self = Self { words: &[Corpus::NOTHING], pieces: Pieces::NOTHING };
}

pub(crate) struct Batch<'a> {
    pub data: &'a Encoded<'a>,
    pub queries: &'a [Query],
    pub wants_attention: bool,
    pub sentences: Vec<Cow<'a, [u32]>>,
    /// Places in `sentences`.
    pub documents: Vec<Vec<usize>>,
    pub questions: Vec<&'a [u32]>,
    /// Of the sentences, and then of the questions.
    pub pieces: Vec<Cow<'a, Pieces>>,
    /// For each query.
    pub document_of: Vec<usize>,
    pub question_of: Vec<usize>,
}

impl<'a> Batch<'a> {
    pub fn new(data: &'a Encoded<'a>, queries: &'a [Query]) -> Self {
        let corpus = data.corpus;
        let mut sentences = IndexSet::<(u32, Range<u32>), RandomState>::default();
        let mut documents = IndexSet::<_, RandomState>::default();
        let mut questions = IndexSet::<_, RandomState>::default();
        let (document_of, question_of) = (queries.iter())
            .map(|query| {
                let own = &corpus.questions[query.question];
                let document = documents.insert_full((own.document, query.hidden())).0;
                (document, questions.insert_full(own.text).0)
            })
            .unzip();
        let places = |(document, hidden): &(u32, Range<u32>)| {
            let mut start = 0;
            let place = |&text: &u32| {
                let end = start + corpus.words(text).len() as u32;
                let [from, to] =
                    [hidden.start, hidden.end].map(|own| own.clamp(start, end) - start);
                start = end;
                sentences.insert_full((text, if from < to { from..to } else { 0..0 })).0
            };
            corpus.sentences(*document).iter().map(place).collect()
        };
        let documents = documents.iter().map(places).collect();
        let words = |(text, hidden): (u32, Range<u32>)| {
            let mut words = Cow::from(corpus.words(text));
            hidden.for_each(|place| words.to_mut()[place as usize] = Corpus::MASK);
            words
        };
        let pieces = |(text, hidden): (u32, Range<u32>)| {
            let own = Cow::Borrowed(data.pieces(text));
            let Some(encoder) = data.encoder else { return own };
            hidden.fold(own, |pieces, place| Cow::Owned(encoder.masked(&pieces, place as usize)))
        };
        let texts = sentences.iter().cloned().chain(questions.iter().map(|&text| (text, 0..0)));
        Self {
            pieces: texts.map(pieces).collect(),
            data,
            queries,
            wants_attention: false,
            sentences: sentences.into_iter().map(words).collect(),
            documents,
            questions: questions.iter().map(|&text| corpus.words(text)).collect(),
            document_of,
            question_of,
        }
    }

    /// Places in [`Batch::sentences`].
    pub fn document(&self, query: usize) -> &[usize] {
        &self.documents[self.document_of[query]]
    }

    pub fn question(&self, query: usize) -> &[u32] {
        self.questions[self.question_of[query]]
    }

    pub fn words_of(&self, document: &[usize]) -> impl Iterator<Item = u32> {
        document.iter().flat_map(|&sentence| self.sentences[sentence].iter().copied())
    }

    pub fn sentence_text(&self, at: usize) -> Text<'_> {
        Text { words: &self.sentences[at], pieces: &self.pieces[at] }
    }

    /// The sentences of each of [`Batch::documents`] in turn.
    pub fn document_texts(&self) -> impl Iterator<Item = Text<'_>> {
        self.documents.iter().flatten().map(|&at| self.sentence_text(at))
    }

    pub fn question_texts(&self) -> impl Iterator<Item = Text<'_>> {
        let all = self.questions.iter().zip(&self.pieces[self.sentences.len()..]);
        all.map(|(words, pieces)| Text { words, pieces })
    }

    pub fn sentence_lengths(&self) -> Vec<usize> {
        self.sentences.iter().map(|own| own.len()).collect()
    }

    /// In words, for each of [`Batch::documents`].
    pub fn document_lengths(&self) -> Vec<usize> {
        let length = |own: &Vec<usize>| own.iter().map(|&at| self.sentences[at].len()).sum();
        self.documents.iter().map(length).collect()
    }

    pub fn question_lengths(&self) -> Vec<usize> {
        self.questions.iter().map(|own| own.len()).collect()
    }

    /// For each query.
    pub fn sentence_counts(&self) -> Vec<usize> {
        self.document_of.iter().map(|&document| self.documents[document].len()).collect()
    }

    /// The choices of each query.
    pub fn lists(&self) -> impl Iterator<Item = &'a [u32]> {
        self.queries.iter().map(|query| self.data.list(query.question))
    }

    pub fn list_lengths(&self) -> Vec<usize> {
        self.lists().map(<[_]>::len).collect()
    }

    /// In the order of the queries.
    pub fn mentions(&self) -> Vec<Mention> {
        let data = self.data;
        let in_sentence = |words: &Cow<[u32]>| {
            let mut found = Vec::new();
            for (start, &word) in words.iter().enumerate() {
                for &choice in &data.starting[word as usize] {
                    let wanted = &data.choices[choice as usize].tokens;
                    let own = words[start..].iter().take(wanted.len());
                    if own.map(|&word| data.token(word).hash).eq(wanted.iter().map(|own| own.hash))
                    {
                        found.push((choice, start..start + wanted.len()));
                    }
                }
            }
            found
        };
        let (found, mut all): (Vec<_>, _) =
            (self.sentences.iter().map(in_sentence).collect(), vec![]);
        for (query, (list, slots)) in self.lists().zip(spans(&self.list_lengths())).enumerate() {
            for (sentence, &at) in self.document(query).iter().enumerate() {
                all.extend(found[at].iter().filter_map(|(choice, words)| {
                    let place = match data.settings.is_cloze {
                        true => list.iter().position(|own| own == choice)?,
                        false => *choice as usize,
                    };
                    let (slot, choice) = (slots.start + place, *choice as usize);
                    Some(Mention { query, slot, choice, sentence, words: words.clone() })
                }));
            }
        }
        all
    }
}
