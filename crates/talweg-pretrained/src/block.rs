//! One block of a transformer: attention and a feed-forward layer, each beside a skip connection.

use candle_core::Tensor;
use serde::{Deserialize, Serialize};
use talweg_nn::graph::{Builder, LayerNorm, Linear, Pass, Result, Sight};

/// Of a stack of blocks. It is part of stored formats.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Shape {
    pub layers: usize,
    pub width: usize,
    pub heads: usize,
    /// Of the feed-forward layer.
    pub inner: usize,
    /// The longest sequence.
    pub positions: usize,
    pub epsilon: f32,
}

impl Shape {
    pub fn is_sound(&self) -> bool {
        (1..=256).contains(&self.layers)
            && [self.width, self.heads, self.inner].iter().all(|size| (1..=1 << 16).contains(size))
            && self.width.is_multiple_of(self.heads)
            && (16..=1 << 20).contains(&self.positions)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Style {
    /// It normalises after each skip connection. Whisper does so before each layer.
    Bert,
    WhisperEncoder,
    /// Its attention is causal, and a second one reads the audio.
    WhisperDecoder,
}

struct Attention {
    queries: Linear,
    /// Keys beside values.
    memory: Linear,
    joined: Linear,
    norm: LayerNorm,
}

pub(crate) struct Block {
    style: Style,
    heads: usize,
    attention: Vec<Attention>,
    up: Linear,
    down: Linear,
    norm: LayerNorm,
}

impl Block {
    pub fn new(builder: &mut Builder, name: &str, shape: Shape, style: Style) -> Result<Self> {
        let Shape { width, heads, inner, epsilon, .. } = shape;
        let attention = |index| {
            let name = format!("{name}.attention.{index}");
            Ok(Attention {
                queries: builder.projection(&format!("{name}.queries"), [width; 2])?,
                memory: builder.projection(&format!("{name}.memory"), [width, 2 * width])?,
                joined: builder.projection(&format!("{name}.joined"), [width; 2])?,
                norm: builder.layer_norm(&format!("{name}.norm"), width, epsilon)?,
            })
        };
        let count = if style == Style::WhisperDecoder { 2 } else { 1 };
        Ok(Self {
            style,
            heads,
            attention: (0..count).map(attention).collect::<Result<_>>()?,
            up: builder.projection(&format!("{name}.up"), [width, inner])?,
            down: builder.projection(&format!("{name}.down"), [inner, width])?,
            norm: builder.layer_norm(&format!("{name}.norm"), width, epsilon)?,
        })
    }

    /// `x [rows, width]` holds sequences of these `lengths`. A decoder takes one, and its `audio`.
    pub fn forward(
        &self,
        pass: &Pass,
        mut x: Tensor,
        lengths: &[usize],
        audio: Option<&Tensor>,
    ) -> Result<Tensor> {
        for (own, audio) in self.attention.iter().zip([None, audio]) {
            x = self.beside_skip(pass, x, &own.norm, |x| {
                let source = audio.unwrap_or(x);
                let sight = Sight {
                    heads: self.heads,
                    queries: lengths,
                    keys: if audio.is_some() { &source.dims()[..1] } else { lengths },
                    is_causal: self.style == Style::WhisperDecoder && audio.is_none(),
                };
                let (queries, memory) =
                    (own.queries.forward(pass, x)?, own.memory.forward(pass, source)?);
                own.joined.forward(pass, &pass.attention(&queries, &memory, sight)?)
            })?;
        }
        self.beside_skip(pass, x, &self.norm, |x| {
            self.down.forward(pass, &pass.gelu(&self.up.forward(pass, x)?)?)
        })
    }

    fn beside_skip(
        &self,
        pass: &Pass,
        x: Tensor,
        norm: &LayerNorm,
        layer: impl FnOnce(&Tensor) -> Result<Tensor>,
    ) -> Result<Tensor> {
        match self.style {
            Style::Bert => norm.forward(pass, &(layer(&x)? + x)?),
            _ => Ok((layer(&norm.forward(pass, &x)?)? + x)?),
        }
    }
}
