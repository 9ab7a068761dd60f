//! Questions in memory. Each word, sentence and document is kept once, however many share it.

use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};
use talweg_text::TextError;
use talweg_text::words::{folded, words};

use crate::{Architecture, Item};

/// For a question, or a candidate. In words and punctuation marks.
const LONGEST_QUESTION: usize = 1_000;
const MOST_CANDIDATES: usize = 1_000;
/// The word that stands for the gap in a cloze question. A run of underscores becomes it.
pub(crate) const GAP: &str = "XXXXX";

pub(crate) struct Corpus {
    /// Words are places in this.
    pub spellings: IndexSet<String, RandomState>,
    /// Sentences, questions and answers, each with its words.
    texts: IndexMap<String, Box<[u32]>, RandomState>,
    /// Places in `texts`.
    documents: IndexSet<Box<[u32]>, RandomState>,
    pub questions: Vec<Question>,
}

#[derive(Clone, Hash)]
pub(crate) struct Question {
    pub document: u32,
    pub text: u32,
    pub candidates: Vec<u32>,
    pub answer: Option<u32>,
    /// The name of its document.
    pub doc: Option<String>,
}

impl Default for Corpus {
    fn default() -> Self {
        // No word is empty or a space.
        let spellings = ["", " "].map(String::from).into_iter().collect();
        let (texts, documents, questions) = Default::default();
        Self { spellings, texts, documents, questions }
    }
}

impl Corpus {
    /// The one word of a text that has none.
    pub const NOTHING: u32 = 0;
    pub const MASK: u32 = 1;

    pub fn text(&self, id: u32) -> &str {
        self.texts.get_index(id as usize).map_or("", |own| own.0)
    }

    pub fn words(&self, text: u32) -> &[u32] {
        &self.texts[text as usize]
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.texts.keys().map(String::as_str)
    }

    /// There is at least one.
    pub fn sentences(&self, document: u32) -> &[u32] {
        &self.documents[document as usize]
    }

    pub fn document_words(&self, document: u32) -> impl Iterator<Item = u32> {
        self.sentences(document).iter().flat_map(|&sentence| self.words(sentence)).copied()
    }

    pub fn length(&self, document: u32) -> usize {
        self.sentences(document).iter().map(|&sentence| self.words(sentence).len()).sum()
    }

    /// Adds nothing to the questions if the item is past a limit of `arch`.
    pub fn push(
        &mut self,
        item: &Item,
        answer: Option<&str>,
        arch: Architecture,
    ) -> Result<(), TextError> {
        let (mut sentences, mut room) = (Vec::new(), arch.longest_document());
        let nothing = item.document.is_empty().then_some("");
        for sentence in item.document.iter().map(String::as_str).chain(nothing) {
            let id = self.add(sentence, room).ok_or_else(|| {
                item.malformed(format!(
                    "the document has more than {} words and punctuation marks, which is the limit of --arch {arch}. Cut it into parts",
                    arch.longest_document()
                ))
            })?;
            room -= self.words(id).len();
            sentences.push(id);
        }
        if item.candidates.len() > MOST_CANDIDATES {
            return Err(item.malformed(format!("there are over {MOST_CANDIDATES} candidates")));
        }
        let mut add = |what: &str, text: &str| {
            self.add(text, LONGEST_QUESTION).ok_or_else(|| {
                item.malformed(format!(
                    "{what} has more than {LONGEST_QUESTION} words and punctuation marks, which is the limit"
                ))
            })
        };
        let candidates = item.candidates.iter().map(|own| add("a candidate", own));
        let question = Question {
            candidates: candidates.collect::<Result<_, _>>()?,
            text: add("the question", &item.question)?,
            answer: answer.map(|own| add("the answer", own)).transpose()?,
            document: self.documents.insert_full(sentences.into()).0 as u32,
            doc: item.doc.as_deref().map(talweg_text::names::key),
        };
        self.questions.push(question);
        Ok(())
    }

    /// `None` if it has more than the `most` words.
    fn add(&mut self, text: &str, most: usize) -> Option<u32> {
        if let Some((id, _, own)) = self.texts.get_full(text) {
            return (own.len() <= most).then_some(id as u32);
        }
        let mut own = Vec::new();
        for word in words(text).take(most + 1).map(|span| &text[span]) {
            let word = if word.bytes().all(|byte| byte == b'_') { GAP } else { word };
            let known = self.spellings.get_index_of(word);
            own.push(known.unwrap_or_else(|| self.spellings.insert_full(word.into()).0) as u32);
        }
        own.extend(own.is_empty().then_some(Self::NOTHING));
        (own.len() <= most).then(|| self.texts.insert_full(text.into(), own.into()).0 as u32)
    }
}

/// What the ways to type a question have in common.
pub(crate) fn question_key(question: &str) -> String {
    let all = words(question).map(|span| folded(&question[span]));
    all.filter(|word| word.contains(char::is_alphanumeric)).collect::<Vec<_>>().join(" ")
}
