use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use clap::{Args, ValueEnum};
use serde::Serialize;
use talweg_lm::{Nonlinearity, TrainOptions, Trained};
use talweg_nn::train::Ending;
use talweg_text::{Encoding, Splitting, Tokenizer};

use super::PrecisionFlag;
use super::progress::ProgressView;
use crate::console::Console;
use crate::error::{CliError, INTERRUPTED};
use crate::format::{self, count, duration};

static STOP: AtomicBool = AtomicBool::new(false);

/// Train a language model on text
///
/// Settings that you leave out are fitted to the text and the time allowed. Ctrl-C saves the best
/// model so far.
#[derive(Args)]
#[command(after_help = "Example:\n  talweg lm train corpus.txt -o model.talweg --time-limit 5m")]
pub struct Train {
    /// The text, a sentence on each line: files (plain, gzip, xz or zstd), or - for standard input
    #[arg(required = true, value_name = "TEXT")]
    texts: Vec<PathBuf>,
    /// Where to save the model
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// Text on which to choose the best model [default: a held-out part of TEXT]
    #[arg(long, value_name = "TEXT")]
    dev: Option<PathBuf>,
    /// End the whole command within this time, such as 90s, 5m or 2h
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    time_limit: Option<Duration>,
    /// Pass over the text at most this many times
    #[arg(long, value_name = "N")]
    epochs: Option<f64>,
    /// Train on at most this many batches
    #[arg(long, value_name = "N")]
    steps: Option<u64>,
    /// Go on from the checkpoint of an interrupted run, or train a finished model further
    #[arg(long)]
    resume: bool,
    /// The seed of all randomness [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    #[command(flatten)]
    precision: PrecisionFlag,
    #[command(flatten)]
    text: TextFlags,
    #[command(flatten)]
    network: NetworkFlags,
    #[command(flatten)]
    optimizer: OptimizerFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Text")]
struct TextFlags {
    /// How lines are cut into words: whitespace for tokenised text, unicode for raw prose
    #[arg(long, value_enum, default_value = "whitespace")]
    tokenizer: TokenizerName,
    /// Turn all text to lower case, in training and in use
    #[arg(long)]
    lowercase: bool,
    /// Treat words seen fewer times than this as unknown [default: 1]
    #[arg(long, value_name = "N")]
    min_count: Option<u64>,
    /// The text's encoding
    #[arg(long, default_value = "utf-8", value_name = "NAME")]
    encoding: Encoding,
}

#[derive(Args)]
#[command(next_help_heading = "Network")]
struct NetworkFlags {
    /// The kind of network
    #[arg(long, value_parser = ["feedforward"], default_value = "feedforward")]
    arch: String,
    /// The kind of output layer
    #[arg(long, value_parser = ["soul"], default_value = "soul")]
    output_layer: String,
    /// Predict each word from the N - 1 before it [default: 10]
    #[arg(long, value_name = "N")]
    order: Option<usize>,
    /// The size of a word's embedding
    #[arg(long, value_name = "N")]
    embedding_dim: Option<usize>,
    /// Use the whole embedding of far context words too
    #[arg(long)]
    no_taper: bool,
    /// The sizes of the hidden layers, such as 512 or 512,256
    #[arg(long, value_name = "SIZES", value_delimiter = ',')]
    hidden: Option<Vec<usize>>,
    /// The activation of the hidden layers [default: squared-relu]
    #[arg(long, value_enum)]
    activation: Option<ActivationName>,
    /// The size of the projection under the output layer; 0 leaves it out
    #[arg(long, value_name = "N")]
    output_dim: Option<usize>,
    /// How many frequent words the first softmax predicts directly
    #[arg(long, value_name = "N")]
    shortlist: Option<usize>,
    /// How many top classes the other words fall into
    #[arg(long, value_name = "N")]
    classes: Option<usize>,
    /// The most softmaxes on the way to a word, the first included [default: 3]
    #[arg(long, value_name = "N")]
    tree_depth: Option<usize>,
}

#[derive(Args)]
#[command(next_help_heading = "Optimisation")]
struct OptimizerFlags {
    /// Words in each step
    #[arg(long, value_name = "N")]
    batch_size: Option<usize>,
    /// The peak learning rate
    #[arg(long, value_name = "X")]
    learning_rate: Option<f32>,
    /// The share of each layer's inputs that is dropped in training
    #[arg(long, value_name = "X")]
    dropout: Option<f32>,
    /// Decoupled weight decay, as in AdamW
    #[arg(long, value_name = "X")]
    weight_decay: Option<f32>,
}

#[derive(Clone, Copy, ValueEnum)]
enum TokenizerName {
    Whitespace,
    Unicode,
}

#[derive(Clone, Copy, ValueEnum)]
enum ActivationName {
    SquaredRelu,
    Relu,
    Tanh,
}

/// A bare number is seconds.
fn parse_time(text: &str) -> Result<Duration, String> {
    let with_unit = if text.parse::<f64>().is_ok() { &format!("{text}s") } else { text };
    humantime::parse_duration(with_unit).map_err(|_| "write a time such as 90s, 5m or 1h30m".into())
}

#[derive(Serialize)]
struct Report {
    dev_perplexity: f64,
    train_tokens: u64,
    steps: u64,
    epochs: f64,
    ending: Option<Ending>,
    seconds: f64,
    words_per_second: f64,
    gflops: f64,
    instruction_set: &'static str,
}

impl Train {
    pub fn run(self, threads: Option<NonZeroUsize>, console: &mut Console) -> Result<(), CliError> {
        let started = Instant::now();
        ctrlc::set_handler(|| {
            // A second Ctrl-C does not wait for the save.
            if STOP.swap(true, Ordering::Relaxed) {
                std::process::exit(INTERRUPTED.into());
            }
        })?;
        let engine = self.precision.engine(threads)?;
        let options = self.into_options();
        let mut view = ProgressView::new(console.notes);
        let result = talweg_lm::train(&engine, &options, &STOP, |event| view.show(event));
        view.clear();

        let Trained { summary, words_per_second, multiply_adds_per_word } = result?;
        let report = Report {
            dev_perplexity: summary.dev_perplexity,
            train_tokens: summary.train_tokens,
            steps: summary.steps,
            epochs: summary.words_seen as f64 / summary.train_tokens as f64,
            ending: summary.ending,
            seconds: started.elapsed().as_secs_f64(),
            words_per_second,
            // Three products a layer, and two operations in a multiply-add.
            gflops: 6.0 * multiply_adds_per_word as f64 * words_per_second / 1e9,
            instruction_set: engine.instruction_set(),
        };
        let (time, speed) = (duration(started.elapsed()), count(words_per_second as u64));
        let rows = [
            ("model", options.output.display().to_string()),
            ("training", format!("{:.1} epochs, {}", report.epochs, format::ending(report.ending))),
            ("time", format!("{time}, at {speed} words/s")),
            ("dev perplexity", format!("{:.2} without OOVs", report.dev_perplexity)),
        ];
        let printed = console.record(&report, &rows);
        match summary.ending {
            Some(Ending::Interrupted) => Err(CliError::Interrupted(options.output)),
            _ => printed,
        }
    }

