//! A language model as a part of another task's model: estimated in memory, stored in that model's
//! file, and asked about a line at a time.

use std::sync::atomic::AtomicBool;

use serde::{Deserialize, Serialize};
use talweg_kernels::Cpu;
use talweg_nn::file::{FileError, ModelFile, ModelWriter};
use talweg_text::{Token, Vocabulary};

use crate::lexicon::Lexicon;
use crate::ngram::estimate;
use crate::scorer::Scorer;
use crate::settings::Header;
use crate::{LanguageModel, LmError};

/// What the other model's header must keep.
#[derive(Serialize, Deserialize)]
#[serde(transparent)]
pub struct EmbeddedSettings(Header);

impl LanguageModel {
    /// A Kneser-Ney model of at least one line, cut at white space. Runs on the current pool.
    pub fn of_lines<'a>(
        lines: impl IntoIterator<Item = &'a str>,
        order: usize,
    ) -> Result<Self, LmError> {
        let (mut lexicon, mut ids) = (Lexicon::default(), Vec::new());
        for line in lines {
            lexicon.cutter.cut(line, |token| match token {
                Token::Word(word) => ids.push(lexicon.vocabulary.add(word)),
                Token::End => ids.push(Vocabulary::END),
            });
        }
        let mut frequencies = vec![0.0; lexicon.vocabulary.size()];
        ids.iter().for_each(|&id| frequencies[id as usize] += 1.0);
        lexicon.set_unigrams(&frequencies);
        let ngram = estimate(
            (ids, frequencies.len()),
            &vec![0; order],
            &AtomicBool::new(false),
            &mut |_| {},
        )?;
        Ok(Self { lexicon, scorer: Scorer::Ngram(ngram), file: None })
    }

    /// For each token of `line`, end marks included: its natural-log probability in context, that
    /// without context, and whether it is out of vocabulary.
    pub fn score_tokens(&self, cpu: Cpu, line: &str) -> Vec<(f32, f32, bool)> {
        let mut tokens = Vec::new();
        self.lexicon.cutter.cut(line, |token| tokens.push(self.lexicon.look_up(token)));
        let scores = self
            .scorer
            .log_probabilities(cpu, &tokens.iter().map(|token| token.0).collect::<Vec<_>>());
        let alone = |id: u32| self.lexicon.unigrams[id as usize].ln();
        tokens
            .into_iter()
            .zip(scores)
            .map(|((id, is_oov), score)| (score, alone(id), is_oov))
            .collect()
    }

    pub fn embed<'a>(&'a self, prefix: &str, writer: &mut ModelWriter<'a>) -> EmbeddedSettings {
        self.lexicon.write(prefix, writer);
        EmbeddedSettings(Header::new(&self.lexicon, self.scorer.write(prefix, writer)))
    }

    pub fn embedded_in(
        file: &ModelFile,
        prefix: &str,
        settings: EmbeddedSettings,
    ) -> Result<Self, FileError> {
        Self::read(file, prefix, settings.0)
    }
}
