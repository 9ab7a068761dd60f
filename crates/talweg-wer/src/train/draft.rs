//! A model in the making: from checked utterances to its first weights, and at last its calibration.

use rayon::prelude::*;
use talweg_kernels::Cpu;
use talweg_nn::graph::{Builder, StartingWords};
use talweg_nn::random::generator;
use talweg_pretrained::Listener;

use super::reading::Checked;
use super::samples::{Sample, learn_describer, mean_error, samples};
use super::{Clock, DevErrors, Purpose, TrainOptions};
use crate::calibration::{Calibration, Case};
use crate::conformal::Conformal;
use crate::describer::{Describer, Example};
use crate::features::{Resources, quantiles};
use crate::forest::{Forest, Vote};
use crate::network::Network;
use crate::novelty::Novelty;
use crate::predictor::{blend, stand_in};
use crate::settings::Training;
use crate::word_errors::WordErrors;
use crate::{Architecture, Predictor, Result, Settings};

/// The trees' part in the ensemble. The first stands unless another is better on dev data.
const TREE_WEIGHTS: [f32; 5] = [0.5, 0.25, 0.75, 0.0, 1.0];

pub(super) struct Draft {
    pub settings: Settings,
    pub describer: Describer,
    pub forest: Option<Forest>,
    pub networks: Vec<Network>,
    pub train: Vec<Sample>,
    pub dev: Vec<Sample>,
    /// [`Predictor::seen`], before this training.
    seen: Option<Vec<u32>>,
}

impl Draft {
    pub fn new(
        (cpu, clock): (Cpu, &Clock),
        options: &TrainOptions,
        (mut settings, resources): (Settings, Resources),
        [train, dev]: [Vec<Checked>; 2],
    ) -> Result<Self> {
        let texts = train.iter().map(|checked| checked.evidence.words.iter().map(String::as_str));
        let words = match settings.arch.has_text_network() {
            true => StartingWords::new(texts, options.vectors.as_ref(), settings.networks)?,
            false => StartingWords::default(),
        };
        if let Some((shape, dimensions)) = settings.shape.as_mut().zip(words.dimensions()) {
            shape.embedding_dim = dimensions;
        }

        let seed = options.run.seed();
        let (describer, descriptions) =
            learn_describer((cpu, clock, seed), &train, resources, words.vocabulary.clone())?;
        let mut networks = Vec::new();
        if let Some(shape) = &settings.shape {
            for index in 0..settings.networks as u64 {
                let builder = Builder::random(generator(seed, &[Purpose::Weights as u64, index]));
                let network = Network::new(builder, &settings, shape, describer.sizes())?;
                network.start_from(&words)?;
                networks.push(network);
            }
        }

        let [train, dev] = [(train, Some(descriptions)), (dev, None)].map(|(all, descriptions)| {
            samples(cpu, &describer, settings.tasks(), all, descriptions)
        });
        Ok(Self { settings, describer, forest: None, networks, train, dev, seen: Some(Vec::new()) })
    }

    /// The base keeps its statistics, so that its trees and networks still read what they learnt on.
    pub fn fine_tuning(
        cpu: Cpu,
        Predictor { settings, describer, forest, networks, seen, .. }: Predictor,
        checked: [Vec<Checked>; 2],
    ) -> Self {
        let [train, dev] = checked.map(|all| samples(cpu, &describer, settings.tasks(), all, None));
        Self { settings, describer, forest, networks, train, dev, seen }
    }

