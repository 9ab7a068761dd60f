//! A trained model: its file, and what it says of one utterance.

use std::path::Path;

use serde::{Deserialize, Serialize};
use talweg_kernels::Cpu;
use talweg_nn::file::{ModelFile, ModelWriter};
use talweg_nn::graph::{Builder, GraphError, Pass, softmax};
use talweg_pretrained::Listener;

use crate::calibration::{Calibration, Trim};
use crate::describer::{Describer, Example};
use crate::features::{Evidence, StoredModels, mean};
use crate::forest::{Forest, Vote};
use crate::network::Network;
use crate::novelty::Novelty;
use crate::{Architecture, KIND, MOST_RATE, Prediction, Settings, WerError};

const TREES: &str = "trees.";
const PORTABLE_TREES: &str = "portable.";

pub struct Predictor {
    pub settings: Settings,
    pub(crate) describer: Describer,
    pub(crate) listener: Option<Listener>,
    pub(crate) forest: Option<Forest>,
    /// With a speech model: trees that take over where the input is unlike the training data.
    pub(crate) portable: Option<Forest>,
    pub(crate) networks: Vec<Network>,
    pub(crate) calibration: Calibration,
    pub(crate) novelty: Novelty,
}

/// It is part of the stored format.
#[derive(Serialize, Deserialize)]
struct Header {
    model: Settings,
    features: Vec<String>,
    language_models: StoredModels,
}

pub(crate) struct Judgement {
    pub prediction: Prediction,
    /// In its text, and in its audio.
    pub is_unfamiliar: [bool; 2],
    /// Those of the first network, or else the explicit features.
    pub layers: Vec<(String, Vec<f32>)>,
}

impl Predictor {
    pub fn open(path: &Path) -> Result<Self, WerError> {
        Self::read(&ModelFile::open(path)?)
    }

    pub fn read(file: &ModelFile) -> Result<Self, WerError> {
        let Header { model: settings, features, language_models } = file.settings(KIND)?;
        if !settings.is_sound() {
            return Err(file.damaged("its settings contradict each other").into());
        }
        let listener = settings.inputs.encoder.as_ref().map(|own| Listener::read(file, own));
        let listener = listener.transpose()?;
        let describer = Describer::read(file, features, language_models)?;
        let mut networks = Vec::new();
        for (shape, index) in settings
            .shape
            .iter()
            .flat_map(|shape| (0..settings.networks).map(move |index| (shape, index)))
        {
            networks.push(Network::new(
                Builder::from_file(file, &network_prefix(index)),
                &settings,
                shape,
                describer.sizes(),
            )?);
        }
        let names = &describer.columns.names;
        let read = |prefix| Forest::read(file, prefix, names.len());
        let forest = settings.arch.has_trees().then(|| read(TREES)).transpose()?;
        let portable = listener.as_ref().map(|_| read(PORTABLE_TREES)).transpose()?;
        let (calibration, novelty) = (Calibration::read(file)?, Novelty::read(file, names)?);
        Ok(Self { settings, describer, listener, forest, portable, networks, calibration, novelty })
    }

    pub(crate) fn save(&self, path: &Path) -> Result<(), WerError> {
        let [forest, portable] =
            [&self.forest, &self.portable].map(|own| own.as_ref().map(Forest::stored));
        let networks = self
            .networks
            .iter()
            .map(|network| network.weights.values())
            .collect::<Result<Vec<_>, _>>()?;
        let listener = self.listener.as_ref().map(Listener::stored).transpose()?;
        let mut writer = ModelWriter::default();
        listener.iter().for_each(|own| own.write(&mut writer));
        let language_models = self.describer.write(&mut writer);
        forest.iter().for_each(|forest| forest.write(TREES, &mut writer));
        portable.iter().for_each(|forest| forest.write(PORTABLE_TREES, &mut writer));
        networks
            .iter()
            .enumerate()
            .for_each(|(index, values)| values.write(&network_prefix(index), &mut writer));
        self.calibration.write(&mut writer);
        self.novelty.write(&mut writer);
        let header = Header {
            model: self.settings.clone(),
            features: self.features().into(),
            language_models,
        };
        Ok(writer.save(path, KIND, &header)?)
    }

    pub fn features(&self) -> &[String] {
        &self.describer.columns.names
    }

