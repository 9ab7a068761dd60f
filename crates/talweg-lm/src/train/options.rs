//! What a user may ask of training, and the check of it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use talweg_nn::train::{Budget, checkpoint_path, path_to_resume, within};
use talweg_text::{LineReader, Splitting, TextFormat, TextKind, Tokenizer, files_of};

use crate::shape::{MOST_LAYERS, MOST_ORDER, MOST_UNITS};
use crate::{
    Architecture, Cell, Initialization, LmError, Nonlinearity, OutputLayer, TreeKind, Warning,
    is_arpa_name,
};

pub(super) const MOST_BATCH: usize = 1 << 16;
pub(super) const MOST_TREE_DEPTH: usize = 8;

/// Whatever is `None` is fitted to the corpus and the budget. `docs/training.md` explains each.
#[derive(Clone, Debug, Default)]
pub struct TrainOptions {
    pub texts: Vec<PathBuf>,
    /// Each text's share of the examples.
    pub weights: Option<Vec<f64>>,
    pub dev: Option<PathBuf>,
    pub output: PathBuf,
    pub format: TextFormat,
    pub splitting: Option<Splitting>,
    pub lowercase: bool,
    pub subwords: Option<SubwordSource>,
    pub min_count: Option<u64>,
    /// Whether the tokens that start with [`crate::SOURCE_MARK`] have a history of their own.
    pub two_sided: bool,

    pub time_limit: Option<Duration>,
    pub epochs: Option<f64>,
    pub steps: Option<u64>,
    pub seed: Option<u64>,
    pub resume: bool,
    pub init: Option<PathBuf>,

    pub arch: Option<Architecture>,
    pub cell: Option<Cell>,
    pub across_lines: bool,
    pub max_pooling: Option<bool>,
    pub shared_space: Option<bool>,
    pub self_normalize: bool,
    pub normalizer_weight: Option<f32>,
    pub order: Option<usize>,
    /// A host's, for a new network. Unlike `order`, it never contradicts a stored one.
    pub default_order: Option<usize>,
    /// For an n-gram model: the counts at or below which the n-grams of each order are dropped.
    pub prune: Vec<u32>,
    pub embedding_dim: Option<usize>,
    /// Gives every context word its whole embedding.
    pub no_taper: bool,
    pub hidden: Option<Vec<usize>>,
    pub activation: Option<Nonlinearity>,
    /// 0 leaves the projection out.
    pub output_dim: Option<usize>,
    pub output_layer: Option<OutputLayer>,
    pub shortlist: Option<usize>,
    pub classes: Option<usize>,
    pub tree_depth: Option<usize>,
    pub tree: Option<TreeKind>,

    pub initialization: Option<Initialization>,
    pub batch_size: Option<usize>,
    pub learning_rate: Option<f32>,
    pub dropout: Option<f32>,
    pub weight_decay: Option<f32>,
}

#[derive(Clone, Debug)]
pub enum SubwordSource {
    /// Learn this many pieces.
    Bpe(usize),
    /// A `tokenizer.json`, or a model that has sub-words.
    File(PathBuf),
}

impl TrainOptions {
    /// The model's path with `.checkpoint` added.
    pub fn checkpoint_path(&self) -> PathBuf {
        checkpoint_path(&self.output)
    }

    /// What `--resume` goes on from: the checkpoint, or else the model.
    pub fn to_resume(&self) -> Option<PathBuf> {
        path_to_resume(&self.output).filter(|_| self.resume)
    }

    /// Whether a resumed run may go on with this `tokenizer`.
    pub fn allows(&self, tokenizer: Tokenizer) -> bool {
        self.splitting.is_none_or(|asked| asked == tokenizer.splitting)
            && self.lowercase == tokenizer.lowercase
    }