    fn into_options(self) -> TrainOptions {
        let Self { text, network, optimizer, .. } = self;
        let splitting = match text.tokenizer {
            TokenizerName::Whitespace => Splitting::Whitespace,
            TokenizerName::Unicode => Splitting::Unicode,
        };
        TrainOptions {
            texts: self.texts,
            dev: self.dev,
            output: self.output,
            encoding: text.encoding,
            tokenizer: Tokenizer { splitting, lowercase: text.lowercase },
            min_count: text.min_count,
            time_limit: self.time_limit,
            epochs: self.epochs,
            steps: self.steps,
            seed: self.seed,
            resume: self.resume,
            order: network.order,
            embedding_dim: network.embedding_dim,
            no_taper: network.no_taper,
            hidden: network.hidden,
            activation: network.activation.map(|name| match name {
                ActivationName::SquaredRelu => Nonlinearity::SquaredRelu,
                ActivationName::Relu => Nonlinearity::Relu,
                ActivationName::Tanh => Nonlinearity::Tanh,
            }),
            output_dim: network.output_dim,
            shortlist: network.shortlist,
            classes: network.classes,
            tree_depth: network.tree_depth,
            batch_size: optimizer.batch_size,
            learning_rate: optimizer.learning_rate,
            dropout: optimizer.dropout,
            weight_decay: optimizer.weight_decay,
        }
    }
}
