//! The gated recurrent unit (Cho et al. 2014) over a packed batch.
//!
//! The reset gate is applied after the product with `U`, as in PyTorch, so that a step is one
//! product. [`Cpu::gru_step`] has the equations.

use std::cmp::Reverse;
use std::ops::Range;

use candle_core::Tensor;
use talweg_kernels::{Activation, Cpu, Matrix};

use super::fused::{Fused, Point, apply, spans};
use super::weights::{Role, Weight};
use super::{Builder, Pass, Result};
use crate::Dense;

#[derive(Clone, Copy, PartialEq)]
pub enum Directions {
    Forward = 1,
    /// A row of the output has the forward state, then the backward one.
    Both = 2,
}

/// A stack of layers.
pub struct Gru {
    /// `[inputs + 1, directions · 3 · units]` for `W` and `b`, then for each direction
    /// `[units + 1, 3 · units]` for `U` and `c`.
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
        let mut sequences = spans(lengths);
        sequences.sort_by_key(|sequence| Reverse(sequence.len()));
        let mut x = x.clone();
        for (index, weight) in self.layers.iter().enumerate() {
            let layer = FusedGru {
                cpu: pass.cpu,
                inputs: x.dim(1)?,
                units: self.units,
                directions: self.directions,
                sequences: sequences.clone(),
                is_training: pass.is_training(),
            };
            let input = pass.dropout(&x, if index > 0 { dropout } else { 0.0 })?;
            x = apply(layer, &input, &weight.tensor, pass.is_training())?;
        }
        Ok(x)
    }
}

struct FusedGru {
    cpu: Cpu,
    inputs: usize,
    units: usize,
    directions: usize,
    /// Longest first, so that those still running at any step are the first few.
    sequences: Vec<Range<usize>>,
    is_training: bool,
}

/// For one direction: a row for each step of each sequence, step by step.
struct Trace {
    /// `h`, before the step.
    previous: Vec<f32>,
    recurrent: Vec<f32>,
}

impl FusedGru {
    /// The layer on the input, and the rest of the weights.
    fn split<'a>(&self, weights: &'a [f32]) -> (Dense<'a>, &'a [f32]) {
        let outputs = 3 * self.outputs();
        let (weights, rest) = weights.split_at((self.inputs + 1) * outputs);
        (Dense { weights, outputs, activation: Activation::Identity }, rest)
    }

    /// For each step, its rows in a [`Trace`].
    fn steps(&self) -> Vec<Range<usize>> {
        let running = |step| self.sequences.partition_point(|sequence| sequence.len() > step);
        spans(&(0..).map(running).take_while(|&count| count > 0).collect::<Vec<_>>())
    }

    /// Where a sequence's state lies in the output at this step, counted in states.
    fn place(&self, direction: usize, step: usize, sequence: usize) -> usize {
        let rows = &self.sequences[sequence];
        let row = if direction == 0 { rows.start + step } else { rows.end - 1 - step };
        row * self.directions + direction
    }

    /// With no backward pass to come, `x W` is taken a step at a time too. So the gates stay in the
    /// cache, and are never written to memory.
    fn predict(&self, x: &[f32], weights: &[f32]) -> Vec<f32> {
        let (&Self { cpu, inputs, units, directions, .. }, wide) = (self, 3 * self.units);
        let ((input, rest), most) = (self.split(weights), self.sequences.len());
        let (w, b) = input.weights.split_at(inputs * input.outputs);
        let mut y = vec![0.0; x.len() / inputs * self.outputs()];
        for (direction, own) in rest.chunks((units + 1) * wide).enumerate() {
            let (columns, (u, c)) =
                (direction * wide..(direction + 1) * wide, own.split_at(units * wide));
            let w = cpu.prepare(Matrix::new(w, input.outputs).columns(columns.clone()));
            let (u, b) = (cpu.prepare(Matrix::new(u, wide)), &b[columns]);
            let [mut read, mut states, mut gates, mut recurrent] =
                [inputs, units, wide, wide].map(|width| vec![0.0; most * width]);
            for (step, count) in self.steps().iter().map(Range::len).enumerate() {
                let (read, gates) = (&mut read[..count * inputs], &mut gates[..count * wide]);
                for (sequence, read) in read.chunks_mut(inputs).enumerate() {
                    let row = self.place(direction, step, sequence) / directions;
                    read.copy_from_slice(&x[row * inputs..][..inputs]);
                }
                cpu.product_with(gates, read, &w);
                cpu.activate(Activation::Identity, gates, b);
                if step > 0 {
                    cpu.product_with(&mut recurrent[..count * wide], &states[..count * units], &u);
                }
                let each = gates
                    .chunks_mut(wide)
                    .zip(recurrent.chunks_mut(wide))
                    .zip(states.chunks_mut(units));
                for (sequence, ((gates, recurrent), state)) in each.enumerate() {
                    cpu.gru_step(gates, recurrent, c, state);
                    y[self.place(direction, step, sequence) * units..][..units]
                        .copy_from_slice(state);
                }
            }
        }
        y
    }
}