    /// Where to cut text of this `kind`, if the user has not said.
    pub(super) fn splitting_for(&self, kind: TextKind) -> Splitting {
        match kind {
            // Single characters would leave sub-words nothing to join.
            TextKind::Unspaced if self.subwords.is_some() => Splitting::Whitespace,
            // An ARPA file records no tokeniser, and whatever opens it cuts at spaces.
            TextKind::Prose if is_arpa_name(&self.output) && self.subwords.is_none() => {
                Splitting::Whitespace
            }
            kind => kind.splitting(),
        }
    }

    pub(super) fn has_limit(&self) -> bool {
        self.time_limit.is_some() || self.epochs.is_some() || self.steps.is_some()
    }

    pub(super) fn shares(&self) -> Result<Option<Vec<f64>>, LmError> {
        self.weights
            .as_deref()
            .map(|weights| crate::mix::shares(weights, self.texts.len(), "text"))
            .transpose()
    }

    /// Every file that training reads.
    pub fn inputs(&self) -> Result<Vec<PathBuf>, LmError> {
        let mut inputs = Vec::from_iter(self.init.clone());
        if let Some(SubwordSource::File(path)) = &self.subwords {
            inputs.push(path.clone());
        }
        for text in self.texts.iter().chain(&self.dev) {
            inputs.extend(files_of(text)?);
        }
        Ok(inputs)
    }

    /// Training makes this check itself. A caller may make it before work of its own.
    pub fn check_for_network(&self) -> Result<(), LmError> {
        within("--order", self.order, 2..=MOST_ORDER)?;
        if !self.prune.is_empty() || is_arpa_name(&self.output) {
            return Err(LmError::BadOption("--prune and ARPA files need --arch ngram".into()));
        }
        self.shares()?;
        self.check_ranges()?;
        if !self.resume && self.init.is_none() {
            self.check_together()?;
        }
        self.check_paths()
    }

    /// For a new network: refuses a flag that the others leave no use for.
    pub(super) fn check_together(&self) -> Result<(), LmError> {
        let (arch, is_soul) = (
            self.arch.unwrap_or_default(),
            self.output_layer.unwrap_or_default() == OutputLayer::Soul,
        );
        let is_plain = (arch == Architecture::Feedforward, "--arch feedforward");
        let (is_soul, is_bilinear) =
            ((is_soul, "--output-layer soul"), arch == Architecture::LogBilinear);
        let has_one_size = self.output_dim.is_none_or(|dim| Some(dim) == self.embedding_dim);
        let one_size = (has_one_size, "the same --embedding-dim and --output-dim");
        let is_shared = self.shared_space.unwrap_or(is_bilinear);
        let rules = [
            (
                "--cell",
                self.cell.is_some(),
                (arch.has_cell(), "--arch recurrent or pseudo-recurrent"),
            ),
            (
                "--across-lines",
                self.across_lines,
                (arch == Architecture::Recurrent, "--arch recurrent"),
            ),
            (
                "--order",
                self.order.is_some(),
                (arch != Architecture::Recurrent, "another --arch than recurrent"),
            ),
            ("--hidden", self.hidden.is_some(), (!is_bilinear, "another --arch than log-bilinear")),
            (
                "--output-dim 0",
                self.output_dim == Some(0),
                (!is_bilinear, "another --arch than log-bilinear"),
            ),
            ("--activation", self.activation.is_some(), is_plain),
            ("--pooling", self.max_pooling.is_some(), is_plain),
            ("--classes", self.classes.is_some(), is_soul),
            ("--tree-depth", self.tree_depth.is_some(), is_soul),
            ("--tree", self.tree.is_some(), is_soul),
            (
                "--tree-depth",
                self.tree_depth.is_some(),
                (self.tree != Some(TreeKind::Frequency), "--tree learnt"),
            ),
            (
                "--shortlist",
                self.shortlist.is_some(),
                (self.output_layer != Some(OutputLayer::Full), "--output-layer soul or shortlist"),
            ),
            ("--self-normalize", self.self_normalize, is_plain),
            (
                "--self-normalize",
                self.self_normalize,
                (self.max_pooling != Some(true), "--pooling sum"),
            ),
            (
                "--self-normalize",
                self.self_normalize,
                (self.output_layer != Some(OutputLayer::Shortlist), "--output-layer soul or full"),
            ),
            (
                "--self-normalize",
                self.self_normalize,
                (
                    self.hidden.iter().all(|sizes| sizes.iter().all(|&units| units == sizes[0])),
                    "--hidden layers of one size, since they lie side by side",
                ),
            ),
            ("a shared word space", is_shared, one_size),
            ("re-initialisation", self.reinitializes(), one_size),
            ("re-initialisation", self.reinitializes(), (!is_shared, "--spaces separate")),
        ];
        match rules.into_iter().find(|&(_, is_asked, (is_met, _))| is_asked && !is_met) {
            Some((flag, _, (_, need))) => Err(LmError::BadOption(format!("{flag} needs {need}"))),
            None => Ok(()),
        }
    }

