//! The gated recurrent unit (Cho et al. 2014) over a packed batch.

use candle_core::Tensor;

use super::fused::{Fused, Point, apply};
use super::weights::{Role, Weight};
use super::{Builder, Pass, Result};
use crate::{Cell, Recurrent, Traces};

#[derive(Clone, Copy, PartialEq)]
pub enum Directions {
    Forward = 1,
    /// A row of the output has the forward state, then the backward one.
    Both = 2,
}

/// A stack of layers.
pub struct Gru {
    /// Each is laid out as [`Recurrent`] says.
    layers: Vec<Weight>,
    units: usize,
    directions: usize,
}

impl Builder<'_> {
    pub fn gru(
        &mut self,
        name: &str,
        [inputs, units]: [usize; 2],
        directions: Directions,
        layers: usize,
    ) -> Result<Gru> {
        let directions = directions as usize;
        let layer = |index: usize| {
            let inputs = if index == 0 { inputs } else { directions * units };
            let initial = |[row, _]: [usize; 2], noise: f32| {
                noise / (if row < inputs { inputs } else { 3 * units } as f32).sqrt()
            };
            let shape = [inputs + units + 2, directions * 3 * units];
            self.weight((&format!("{name}.{index}"), Role::Dense), shape, initial)
        };
        Ok(Gru { layers: (0..layers).map(layer).collect::<Result<_>>()?, units, directions })
    }
}

impl Gru {
    pub fn outputs(&self) -> usize {
        self.directions * self.units
    }

    /// `x [rows, inputs]` holds sequences of these `lengths`, one after another. Gives the top
    /// layer's state at each row. `dropout` is applied between layers.
    pub fn forward(
        &self,
        pass: &mut Pass,
        x: &Tensor,
        lengths: &[usize],
        dropout: f32,
    ) -> Result<Tensor> {
        let mut x = x.clone();
        for (index, weight) in self.layers.iter().enumerate() {
            let sizes = [x.dim(1)?, self.units, self.directions];
            let run = Recurrent::new(pass.cpu, Cell::Gru, sizes, lengths);
            let layer = FusedGru { run, is_training: pass.is_training() };
            let input = pass.dropout(&x, if index > 0 { dropout } else { 0.0 })?;
            x = apply(layer, &input, &weight.tensor, pass.is_training())?;
        }
        Ok(x)
    }
}

struct FusedGru {
    run: Recurrent,
    is_training: bool,
}

impl Fused for FusedGru {
    const NAME: &str = "gru";
    type Saved = Traces;

    fn outputs(&self) -> usize {
        self.run.outputs()
    }

    fn forward(&self, x: &[f32], weights: &[f32]) -> (Vec<f32>, Traces) {
        if self.is_training {
            return self.run.forward(x, weights);
        }
        (self.run.predict(x, &self.run.pack(weights, false)), Traces::default())
    }

    fn backward(&self, saved: Traces, at: Point) -> (Option<Vec<f32>>, Vec<f32>) {
        let (x_gradient, weight_gradient) =
            self.run.backward(saved, (at.x, at.weights), at.y_gradient);
        (Some(x_gradient), weight_gradient)
    }
}
