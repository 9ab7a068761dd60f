//! Words and their ids.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

pub const START_MARK: &str = "<s>";
pub const END_MARK: &str = "</s>";
pub const UNKNOWN_WORD: &str = "<unk>";

/// A word's length and some of its bytes: all of them for most words, which are then found without
/// a look at the text.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(Rust, packed(4))]
struct Key(u64, u32);

impl Key {
    const MOST_WHOLE_BYTES: usize = 11;

    /// Reads that overlap cover any length without a loop.
    #[inline]
    fn of(word: &[u8]) -> Self {
        let length = word.len().min(u8::MAX.into()) as u32;
        let Some((&start, &end)) = word.first_chunk().zip(word.last_chunk()) else {
            let byte = |at: usize| word.get(at).map_or(0, |&byte| u64::from(byte));
            return Self(byte(0) | byte(1) << 8 | byte(2) << 16, length);
        };
        let [start, end] = [start, end].map(u32::from_le_bytes);
        match word.first_chunk() {
            Some(&eight) => Self(u64::from_le_bytes(eight), end & !0xff | length),
            None => Self(u64::from(start) | u64::from(end) << 32, length),
        }
    }

    #[inline]
    fn hash_of(self, word: &[u8], hasher: &RandomState) -> u64 {
        if word.len() > Self::MOST_WHOLE_BYTES {
            hasher.hash_one(word)
        } else {
            hasher.hash_one(self)
        }
    }
}

/// Numbers words in the order they are added, after the end-of-sentence token and the unknown word.
#[derive(Clone)]
pub struct Vocabulary {
    /// Each word followed by a newline: one allocation, and the stored form too.
    text: String,
    /// Where each word starts in `text`, and where the next one will.
    starts: Vec<usize>,
    ids: HashTable<(Key, u32)>,
    hasher: RandomState,
}

impl Default for Vocabulary {
    fn default() -> Self {
        Self::with_room(0)
    }
}

impl Vocabulary {
    pub const END: u32 = 0;
    pub const UNKNOWN: u32 = 1;
    /// The id of the first ordinary word.
    pub const FIRST_WORD: u32 = 2;

    fn with_room(words: usize) -> Self {
        let mut vocabulary = Self {
            text: String::new(),
            starts: vec![0],
            ids: HashTable::with_capacity(words),
            hasher: RandomState::default(),
        };
        vocabulary.add(END_MARK);
        vocabulary.add(UNKNOWN_WORD);
        vocabulary
    }

    /// The number of ids, the end-of-sentence token and the unknown word included.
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
        let (word, key) = (word.as_bytes(), Key::of(word.as_bytes()));
        let is_word = |&(found, id): &(Key, u32)| {
            found == key
                && (word.len() <= Key::MOST_WHOLE_BYTES
                    || bytes_at(&self.text, &self.starts, id) == word)
        };
        self.ids.find(key.hash_of(word, &self.hasher), is_word).map(|entry| entry.1)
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
        let hash = |&(key, id): &(Key, u32)| {
            key.hash_of(bytes_at(&self.text, &self.starts, id), &self.hasher)
        };
        let entry = (Key::of(word.as_bytes()), id);
        self.ids.insert_unique(hash(&entry), entry, hash);
        id
    }

    /// The stored form: UTF-8, each word followed by a newline, in the order of their ids.
    pub fn as_bytes(&self) -> &[u8] {
        self.text.as_bytes()
    }

    /// Reads the stored form. `None` if these bytes are not one.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let words = str::from_utf8(bytes).ok()?.split_terminator('\n');
        let mut vocabulary = Self::with_room(words.clone().filter(|word| !word.is_empty()).count());
        for word in words {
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
