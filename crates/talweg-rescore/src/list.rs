//! N-best lists in memory, whatever their format.

mod beams;
mod json;
mod kaldi;
mod moses;
mod recombine;

use std::path::Path;

use indexmap::IndexMap;
use talweg_text::{Encoding, FileKind, Input, Layout, LineReader, Output, Record, check_outputs};

pub(crate) use self::recombine::RECOMBINED;
use crate::{RescoreError, Result};

/// Features are held densely, and line search gains nothing from more.
const MOST_FEATURES: usize = 2000;
/// Larger values would swamp all others, and their squares could overflow.
const MOST_MAGNITUDE: f64 = 1e30;
/// The feature that holds the first pass's own weighted sum, where a list gives it.
const TOTAL: &str = "total";
const SCORE: &str = "score";
const RANK: &str = "MinusRank";
/// The feature that talweg adds to every list.
pub const WORD_COUNT: &str = "TalwegWords";

#[derive(Clone, Copy, Default)]
pub struct ListFormat<'a> {
    pub encoding: Encoding,
    /// The further fields of records that are features.
    pub fields: &'a [String],
    /// NeMo's beams do not say where a sentence ends. These tell: how many each has, how many
    /// references there are, and how many each had in tuning.
    pub beams: Option<usize>,
    pub sentences: Option<usize>,
    pub tuned_beams: Option<usize>,
}

pub struct NbestList {
    pub name: String,
    /// The hypotheses of each sentence by its id, as the first pass ranked them. None is empty.
    pub sentences: IndexMap<String, Vec<Hypothesis>>,
    features: IndexMap<String, Feature>,
    format: Format,
    /// How many hypotheses have been read.
    count: usize,
    /// How many each sentence has, in a list that does not say.
    pub(crate) beams: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Feature {
    /// Every hypothesis has it.
    Dense,
    /// Every hypothesis so far has it, though none need to.
    Optional,
    /// It is 0 where it is left out.
    Sparse,
    Added,
}

enum Format {
    Moses,
    Kaldi(kaldi::Folders),
    /// The record of each sentence, if hypotheses are nested in those.
    Json(Vec<Record>),
}

pub struct Hypothesis {
    pub text: String,
    /// In the order of [`NbestList::feature_names`].
    pub features: Vec<f64>,
    /// Its place in the file.
    number: usize,
    origin: Origin,
}

impl Hypothesis {
    /// Its word alignment with the source, such as `0-0 1-2`, if the list gives one.
    pub fn alignment(&self) -> Option<String> {
        match &self.origin {
            Origin::Text(line) => moses::alignment(line).map(String::from),
            Origin::Record(record) => record.filled(&["alignment"], false).ok()?,
            Origin::Nowhere => None,
        }
    }
}

/// What writing it back needs.
enum Origin {
    /// A Moses line, or a Kaldi key.
    Text(String),
    Record(Record),
    /// It stands in for a list that had none, or is recombined.
    Nowhere,
}

/// A name, a value and whether it is sparse.
type Value = (String, f64, bool);

impl NbestList {
    /// Reads a list of Moses or Marian, records, NeMo's beams, or Kaldi's archives.
    pub fn read(input: &Input, options: &ListFormat) -> Result<Self> {
        let ListFormat { encoding, fields, .. } = *options;
        let mut list = match input.path().and_then(kaldi::folder_named_by) {
            Some(folder) => kaldi::read(folder, encoding)?,
            None => {
                let mut reader = LineReader::open(input, encoding)?;
                let start = reader.peek_lines(1 << 16, |start| !start.trim_ascii().is_empty())?;
                match Layout::of(&mut reader)? {
                    _ if start.lines().any(|line| beams::parse(line).is_some()) => {
                        beams::read(reader, options)?
                    }
                    Layout::Lines => moses::read(reader)?,
                    layout => json::read(reader, layout, fields)?,
                }
            }
        };
        if !fields.is_empty() && !matches!(list.format, Format::Json(_)) {
            return Err(RescoreError::NoFields(list.name));
        }
        if list.count == 0 {
            return Err(RescoreError::EmptyList(list.name));
        }
        let width = list.features.len();
        list.sentences.values_mut().flatten().for_each(|own| own.features.resize(width, 0.0));
        if width == 0 {
            let ranks = list.sentences.values().flat_map(|hypotheses| 0..hypotheses.len());
            list.add_feature(RANK, ranks.map(|rank| 0.0 - rank as f64).collect::<Vec<_>>());
        }
        Ok(list)
    }

    pub fn feature_names(&self) -> impl Iterator<Item = &str> {
        self.features.keys().map(String::as_str)
    }

    pub fn hypotheses(&self) -> impl Iterator<Item = &Hypothesis> {
        self.sentences.values().flatten()
    }

    /// Adds or replaces a feature, with a value for each of [`NbestList::hypotheses`].
    pub fn add_feature(&mut self, name: &str, values: impl IntoIterator<Item = f64>) {
        let (index, _) = self.features.insert_full(name.into(), Feature::Added);
        for (hypothesis, value) in self.sentences.values_mut().flatten().zip(values) {
            hypothesis.features.resize(self.features.len(), 0.0);
            hypothesis.features[index] = value;
        }
    }

