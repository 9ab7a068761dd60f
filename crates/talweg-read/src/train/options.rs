//! What `read train` is asked to do, and whether that can be done.

use std::path::{Path, PathBuf};

use talweg_nn::train::{RunOptions, within};
use talweg_pretrained::EncoderOptions;
use talweg_text::{Claim, LineReader};

use crate::settings::{HOPS, NETWORKS, UNITS};
use crate::{Architecture, InputOptions, Protocol, ReadError, Settings};

/// What is left out is fitted to the data, or taken from the model that is adapted.
#[derive(Clone, Debug, Default)]
pub struct TrainOptions {
    pub data: Vec<PathBuf>,
    pub dev: Option<PathBuf>,
    pub input: InputOptions,
    pub run: RunOptions,
    pub vectors: Option<PathBuf>,
    pub encoder: Option<EncoderOptions>,

    pub protocol: Option<Protocol>,
    pub exact: bool,
    pub corrupted: Option<f32>,
    pub patience: Option<u32>,

    pub arch: Option<Architecture>,
    pub networks: Option<usize>,
    pub units: Option<usize>,
    pub hops: Option<usize>,
    pub filters: Option<usize>,
    pub learning_rate: Option<f32>,
    pub l2: Option<f32>,
    pub dropout: Option<f32>,
    pub batch_size: Option<usize>,
}

impl TrainOptions {
    pub fn inputs(&self) -> Vec<&Path> {
        let others = [&self.dev, &self.vectors, &self.run.init].into_iter().flatten();
        self.data.iter().chain(others).map(PathBuf::as_path).collect()
    }

    /// `base` is the model to adapt.
    pub(super) fn arch(&self, base: Option<&Settings>) -> Architecture {
        base.map(|base| base.arch).or(self.arch).unwrap_or_default()
    }

    pub(super) fn check(&self, base: Option<&Settings>) -> Result<Claim, ReadError> {
        self.run.budget.check()?;
        within("--networks", self.networks, NETWORKS)?;
        within("--hidden", self.units, UNITS)?;
        within("--filters", self.filters, UNITS)?;
        within("--hops", self.hops, HOPS)?;
        within("--corrupted", self.corrupted, 0.0..=1.0)?;
        within("--patience", self.patience, 1..=10_000)?;
        within("--learning-rate", self.learning_rate, 1e-8..=100.0)?;
        within("--l2", self.l2, 0.0..=10.0)?;
        within("--dropout", self.dropout, 0.0..=0.95)?;
        within("--batch-size", self.batch_size, 1..=8192)?;
        self.check_clashes(base)?;
        let texts = self.data.iter().chain(&self.dev).chain(&self.vectors);
        texts.map(PathBuf::as_path).try_for_each(LineReader::check)?;
        Ok(self.run.claim(crate::KIND, &[], &self.inputs())?)
    }

    fn check_clashes(&self, base: Option<&Settings>) -> Result<(), ReadError> {
        let (arch, protocol) = (self.arch(base), self.protocol.unwrap_or_default());
        let given = [
            ("--arch", self.arch.is_some()),
            ("--vectors", self.vectors.is_some()),
            ("--encoder", self.encoder.is_some()),
            ("--networks", self.networks.is_some()),
            ("--hidden", self.units.is_some()),
            ("--hops", self.hops.is_some()),
            ("--filters", self.filters.is_some()),
            ("--learning-rate", self.learning_rate.is_some()),
            ("--l2", self.l2.is_some()),
            ("--dropout", self.dropout.is_some()),
            ("--exact", self.exact),
            ("--corrupted", self.corrupted.is_some()),
            ("--protocol adversarial", protocol == Protocol::Adversarial),
        ];
        let by_init = if base.is_some() {
            "--arch,--vectors,--encoder,--networks,--hidden,--hops,--filters"
        } else {
            ""
        };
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
            ("--init".into(), by_init),
            (format!("--arch {arch}"), by_arch),
            (format!("--protocol {protocol}"), by_protocol),
            ("--encoder".into(), if self.encoder.is_some() { "--vectors" } else { "" }),
        ];
        for (first, barred) in bars {
            if let Some(second) = barred.split(',').find(|&flag| given.contains(&(flag, true))) {
                return Err(ReadError::BadOption(format!("{second} does not go with {first}")));
            }
        }
        Ok(())
    }
}
