//! A trained model, and its file.

use std::path::Path;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use talweg_nn::file::{ModelFile, ModelWriter};
use talweg_nn::graph::{self, Builder};
use talweg_pretrained::TextEncoder;
use talweg_text::{TextError, Vocabulary, names};

use crate::corpus::question_key;
use crate::ensemble::Ensemble;
use crate::linear::Linear;
use crate::network::{Network, Role};
use crate::{Item, KIND, Result, Settings};

const OBFUSCATOR: &str = "obfuscator.";

/// A model that answers questions on documents.
pub struct Reader {
    pub settings: Settings,
    pub(crate) vocabulary: Vocabulary,
    pub(crate) encoder: Option<Arc<TextEncoder>>,
    pub(crate) networks: Vec<Network>,
    pub(crate) obfuscator: Option<Network>,
    pub(crate) linear: Option<Linear>,
    /// By their keys.
    answers: HashMap<String, usize>,
    questions: HashSet<String>,
}

fn network_prefix(index: usize) -> String {
    format!("networks.{index}.")
}

/// Both "For" and "for" may be among one question's candidates, and only one fits the gap.
fn answer_key(settings: &Settings, answer: &str) -> String {
    if settings.is_cloze { answer.into() } else { names::key(answer) }
}

impl Reader {
    /// `builder` is given the prefix of each network's tensors.
    pub(crate) fn build<'a>(
        settings: Settings,
        (vocabulary, encoder): (Vocabulary, Option<Arc<TextEncoder>>),
        builder: impl Fn(&str) -> Builder<'a>,
    ) -> graph::Result<Self> {
        let words = (vocabulary.size(), encoder.as_ref());
        let network = |prefix: &str, role| Network::new(builder(prefix), &settings, words, role);
        let networks =
            (0..settings.networks).map(|index| network(&network_prefix(index), Role::Reader));
        let obfuscator = settings.reward_shift.map(|_| network(OBFUSCATOR, Role::Obfuscator));
        let (networks, obfuscator) =
            (networks.collect::<graph::Result<_>>()?, obfuscator.transpose()?);
        let answers =
            settings.answers.iter().map(|own| answer_key(&settings, own)).zip(0..).collect();
        let questions = settings.questions.iter().map(|own| question_key(own)).collect();
        Ok(Self {
            settings,
            vocabulary,
            encoder,
            networks,
            obfuscator,
            linear: None,
            answers,
            questions,
        })
    }

    pub fn open(path: &Path) -> Result<Self> {
        Self::read(&ModelFile::open(path)?)
    }

    pub fn read(file: &ModelFile) -> Result<Self> {
        let settings: Settings = file.settings(KIND)?;
        if !settings.is_sound() {
            return Err(file.damaged("its settings are out of range").into());
        }
        let builder = |prefix: &str| Builder::from_file(file, prefix);
        let encoder = settings.encoder.as_ref().map(|own| TextEncoder::read(file, own));
        let linear = settings
            .blend
            .as_ref()
            .map(|_| Linear::read(file, settings.answers.len()))
            .transpose()?;
        Ok(Self {
            linear,
            ..Self::build(
                settings,
                (file.vocabulary("vocabulary")?, encoder.transpose()?),
                builder,
            )?
        })
    }

    pub(crate) fn save(&self, path: &Path) -> Result<()> {
        let encoder = self.encoder.as_deref().map(TextEncoder::stored).transpose()?;
        let parts = self.parts().map(|(prefix, own)| Ok((prefix, own.weights.values()?)));
        let (parts, mut writer) =
            (parts.collect::<graph::Result<Vec<_>>>()?, ModelWriter::default());
        parts.iter().for_each(|(prefix, values)| values.write(prefix, &mut writer));
        writer.bytes("vocabulary", self.vocabulary.as_bytes());
        encoder.iter().for_each(|own| own.write(&mut writer));
        self.linear.iter().for_each(|own| own.write(&mut writer));
        Ok(writer.save(path, KIND, &self.settings)?)
    }

    /// Each with the prefix of its tensors.
    fn parts(&self) -> impl Iterator<Item = (String, &Network)> {
        (self.networks.iter().enumerate().map(|(index, own)| (network_prefix(index), own)))
            .chain(self.obfuscator.iter().map(|own| (OBFUSCATOR.into(), own)))
    }

    pub fn parameters(&self) -> usize {
        let fixed = self.encoder.iter().map(|own| &own.weights);
        let all = self.parts().map(|part| &part.1.weights).chain(fixed).map(|own| own.parameters());
        all.chain(self.linear.iter().map(|own| own.weights.len())).sum()
    }

    pub fn words(&self) -> usize {
        self.vocabulary.size() - Vocabulary::FIRST_WORD as usize
    }

    pub(crate) fn ensemble(&self) -> Ensemble<'_> {
        let linear = self.linear.as_ref().zip(self.settings.blend.as_ref());
        Ensemble { networks: &self.networks, linear, temperature: self.settings.temperature }
    }

    pub(crate) fn answer_place(&self, answer: &str) -> Option<usize> {
        self.answers.get(&answer_key(&self.settings, answer)).copied()
    }

    /// Whether it has learnt from texts and labels, with no question.
    pub(crate) fn is_classifier(&self) -> bool {
        self.settings.questions == [""] && !self.settings.is_cloze
    }

    /// Never, if training saw mostly different questions.
    pub(crate) fn is_unseen(&self, question: &str) -> bool {
        !self.questions.is_empty() && !self.questions.contains(&question_key(question))
    }

    pub(crate) fn check_candidates(&self, item: &Item) -> Result<(), TextError> {
        if self.settings.is_cloze && item.candidates.is_empty() {
            return Err(item.malformed(
                "the model chooses among each question's candidates, and this has none. Add a field \"candidates\", or --candidates \"one|two\"",
            ));
        }
        let is_unknown =
            |own: &&String| !self.settings.is_cloze && self.answer_place(own).is_none();
        item.candidates.iter().find(is_unknown).map_or(Ok(()), |own| {
            Err(item.malformed(format!(
                "the candidate {own:?} is not among the model's answers. To choose among any candidates, train on questions that have some"
            )))
        })
    }
}
