//! Layer B1: convolutions over the signal, and their mean over time. The paper's are the 17 of M18
//! (Dai et al. 2017).

use candle_core::Tensor;
use rand::RngExt;
use talweg_nn::graph::{Builder, ConvBlock, Frames, Pass, Result};

use crate::describer::Example;
use crate::features::{RAW_FRAME, channels, frames};
use crate::settings::View;

/// Of a long utterance, a training step reads a random 20 s.
const MOST_TRAINING_FRAMES: usize = 2_000;

pub(super) struct SignalConvolutions {
    pub units: usize,
    view: View,
    blocks: Vec<ConvBlock>,
}

/// Each block's channels, and the pooling after it.
fn plan(view: View) -> Vec<(usize, usize)> {
    if view == View::Whole {
        return vec![(48, 2), (64, 2), (64, 2), (96, 2), (96, 1)];
    }
    let pool = if view == View::Raw { 4 } else { 2 };
    let group = |(channels, pool)| [(channels, 1), (channels, 1), (channels, 1), (channels, pool)];
    let groups = [(64, pool), (128, pool), (256, pool), (512, 1)].map(group);
    [&[(64, pool)], groups.as_flattened()].concat()
}

fn first_width(view: View) -> usize {
    if view == View::Raw { 80 / RAW_FRAME } else { 3 }
}

impl SignalConvolutions {
    pub fn new(builder: &mut Builder, view: View) -> Result<Self> {
        let (mut units, mut blocks) = (channels(view), Vec::new());
        for (index, (outputs, pool)) in plan(view).into_iter().enumerate() {
            let width = if index == 0 { first_width(view) } else { 3 };
            let name = format!("B1.{index}");
            blocks.push(builder.conv_block(&name, [units, outputs], width, pool)?);
            units = outputs;
        }
        Ok(Self { units, view, blocks })
    }

    /// `[examples, units]`
    pub fn forward(&self, pass: &mut Pass, examples: &[&Example]) -> Result<Tensor> {
        let channels = channels(self.view);
        let audio = |example: &&Example| {
            let spare = (example.signal.len() / channels).saturating_sub(MOST_TRAINING_FRAMES);
            let Some(random) = pass.random().filter(|_| self.view == View::Whole && spare > 0)
            else {
                return frames(&example.signal);
            };
            let start = random.random_range(0..=spare) * channels;
            frames(&example.signal[start..][..MOST_TRAINING_FRAMES * channels])
        };
        let sequences: Vec<_> = examples.iter().map(audio).collect();
        let mut x = Frames::pack(&sequences, channels, first_width(self.view) / 2)?;
        for block in &self.blocks {
            x = block.forward(pass, &x)?;
        }
        x.means()
    }
}
