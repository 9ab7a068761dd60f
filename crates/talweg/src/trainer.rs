use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;

use crate::lm::{self, TrainOptions};
use crate::{Architecture, Error, Notice, Precision, Session, Splitting};

/// The usual settings of [`lm::train`]. Those that are not given are fitted to the text and the time.
///
/// ```
/// use std::time::Duration;
///
/// # let folder = tempfile::tempdir()?;
/// # std::env::set_current_dir(&folder)?;
/// std::fs::write("prose.txt", "The river rose. The ferry waits!\n".repeat(50))?;
/// let trained = talweg::Trainer::new(["prose.txt"])
///     .time_limit(Duration::from_secs(2))
///     .train("model.talweg")?;
/// assert!(trained.warnings[0].contains("very small"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Trainer {
    options: TrainOptions,
    threads: Option<NonZeroUsize>,
}

/// What a run found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trained {
    /// Without OOVs. An n-gram model has one only if a dev text was given.
    pub dev_perplexity: Option<f64>,
    /// What the user should know, such as that the text is very small.
    pub warnings: Vec<String>,
}

impl Trainer {
    /// On UTF-8 files or folders of raw or tokenised text: plain lines, or records in JSON Lines,
    /// CSV or TSV. They may be compressed by gzip, xz or zstd.
    pub fn new(texts: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        let texts = texts.into_iter().map(|text| text.into().into()).collect();
        let options = TrainOptions { texts, ..TrainOptions::default() };
        Self { options, threads: None }
    }

    /// The field of a record that holds its text, if that is not `text`.
    pub fn field(mut self, name: impl Into<String>) -> Self {
        self.options.format.field = Some(name.into());
        self
    }

    /// The text on which to choose the best weights. Without it, a part is held out.
    pub fn dev(mut self, text: impl Into<PathBuf>) -> Self {
        self.options.dev = Some(text.into().into());
        self
    }

    /// Fits the schedule to this time, and ends within it.
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.options.run.time_limit = Some(limit);
        self
    }

    /// Passes over the text at most this many times.
    pub fn epochs(mut self, epochs: f64) -> Self {
        self.options.run.epochs = Some(epochs);
        self
    }

    /// Trains on at most this many batches.
    pub fn steps(mut self, steps: u64) -> Self {
        self.options.run.steps = Some(steps);
        self
    }

    /// The seed of all randomness.
    pub fn seed(mut self, seed: u64) -> Self {
        self.options.run.seed = Some(seed);
        self
    }

    /// The kind of model.
    pub fn arch(mut self, arch: Architecture) -> Self {
        self.options.model.arch = Some(arch);
        self
    }

    /// Predicts each word from the `order - 1` before it.
    pub fn order(mut self, order: usize) -> Self {
        self.options.model.order = Some(order);
        self
    }

    /// Treats words seen fewer times than this as unknown.
    pub fn min_count(mut self, count: u64) -> Self {
        self.options.min_count = Some(count);
        self
    }

    /// Trains a network that can be opened as [fast](crate::OpenOptions::fast).
    pub fn self_normalize(mut self, is_on: bool) -> Self {
        self.options.model.self_normalize = is_on;
        self
    }

    /// Cuts lines into sentences, words and punctuation by Unicode's rules, or else just at spaces.
    /// Without this call, the text decides.
    pub fn raw_prose(mut self, is_on: bool) -> Self {
        self.options.words.tokenizer =
            Some(if is_on { Splitting::Unicode } else { Splitting::Whitespace });
        self
    }

    /// Turns all text to lower case, whenever the model reads any.
    pub fn lowercase(mut self, is_on: bool) -> Self {
        self.options.words.lowercase = is_on;
        self
    }

    /// 0 gives one for each core, which is the default.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: NonZeroUsize::new(threads), ..self }
    }

    /// Trains, and saves the model as `output`. It prints nothing.
    pub fn train(&self, output: impl Into<PathBuf>) -> Result<Trained, Error> {
        let mut options = self.options.clone();
        options.run.output = output.into();
        let (sender, warnings) = mpsc::channel();
        let session = Session::new(self.threads, Precision::Auto)?.observed_by(move |notice| {
            if let Notice::Warning(text) = notice {
                _ = sender.send(text);
            }
        });
        let dev_perplexity = lm::train(&options, &session)?.figures.dev_perplexity;
        Ok(Trained { dev_perplexity, warnings: warnings.try_iter().collect() })
    }
}
