//! Vectors for words, their spelling, and genres.

use candle_core::Tensor;
use talweg_nn::graph::{Builder, Embedding, Pass, Result, StartingWords, Table};
use talweg_pretrained::FineTuned;
use talweg_text::Vocabulary;

use super::{Batch, Encoded, WordSource};
use crate::Settings;
use talweg_text::words::{AFFIXES, Token};

pub(super) const GENRE_DIM: usize = 10;
const SPELLING_DIM: usize = 32;
/// The first rows of the spelling table: one for each case, with each set of three flags.
const MARKS: usize = 48;
/// Small, so that the words in the training data stay near those that only the word vectors know.
const WORD_RATE: f32 = 0.008;
/// Word vectors are stored with small numbers, on which a GRU would start slowly.
const WORD_GAIN: f64 = 2.0;
/// As a share of the dropout rate.
const HIDDEN_WORDS: f32 = 0.3;
const HIDDEN_GENRES: f32 = 0.25;

pub(super) struct Words {
    pub table: Embedding,
}

impl Words {
    pub fn new(builder: &mut Builder, settings: &Settings, words: usize) -> Result<Self> {
        let table = Table { rate: WORD_RATE, ..Table::default() };
        Ok(Self { table: builder.table("words", [words, settings.embedding_dim], table)? })
    }

    /// `[tokens, embedding_dim]`
    pub fn forward<'a>(
        &self,
        pass: &mut Pass,
        tokens: impl Iterator<Item = &'a Token>,
        dropout: f32,
    ) -> Result<Tensor> {
        let ids = tokens.map(|token| token.id).collect();
        let ids = pass.hide(ids, Vocabulary::UNKNOWN, dropout * HIDDEN_WORDS);
        let x = (self.table.forward(pass, ids)? * WORD_GAIN)?;
        pass.dropout(&x, dropout)
    }
}

/// The vectors of the words of clauses.
pub(super) enum ClauseWords {
    Table(Words),
    Encoder(FineTuned),
}

impl ClauseWords {
    pub fn new(builder: &mut Builder, settings: &Settings, source: WordSource) -> Result<Self> {
        Ok(match source {
            WordSource::Table(words) => Self::Table(Words::new(builder, settings, words)?),
            WordSource::Encoder(encoder) => {
                Self::Encoder(FineTuned::new(builder, encoder, settings.recipe.learning_rate)?)
            }
        })
    }

    pub fn start_from(&self, words: &StartingWords) -> Result<()> {
        match self {
            Self::Table(own) => words.fill(&own.table),
            Self::Encoder(_) => Ok(()),
        }
    }

    /// `[tokens, word_width]`. An encoder reads each of the `stretches` as one text.
    pub fn forward(
        &self,
        pass: &mut Pass,
        stretches: &[&[Encoded]],
        dropout: f32,
    ) -> Result<Tensor> {
        match self {
            Self::Table(own) => {
                let clauses = stretches.iter().copied().flatten();
                own.forward(pass, clauses.flat_map(|clause| &clause.tokens), dropout)
            }
            Self::Encoder(own) => {
                let texts = stretches.iter().map(|own| own.iter().map(|clause| &clause.pieces));
                let states = own.forward(pass, texts)?;
                pass.dropout(&states, dropout)
            }
        }
    }
}

/// The sum of vectors for a word's affixes, and for its case and place.
pub(super) struct Spelling {
    table: Embedding,
    buckets: u32,
}

impl Spelling {
    pub const WIDTH: usize = SPELLING_DIM;

    pub fn new(builder: &mut Builder, settings: &Settings) -> Result<Self> {
        let shape = [MARKS + settings.buckets, SPELLING_DIM];
        let table = builder.table("spelling", shape, Table { spread: 0.1, rate: 0.03 })?;
        Ok(Self { table, buckets: settings.buckets as u32 })
    }

    /// `[tokens, WIDTH]`. Each token comes with whether it is known to start a clause, and to end one.
    pub fn forward<'a>(
        &self,
        pass: &mut Pass,
        tokens: impl Iterator<Item = (&'a Token, [bool; 2])>,
        dropout: f32,
    ) -> Result<Tensor> {
        let mut ids = Vec::new();
        for (token, [is_first, is_last]) in tokens {
            let flags = [token.is_glued, is_first, is_last].map(u32::from);
            ids.push(flags.into_iter().fold(token.case as u32, |id, flag| 2 * id + flag));
            ids.extend(token.affixes.map(|hash| MARKS as u32 + hash % self.buckets));
        }
        let lengths = vec![AFFIXES + 1; ids.len() / (AFFIXES + 1)];
        let rows = self.table.forward(pass, ids)?;
        pass.dropout(&pass.sum(&rows, &lengths)?, dropout)
    }
}

pub(super) struct Genres(Embedding);

impl Genres {
    pub fn new(builder: &mut Builder, settings: &Settings) -> Result<Option<Self>> {
        let table =
            || builder.embedding("genres", [settings.genres.len() + 1, GENRE_DIM]).map(Self);
        settings.arch.has_genre.then(table).transpose()
    }

    /// `[clauses, GENRE_DIM]`. Training hides the genre of whole passages.
    pub fn forward(&self, pass: &mut Pass, batch: &Batch) -> Result<Tensor> {
        let mut shown = pass.hide(vec![1; batch.passages.len()], 0, HIDDEN_GENRES).into_iter();
        let passages = batch.passages.iter().zip(&mut shown);
        let ids = passages.flat_map(|(own, shown)| {
            batch.run.items[own.clone()].iter().map(move |clause| shown * clause.genre)
        });
        self.0.forward(pass, ids.collect())
    }
}
