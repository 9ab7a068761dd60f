//! Importing BERT, DistilBERT and RoBERTa, which differ in their names alone.

use std::sync::Arc;

use clap::Args;
use serde::Deserialize;
use talweg_nn::graph::{self, Builder, Values, Weights};
use talweg_nn::random::generator;
use talweg_session::{BadOption, Clock, needs, within};

use super::{EncoderSettings, Marks, TextEncoder, block_name};
use crate::block::Shape;
use crate::import::BlockNames;
use crate::source::Source;
use crate::{Download, PretrainedError};

const TYPES: [&str; 5] = ["bert", "distilbert", "roberta", "xlm-roberta", "camembert"];
const EXAMPLE: &str = "sentence-transformers/all-MiniLM-L6-v2";

const BERT: BlockNames = BlockNames {
    attention: &[[
        "attention.self.query",
        "attention.self.key",
        "attention.self.value",
        "attention.output.dense",
        "attention.output.LayerNorm",
    ]],
    feed_forward: ["intermediate.dense", "output.dense", "output.LayerNorm"],
};
const DISTILBERT: BlockNames = BlockNames {
    attention: &[[
        "attention.q_lin",
        "attention.k_lin",
        "attention.v_lin",
        "attention.out_lin",
        "sa_layer_norm",
    ]],
    feed_forward: ["ffn.lin1", "ffn.lin2", "output_layer_norm"],
};

/// The pretrained encoder that a new model builds on, if any.
#[derive(Args, Clone, Debug, Default)]
#[command(about = None, long_about = None, next_help_heading = "Pretrained encoder")]
pub struct EncoderOptions {
    /// Build on a BERT-family model, from a folder or downloaded from Hugging Face, such as
    /// sentence-transformers/all-MiniLM-L6-v2. It is copied into the model
    #[arg(long, value_name = "NAME_OR_FOLDER")]
    pub encoder: Option<String>,
    /// Leave its layers as they are, or with --freeze=N the lowest N. Training is faster so
    #[arg(long, value_name = "N", require_equals = true)]
    pub freeze: Option<Option<usize>>,
    /// The peak learning rate of its layers [default: 0.00012 for MiniLM, 0.00005 for BERT]
    #[arg(long, value_name = "X")]
    pub encoder_rate: Option<f32>,
}

impl EncoderOptions {
    pub fn is_given(&self) -> bool {
        self.encoder.is_some()
    }

    pub fn check(&self) -> Result<(), BadOption> {
        let encoder = ("--encoder", self.is_given());
        needs(("--freeze", self.freeze.is_some()), encoder)?;
        needs(("--encoder-rate", self.encoder_rate.is_some()), encoder)?;
        within("--encoder-rate", self.encoder_rate, 1e-8..=0.1)
    }
}

/// The second names are DistilBERT's.
#[derive(Deserialize)]
struct Config {
    model_type: String,
    vocab_size: usize,
    #[serde(alias = "dim")]
    hidden_size: usize,
    #[serde(alias = "n_layers")]
    num_hidden_layers: usize,
    #[serde(alias = "n_heads")]
    num_attention_heads: usize,
    #[serde(alias = "hidden_dim")]
    intermediate_size: usize,
    #[serde(alias = "activation")]
    hidden_act: String,
    max_position_embeddings: usize,
    position_embedding_type: Option<String>,
    layer_norm_eps: Option<f32>,
    type_vocab_size: Option<usize>,
    pad_token_id: Option<usize>,
}

impl Config {
    /// RoBERTa numbers its positions from after the id of padding.
    fn first_position(&self) -> usize {
        match self.model_type.as_str() {
            "bert" | "distilbert" => 0,
            _ => self.pad_token_id.unwrap_or(1).saturating_add(1),
        }
    }

