//! What a user may ask of training, and the check of it.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use talweg_nn::file::check_writable;
use talweg_text::{Encoding, LineReader, Tokenizer};

use crate::settings::{MOST_LAYERS, MOST_ORDER, MOST_UNITS};
use crate::{LmError, Nonlinearity};

pub(super) const MOST_BATCH: usize = 1 << 16;
pub(super) const MOST_TREE_DEPTH: usize = 8;

/// Whatever is `None` is fitted to the corpus and the budget. `docs/training.md` explains each.
#[derive(Clone, Debug, Default)]
pub struct TrainOptions {
    pub texts: Vec<PathBuf>,
    pub dev: Option<PathBuf>,
    pub output: PathBuf,
    pub encoding: Encoding,
    pub tokenizer: Tokenizer,
    pub min_count: Option<u64>,

    pub time_limit: Option<Duration>,
    pub epochs: Option<f64>,
    pub steps: Option<u64>,
    pub seed: Option<u64>,
    pub resume: bool,

    pub order: Option<usize>,
    pub embedding_dim: Option<usize>,
    /// Gives every context word its whole embedding.
    pub no_taper: bool,
    pub hidden: Option<Vec<usize>>,
    pub activation: Option<Nonlinearity>,
    /// 0 leaves the projection out.
    pub output_dim: Option<usize>,
    pub shortlist: Option<usize>,
    pub classes: Option<usize>,
    pub tree_depth: Option<usize>,

    pub batch_size: Option<usize>,
    pub learning_rate: Option<f32>,
    pub dropout: Option<f32>,
    pub weight_decay: Option<f32>,
}

impl TrainOptions {
    /// The model's path with `.checkpoint` added.
    pub fn checkpoint_path(&self) -> PathBuf {
        let mut path = self.output.clone().into_os_string();
        path.push(".checkpoint");
        path.into()
    }

    pub(super) fn check(&self) -> Result<(), LmError> {
        self.check_ranges()?;
        self.check_paths()
    }

    fn check_ranges(&self) -> Result<(), LmError> {
        let seconds = self.time_limit.map(|limit| limit.as_secs_f64());
        within("--time-limit, in seconds,", seconds, 0.1..=1e8)?;
        within("--epochs", self.epochs, 1e-6..=1e6)?;
        within("--steps", self.steps, 1..=1_000_000_000_000)?;
        within("--min-count", self.min_count, 1..=1_000_000_000)?;
        within("--order", self.order, 2..=MOST_ORDER)?;
        within("--embedding-dim", self.embedding_dim, 1..=MOST_UNITS)?;
        within(
            "the number of --hidden layers",
            self.hidden.as_ref().map(Vec::len),
            1..=MOST_LAYERS,
        )?;
        for &units in self.hidden.iter().flatten() {
            within("each size in --hidden", Some(units), 1..=MOST_UNITS)?;
        }
        within("--output-dim", self.output_dim, 0..=MOST_UNITS)?;
        within("--shortlist", self.shortlist, 0..=10_000_000)?;
        within("--classes", self.classes, 1..=100_000)?;
        within("--tree-depth", self.tree_depth, 2..=MOST_TREE_DEPTH)?;
        within("--batch-size", self.batch_size, 1..=MOST_BATCH)?;
        within("--learning-rate", self.learning_rate, 1e-9..=1e9)?;
        within("--dropout", self.dropout, 0.0..=0.9)?;
        within("--weight-decay", self.weight_decay, 0.0..=10.0)
    }

    fn check_paths(&self) -> Result<(), LmError> {
        let is_stdin = |path: &&PathBuf| *path == Path::new("-");
        let inputs = || self.texts.iter().chain(&self.dev);
        if self.texts.is_empty() || inputs().filter(is_stdin).count() > 1 {
            return Err(LmError::BadOption("name one text or more, and - only once".into()));
        }
        if is_stdin(&&self.output) {
            return Err(LmError::BadOption(
                "a model cannot go to standard output: name a file".into(),
            ));
        }
        let outputs = [self.output.clone(), self.checkpoint_path()];
        // A pipe can be opened only once, so it has to wait until it is read.
        let can_be_tried = |path: &&PathBuf| path.is_file() || path.is_dir() || !path.exists();
        for input in inputs().filter(|path| !is_stdin(path)).filter(can_be_tried) {
            LineReader::open(input, self.encoding)?;
            let is_input = |output: &&PathBuf| {
                output.is_file() && same_file::is_same_file(input, output).unwrap_or(false)
            };
            if let Some(output) = outputs.iter().find(is_input) {
                return Err(LmError::OutputIsInput(output.clone()));
            }
        }
        Ok(outputs.iter().try_for_each(|output| check_writable(output))?)
    }
}

fn within<T: PartialOrd + Display>(
    name: &str,
    value: Option<T>,
    range: RangeInclusive<T>,
) -> Result<(), LmError> {
    match value.filter(|value| !range.contains(value)) {
        Some(value) => Err(LmError::BadOption(format!(
            "{name} must be from {} to {}, and {value} is not",
            range.start(),
            range.end()
        ))),
        None => Ok(()),
    }
}
