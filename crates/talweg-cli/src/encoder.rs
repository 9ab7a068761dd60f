//! Pretrained encoders: their flags, and how they are described.

use clap::Args;
use talweg_pretrained::{Download, EncoderOptions, EncoderSettings};

use crate::format::printable;

#[derive(Args)]
#[command(next_help_heading = "Pretrained encoder")]
pub struct EncoderFlags {
    /// Build on a BERT-family model, from a folder or downloaded from Hugging Face, such as
    /// sentence-transformers/all-MiniLM-L6-v2. It is copied into the model
    #[arg(long, value_name = "NAME_OR_FOLDER")]
    encoder: Option<String>,
    /// Leave its layers as they are, or with --freeze=N the lowest N. Training is faster so
    #[arg(long, value_name = "N", requires = "encoder", require_equals = true)]
    freeze: Option<Option<usize>>,
    /// The peak learning rate of its layers [default: 0.00012 for MiniLM, 0.00005 for BERT]
    #[arg(long, value_name = "X", requires = "encoder")]
    encoder_rate: Option<f32>,
}

impl EncoderFlags {
    pub fn options(self) -> Option<EncoderOptions> {
        Some(EncoderOptions {
            name: self.encoder?,
            frozen_layers: self.freeze.map_or(0, |layers| layers.unwrap_or(usize::MAX)),
            learning_rate: self.encoder_rate,
        })
    }
}

pub fn downloading(Download { name, file, bytes }: Download) -> String {
    let size = bytes
        .filter(|&bytes| bytes >= 1_000_000)
        .map(|bytes| format!(" ({} MB)", bytes / 1_000_000));
    format!("downloading {file} of {name}{}", size.unwrap_or_default())
}

/// What follows the description of a network.
pub fn suffix(encoder: Option<&EncoderSettings>) -> String {
    encoder.map_or(String::new(), |own| {
        let state = match own.frozen_layers {
            0 => "fine-tuned".into(),
            frozen if own.is_tuned() => format!("{frozen} of {} layers frozen", own.layers()),
            _ => "frozen".into(),
        };
        format!(", over {} ({state})", printable(&own.name))
    })
}