    fn shape(&self) -> Shape {
        Shape {
            layers: self.num_hidden_layers,
            width: self.hidden_size,
            heads: self.num_attention_heads,
            inner: self.intermediate_size,
            positions: self.max_position_embeddings.saturating_sub(self.first_position()),
            epsilon: self.layer_norm_eps.unwrap_or(1e-12),
        }
    }
}

/// An encoder as it was pretrained.
pub struct StartingEncoder {
    pub encoder: Arc<TextEncoder>,
    blocks: Values,
}

impl StartingEncoder {
    /// Sets the [`FineTuned`](super::FineTuned) blocks among a network's `weights`.
    pub fn fill(&self, weights: &Weights) -> graph::Result<()> {
        weights.set(&self.blocks)
    }

    /// `None` if the options name no encoder.
    pub fn import(
        options: &EncoderOptions,
        clock: &Clock,
        mut observe: impl FnMut(Download),
    ) -> Result<Option<Self>, PretrainedError> {
        let Some(name) = &options.encoder else { return Ok(None) };
        let mut source = Source::open(name, clock, &mut observe)?;
        let config: Config = source.config(&TYPES, EXAMPLE)?;
        let (shape, pieces) = (config.shape(), config.vocab_size);
        let is_absolute =
            config.position_embedding_type.as_ref().is_none_or(|own| own == "absolute");
        if config.hidden_act != "gelu" || !is_absolute || !shape.is_sound() {
            return Err(source.unusable(format!(
                "it needs GELU, absolute positions and sizes like BERT's. Try {EXAMPLE}"
            )));
        }
        let subwords = source.subwords(pieces)?;
        let mask = ["[MASK]", "<mask>"].iter().find_map(|piece| subwords.id_of(piece));
        let marks = match (&subwords.frame()[..], mask) {
            (&[start, end], Some(mask)) if (start.max(end) as usize) < pieces => {
                Marks { start, end, mask }
            }
            _ => return Err(source.unusable("its tokenizer.json lacks [CLS], [SEP] or [MASK]")),
        };

        let (mut import, width) = (source.import()?, shape.width);
        import.table("pieces", "embeddings.word_embeddings", [pieces, width])?;
        import.norm("norm", "embeddings.LayerNorm", width)?;
        let all = [config.max_position_embeddings, width];
        let positions = import.tensor("embeddings.position_embeddings.weight", &all)?;
        let mut positions = positions.narrow(0, config.first_position(), shape.positions)?;
        let is_distilled = config.model_type == "distilbert";
        // All text is of the first type, so that vector is added once and for all.
        if !is_distilled {
            let types = [config.type_vocab_size.unwrap_or(2), width];
            let types = import.tensor("embeddings.token_type_embeddings.weight", &types)?;
            positions = positions.broadcast_add(&types.get(0)?)?;
        }
        import.push("positions", &positions)?;
        let (stack, names) =
            if is_distilled { ("transformer", DISTILBERT) } else { ("encoder", BERT) };
        for index in 0..shape.layers {
            import.block(&block_name(index), &format!("{stack}.layer.{index}"), &names, shape)?;
        }

        // It is the usual 5e-5 at BERT's own width.
        let usual_rate = 1.2e-4 * (384.0 / width as f32).powf(1.25);
        let frozen_layers =
            options.freeze.map_or(0, |own| own.unwrap_or(usize::MAX).min(shape.layers));
        let (name, learning_rate) =
            (source.title(), options.encoder_rate.unwrap_or(usual_rate.min(1e-3)));
        let settings = EncoderSettings { name, frozen_layers, learning_rate, shape, pieces, marks };
        let mut values = import.into_values();
        let encoder = TextEncoder::build(Builder::random(generator(0, &[])), settings, subwords)?;
        encoder.weights.set(&values)?;
        let fine_tuned = frozen_layers..shape.layers;
        values
            .retain(|name| fine_tuned.clone().any(|at| name.starts_with(&(block_name(at) + "."))));
        Ok(Some(Self { encoder: Arc::new(encoder), blocks: values }))
    }
}