    /// Weighs trees against networks, and calibrates, on the dev data.
    pub fn finish(
        self,
        cpu: Cpu,
        listener: Option<Listener>,
        portable: Option<Forest>,
    ) -> Result<(Predictor, DevErrors)> {
        let Self { mut settings, describer, forest, networks, train, dev, mut seen } = self;
        let examples: Vec<_> = dev.iter().map(|sample| &sample.example).collect();
        let mut of_networks = vec![0.0; dev.len()];
        for network in &networks {
            for (mean, rate) in of_networks.iter_mut().zip(network.rates(cpu, &examples)?) {
                *mean += rate / networks.len() as f32;
            }
        }
        let vote = |example: &&Example| forest.as_ref().map(|own| own.vote(&example.features));
        let mut votes: Vec<_> = examples.par_iter().map(vote).collect();

        let rates_at = |tree_weight| -> Vec<_> {
            let settings = Settings { tree_weight, ..settings.clone() };
            let both = votes.iter().zip(&of_networks);
            both.map(|(&vote, &rate)| blend(&settings, vote, rate)).collect()
        };
        let error_at = |tree_weight| mean_error(&dev, &rates_at(tree_weight));
        let [median] = quantiles(train.iter().map(|sample| sample.truth.rate).collect(), [0.5]);
        let constant = mean_error(&dev, &vec![median; dev.len()]);
        let (mut dev_errors, mut tree_weight) =
            (DevErrors::from([("constant", constant)]), settings.tree_weight);
        if settings.arch == Architecture::Ensemble {
            dev_errors.extend([("trees", error_at(1.0)), ("networks", error_at(0.0))]);
            let is_better = |a: &f32, b: &f32| error_at(*a).total_cmp(&error_at(*b));
            tree_weight = TREE_WEIGHTS.into_iter().min_by(is_better).unwrap_or(tree_weight);
        }
        let [train_rows, dev_rows] = [&train, &dev]
            .map(|all| all.iter().map(|sample| &sample.example.features[..]).collect::<Vec<_>>());
        let novelty = Novelty::new(&describer.columns.names, &train_rows, &dev_rows);
        let mut rates = rates_at(tree_weight);
        for ((rate, vote), row) in
            rates.iter_mut().zip(&mut votes).zip(dev_rows).filter(|_| portable.is_some())
        {
            if let Some(own) = stand_in(portable.as_ref(), novelty.is_unfamiliar(row), row) {
                (*rate, *vote) = (own.middle, Some(own));
            }
        }
        (settings.tree_weight, settings.networks) = (tree_weight, networks.len());
        settings.training = Training {
            utterances: train.len(),
            dev_utterances: dev.len(),
            dev_mae: mean_error(&dev, &rates),
            ..settings.training
        };

        let word_errors = WordErrors::fit(
            train.iter().map(|own| (&own.word_clues, &own.are_wrong[..])),
            dev.iter().zip(&rates).map(|(own, &rate)| (&own.word_clues, &own.are_wrong[..], rate)),
        );
        if let Some(seen) = &mut seen {
            seen.extend(train.iter().chain(&dev).map(|sample| sample.fingerprint));
            seen.sort_unstable();
            seen.dedup();
        }

        let (calibration, conformal) = calibrate(&dev, &rates, &votes);
        let model = Predictor {
            settings,
            describer,
            listener,
            forest,
            portable,
            networks,
            calibration,
            novelty,
            conformal,
            word_errors: Some(word_errors),
            seen,
        };
        Ok((model, dev_errors))
    }
}

/// From the predicted `rates` of the dev utterances that no rule has judged, and the trees' `votes`.
fn calibrate(
    dev: &[Sample],
    rates: &[f32],
    votes: &[Option<Vote>],
) -> (Calibration, Option<Conformal>) {
    let is_all_ruled = dev.iter().all(|sample| sample.is_ruled);
    let places = || (0..dev.len()).filter(|&at| is_all_ruled || !dev[at].is_ruled);
    let case = |at: usize| {
        let Sample { truth, plausible_words, .. } = dev[at];
        Case { predicted: rates[at], plausible_words, rate: truth.rate, words: truth.words }
    };
    let voted: Option<Vec<_>> =
        places().map(|at| Some((votes[at].as_ref()?, rates[at], dev[at].truth.rate))).collect();
    (Calibration::new(places().map(case).collect()), voted.map(|own| Conformal::new(&own)))
}
