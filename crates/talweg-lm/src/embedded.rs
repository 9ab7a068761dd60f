//! A language model as a part of another task's model, and stored in that model's file.

use std::path::Path;
use std::sync::atomic::AtomicBool;

use serde::{Deserialize, Serialize};
use talweg_kernels::Cpu;
use talweg_nn::file::{FileError, ModelFile, ModelWriter};
use talweg_text::{Token, Vocabulary};

use crate::lexicon::Lexicon;
use crate::ngram::estimate;
use crate::scorer::Scorer;
use crate::settings::{Header, KIND};
use crate::{LanguageModel, LmError, Oovs, TokenScore};

/// What the other model's header must keep.
#[derive(Serialize, Deserialize)]
#[serde(transparent)]
pub struct EmbeddedSettings(pub(crate) Header);

/// The kind of file that training opens and saves. Its network's tensors have no prefix.
pub trait Host: Sync {
    /// For `--init` and `--resume`.
    fn open(&self, path: &Path) -> Result<LanguageModel, LmError>;
    /// `writer` has the network's tensors.
    fn save<'a>(
        &'a self,
        writer: ModelWriter<'a>,
        path: &Path,
        network: EmbeddedSettings,
    ) -> Result<(), FileError>;
}

/// A file of the language model alone.
pub(crate) struct Alone;

impl Host for Alone {
    fn open(&self, path: &Path) -> Result<LanguageModel, LmError> {
        LanguageModel::open(path)
    }

    fn save(
        &self,
        writer: ModelWriter,
        path: &Path,
        network: EmbeddedSettings,
    ) -> Result<(), FileError> {
        writer.save(path, KIND, &network)
    }
}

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
        Ok(Self::new(lexicon, Scorer::Ngram(ngram)))
    }

    /// For each token of `line`, end marks included: its natural-log probability in context, that
    /// without context, and whether it is out of vocabulary. No OOV pays for its spelling.
    pub fn score_tokens(&self, cpu: Cpu, line: &str) -> Vec<(f32, f32, bool)> {
        let line = self.score_lines(cpu, &[line], Oovs::Pooled).remove(0);
        line.tokens
            .iter()
            .map(|own| (own.log_prob, self.without_context(own), own.is_oov))
            .collect()
    }

    /// The natural log of the token's frequency.
    pub fn without_context(&self, token: &TokenScore) -> f32 {
        self.lexicon.unigrams[token.id as usize].ln()
    }

    pub fn embed<'a>(&'a self, prefix: &str, writer: &mut ModelWriter<'a>) -> EmbeddedSettings {
        self.lexicon.write(prefix, writer);
        EmbeddedSettings(Header::new(&self.lexicon, self.scorer.write(prefix, writer)))
    }

    /// The network of a file that a [`Host`] saved.
    pub fn hosted_in(file: ModelFile, settings: EmbeddedSettings) -> Result<Self, FileError> {
        let model = Self::read(&file, "", settings.0)?;
        Ok(Self { file: Some(file), ..model })
    }

    pub fn embedded_in(
        file: &ModelFile,
        prefix: &str,
        settings: EmbeddedSettings,
    ) -> Result<Self, FileError> {
        Self::read(file, prefix, settings.0)
    }
}
