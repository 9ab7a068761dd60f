//! What `clause train` is asked to do, and whether that can be done.

use std::path::{Path, PathBuf};

use talweg_nn::graph::Optimizer;
use talweg_nn::train::{RunOptions, within};
use talweg_pretrained::EncoderOptions;
use talweg_text::{Claim, LineReader};

use crate::settings::{Family, LAYERS, NETWORKS, UNITS};
use crate::{Architecture, ClauseError, InputOptions};

/// What is left out is fitted to the data, or taken from the model that is adapted.
#[derive(Clone, Debug, Default)]
pub struct TrainOptions {
    pub data: Vec<PathBuf>,
    pub dev: Option<PathBuf>,
    pub input: InputOptions,
    pub run: RunOptions,
    pub vectors: Option<PathBuf>,
    pub encoder: Option<EncoderOptions>,

    pub arch: Option<Architecture>,
    pub one_vs_rest: Option<String>,
    pub no_segmenter: bool,
    pub no_context: bool,
    pub networks: Option<usize>,
    /// How many recipes to try.
    pub search: Option<usize>,

    pub units: Option<usize>,
    pub layers: Option<usize>,
    pub optimizer: Option<Optimizer>,
    pub learning_rate: Option<f32>,
    pub l2: Option<f32>,
    pub dropout: Option<f32>,
    pub batch_size: Option<usize>,
}

impl TrainOptions {
    pub fn inputs(&self) -> Vec<&Path> {
        let others = [&self.dev, &self.vectors, &self.run.init].into_iter().flatten();
        self.data.iter().chain(others).map(PathBuf::as_path).collect()
    }

    pub(super) fn check(&self) -> Result<Claim, ClauseError> {
        self.run.budget.check()?;
        within("--networks", self.networks, NETWORKS)?;
        within("--search", self.search, 2..=1000)?;
        within("--hidden", self.units, UNITS)?;
        within("--layers", self.layers, LAYERS)?;
        within("--learning-rate", self.learning_rate, 1e-8..=100.0)?;
        within("--l2", self.l2, 0.0..=10.0)?;
        within("--dropout", self.dropout, 0.0..=0.95)?;
        within("--batch-size", self.batch_size, 1..=8192)?;
        let family = self.arch.map(|arch| arch.family);
        let (vectors, units, layers) = (
            ("--vectors", self.vectors.is_some()),
            ("--hidden", self.units.is_some()),
            ("--layers", self.layers.is_some()),
        );
        let (networks, search) =
            (("--networks", self.networks.is_some()), ("--search", self.search.is_some()));
        let encoder = ("--encoder", self.encoder.is_some());
        let clashes: [(_, &[_]); 4] = [
            (
                ("--init", self.run.init.is_some()),
                &[("--arch", family.is_some()), vectors, encoder, units, layers, networks, search],
            ),
            (
                ("--arch bow", family == Some(Family::Bow)),
                &[
                    encoder,
                    units,
                    layers,
                    networks,
                    search,
                    ("--dropout", self.dropout.is_some()),
                    ("--l2", self.l2.is_some()),
                    ("--optimizer", self.optimizer.is_some()),
                    ("--learning-rate", self.learning_rate.is_some()),
                ],
            ),
            (("--arch attention-crf", family == Some(Family::AttentionCrf)), &[networks]),
            (("--resume", self.run.resume), &[search]),
        ];
        for ((first, _), others) in clashes.into_iter().filter(|clash| clash.0.1) {
            if let Some((second, _)) = others.iter().find(|other| other.1) {
                return Err(ClauseError::BadOption(format!(
                    "{second} does not go with {first}. Leave one of the two out"
                )));
            }
        }
        self.data
            .iter()
            .chain(&self.dev)
            .chain(&self.vectors)
            .try_for_each(|path| LineReader::check(path))?;
        Ok(self.run.claim(crate::KIND, &[], &self.inputs())?)
    }
}
