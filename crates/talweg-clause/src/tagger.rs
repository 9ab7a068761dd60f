//! A trained model, and its file.

use std::path::Path;
use std::sync::Arc;

use talweg_nn::Engine;
use talweg_nn::file::{FileError, ModelFile, ModelWriter};
use talweg_nn::graph::{self, Builder, Weights};
use talweg_pretrained::TextEncoder;
use talweg_session::ModelRef;
use talweg_text::{Vocabulary, names};

use crate::ensemble::Ensemble;
use crate::memory::Memory;
use crate::network::{Chain, Encoded, Network, Segmenter, WordSource};
use crate::settings::Family;
use crate::windows::Run;
use crate::{Clause, Corpus, KIND, Prediction, Result, Settings, Warning};
use talweg_text::words::{Token, tokens};

/// Where a model's path is asked for, this names the tagger for English that is in the program.
pub const BUILT_IN: &str = "builtin:en";

const CHAIN: &str = "chain.";
const SEGMENTER: &str = "segmenter.";

/// A model that cuts text into clauses and labels them.
pub struct Tagger {
    pub settings: Settings,
    pub(crate) vocabulary: Vocabulary,
    pub(crate) encoder: Option<Arc<TextEncoder>>,
    pub(crate) networks: Vec<Network>,
    pub(crate) chain: Option<Chain>,
    pub(crate) segmenter: Option<Segmenter>,
    pub(crate) memory: Memory,
}

/// The file at `path`, or that of [`BUILT_IN`].
pub fn open_file(path: &Path) -> Result<ModelFile, FileError> {
    match path == Path::new(BUILT_IN) {
        true => ModelFile::of_bytes(path, include_bytes!("../models/english.talweg")),
        false => ModelFile::open(path),
    }
}

fn network_prefix(index: usize) -> String {
    format!("networks.{index}.")
}

impl Tagger {
    /// `builder` is given the prefix of each part's tensors.
    pub(crate) fn build<'a>(
        settings: Settings,
        (vocabulary, encoder): (Vocabulary, Option<Arc<TextEncoder>>),
        builder: impl Fn(&str) -> Builder<'a>,
    ) -> graph::Result<Self> {
        let words = vocabulary.size();
        let source = encoder.as_ref().map_or(WordSource::Table(words), WordSource::Encoder);
        let network = |index| Network::new(builder(&network_prefix(index)), &settings, source);
        let has_chain = settings.arch.family == Family::AttentionCrf;
        let networks = (0..settings.networks).map(network).collect::<graph::Result<_>>()?;
        let chain = has_chain.then(|| Chain::new(builder(CHAIN), &settings)).transpose()?;
        let segmenter = || Segmenter::new(builder(SEGMENTER), &settings, words);
        let segmenter = settings.has_segmenter.then(segmenter).transpose()?;
        Ok(Self {
            settings,
            vocabulary,
            encoder,
            networks,
            chain,
            segmenter,
            memory: Memory::default(),
        })
    }

    /// The `given` model, or else the one that is in the program.
    pub(crate) fn or_built_in(given: Option<&ModelRef<Self>>) -> ModelRef<Self> {
        given.cloned().unwrap_or_else(|| BUILT_IN.into())
    }

    /// `path` may be [`BUILT_IN`].
    pub fn open(path: &Path) -> Result<Self> {
        Self::read(&open_file(path)?)
    }

    pub fn read(file: &ModelFile) -> Result<Self> {
        let settings: Settings = file.settings(KIND)?;
        if !settings.is_sound() {
            return Err(file.damaged("its settings are out of range").into());
        }
        let encoder = settings.encoder.as_ref().map(|own| TextEncoder::read(file, own));
        let words = (file.vocabulary("vocabulary")?, encoder.transpose()?);
        let model = Self::build(settings, words, |prefix| Builder::from_file(file, prefix))?;
        Ok(Self { memory: Memory::read(file)?, ..model })
    }

    /// `in_int8` makes the file about a quarter of the size.
    pub(crate) fn save(&self, path: &Path, in_int8: bool) -> Result<()> {
        let encoder = self.encoder.as_deref().map(TextEncoder::stored).transpose()?;
        let parts = self.parts().map(|(prefix, weights)| Ok((prefix, weights.values()?)));
        let (parts, mut writer) =
            (parts.collect::<graph::Result<Vec<_>>>()?, ModelWriter::default());
        parts.iter().for_each(|(prefix, values)| values.write(prefix, &mut writer));
        writer.bytes("vocabulary", self.vocabulary.as_bytes());
        encoder.iter().for_each(|own| own.write(&mut writer));
        self.memory.write(&mut writer);
        if in_int8 {
            writer.quantize();
        }
        Ok(writer.save(path, KIND, &self.settings)?)
    }

    /// Each with the prefix of its tensors.
    pub(crate) fn parts(&self) -> impl Iterator<Item = (String, &Weights)> {
        (self.networks.iter().enumerate().map(|(index, own)| (network_prefix(index), &own.weights)))
            .chain(self.chain.iter().map(|own| (CHAIN.into(), &own.weights)))
            .chain(self.segmenter.iter().map(|own| (SEGMENTER.into(), &own.weights)))
    }

    pub fn parameters(&self) -> usize {
        let fixed = self.encoder.iter().map(|own| &own.weights);
        self.parts().map(|part| part.1).chain(fixed).map(Weights::parameters).sum()
    }

    pub fn words(&self) -> usize {
        self.vocabulary.size() - Vocabulary::FIRST_WORD as usize
    }

    pub(crate) fn ensemble(&self) -> Ensemble<'_> {
        Ensemble {
            networks: &self.networks,
            chain: self.chain.as_ref(),
            memory: Some(&self.memory),
        }
    }

    /// With whether the networks take it to start a document.
    pub(crate) fn encode(&self, clause: &Clause) -> (Encoded, bool) {
        let mut tokens = tokens(&self.vocabulary, &clause.text);
        tokens.extend(tokens.is_empty().then_some(Token::NOTHING));
        let genre = self.settings.genre_id(clause.genre.as_deref());
        let pieces = self.encoder.as_ref().map(|own| own.cut(&clause.text)).unwrap_or_default();
        (Encoded { tokens, pieces, genre }, clause.starts_document || !self.settings.in_context)
    }

    pub(crate) fn run_of(&self, corpus: &Corpus) -> Run<Encoded> {
        let mut run = Run::default();
        for entry in &corpus.entries {
            let (encoded, starts_document) = self.encode(&entry.clause);
            run.push(encoded, starts_document);
        }
        run
    }

    pub(crate) fn predict(&self, engine: &Engine, corpus: &Corpus) -> Result<Vec<Prediction>> {
        Ok(engine.install(|| self.ensemble().predict_all(engine.cpu, &self.run_of(corpus)))?)
    }

    /// If the model uses genres, and this is none of them.
    pub(crate) fn doubt_of_genre(&self, genre: &str) -> Option<Warning> {
        let known = &self.settings.genres;
        (!known.is_empty() && self.settings.genre_id(Some(genre)) == 0)
            .then(|| Warning::UnknownGenre { genre: genre.into(), known: names::list(known) })
    }
}
