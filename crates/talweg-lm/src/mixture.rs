//! Linear interpolation of models: `P(w | h) = Σ weight · P_component(w | h)`.
//!
//! The vocabulary is the union of the components'. A component shares its unknown word's
//! probability evenly among `<unk>` and all the words that it lacks, so each still sums to 1.

use talweg_kernels::Cpu;
use talweg_nn::file::{FileError, ModelFile, ModelWriter};
use talweg_text::Vocabulary;

use crate::Reach;
use crate::scorer::Scorer;
use crate::settings::ComponentSettings;

pub(crate) struct Mixture {
    pub components: Vec<Component>,
}

pub(crate) struct Component {
    /// The file that it came from.
    pub name: String,
    pub weight: f64,
    pub scorer: Scorer,
    /// The size of its own vocabulary.
    pub words: usize,
    /// Its own id for each of the mixture's.
    pub own_ids: Vec<u32>,
}

impl Component {
    fn unknown_share(&self) -> f64 {
        1.0 / (self.own_ids.len() - self.words + 1) as f64
    }

    pub fn translate(&self, ids: &[u32]) -> Vec<u32> {
        ids.iter().map(|&id| self.own_ids[id as usize]).collect()
    }

    /// Of `ids` in the mixture's vocabulary, and not yet weighted.
    pub fn probabilities(&self, how: (Cpu, Reach), ids: &[u32]) -> Vec<f64> {
        let ids = self.translate(ids);
        let scores = self.scorer.log_probabilities(how, &ids);
        let probability = |(score, id)| self.shared(f64::from(score).exp(), id);
        scores.into_iter().zip(ids).map(probability).collect()
    }

    /// A distribution over its own vocabulary, as one over the mixture's.
    pub fn spread(&self, own: &[f64]) -> Vec<f64> {
        self.own_ids.iter().map(|&id| self.shared(own[id as usize], id)).collect()
    }

    /// Never zero, so that its log is a number.
    pub fn shared(&self, probability: f64, own_id: u32) -> f64 {
        let share = if own_id == Vocabulary::UNKNOWN { self.unknown_share() } else { 1.0 };
        (share * probability).max(1e-300)
    }
}

impl Mixture {
    pub fn log_probabilities(&self, how: (Cpu, Reach), ids: &[u32]) -> Vec<f32> {
        let sums = self.weighted_sum(|component| component.probabilities(how, ids));
        sums.into_iter().map(|sum| sum.ln() as f32).collect()
    }

    pub fn distribution(&self, cpu: Cpu, ids: &[u32]) -> Vec<f64> {
        self.weighted_sum(|component| {
            component.spread(&component.scorer.distribution(cpu, &component.translate(ids)))
        })
    }

    fn weighted_sum(&self, values: impl Fn(&Component) -> Vec<f64>) -> Vec<f64> {
        let mut sums = Vec::new();
        for component in &self.components {
            let values = values(component);
            sums.resize(values.len(), 0.0);
            sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += component.weight * value);
        }
        sums
    }

    pub fn write<'a>(
        &'a self,
        prefix: &str,
        writer: &mut ModelWriter<'a>,
    ) -> Vec<ComponentSettings> {
        let write = |(index, component): (usize, &'a Component)| {
            let prefix = format!("{prefix}components.{index}.");
            writer.integers(&format!("{prefix}own_ids"), &component.own_ids);
            let scorer = component.scorer.write(&prefix, writer);
            ComponentSettings {
                name: component.name.clone(),
                weight: component.weight,
                words: component.words,
                scorer,
            }
        };
        self.components.iter().enumerate().map(write).collect()
    }

    pub fn read(
        file: &ModelFile,
        prefix: &str,
        components: Vec<ComponentSettings>,
        all_words: usize,
    ) -> Result<Self, FileError> {
        let total: f64 = components.iter().map(|component| component.weight).sum();
        let read = |(index, ComponentSettings { name, weight, words, scorer })| {
            let prefix = format!("{prefix}components.{index}.");
            let own_ids = file.integers(&format!("{prefix}own_ids"))?;
            let fits = own_ids.len() == all_words && words <= all_words && weight >= 0.0;
            if !fits || own_ids.iter().any(|&id| id as usize >= words) {
                return Err(file.damaged("a component does not fit its vocabulary"));
            }
            Ok(Component {
                name,
                weight,
                scorer: Scorer::read(file, &prefix, scorer, words)?,
                words,
                own_ids,
            })
        };
        if (total - 1.0).abs() > 1e-6 {
            return Err(file.damaged("its weights do not sum to 1"));
        }
        Ok(Self {
            components: components.into_iter().enumerate().map(read).collect::<Result<_, _>>()?,
        })
    }
}