    pub(super) fn reinitializes(&self) -> bool {
        self.initialization.is_some_and(Initialization::starts_again)
    }

    /// The warning names the options that have no effect.
    pub(super) fn check_for_ngram(&self) -> Result<Option<Warning>, LmError> {
        within("--order", self.order, 1..=MOST_ORDER)?;
        if self.init.is_some() || self.weights.is_some() {
            let advice = "--init and --shares are for networks. Train an n-gram model on each text, and join them with `lm mix`";
            return Err(LmError::BadOption(advice.into()));
        }
        self.check_ranges()?;
        self.check_paths()?;
        let flags = [
            ("--epochs", self.epochs.is_some()),
            ("--steps", self.steps.is_some()),
            ("--resume", self.resume),
            ("--cell", self.cell.is_some()),
            ("--across-lines", self.across_lines),
            ("--pooling", self.max_pooling.is_some()),
            ("--spaces", self.shared_space.is_some()),
            ("--self-normalize", self.self_normalize),
            ("--output-layer", self.output_layer.is_some()),
            ("--tree", self.tree.is_some()),
            ("--initialization", self.initialization.is_some()),
            ("--embedding-dim", self.embedding_dim.is_some()),
            ("--no-taper", self.no_taper),
            ("--hidden", self.hidden.is_some()),
            ("--activation", self.activation.is_some()),
            ("--output-dim", self.output_dim.is_some()),
            ("--shortlist", self.shortlist.is_some()),
            ("--classes", self.classes.is_some()),
            ("--tree-depth", self.tree_depth.is_some()),
            ("--batch-size", self.batch_size.is_some()),
            ("--learning-rate", self.learning_rate.is_some()),
            ("--dropout", self.dropout.is_some()),
            ("--weight-decay", self.weight_decay.is_some()),
        ];
        let unused: Vec<_> = flags.into_iter().filter(|flag| flag.1).map(|flag| flag.0).collect();
        Ok((!unused.is_empty()).then(|| Warning::UnusedByNgram(unused.join(", "))))
    }

    fn check_ranges(&self) -> Result<(), LmError> {
        Budget { time_limit: self.time_limit, epochs: self.epochs, steps: self.steps }.check()?;
        within("--min-count", self.min_count, 1..=1_000_000_000)?;
        if let Some(SubwordSource::Bpe(size)) = self.subwords {
            within("--bpe", Some(size), 300..=1_000_000)?;
        }
        if self.subwords.is_some() && self.min_count.is_some_and(|count| count > 1) {
            return Err(LmError::BadOption(
                "sub-words leave no word unknown, so leave out --min-count".into(),
            ));
        }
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
        within("--normalizer-weight", self.normalizer_weight, 0.001..=10.0)?;
        within("--dropout", self.dropout, 0.0..=0.9)?;
        Ok(within("--weight-decay", self.weight_decay, 0.0..=10.0)?)
    }

    fn check_paths(&self) -> Result<(), LmError> {
        let inputs = self.inputs()?;
        if self.texts.is_empty() || inputs.iter().filter(|&path| path == Path::new("-")).count() > 1
        {
            return Err(LmError::BadOption("name one text or more, and - only once".into()));
        }
        Ok(inputs.iter().try_for_each(|path| LineReader::check(path))?)
    }
}
