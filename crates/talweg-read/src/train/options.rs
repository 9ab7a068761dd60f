//! What `read train` is asked to do, and whether that can be done.

use std::path::Path;

use clap::Args;
use talweg_pretrained::EncoderOptions;
use talweg_session::{BadOption, within};
use talweg_text::{Input, LineReader};
use talweg_train::RunOptions;

use crate::settings::{HOPS, NETWORKS, UNITS};
use crate::{Architecture, InputOptions, Protocol, Result, Settings};

#[derive(Args, Clone, Debug, Default)]
pub struct TrainOptions {
    /// Answered questions or labelled texts: JSON Lines, CSV, TSV, .xlsx, fastText, bAbI, CBT or CamRest; - for standard input
    #[arg(required = true, value_name = "DATA")]
    pub data: Vec<Input>,
    /// Questions on which to choose the best model and calibrate it [default: held-out documents]
    #[arg(long, value_name = "DATA")]
    pub dev: Option<Input>,
    /// Start the embeddings from word vectors: word2vec, GloVe or fastText's .vec
    #[arg(long, value_name = "FILE")]
    pub vectors: Option<Input>,
    #[command(flatten)]
    pub run: RunOptions,
    #[command(flatten)]
    pub input: InputOptions,
    #[command(flatten)]
    pub masking: ProtocolOptions,
    #[command(flatten)]
    pub model: ModelOptions,
    #[command(flatten)]
    pub encoder: EncoderOptions,
}

#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Protocol")]
pub struct ProtocolOptions {
    /// Whether training masks words, and who chooses them [default: standard]
    #[arg(long)]
    pub protocol: Option<Protocol>,
    /// The fraction of the questions whose document has a word masked [default: 0.3]
    #[arg(long, value_name = "X")]
    pub corrupted: Option<f32>,
    /// Play the adversarial game as published: try every word, and train each obfuscator afresh on
    /// all rewards. It is much slower
    #[arg(long)]
    pub exact: bool,
    /// Wind down after this many dev checks without a new best [default: 5, or up to 10 for memory]
    #[arg(long, value_name = "N")]
    pub patience: Option<u32>,
}

/// What is left out is fitted to the data, or taken from the model that is fine-tuned.
#[derive(Args, Clone, Debug, Default)]
#[command(about = None, long_about = None, next_help_heading = "Model")]
pub struct ModelOptions {
    /// The kind of reader [default: bigru]
    #[arg(long)]
    pub arch: Option<Architecture>,
    /// How many networks to train and average [default: 3 to 5 for bigru, unless adversarial or
    /// fine-tuning an encoder, or else 1]
    #[arg(long, value_name = "N")]
    pub networks: Option<usize>,
    /// The size of a GRU or a memory cell [default: 32 for r-net, or else 64]
    #[arg(long, value_name = "N")]
    pub hidden: Option<usize>,
    /// Passes over the sentences [default: 2 for bigru, 4 for memory]
    #[arg(long, value_name = "K")]
    pub hops: Option<usize>,
    /// The memory network's filters of each width [default: 32]
    #[arg(long, value_name = "N")]
    pub filters: Option<usize>,
    /// The peak learning rate [default: 0.001 to 0.01, by --arch and --encoder]
    #[arg(long, value_name = "X")]
    pub learning_rate: Option<f32>,
    /// The L2 penalty on the weights, embeddings aside [default: 0]
    #[arg(long, value_name = "X")]
    pub l2: Option<f32>,
    /// The fraction of values that training hides [default: 0.25 for bigru without --encoder, or else 0.1]
    #[arg(long, value_name = "X")]
    pub dropout: Option<f32>,
    /// Questions in each step [default: 32; 96 for much data]
    #[arg(long, value_name = "N")]
    pub batch_size: Option<usize>,
}

impl TrainOptions {
    fn texts(&self) -> impl Iterator<Item = &Input> {
        self.data.iter().chain(&self.dev).chain(&self.vectors)
    }

    /// All the files that training reads.
    pub(super) fn paths(&self) -> Vec<&Path> {
        self.texts().map(AsRef::as_ref).chain(self.run.init.as_deref()).collect()
    }

    /// `base` is the model to fine-tune.
    pub(super) fn arch(&self, base: Option<&Settings>) -> Architecture {
        base.map(|base| base.arch).or(self.model.arch).unwrap_or_default()
    }

    pub(super) fn check(&self, base: Option<&Settings>) -> Result<()> {
        within("--networks", self.model.networks, NETWORKS)?;
        within("--hidden", self.model.hidden, UNITS)?;
        within("--filters", self.model.filters, UNITS)?;
        within("--hops", self.model.hops, HOPS)?;
        within("--corrupted", self.masking.corrupted, 0.0..=1.0)?;
        within("--patience", self.masking.patience, 1..=10_000)?;
        within("--learning-rate", self.model.learning_rate, 1e-8..=100.0)?;
        within("--l2", self.model.l2, 0.0..=10.0)?;
        within("--dropout", self.model.dropout, 0.0..=0.95)?;
        within("--batch-size", self.model.batch_size, 1..=8192)?;
        self.encoder.check()?;
        self.check_clashes(base)?;
        Input::check_one_stdin(self.texts())?;
        Ok(self.texts().try_for_each(LineReader::check)?)
    }

    fn check_clashes(&self, base: Option<&Settings>) -> Result<(), BadOption> {
        let (arch, protocol) = (self.arch(base), self.masking.protocol.unwrap_or_default());
        let given = [
            ("--arch", self.model.arch.is_some()),
            ("--vectors", self.vectors.is_some()),
            ("--encoder", self.encoder.is_given()),
            ("--networks", self.model.networks.is_some()),
            ("--hidden", self.model.hidden.is_some()),
            ("--hops", self.model.hops.is_some()),
            ("--filters", self.model.filters.is_some()),
            ("--learning-rate", self.model.learning_rate.is_some()),
            ("--l2", self.model.l2.is_some()),
            ("--dropout", self.model.dropout.is_some()),
            ("--exact", self.masking.exact),
            ("--corrupted", self.masking.corrupted.is_some()),
            ("--protocol adversarial", protocol == Protocol::Adversarial),
        ];
        let by_init = "--arch,--vectors,--encoder,--networks,--hidden,--hops,--filters";
        let by_arch = match arch {
            Architecture::Memory => "",
            Architecture::Bigru => "--filters",
            Architecture::RNet => "--filters,--hops",
            Architecture::AttentionSum => "--filters,--hops,--protocol adversarial",
            Architecture::Logistic => {
                "--filters,--hops,--protocol adversarial,--vectors,--encoder,--networks,--hidden,--learning-rate,--l2,--dropout"
            }
        };
        let by_protocol = match protocol {
            Protocol::Standard => "--exact,--corrupted",
            Protocol::Uniform => "--exact",
            Protocol::Adversarial => "",
        };
        let bars = [
            ("--init".into(), if base.is_some() { by_init } else { "" }),
            (format!("--arch {arch}"), by_arch),
            (format!("--protocol {protocol}"), by_protocol),
            ("--encoder".into(), if self.encoder.is_given() { "--vectors" } else { "" }),
        ];
        for (first, barred) in bars {
            if let Some(second) = barred.split(',').find(|&flag| given.contains(&(flag, true))) {
                return Err(BadOption(format!("{second} does not go with {first}")));
            }
        }
        Ok(())
    }
}
