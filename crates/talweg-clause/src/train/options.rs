//! What `clause train` is asked to do, and whether that can be done.

use std::path::Path;

use clap::Args;
use talweg_pretrained::EncoderOptions;
use talweg_session::{BadOption, within};
use talweg_text::Input;
use talweg_train::{Optimizer, RunOptions};

use crate::settings::{Family, LAYERS, NETWORKS, UNITS};
use crate::{Architecture, InputOptions, Result};

#[derive(Args, Clone, Debug, Default)]
pub struct TrainOptions {
    /// Labelled clauses: JSON Lines, CSV, TSV, .xlsx or the situation entity corpus's XML; - for standard
    /// input
    #[arg(required = true, value_name = "DATA")]
    pub data: Vec<Input>,
    /// Clauses on which to choose the best model [default: held-out documents]
    #[arg(long, value_name = "DATA")]
    pub dev: Option<Input>,
    /// Start the embeddings from word vectors: word2vec, GloVe or fastText's .vec
    #[arg(long, value_name = "FILE")]
    pub vectors: Option<Input>,
    /// Where a clause has no label, learn from the probabilities that `clause tag` has added to it
    #[arg(long)]
    pub distill: bool,
    #[command(flatten)]
    pub run: RunOptions,
    #[command(flatten)]
    pub input: InputOptions,
    #[command(flatten)]
    pub model: ModelOptions,
    #[command(flatten)]
    pub encoder: EncoderOptions,
}

/// What is left out is fitted to the data, or taken from the model that is fine-tuned.
#[derive(Args, Clone, Debug, Default)]
#[command(about = None, long_about = None, next_help_heading = "Model")]
pub struct ModelOptions {
    /// bigru, or a model of Becker et al.: bow, loc, loc-att, con-tokN, con-labN, con-toklabN or
    /// attention-crf, with a window N of 1 to 5. Add +gen to use genres [default: bigru, with +gen if
    /// the data has genres]
    #[arg(long, value_name = "NAME")]
    pub arch: Option<Architecture>,
    /// Tell only this label from all the others
    #[arg(long, value_name = "LABEL")]
    pub one_vs_rest: Option<String>,
    /// Leave out the segmenter, which only plain text needs
    #[arg(long)]
    pub no_segmenter: bool,
    /// Read each clause alone, for records that are not running text
    #[arg(long)]
    pub no_context: bool,
    /// How many networks to train and average [default: 3 for bigru without --encoder, or else 1]
    #[arg(long, value_name = "N")]
    pub networks: Option<usize>,
    /// First try this many random values of the settings below, but for those that are given
    #[arg(long, value_name = "N")]
    pub search: Option<usize>,
    /// The size of a GRU [default: 96 for bigru, or else 350]
    #[arg(long, value_name = "N")]
    pub hidden: Option<usize>,
    /// Its layers [default: 1 for bigru, or else 2]
    #[arg(long, value_name = "N")]
    pub layers: Option<usize>,
    /// How weights are updated [default: adam]
    #[arg(long)]
    pub optimizer: Option<Optimizer>,
    /// The peak learning rate [default: 0.003 for bigru, or else 0.002; 0.05 for adagrad]
    #[arg(long, value_name = "X")]
    pub learning_rate: Option<f32>,
    /// The L2 penalty on the weights, embeddings aside [default: 0]
    #[arg(long, value_name = "X")]
    pub l2: Option<f32>,
    /// The fraction of values that training hides [default: 0.3 for bigru without --encoder, or else 0.15]
    #[arg(long, value_name = "X")]
    pub dropout: Option<f32>,
    /// Clauses in each step [default: 256 for bigru, 128 with --encoder, or else 100; fewer for
    /// little data]
    #[arg(long, value_name = "N")]
    pub batch_size: Option<usize>,
}

impl TrainOptions {
    fn texts(&self) -> impl Iterator<Item = &Input> + Clone {
        self.data.iter().chain(&self.dev).chain(&self.vectors)
    }

    /// All the files that training reads.
    pub(super) fn paths(&self) -> Vec<&Path> {
        self.texts().map(AsRef::as_ref).chain(self.run.init.as_deref()).collect()
    }

    pub(super) fn check(&self) -> Result<()> {
        let model = &self.model;
        within("--networks", model.networks, NETWORKS)?;
        within("--search", model.search, 2..=1000)?;
        within("--hidden", model.hidden, UNITS)?;
        within("--layers", model.layers, LAYERS)?;
        within("--learning-rate", model.learning_rate, 1e-8..=100.0)?;
        within("--l2", model.l2, 0.0..=10.0)?;
        within("--dropout", model.dropout, 0.0..=0.95)?;
        within("--batch-size", model.batch_size, 1..=8192)?;
        self.encoder.check()?;
        self.check_clashes()?;
        self.input.check(self.texts())
    }

    fn check_clashes(&self) -> Result<(), BadOption> {
        let (model, family) = (&self.model, self.model.arch.map(|arch| arch.family));
        let arch = ("--arch", model.arch.is_some());
        let vectors = ("--vectors", self.vectors.is_some());
        let encoder = ("--encoder", self.encoder.is_given());
        let hidden = ("--hidden", model.hidden.is_some());
        let layers = ("--layers", model.layers.is_some());
        let networks = ("--networks", model.networks.is_some());
        let search = ("--search", model.search.is_some());
        let dropout = ("--dropout", model.dropout.is_some());
        let l2 = ("--l2", model.l2.is_some());
        let optimizer = ("--optimizer", model.optimizer.is_some());
        let rate = ("--learning-rate", model.learning_rate.is_some());

        let bars = |first: &str, is_given: bool, others: &[(&str, bool)]| {
            let Some((second, _)) = others.iter().find(|other| is_given && other.1) else {
                return Ok(());
            };
            Err(BadOption(format!("{second} does not go with {first}. Leave one of the two out")))
        };
        let set_by_init = [arch, vectors, encoder, hidden, layers, networks, search];
        bars("--init", self.run.init.is_some(), &set_by_init)?;
        let neural = [encoder, hidden, layers, networks, search, dropout, l2, optimizer, rate];
        bars("--arch bow", family == Some(Family::Bow), &neural)?;
        bars("--arch attention-crf", family == Some(Family::AttentionCrf), &[networks])?;
        bars("--resume", self.run.resume, &[search])
    }
}
