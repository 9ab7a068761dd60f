//! From evidence to the numbers that trees and networks read.

use indexmap::IndexMap;
use talweg_kernels::Cpu;
use talweg_nn::file::{FileError, ModelFile, ModelWriter};
use talweg_text::Vocabulary;

use crate::features::{Evidence, Features, Resources, Statistics, StoredModels, mean, spread};

/// An utterance, as models read it.
pub(crate) struct Example {
    /// In the order of the [`Columns`].
    pub features: Vec<f32>,
    pub ids: Vec<u32>,
    /// `[words, WORD_FEATURES]`
    pub word_features: Vec<f32>,
    /// Empty without a signal network.
    pub signal: Vec<i16>,
}

pub(crate) struct Describer {
    pub statistics: Statistics,
    pub resources: Resources,
    pub columns: Columns,
    /// The words that have an embedding.
    pub vocabulary: Vocabulary,
}

/// The features that a model uses, and their scales.
pub(crate) struct Columns {
    pub names: Vec<String>,
    /// The mean and the standard deviation of each.
    scales: Vec<[f32; 2]>,
}

impl Columns {
    /// Leaves out what is constant or rare, such as the share of an odd tag.
    pub fn of(all: &[&Features]) -> Self {
        let mut found = IndexMap::<&str, Vec<f32>>::new();
        for (name, &value) in all.iter().flat_map(|features| &features.0) {
            found.entry(name).or_default().push(value);
        }
        let column = |(name, mut values): (&str, Vec<f32>)| {
            let is_common = 100 * values.len() >= all.len();
            values.resize(all.len(), 0.0);
            let scale = [mean(&values), spread(&values)];
            (is_common && scale[1] > 1e-6).then(|| (name.to_owned(), scale))
        };
        let (names, scales) = found.into_iter().filter_map(column).unzip();
        Self { names, scales }
    }

    /// Standardised, with long tails drawn in: a looping transcript lies far out.
    fn row(&self, features: &Features, evidence: &Evidence) -> Vec<f32> {
        let value = |(name, &[mean, spread]): (&String, &[f32; 2])| {
            // What could not be measured is taken to be usual.
            let is_of_words = name.starts_with("tags.") || name.starts_with("lexicon.");
            let missing = if evidence.is_text_alone && !is_of_words { mean } else { 0.0 };
            2.0 * ((features.0.get(name).unwrap_or(&missing) - mean) / spread / 2.0).asinh()
        };
        self.names.iter().zip(&self.scales).map(value).collect()
    }
}

impl Describer {
    /// The numbers of words and of features.
    pub fn sizes(&self) -> [usize; 2] {
        [self.vocabulary.size(), self.columns.names.len()]
    }

    pub fn describe(&self, cpu: Cpu, evidence: &Evidence) -> (Features, Vec<f32>) {
        self.statistics.describe(cpu, &self.resources, evidence)
    }

    /// From what [`Statistics::describe`] gave.
    pub fn example(
        &self,
        (features, word_features): (Features, Vec<f32>),
        evidence: &Evidence,
        signal: Vec<i16>,
    ) -> Example {
        let id = |word: &String| self.vocabulary.id(word).unwrap_or(Vocabulary::UNKNOWN);
        let ids = evidence.words.iter().map(id).collect();
        Example { features: self.columns.row(&features, evidence), ids, word_features, signal }
    }

    pub fn write<'a>(&'a self, writer: &mut ModelWriter<'a>) -> StoredModels {
        writer.bytes("vocabulary", self.vocabulary.as_bytes());
        writer.floats("scales", &[self.columns.names.len(), 2], self.columns.scales.as_flattened());
        self.statistics.write(&self.resources, writer)
    }

    pub fn read(
        file: &ModelFile,
        names: Vec<String>,
        stored: StoredModels,
    ) -> Result<Self, FileError> {
        let scales = file.floats("scales", &[names.len(), 2])?.as_chunks().0.to_vec();
        let (statistics, resources) = Statistics::read(file, stored)?;
        let vocabulary = file.vocabulary("vocabulary")?;
        Ok(Self { statistics, resources, columns: Columns { names, scales }, vocabulary })
    }
}
