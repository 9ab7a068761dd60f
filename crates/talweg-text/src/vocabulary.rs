//! Words and their ids.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

pub const START_MARK: &str = "<s>";
pub const END_MARK: &str = "</s>";
pub const UNKNOWN_WORD: &str = "<unk>";

/// Numbers words in the order they are added, after the end mark and the unknown word.
#[derive(Clone)]
pub struct Vocabulary {
    /// Each word followed by a newline: one allocation, and the stored form too.
    text: String,
    /// Where each word starts in `text`, and where the next one will.
    starts: Vec<usize>,
    ids: HashTable<u32>,
    hasher: RandomState,
}

impl Default for Vocabulary {
    fn default() -> Self {
        let mut vocabulary = Self {
            text: String::new(),
            starts: vec![0],
            ids: HashTable::new(),
            hasher: RandomState::default(),
        };
        vocabulary.add(END_MARK);
        vocabulary.add(UNKNOWN_WORD);
        vocabulary
    }
}

impl Vocabulary {
    pub const END: u32 = 0;
    pub const UNKNOWN: u32 = 1;
    /// The id of the first ordinary word.
    pub const FIRST_WORD: u32 = 2;

    /// The number of ids, the end mark and the unknown word included.
    pub fn size(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn word(&self, id: u32) -> &str {
        &self.text[self.starts[id as usize]..self.starts[id as usize + 1] - 1]
    }

    /// In the order of their ids.
    pub fn words(&self) -> impl Iterator<Item = &str> + Clone {
        self.text.split_terminator('\n')
    }

    #[inline]
    pub fn id(&self, word: &str) -> Option<u32> {
        let is_word = |&id: &u32| bytes_at(&self.text, &self.starts, id) == word.as_bytes();
        self.ids.find(self.hasher.hash_one(word.as_bytes()), is_word).copied()
    }

    /// The id of `word`, which is added if new. It must hold no newline.
    pub fn add(&mut self, word: &str) -> u32 {
        if let Some(id) = self.id(word) {
            return id;
        }
        let id = self.size() as u32;
        self.text.push_str(word);
        self.text.push('\n');
        self.starts.push(self.text.len());
        let hash = |&id: &u32| self.hasher.hash_one(bytes_at(&self.text, &self.starts, id));
        self.ids.insert_unique(hash(&id), id, hash);
        id
    }

    /// The stored form: UTF-8, each word followed by a newline, in the order of their ids.
    pub fn as_bytes(&self) -> &[u8] {
        self.text.as_bytes()
    }

    /// Reads the stored form. `None` if these bytes are not one.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let mut vocabulary = Self::default();
        for word in str::from_utf8(bytes).ok()?.split_terminator('\n') {
            vocabulary.add(word);
        }
        (vocabulary.as_bytes() == bytes).then_some(vocabulary)
    }
}

/// As bytes, which spares the hot path the checks that slicing a string makes.
#[inline]
fn bytes_at<'a>(text: &'a str, starts: &[usize], id: u32) -> &'a [u8] {
    &text.as_bytes()[starts[id as usize]..starts[id as usize + 1] - 1]
}
