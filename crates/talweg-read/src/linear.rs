//! Multinomial logistic regression on words and pairs of words. With little data or little time it beats the
//! networks, and with more it still adds to them.
//!
//! How features are named and weighed is part of the stored format.

use foldhash::HashMap;
use talweg_kernels::Cpu;
use talweg_nn::file::{FileError, ModelFile, ModelWriter};

use crate::batch::Batch;
use crate::corpus::Corpus;
use crate::encoded::Encoded;

/// The kind of a feature, or a word that it is joined with, in the high half. A word in the low half.
pub(crate) type Key = u64;
/// Rows of the weights, each with its feature's value.
pub(crate) type Vector = Vec<(u32, f32)>;

const WORD: u32 = 1;
const STEM: u32 = 2;
const QUESTION: u32 = 3;
const QUESTION_WORD: u32 = 4;
/// The lengths to which the groups of a document's and of a question's features are scaled.
const OF_DOCUMENT: [f32; 2] = [1.0, 0.7];
const OF_QUESTION: [f32; 2] = [0.5, 0.7];

#[derive(Clone, Default)]
pub(crate) struct Linear {
    pub keys: Vec<Key>,
    /// For each key, what its frequency is multiplied by.
    pub importances: Vec<f32>,
    /// `[keys, answers]`
    pub weights: Vec<f32>,
    rows: HashMap<Key, u32>,
}

fn key(high: u32, low: u32) -> Key {
    u64::from(high) << 32 | u64::from(low)
}

/// Its words and their stems, and its pairs of words.
pub(crate) fn document_keys<'a>(
    data: &Encoded,
    sentences: impl Iterator<Item = &'a [u32]>,
) -> [Vec<Key>; 2] {
    let (mut singles, mut pairs) = (Vec::new(), Vec::new());
    let hash = |word: u32| data.token(word).hash;
    for words in sentences {
        for &word in words.iter().filter(|&&word| word != Corpus::MASK) {
            singles.extend([key(WORD, hash(word)), key(STEM, data.stems[word as usize])]);
        }
        pairs.extend(words.windows(2).map(|pair| key(hash(pair[0]), hash(pair[1]))));
    }
    [singles, pairs]
}

/// The question and its words, and the question with each word among the document's `singles`.
pub(crate) fn question_keys(data: &Encoded, question: &[u32], singles: &[Key]) -> [Vec<Key>; 2] {
    let words = question.iter().map(|&word| data.token(word)).filter(|token| token.is_word());
    let whole =
        words.clone().fold(0, |all, token| crc32fast::hash(&u32::to_le_bytes(all ^ token.hash)));
    // The first is the bias.
    let own = [key(QUESTION, 1), key(QUESTION, whole)]
        .into_iter()
        .chain(words.map(|token| key(QUESTION_WORD, token.hash)));
    let is_joined =
        |single: &&Key| data.settings.questions.len() != 1 && **single >> 32 == u64::from(WORD);
    [
        own.collect(),
        singles.iter().filter(is_joined).map(|&single| key(whole, single as u32)).collect(),
    ]
}

impl Linear {
    /// A new one starts with no weight.
    pub fn add_feature(&mut self, key: Key, importance: f32, answers: usize) {
        self.rows.entry(key).or_insert_with(|| {
            self.keys.push(key);
            self.importances.push(importance);
            self.weights.resize(self.keys.len() * answers, 0.0);
            self.keys.len() as u32 - 1
        });
    }

    pub fn row(&self, key: Key) -> Option<usize> {
        self.rows.get(&key).map(|&row| row as usize)
    }

    pub fn document_vector(&self, keys: &[Vec<Key>; 2]) -> Vector {
        keys.iter().zip(OF_DOCUMENT).flat_map(|(keys, length)| self.group(keys, length)).collect()
    }

    pub fn question_vector(&self, keys: &[Vec<Key>; 2]) -> Vector {
        keys.iter().zip(OF_QUESTION).flat_map(|(keys, length)| self.group(keys, length)).collect()
    }

    fn group(&self, keys: &[Key], length: f32) -> Vector {
        let mut rows: Vec<_> = keys.iter().filter_map(|key| self.rows.get(key).copied()).collect();
        rows.sort_unstable();
        let weighed = |same: &[u32]| {
            (same[0], (1.0 + (same.len() as f32).ln()) * self.importances[same[0] as usize])
        };
        let mut vector: Vector = rows.chunk_by(|a, b| a == b).map(weighed).collect();
        let norm = vector.iter().map(|own| own.1 * own.1).sum::<f32>().sqrt().max(1e-9);
        vector.iter_mut().for_each(|own| own.1 *= length / norm);
        vector
    }

    /// For each query, the log probability of each answer.
    pub fn log_probabilities(&self, cpu: Cpu, batch: &Batch) -> Vec<Vec<f32>> {
        let (data, answers) = (batch.data, batch.data.settings.answers.len());
        let of_document = |sentences: &Vec<usize>| {
            let keys = document_keys(data, sentences.iter().map(|&at| &batch.sentences[at][..]));
            (add_rows(vec![0.0; answers], &self.weights, &self.document_vector(&keys)), keys)
        };
        let documents: Vec<_> = batch.documents.iter().map(of_document).collect();
        let of_query = |query: usize| {
            let (logits, [singles, _]) = &documents[batch.document_of[query]];
            let vector = self.question_vector(&question_keys(data, batch.question(query), singles));
            log_softmax(cpu, add_rows(logits.clone(), &self.weights, &vector))
        };
        (0..batch.queries.len()).map(of_query).collect()
    }

    pub fn write<'a>(&'a self, writer: &mut ModelWriter<'a>) {
        let rows = self.keys.len();
        writer.table("linear.keys", &self.keys);
        writer.floats("linear.importances", &[rows], &self.importances);
        writer.floats("linear.weights", &[rows, self.weights.len() / rows], &self.weights);
    }

    pub fn read(file: &ModelFile, answers: usize) -> Result<Self, FileError> {
        let keys = file.table::<Key>("linear.keys")?.to_vec();
        Ok(Self {
            importances: file.floats("linear.importances", &[keys.len()])?.to_vec(),
            weights: file.floats("linear.weights", &[keys.len(), answers])?.to_vec(),
            rows: keys.iter().copied().zip(0..).collect(),
            keys,
        })
    }
}

/// `logits` plus the product of a `vector` and the `weights`.
pub(crate) fn add_rows(mut logits: Vec<f32>, weights: &[f32], vector: &[(u32, f32)]) -> Vec<f32> {
    let width = logits.len();
    for &(row, value) in vector {
        logits
            .iter_mut()
            .zip(&weights[row as usize * width..][..width])
            .for_each(|(sum, weight)| *sum += value * weight);
    }
    logits
}

pub(crate) fn log_softmax(cpu: Cpu, mut logits: Vec<f32>) -> Vec<f32> {
    cpu.softmax(&mut logits, 0);
    logs(&logits)
}

/// No one model can rule an answer out.
pub(crate) fn logs(probabilities: &[f32]) -> Vec<f32> {
    probabilities.iter().map(|own| own.max(1e-12).ln()).collect()
}