impl Fused for FusedGru {
    const NAME: &str = "gru";
    /// The gates, laid out as the output is.
    type Saved = (Vec<f32>, Vec<Trace>);

    fn outputs(&self) -> usize {
        self.directions * self.units
    }

    fn forward(&self, x: &[f32], weights: &[f32]) -> (Vec<f32>, Self::Saved) {
        if !self.is_training {
            return (self.predict(x, weights), Self::Saved::default());
        }
        let (&Self { cpu, units, .. }, wide) = (self, 3 * self.units);
        let ((input, rest), mut gates, mut traces) = (self.split(weights), Vec::new(), Vec::new());
        input.forward(cpu, x, &mut gates);
        let (rows, mut y) = (x.len() / self.inputs, vec![0.0; gates.len() / 3]);
        for (direction, own) in rest.chunks((units + 1) * wide).enumerate() {
            let (u, c) = own.split_at(units * wide);
            let u = cpu.prepare(Matrix::new(u, wide));
            let mut states = vec![0.0; self.sequences.len() * units];
            let mut trace = Trace {
                previous: Vec::with_capacity(rows * units),
                recurrent: vec![0.0; rows * wide],
            };
            for (step, rows) in self.steps().into_iter().enumerate() {
                let states = &mut states[..rows.len() * units];
                let recurrent = &mut trace.recurrent[rows.start * wide..rows.end * wide];
                trace.previous.extend_from_slice(states);
                if step > 0 {
                    cpu.product_with(recurrent, states, &u);
                }
                let each = states.chunks_mut(units).zip(recurrent.chunks_mut(wide));
                for (sequence, (state, recurrent)) in each.enumerate() {
                    let at = self.place(direction, step, sequence);
                    cpu.gru_step(&mut gates[at * wide..][..wide], recurrent, c, state);
                    y[at * units..][..units].copy_from_slice(state);
                }
            }
            traces.push(trace);
        }
        (y, (gates, traces))
    }

    fn backward(&self, saved: Self::Saved, at: Point) -> (Option<Vec<f32>>, Vec<f32>) {
        let (&Self { cpu, units, .. }, wide) = (self, 3 * self.units);
        let ((mut gates, traces), (input, rest)) = (saved, self.split(at.weights));
        let (steps, mut rest_gradient) = (self.steps(), vec![0.0; rest.len()]);
        let size = (units + 1) * wide;
        for (direction, Trace { previous, mut recurrent }) in traces.into_iter().enumerate() {
            let u = Matrix::new(&rest[direction * size..][..units * wide], wide);
            let u = cpu.prepare(u.transpose());
            let (u_gradient, c_gradient) =
                rest_gradient[direction * size..][..size].split_at_mut(units * wide);
            let mut gradients = vec![0.0; self.sequences.len() * units];
            let mut through_u = gradients.clone();
            for (step, rows) in steps.iter().enumerate().rev() {
                for (sequence, row) in rows.clone().enumerate() {
                    let place = self.place(direction, step, sequence);
                    let gradient = &mut gradients[sequence * units..][..units];
                    let recurrent = &mut recurrent[row * wide..][..wide];
                    cpu.add(gradient, &at.y_gradient[place * units..]);
                    let gates = &mut gates[place * wide..][..wide];
                    cpu.gru_step_backward(gates, recurrent, &previous[row * units..], gradient);
                    cpu.add(c_gradient, recurrent);
                }
                if step > 0 {
                    let through_u = &mut through_u[..rows.len() * units];
                    cpu.product_with(through_u, &recurrent[rows.start * wide..rows.end * wide], &u);
                    cpu.add(&mut gradients[..through_u.len()], through_u);
                }
            }
            // The first step's states are zero.
            let first = steps.first().map_or(0, Range::len);
            let previous = Matrix::new(&previous[first * units..], units);
            let recurrent = Matrix::new(&recurrent[first * wide..], wide);
            cpu.product(u_gradient, previous.transpose(), recurrent);
        }
        let (mut x_gradient, mut weight_gradient) =
            (Vec::new(), Vec::with_capacity(at.weights.len()));
        input.backward(cpu, (at.x, &[]), &mut gates, &mut weight_gradient, &mut x_gradient);
        weight_gradient.extend(rest_gradient);
        (Some(x_gradient), weight_gradient)
    }
}
