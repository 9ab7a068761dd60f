//! Layer B1: convolutions over the signal, and their mean over time. The paper's are the 17 of M18
//! (Dai et al. 2017).

use candle_core::Tensor;
use rand::RngExt;
use talweg_nn::graph::{Builder, ConvBlock, Frames, Pass, Result};

use crate::describer::Example;
use crate::features::{RAW_FRAME, channels, frames};
use crate::settings::View;

/// Of a long utterance, a training step hears a random 20 s.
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
    [(64, pool)]
        .into_iter()
        .chain([(64, pool), (128, pool), (256, pool), (512, 1)].into_iter().flat_map(group))
        .collect()
}

fn first_width(view: View) -> usize {
    if view == View::Raw { 80 / RAW_FRAME } else { 3 }
}

impl SignalConvolutions {
    pub fn new(builder: &mut Builder, view: View) -> Result<Self> {
        let (mut units, mut blocks) = (channels(view), Vec::new());
        for (index, (outputs, pool)) in plan(view).into_iter().enumerate() {
            let width = if index == 0 { first_width(view) } else { 3 };
            blocks.push(builder.conv_block(
                &format!("B1.{index}"),
                [units, outputs],
                width,
                pool,
            )?);
            units = outputs;
        }
        Ok(Self { units, view, blocks })
    }

    /// `[examples, units]`
    pub fn forward(&self, pass: &mut Pass, examples: &[&Example]) -> Result<Tensor> {
        let channels = channels(self.view);
        let heard = |example: &&Example| {
            let spare = (example.signal.len() / channels).saturating_sub(MOST_TRAINING_FRAMES);
            match pass.random().filter(|_| self.view == View::Whole && spare > 0) {
                Some(random) => frames(
                    &example.signal[random.random_range(0..=spare) * channels..]
                        [..MOST_TRAINING_FRAMES * channels],
                ),
                None => frames(&example.signal),
            }
        };
        let mut x = Frames::pack(
            &examples.iter().map(heard).collect::<Vec<_>>(),
            channels,
            first_width(self.view) / 2,
        )?;
        for block in &self.blocks {
            x = block.forward(pass, &x)?;
        }
        x.means()
    }
}