    /// The first number that numbered sentences skip, if any.
    pub fn skipped_id(&self) -> Option<u64> {
        let ids: Vec<u64> =
            self.sentences.keys().map(|id| id.parse().ok()).collect::<Option<_>>()?;
        let is_gap = |pair: &&[u64]| pair[1].saturating_sub(pair[0]) > 1;
        let gap = ids.windows(2).find(is_gap).filter(|_| matches!(self.format, Format::Moses));
        gap.map(|pair| pair[0] + 1)
    }

    /// Whether its ids only count its sentences, and so are not those of any other file.
    pub(crate) fn is_numbered(&self) -> bool {
        let counts = |(id, place): (&String, u64)| {
            id.parse().is_ok_and(|id: u64| id == place || matches!(self.format, Format::Moses))
        };
        [0, 1].into_iter().any(|first| self.sentences.keys().zip(first..).all(counts))
    }

    /// Fails now, if [`NbestList::write`] would fail, or destroy another output or an input.
    pub fn check_output(&self, path: &Path, outputs: &[Output], inputs: &[Input]) -> Result<()> {
        match &self.format {
            Format::Kaldi(folders) => kaldi::check_output(path, folders),
            _ => Ok(check_outputs(&[outputs, &[(path, FileKind::NbestList)]].concat(), inputs)?),
        }
    }

    /// Writes the list in its own format and order, with the features that were added.
    pub fn write(&self, path: &Path) -> Result<()> {
        match &self.format {
            Format::Moses => Ok(moses::write(self, path)?),
            Format::Kaldi(folders) => kaldi::write(self, folders, path),
            Format::Json(parents) => Ok(json::write(self, parents, path)?),
        }
    }

    /// The first pass's weights, as far as the list tells them: its total or score, or else the plain sum.
    pub(crate) fn first_pass_weights(&self) -> Vec<f64> {
        let total = [TOTAL, SCORE, RANK].into_iter().find(|&own| self.features.contains_key(own));
        let counts = |(name, &kind): (&String, _)| {
            total.map_or(kind != Feature::Added, |total| name == total)
        };
        self.features.iter().map(|feature| f64::from(u8::from(counts(feature)))).collect()
    }

    /// The features that some hypotheses leave out.
    pub(crate) fn sparse_features(&self) -> impl Iterator<Item = &String> {
        self.features.iter().filter(|(_, kind)| **kind == Feature::Sparse).map(|(name, _)| name)
    }

    /// Whether the list gave no feature, so that its order is all that the first pass tells.
    pub fn has_ranks_alone(&self) -> bool {
        self.features.first() == Some((&RANK.to_owned(), &Feature::Added))
    }

    fn new(name: &str, format: Format) -> Self {
        let (sentences, features) = Default::default();
        Self { name: name.into(), sentences, features, format, count: 0, beams: None }
    }

    /// The fault is for the caller to place.
    fn push(
        &mut self,
        id: &str,
        text: &str,
        values: Vec<Value>,
        origin: Origin,
    ) -> Result<(), String> {
        let mut features = vec![f64::NAN; self.features.len()];
        for (name, value, is_sparse) in numbered(values) {
            if value.is_nan() || value.abs() > MOST_MAGNITUDE {
                return Err(format!("the feature {name:?} is {value:e}, which cannot be weighed"));
            }
            match self.features.get_index_of(&name) {
                Some(index) => features[index] = value,
                None if self.count > 0 && !is_sparse => {
                    return Err(format!(
                        "there is a feature {name:?}, which the first hypothesis lacks"
                    ));
                }
                None if features.len() == MOST_FEATURES => {
                    return Err(format!("the list has more than {MOST_FEATURES} features"));
                }
                None => {
                    let kind = match (is_sparse, self.count) {
                        (false, _) => Feature::Dense,
                        (true, 0) => Feature::Optional,
                        (true, _) => Feature::Sparse,
                    };
                    self.features.insert(name, kind);
                    features.push(value);
                }
            }
        }
        let all = features.iter_mut().zip(&mut self.features);
        for (value, (name, kind)) in all.filter(|(value, _)| value.is_nan()) {
            if *kind == Feature::Dense {
                return Err(format!(
                    "the feature {name:?} is missing, which the first hypothesis has"
                ));
            }
            (*value, *kind) = (0.0, Feature::Sparse);
        }
        let text = text.trim().replace(['\n', '\r'], " ");
        let hypothesis = Hypothesis { text, features, number: self.count, origin };
        self.sentences.entry(id.into()).or_default().push(hypothesis);
        self.count += 1;
        Ok(())
    }

    fn in_file_order(&self) -> Vec<&Hypothesis> {
        let mut hypotheses: Vec<_> = self.hypotheses().collect();
        hypotheses.sort_by_key(|hypothesis| hypothesis.number);
        hypotheses
    }

    /// The index and name of each feature that was added.
    fn added(&self) -> impl Iterator<Item = (usize, &str)> {
        let added = self.features.iter().enumerate().filter(|(_, own)| *own.1 == Feature::Added);
        added.map(|(index, (name, _))| (index, name.as_str()))
    }
}

/// A name with several values becomes `name.0`, `name.1` and so on.
fn numbered(mut values: Vec<Value>) -> Vec<Value> {
    let mut places = IndexMap::<_, Vec<_>>::new();
    for (place, value) in values.iter().enumerate() {
        places.entry(value.0.clone()).or_default().push(place);
    }
    for places in places.values().filter(|places| places.len() > 1) {
        for (index, &place) in places.iter().enumerate() {
            values[place].0 += &format!(".{index}");
        }
    }
    values
}
