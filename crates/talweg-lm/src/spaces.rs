//! A network's word vectors and classes, and what is near what (chapter 4 of Le's thesis).

use serde::Serialize;
use talweg_metrics::spearman;
use talweg_nn::projection::project;
use talweg_text::{Token, Vocabulary, WordPair, WordVectors};

use crate::lexicon::Lexicon;
use crate::neural::Neural;
use crate::{LanguageModel, LmError, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Space {
    /// Its embedding: what it says about the next word
    #[default]
    Context,
    /// Its rows of the output layer: after what it comes
    Prediction,
}

pub struct WordSpace<'a> {
    lexicon: &'a Lexicon,
    dimensions: usize,
    /// By ids. A shortlist model predicts only the first.
    values: Vec<f32>,
}

#[derive(Debug, Serialize)]
pub struct Agreement {
    pub pairs: usize,
    /// The pairs whose words both have a vector. The others are left out.
    pub covered: usize,
    pub coverage: f64,
    /// `None` if either side has no two different values.
    pub spearman: Option<f64>,
}

/// A node of the output tree.
#[derive(Default)]
pub struct WordClass<'a> {
    /// Those that it predicts itself, with their shares of the training text.
    pub words: Vec<(&'a str, f32)>,
    pub classes: Vec<WordClass<'a>>,
}

impl LanguageModel {
    pub fn space(&self, space: Space) -> Result<WordSpace<'_>> {
        let Neural { parameters, .. } = self.network().ok_or(LmError::NoVectors)?;
        let (dimensions, values) = match space {
            Space::Context => (parameters.network.embedding_dim(), parameters.embeddings.to_vec()),
            Space::Prediction => (parameters.network.output_dim(), parameters.prediction_vectors()),
        };
        Ok(WordSpace { lexicon: &self.lexicon, dimensions, values })
    }

    /// The root of a network's tree.
    pub fn classes(&self) -> Result<WordClass<'_>> {
        let tree = &self.network().ok_or(LmError::NoVectors)?.parameters.tree;
        let word = |id| (self.lexicon.vocabulary.word(id), self.lexicon.unigrams[id as usize]);
        // A node's number is below those of its classes.
        let mut nodes: Vec<_> = (0..tree.nodes()).map(|_| WordClass::default()).collect();
        for node in (0..tree.nodes()).rev() {
            let below = tree.edges(node).filter_map(|edge| tree.node_below(edge));
            let classes = below.map(|below| std::mem::take(&mut nodes[below])).collect();
            let words = tree.edges(node).filter_map(|edge| tree.word_below(edge)).map(word);
            nodes[node] = WordClass { words: words.collect(), classes };
        }
        Ok(nodes.swap_remove(0))
    }
}

impl<'a> WordSpace<'a> {
    /// The most frequent first. A piece with a space in it has no form in word2vec's files.
    pub fn vectors(&self) -> WordVectors {
        let words = self.lexicon.vocabulary.words().zip(self.values.chunks(self.dimensions));
        let words = words.filter(|(word, _)| !word.contains(|own: char| own.is_ascii_whitespace()));
        let (words, rows): (_, Vec<_>) = words.map(|(word, row)| (word.to_owned(), row)).unzip();
        WordVectors { dimensions: self.dimensions, words, values: rows.concat() }
    }

    /// All other words by their cosine, the nearest first. `None` if `word` has no vector.
    pub fn neighbors(&self, word: &str) -> Option<Vec<(&'a str, f32)>> {
        let (own, end) = (self.id(word)?, (self.values.len() / self.dimensions) as u32);
        let neighbor = |id| (self.lexicon.vocabulary.word(id), self.cosine(own, id));
        let mut found: Vec<_> =
            (Vocabulary::FIRST_WORD..end).filter(|&id| id != own).map(neighbor).collect();
        found.sort_by(|a, b| b.1.total_cmp(&a.1));
        Some(found)
    }

    /// The `count` most frequent words on a plane, or none if there are very few. Runs on the current
    /// pool.
    pub fn map(&self, count: usize) -> Vec<(&'a str, [f32; 2])> {
        let mut ids: Vec<_> =
            (Vocabulary::FIRST_WORD..(self.values.len() / self.dimensions) as u32).collect();
        let share = |id: &u32| self.lexicon.unigrams[*id as usize];
        ids.sort_by(|a, b| share(b).total_cmp(&share(a)));
        ids.truncate(count);
        let direction = |&id: &u32| {
            let own = self.vector(id);
            own.iter().map(|value| value / dot(own, own).sqrt().max(f32::MIN_POSITIVE)).collect()
        };
        let points = project(&ids.iter().map(direction).collect::<Vec<_>>());
        ids.into_iter().map(|id| self.lexicon.vocabulary.word(id)).zip(points).collect()
    }

    /// How well cosines rank the pairs as people did.
    pub fn agreement(&self, pairs: &[WordPair]) -> Agreement {
        let both = |WordPair { words: [a, b], rating }: &WordPair| {
            Some((*rating, f64::from(self.cosine(self.id(a)?, self.id(b)?))))
        };
        let (ratings, cosines): (Vec<_>, Vec<_>) = pairs.iter().filter_map(both).unzip();
        let (pairs, covered, spearman) = (pairs.len(), ratings.len(), spearman(&ratings, &cosines));
        Agreement { pairs, covered, coverage: covered as f64 / pairs as f64, spearman }
    }

    /// Of a word that is one token of the model, as it is written or else in lower case.
    fn id(&self, word: &str) -> Option<u32> {
        let id_of = |word: &str| {
            let mut ids = Vec::new();
            self.lexicon.cutter.cut(word, |token| {
                ids.extend((token != Token::End).then(|| self.lexicon.look_up(token)));
            });
            let [(id, false)] = ids[..] else { return None };
            Some(id).filter(|&id| (id as usize) < self.values.len() / self.dimensions)
        };
        id_of(word).or_else(|| id_of(&word.to_lowercase()))
    }

    fn vector(&self, id: u32) -> &[f32] {
        &self.values[id as usize * self.dimensions..][..self.dimensions]
    }

    fn cosine(&self, a: u32, b: u32) -> f32 {
        let (a, b) = (self.vector(a), self.vector(b));
        dot(a, b) / (dot(a, a) * dot(b, b)).sqrt().max(f32::MIN_POSITIVE)
    }
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