    pub fn trees(&self) -> usize {
        self.forest.as_ref().map_or(0, |forest| forest.0.len())
    }

    /// Of all its networks.
    pub fn parameters(&self) -> usize {
        self.networks.iter().map(|network| network.weights.parameters()).sum()
    }

    pub(crate) fn judge(
        &self,
        cpu: Cpu,
        evidence: &Evidence,
        example: Example,
        trim: Trim,
    ) -> Result<Judgement, GraphError> {
        let outputs = self
            .networks
            .iter()
            .map(|network| network.forward(&mut Pass::predicting(cpu), &[&example]));
        let outputs = outputs.collect::<Result<Vec<_>, _>>()?;
        let rates = outputs
            .iter()
            .map(|output| output.rates.sum_all()?.to_scalar())
            .collect::<Result<Vec<f32>, _>>()?;
        let is_unfamiliar = self.novelty.is_unfamiliar(&example.features);
        let stand_in = stand_in(self.portable.as_ref(), is_unfamiliar, &example.features);
        let vote = stand_in.or_else(|| Some(self.forest.as_ref()?.vote(&example.features)));
        // A network that listens has never met an utterance without a sound.
        let alone = stand_in.or(vote.filter(|_| evidence.is_text_alone));
        let rate = alone.map_or(blend(&self.settings, vote, mean(&rates)), |own| own.middle);
        let expected_words = evidence.plausible_words();
        let (interval, on_dev) = self.calibration.at(rate, expected_words, trim);
        // The dev data has few speakers, and the trees have not seen it: each corrects the other.
        let expected_rate = vote.map_or(on_dev, |vote| on_dev.midpoint(vote.pooled));

        let mut labels = Vec::new();
        for (index, task) in self.settings.tasks().iter().enumerate() {
            let mut sum = outputs[0].labels[index].zeros_like()?;
            for output in &outputs {
                sum = (sum + softmax(&output.labels[index])?)?;
            }
            let likeliest = sum.flatten_all()?.argmax(0)?.to_scalar::<u32>()?;
            labels.push((task.field.clone(), task.classes[likeliest as usize].clone()));
        }
        let note = evidence.is_text_alone.then_some("no length, so rated from its text");
        let mut prediction =
            Prediction { rate, interval, expected_rate, expected_words, note, labels };
        if let Some((rate, note)) = rule(evidence) {
            let expected_words = if rate > 0.0 { expected_words } else { 0.0 };
            prediction = Prediction {
                rate,
                interval: [rate; 2],
                expected_rate: rate,
                expected_words,
                note: Some(note),
                ..prediction
            };
        }
        let layers = match outputs.into_iter().next() {
            Some(output) => output
                .layers
                .into_iter()
                .map(|(name, x)| Ok((name, x.flatten_all()?.to_vec1()?)))
                .collect::<Result<_, GraphError>>()?,
            None => vec![("features".into(), example.features)],
        };
        Ok(Judgement { prediction, is_unfamiliar, layers })
    }
}

pub(crate) fn network_prefix(index: usize) -> String {
    format!("networks.{index}.")
}

/// The predicted rate, from the trees' vote and the networks' mean.
pub(crate) fn blend(settings: &Settings, vote: Option<Vote>, of_networks: f32) -> f32 {
    let of_trees = vote.map_or(0.0, |vote| {
        if settings.arch == Architecture::Trees { vote.mean } else { vote.middle }
    });
    (settings.tree_weight * of_trees + (1.0 - settings.tree_weight) * of_networks)
        .clamp(0.0, MOST_RATE)
}

/// The vote of the `portable` trees, where it takes the place of the others'.
pub(crate) fn stand_in(
    portable: Option<&Forest>,
    is_unfamiliar: [bool; 2],
    row: &[f32],
) -> Option<Vote> {
    portable.filter(|_| is_unfamiliar.contains(&true)).map(|forest| forest.vote(row))
}

/// The rate and the reason, where no model is needed.
pub(crate) fn rule(evidence: &Evidence) -> Option<(f32, &'static str)> {
    match (evidence.words.is_empty(), evidence.sound.as_ref().is_some_and(|sound| sound.is_silent))
    {
        (true, true) => Some((0.0, "silent audio and empty transcript")),
        (true, false) => Some((1.0, "empty transcript")),
        (false, true) => Some((1.0, "silent audio")),
        (false, false) => None,
    }
}
