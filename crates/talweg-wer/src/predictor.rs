//! A trained model: its file, and what it says of one utterance.

use std::path::Path;

use serde::{Deserialize, Serialize};
use talweg_kernels::Cpu;
use talweg_nn::file::{ModelFile, ModelWriter};
use talweg_nn::graph::{Builder, GraphError, Pass, softmax};
use talweg_pretrained::Listener;
use talweg_report::Rows;
use talweg_report::format::{count, printable};

use crate::calibration::{Calibration, Trim};
use crate::conformal::{self, Conformal};
use crate::describer::{Describer, Example};
use crate::features::{Evidence, StoredModels, mean};
use crate::forest::{Forest, Vote};
use crate::network::Network;
use crate::novelty::Novelty;
use crate::word_errors::WordErrors;
use crate::{Architecture, Head, KIND, MOST_RATE, Prediction, Result, Settings};

const TREES: &str = "trees.";
const PORTABLE_TREES: &str = "portable.";
const SEEN: &str = "seen";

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
    /// For the intervals of a model with trees.
    pub(crate) conformal: Option<Conformal>,
    /// Early files lack these two.
    pub(crate) word_errors: Option<WordErrors>,
    /// The sorted [fingerprints](crate::Counting::fingerprint) of what it has learnt from.
    pub(crate) seen: Option<Vec<u32>>,
}

/// It is part of the stored format.
#[derive(Serialize, Deserialize)]
struct Header {
    model: Settings,
    features: Vec<String>,
    language_models: StoredModels,
}

pub(crate) struct ModelOutput {
    pub prediction: Prediction,
    /// In its text, and in its audio.
    pub is_unfamiliar: [bool; 2],
    /// Those of the first network, or else the explicit features.
    pub layers: Vec<(String, Vec<f32>)>,
}

impl Predictor {
    pub fn open(path: &Path) -> Result<Self> {
        Self::read(&ModelFile::open(path)?)
    }

    pub fn read(file: &ModelFile) -> Result<Self> {
        let Header { model: settings, features, language_models } = file.settings(KIND)?;
        if !settings.is_sound() {
            return Err(file.damaged("its settings contradict each other").into());
        }
        let listener = settings.inputs.encoder.as_ref().map(|own| Listener::read(file, own));
        let listener = listener.transpose()?;
        let describer = Describer::read(file, features, language_models)?;
        let mut networks = Vec::new();
        if let Some(shape) = &settings.shape {
            for index in 0..settings.networks {
                let builder = Builder::from_file(file, &network_prefix(index));
                networks.push(Network::new(builder, &settings, shape, describer.sizes())?);
            }
        }

        let names = &describer.columns.names;
        let read = |prefix| Forest::read(file, prefix, names.len());
        let forest = settings.arch.has_trees().then(|| read(TREES)).transpose()?;
        let portable = listener.as_ref().map(|_| read(PORTABLE_TREES)).transpose()?;
        let (calibration, novelty) = (Calibration::read(file)?, Novelty::read(file, names)?);
        let (word_errors, seen) = (
            WordErrors::read(file)?,
            file.contains(SEEN).then(|| file.integers(SEEN)).transpose()?,
        );
        Ok(Self {
            settings,
            describer,
            listener,
            forest,
            portable,
            networks,
            calibration,
            novelty,
            conformal: Conformal::read(file)?,
            word_errors,
            seen,
        })
    }

    pub(crate) fn save(&self, path: &Path) -> Result<()> {
        let [forest, portable] =
            [&self.forest, &self.portable].map(|own| own.as_ref().map(Forest::stored));
        let networks = self.networks.iter().map(|network| network.weights.values());
        let networks = networks.collect::<Result<Vec<_>, _>>()?;
        let listener = self.listener.as_ref().map(Listener::stored).transpose()?;
        let mut writer = ModelWriter::default();
        listener.iter().for_each(|own| own.write(&mut writer));
        let language_models = self.describer.write(&mut writer);
        forest.iter().for_each(|forest| forest.write(TREES, &mut writer));
        portable.iter().for_each(|forest| forest.write(PORTABLE_TREES, &mut writer));
        for (index, values) in networks.iter().enumerate() {
            values.write(&network_prefix(index), &mut writer);
        }
        self.calibration.write(&mut writer);
        self.novelty.write(&mut writer);
        self.conformal.iter().for_each(|own| own.write(&mut writer));
        self.word_errors.iter().for_each(|own| own.write(&mut writer));
        self.seen.iter().for_each(|own| writer.integers(SEEN, own));

        let (model, features) = (self.settings.clone(), self.features().into());
        let header = Header { model, features, language_models };
        Ok(writer.save(path, KIND, &header)?)
    }

