//! A recurrent layer: Elman's (1990), or the gated recurrent unit (Cho et al. 2014).
//!
//! ```text
//! i [gates · units] = x(t) · W + b        u [gates · units] = h(t - 1) · U + c        h(0) = 0
//!
//! Elman    h(t) = tanh(i + u)
//! GRU      r = σ(i_r + u_r)    z = σ(i_z + u_z)    n = tanh(i_n + r ⊙ u_n)
//!          h(t) = (1 - z) ⊙ h(t - 1) + z ⊙ n
//!
//! y(t) [units] = h(t)        stored as [inputs + 1 + units + 1, gates · units]: W, b, U, c
//! ```

use talweg_kernels::Cpu;
use talweg_nn::random::Generator;
use talweg_nn::{Cell, PackedCell, Traces};

use super::{Blocks, Call, LEAST_WEIGHTS_IN_INT8, Layer, LayerGradients, PackedLayer};
#[cfg(test)]
use super::{Tensor, TwinResult};
use crate::contexts::Contexts;

#[derive(Clone, Copy)]
pub(crate) struct Recurrent {
    pub cell: Cell,
    pub inputs: usize,
    pub units: usize,
    /// The words that it reads for one prediction: one in a line, or all those of a window.
    pub steps: usize,
}

impl Recurrent {
    fn layout(&self) -> Blocks {
        let rows = vec![self.inputs, 1, self.units, 1];
        Blocks { rows, columns: vec![self.units; self.cell.gates()] }
    }

    fn over(&self, cpu: Cpu, contexts: &Contexts) -> talweg_nn::Recurrent {
        let sizes = [self.inputs, self.units, 1];
        talweg_nn::Recurrent::new(cpu, self.cell, sizes, &contexts.lengths())
    }
}

impl Layer for Recurrent {
    fn outputs(&self) -> usize {
        self.units
    }

    fn blocks(&self) -> Option<Blocks> {
        Some(self.layout())
    }

    fn initial_weights(&self, random: &mut Generator) -> Vec<f32> {
        self.layout().scaled_by_fan_in(random)
    }

    fn multiply_adds(&self) -> usize {
        self.steps * self.layout().weights()
    }

    fn forward(&self, call: Call, x: &[f32], y: &mut Vec<f32>) {
        let run = self.over(call.cpu, call.contexts);
        let (states, traces) = run.forward(x, call.weights);

        *y = states;
        *call.saved.get() = Some((run, traces));
    }

    fn backward(&self, call: Call, x: &[f32], _: &[f32], gradients: LayerGradients) {
        let saved: &mut Option<(talweg_nn::Recurrent, Traces)> = call.saved.get();
        let (run, traces) = saved.take().expect("the forward pass comes first");

        (*gradients.x, *gradients.weights) = run.backward(traces, (x, call.weights), gradients.y);
    }

    fn state_size(&self) -> usize {
        self.units
    }

    fn pack(&self, cpu: Cpu, weights: &[f32]) -> Option<Box<dyn PackedLayer>> {
        // It has two matrices.
        let in_int8 = weights.len() / 2 >= LEAST_WEIGHTS_IN_INT8;
        let cells = self.over(cpu, &Contexts::default()).pack(weights, in_int8);
        Some(Box::new(Packed { layer: *self, cells }))
    }

    #[cfg(test)]
    fn twin(&self, contexts: &Contexts, x: &Tensor, weights: &Tensor) -> TwinResult {
        let sequences = talweg_nn::graph::spans(&contexts.lengths());
        talweg_nn::twin::recurrent((x, &sequences), weights, (self.cell, self.units))
    }
}

struct Packed {
    layer: Recurrent,
    /// Of its one direction.
    cells: Vec<PackedCell>,
}

impl PackedLayer for Packed {
    fn forward(&self, cpu: Cpu, contexts: &Contexts, x: &[f32], y: &mut Vec<f32>) {
        *y = self.layer.over(cpu, contexts).predict(x, &self.cells);
    }

    fn step(&self, cpu: Cpu, _: &Contexts, x: &[f32], y: &mut Vec<f32>, states: &mut [f32]) {
        self.cells[0].step(cpu, x, states);
        (*states).clone_into(y);
    }
}
