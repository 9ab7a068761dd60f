//! `clause quantize`: a copy of a model with int8 weights.

use std::path::PathBuf;

use clap::Args;
use talweg_session::{ModelRef, Session};
use talweg_text::{FileKind, check_outputs};

use crate::{KIND, Result, Tagger};

#[derive(Args, Clone, Debug, Default)]
pub struct QuantizeOptions {
    /// The model
    #[arg(short, long)]
    pub model: ModelRef<Tagger>,
    /// Where to save the copy
    #[arg(short, long, value_name = "MODEL")]
    pub output: PathBuf,
}

pub fn quantize(options: &QuantizeOptions, _: &Session) -> Result<()> {
    let QuantizeOptions { model, output } = options;
    check_outputs(&[(output, FileKind::Model(KIND))], &[&model.path])?;
    model.open_with(Tagger::open)?.save(output, true)
}
