//! A trained model, and its file.

use std::path::Path;

use talweg_nn::Engine;
use talweg_nn::file::{ModelFile, ModelWriter};
use talweg_nn::graph::{self, Builder, Weights};
use talweg_text::Vocabulary;
use talweg_text::names;

use crate::labelling::Jury;
use crate::network::{Chain, Encoded, Network, Segmenter};
use crate::settings::Family;
use crate::windows::Run;
use crate::{Clause, ClauseError, Corpus, KIND, Settings, Verdict, Warning};
use talweg_text::words::{Token, tokens};

const CHAIN: &str = "chain.";
const SEGMENTER: &str = "segmenter.";

pub struct Tagger {
    pub settings: Settings,
    pub(crate) vocabulary: Vocabulary,
    pub(crate) networks: Vec<Network>,
    pub(crate) chain: Option<Chain>,
    pub(crate) segmenter: Option<Segmenter>,
}

fn network_prefix(index: usize) -> String {
    format!("networks.{index}.")
}

impl Tagger {
    /// `builder` is given the prefix of each part's tensors.
    pub(crate) fn build<'a>(
        settings: Settings,
        vocabulary: Vocabulary,
        builder: impl Fn(&str) -> Builder<'a>,
    ) -> graph::Result<Self> {
        let words = vocabulary.size();
        let network = |index| Network::new(builder(&network_prefix(index)), &settings, words);
        let has_chain = settings.arch.family == Family::AttentionCrf;
        Ok(Self {
            networks: (0..settings.networks).map(network).collect::<graph::Result<_>>()?,
            chain: has_chain.then(|| Chain::new(builder(CHAIN), &settings)).transpose()?,
            segmenter: settings
                .has_segmenter
                .then(|| Segmenter::new(builder(SEGMENTER), &settings, words))
                .transpose()?,
            settings,
            vocabulary,
        })
    }

    pub fn open(path: &Path) -> Result<Self, ClauseError> {
        Self::read(&ModelFile::open(path)?)
    }

    pub fn read(file: &ModelFile) -> Result<Self, ClauseError> {
        let settings: Settings = file.settings(KIND)?;
        if !settings.is_sound() {
            return Err(file.damaged("its settings are out of range").into());
        }
        Ok(Self::build(settings, file.vocabulary("vocabulary")?, |prefix| {
            Builder::from_file(file, prefix)
        })?)
    }

    pub(crate) fn save(&self, path: &Path) -> Result<(), ClauseError> {
        let parts = self.parts().map(|(prefix, weights)| Ok((prefix, weights.values()?)));
        let (parts, mut writer) =
            (parts.collect::<graph::Result<Vec<_>>>()?, ModelWriter::default());
        parts.iter().for_each(|(prefix, values)| values.write(prefix, &mut writer));
        writer.bytes("vocabulary", self.vocabulary.as_bytes());
        Ok(writer.save(path, KIND, &self.settings)?)
    }

    /// Each with the prefix of its tensors.
    pub(crate) fn parts(&self) -> impl Iterator<Item = (String, &Weights)> {
        (self.networks.iter().enumerate().map(|(index, own)| (network_prefix(index), &own.weights)))
            .chain(self.chain.iter().map(|own| (CHAIN.into(), &own.weights)))
            .chain(self.segmenter.iter().map(|own| (SEGMENTER.into(), &own.weights)))
    }

    pub fn parameters(&self) -> usize {
        self.parts().map(|part| part.1.parameters()).sum()
    }

    pub fn words(&self) -> usize {
        self.vocabulary.size() - Vocabulary::FIRST_WORD as usize
    }

    pub(crate) fn jury(&self) -> Jury<'_> {
        Jury { networks: &self.networks, chain: self.chain.as_ref() }
    }

    /// With whether the networks take it to start a document.
    pub(crate) fn encode(&self, clause: &Clause) -> (Encoded, bool) {
        let mut tokens = tokens(&self.vocabulary, &clause.text);
        tokens.extend(tokens.is_empty().then_some(Token::NOTHING));
        let genre = self.settings.genre_id(clause.genre.as_deref());
        (Encoded { tokens, genre }, clause.starts_document || !self.settings.in_context)
    }

    pub(crate) fn run_of(&self, corpus: &Corpus) -> Run<Encoded> {
        let mut run = Run::default();
        for (encoded, starts_document) in
            corpus.entries.iter().map(|entry| self.encode(&entry.clause))
        {
            run.push(encoded, starts_document);
        }
        run
    }

    pub fn judge(&self, engine: &Engine, corpus: &Corpus) -> Result<Vec<Verdict>, ClauseError> {
        Ok(engine.install(|| self.jury().judge_all(engine.cpu, &self.run_of(corpus)))?)
    }

    /// If the model uses genres, and this is none of them.
    pub(crate) fn doubt_of_genre(&self, genre: &str) -> Option<Warning> {
        let known = &self.settings.genres;
        (!known.is_empty() && self.settings.genre_id(Some(genre)) == 0)
            .then(|| Warning::UnknownGenre { genre: genre.into(), known: names::list(known) })
    }
}
