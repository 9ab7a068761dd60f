//! A recurrent layer over a packed batch.
//!
//! The GRU's reset gate is applied after the matmul with `U`, as in PyTorch, so that a step is one
//! matmul. [`Cpu::gru_step`] and [`Cpu::elman_step`] have the equations.

use std::cmp::Reverse;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use talweg_kernels::{Activation, Cpu, Matrix};

use crate::Dense;
use crate::graph::spans;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cell {
    Elman,
    Gru,
}

impl Cell {
    pub fn gates(self) -> usize {
        match self {
            Self::Elman => 1,
            Self::Gru => 3,
        }
    }
}

/// Its weights are `[inputs + 1, directions · gates · units]` for `W` and `b`, then for each direction
/// `[units + 1, gates · units]` for `U` and `c`.
pub struct Recurrent {
    cpu: Cpu,
    cell: Cell,
    inputs: usize,
    units: usize,
    directions: usize,
    /// Longest first, so that those still running at any step are the first few.
    sequences: Vec<Range<usize>>,
    is_training: bool,
}

/// What the forward pass leaves for the backward one.
#[derive(Default)]
pub struct Traces {
    /// Laid out as the output is.
    gates: Vec<f32>,
    traces: Vec<Trace>,
}

/// For one direction: a row for each step of each sequence, step by step.
struct Trace {
    /// `h`, before the step.
    previous: Vec<f32>,
    recurrent: Vec<f32>,
}

impl Recurrent {
    /// For sequences of these `lengths`, laid one after another.
    pub fn new(
        (cpu, is_training): (Cpu, bool),
        cell: Cell,
        [inputs, units, directions]: [usize; 3],
        lengths: &[usize],
    ) -> Self {
        let mut sequences = spans(lengths);
        sequences.sort_by_key(|sequence| Reverse(sequence.len()));
        Self { cpu, cell, inputs, units, directions, sequences, is_training }
    }

    pub fn outputs(&self) -> usize {
        self.directions * self.units
    }

    fn advance(&self, gates: &mut [f32], recurrent: &mut [f32], c: &[f32], state: &mut [f32]) {
        match self.cell {
            Cell::Elman => self.cpu.elman_step(gates, recurrent, c, state),
            Cell::Gru => self.cpu.gru_step(gates, recurrent, c, state),
        }
    }

    /// The layer on the input, and the rest of the weights.
    fn split<'a>(&self, weights: &'a [f32]) -> (Dense<'a>, &'a [f32]) {
        let outputs = self.cell.gates() * self.outputs();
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
        let (&Self { cpu, inputs, units, directions, .. }, wide) =
            (self, self.cell.gates() * self.units);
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
                cpu.matmul_with(gates, read, &w);
                cpu.activate(Activation::Identity, gates, b);
                if step > 0 {
                    cpu.matmul_with(&mut recurrent[..count * wide], &states[..count * units], &u);
                }
                let each = gates
                    .chunks_mut(wide)
                    .zip(recurrent.chunks_mut(wide))
                    .zip(states.chunks_mut(units));
                for (sequence, ((gates, recurrent), state)) in each.enumerate() {
                    self.advance(gates, recurrent, c, state);
                    y[self.place(direction, step, sequence) * units..][..units]
                        .copy_from_slice(state);
                }
            }
        }
        y
    }

    /// The state at each row of `x`.
    pub fn forward(&self, x: &[f32], weights: &[f32]) -> (Vec<f32>, Traces) {
        if !self.is_training {
            return (self.predict(x, weights), Traces::default());
        }
        let (&Self { cpu, units, .. }, wide) = (self, self.cell.gates() * self.units);
        let ((input, rest), mut gates, mut traces) = (self.split(weights), Vec::new(), Vec::new());
        input.forward(cpu, x, &mut gates);
        let (rows, mut y) = (x.len() / self.inputs, vec![0.0; gates.len() / self.cell.gates()]);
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
                    cpu.matmul_with(recurrent, states, &u);
                }
                let each = states.chunks_mut(units).zip(recurrent.chunks_mut(wide));
                for (sequence, (state, recurrent)) in each.enumerate() {
                    let at = self.place(direction, step, sequence);
                    self.advance(&mut gates[at * wide..][..wide], recurrent, c, state);
                    y[at * units..][..units].copy_from_slice(state);
                }
            }
            traces.push(trace);
        }
        (y, Traces { gates, traces })
    }

    /// The gradients of `x` and of the weights.
    pub fn backward(
        &self,
        Traces { mut gates, traces }: Traces,
        (x, weights): (&[f32], &[f32]),
        y_gradient: &[f32],
    ) -> (Vec<f32>, Vec<f32>) {
        let (&Self { cpu, units, .. }, wide) = (self, self.cell.gates() * self.units);
        let (input, rest) = self.split(weights);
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
                    cpu.add(gradient, &y_gradient[place * units..]);
                    let gates = &mut gates[place * wide..][..wide];
                    match self.cell {
                        Cell::Elman => cpu.elman_step_backward(gates, recurrent, gradient),
                        Cell::Gru => cpu.gru_step_backward(
                            gates,
                            recurrent,
                            &previous[row * units..],
                            gradient,
                        ),
                    }
                    cpu.add(c_gradient, recurrent);
                }
                if step > 0 {
                    let through_u = &mut through_u[..rows.len() * units];
                    cpu.matmul_with(through_u, &recurrent[rows.start * wide..rows.end * wide], &u);
                    cpu.add(&mut gradients[..through_u.len()], through_u);
                }
            }
            // The first step's states are zero.
            let first = steps.first().map_or(0, Range::len);
            let previous = Matrix::new(&previous[first * units..], units);
            let recurrent = Matrix::new(&recurrent[first * wide..], wide);
            cpu.matmul(u_gradient, previous.transpose(), recurrent);
        }
        let (mut x_gradient, mut weight_gradient) = (Vec::new(), Vec::with_capacity(weights.len()));
        input.backward(cpu, (x, &[]), &mut gates, &mut weight_gradient, &mut x_gradient);
        weight_gradient.extend(rest_gradient);
        (x_gradient, weight_gradient)
    }
}