    pub fn features(&self) -> &[String] {
        &self.describer.columns.names
    }

    /// The model, described for people.
    pub fn rows(&self) -> Rows {
        let (settings, training) = (&self.settings, &self.settings.training);
        let unit = if settings.counting.characters { "characters" } else { "words" };
        let style =
            if settings.counting.normalize { "without case and punctuation" } else { "as written" };
        let mut rows = vec![
            ("type", settings.arch.name()),
            ("reads", settings.inputs.describe()),
            ("errors in", format!("{unit}, {style}")),
        ];

        if let Some(forest) = &self.forest {
            let (trees, features, weight) =
                (forest.0.len(), self.features().len(), settings.tree_weight);
            rows.push(("trees", format!("{trees} on {features} features, with weight {weight}")));
        }
        if let Some(shape) = &settings.shape {
            let head = if shape.head == Head::Softmax { "softmax" } else { "relu" };
            let parameters: usize = self.networks.iter().map(|own| own.weights.parameters()).sum();
            let size =
                format!("{}, with {} parameters in all", settings.networks, count(parameters));
            rows.push(("networks", format!("{size}, {head} head, {:.1} epochs", training.epochs)));
        }
        for task in settings.tasks() {
            let (field, classes) = (printable(&task.field), task.classes.len());
            rows.push(("also predicts", format!("{field}, of {classes} classes")));
        }

        rows.extend([("trained on", training.describe()), ("dev MAE", training.describe_dev())]);
        rows
    }

    /// The interval is to cover the share `level`, for which the calibration has given the `trim`.
    pub(crate) fn predict(
        &self,
        cpu: Cpu,
        evidence: &Evidence,
        example: Example,
        (level, trim): (f32, Trim),
    ) -> Result<ModelOutput, GraphError> {
        let (mut outputs, mut rates) = (Vec::new(), Vec::<f32>::new());
        for network in &self.networks {
            let output = network.forward(&mut Pass::predicting(cpu), &[&example])?;
            rates.push(output.rates.sum_all()?.to_scalar()?);
            outputs.push(output);
        }

        let is_unfamiliar = self.novelty.is_unfamiliar(&example.features);
        let stand_in = stand_in(self.portable.as_ref(), is_unfamiliar, &example.features);
        let vote = stand_in.or_else(|| Some(self.forest.as_ref()?.vote(&example.features)));
        // A network that listens has never met an utterance without a sound.
        let alone = stand_in.or(vote.filter(|_| evidence.is_text_alone));
        let rate = alone.map_or(blend(&self.settings, vote, mean(&rates)), |own| own.middle);
        let expected_words = evidence.plausible_words();
        let (mut interval, on_dev) = self.calibration.at(rate, expected_words, trim);
        if let Some((own, vote)) = self.conformal.as_ref().zip(vote) {
            interval = conformal::interval(&vote, rate, own.mass(level));
        }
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
        let of_words = |own: &WordErrors| {
            own.probabilities(&evidence.word_clues(&example.word_features), rate)
        };
        let word_errors = self.word_errors.as_ref().map(of_words);
        let mut prediction = Prediction {
            rate,
            interval,
            expected_rate,
            expected_words,
            note,
            labels,
            word_errors,
            ..Prediction::default()
        };
        prediction.allow_for(&evidence.excess);
        if let Some((rate, note)) = rule(evidence) {
            prediction.word_errors.iter_mut().for_each(|own| own.fill(1.0));
            prediction.expected_words = if rate > 0.0 { expected_words } else { 0.0 };
            (prediction.rate, prediction.expected_rate) = (rate, rate);
            (prediction.interval, prediction.note) = ([rate; 2], Some(note));
        }

        let mut layers = Vec::new();
        for (name, x) in outputs.iter().take(1).flat_map(|output| &output.layers) {
            layers.push((name.clone(), x.flatten_all()?.to_vec1()?));
        }
        if outputs.is_empty() {
            layers.push(("features".into(), example.features));
        }
        Ok(ModelOutput { prediction, is_unfamiliar, layers })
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
