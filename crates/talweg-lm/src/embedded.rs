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
use crate::{LanguageModel, LmError, Reach};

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
        Ok(Self { lexicon, scorer: Scorer::Ngram(ngram), file: None })
    }

    /// For each token of `line`, end marks included: its natural-log probability in context, that
    /// without context, and whether it is out of vocabulary.
    pub fn score_tokens(&self, cpu: Cpu, line: &str) -> Vec<(f32, f32, bool)> {
        self.score_tokens_of(cpu, &[line])
    }

    /// The same for several lines, one after another. Runs on the current pool.
    pub fn score_tokens_of(&self, cpu: Cpu, lines: &[&str]) -> Vec<(f32, f32, bool)> {
        let mut tokens = Vec::new();
        for line in lines {
            self.lexicon.cutter.cut(line, |token| tokens.push(self.lexicon.look_up(token)));
        }
        let ids: Vec<_> = tokens.iter().map(|token| token.0).collect();
        let scores = self.scorer.log_probabilities((cpu, Reach::Line), &ids);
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
