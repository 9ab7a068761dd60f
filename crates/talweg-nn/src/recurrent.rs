//! A recurrent layer over a packed batch.
//!
//! The GRU's reset gate is applied after the matmul with `U`, as in PyTorch, so that a step is one
//! matmul. [`Cpu::gru_step`] and [`Cpu::elman_step`] have the equations.

use std::cmp::Reverse;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use talweg_kernels::{Activation, Cpu, Matrix, Prepared};

use crate::Dense;
use crate::graph::spans;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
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

    fn advance(self, cpu: Cpu, gates: &mut [f32], recurrent: &mut [f32], c: &[f32], h: &mut [f32]) {
        match self {
            Self::Elman => cpu.elman_step(gates, recurrent, c, h),
            Self::Gru => cpu.gru_step(gates, recurrent, c, h),
        }
    }
}

/// The weights of one direction, packed once for the [`Cpu`] that predicts with them.
pub struct PackedCell {
    cell: Cell,
    w: Prepared,
    b: Vec<f32>,
    u: Prepared,
    c: Vec<f32>,
}

impl PackedCell {
    /// Moves `states [n, units]` on by `x [n, inputs]`.
    pub fn step(&self, cpu: Cpu, x: &[f32], states: &mut [f32]) {
        let mut gates = vec![0.0; states.len() * self.cell.gates()];
        let mut recurrent = gates.clone();

        cpu.matmul_with(&mut recurrent, states, &self.u);
        self.advance(cpu, x, &mut recurrent, &mut gates, states);
    }

    /// `recurrent` has `h U`, and `gates` is room of the same size.
    fn advance(
        &self,
        cpu: Cpu,
        x: &[f32],
        recurrent: &mut [f32],
        gates: &mut [f32],
        states: &mut [f32],
    ) {
        cpu.matmul_with(gates, x, &self.w);
        cpu.activate(Activation::Identity, gates, &self.b);

        let wide = self.c.len();
        let rows = gates.chunks_mut(wide).zip(recurrent.chunks_mut(wide));
        for ((gates, recurrent), state) in rows.zip(states.chunks_mut(wide / self.cell.gates())) {
            self.cell.advance(cpu, gates, recurrent, &self.c, state);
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
        cpu: Cpu,
        cell: Cell,
        [inputs, units, directions]: [usize; 3],
        lengths: &[usize],
    ) -> Self {
        let mut sequences = spans(lengths);
        sequences.sort_by_key(|sequence| Reverse(sequence.len()));
        Self { cpu, cell, inputs, units, directions, sequences }
    }

    pub fn outputs(&self) -> usize {
        self.directions * self.units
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

    /// A cell for each direction. `in_int8` asks for [`Cpu::prepare_quantized`].
    pub fn pack(&self, weights: &[f32], in_int8: bool) -> Vec<PackedCell> {
        let prepare = if in_int8 { Cpu::prepare_quantized } else { Cpu::prepare };
        let wide = self.cell.gates() * self.units;
        let (input, rest) = self.split(weights);
        let (w, b) = input.weights.split_at(self.inputs * input.outputs);

        let mut cells = Vec::new();
        for (direction, own) in rest.chunks((self.units + 1) * wide).enumerate() {
            let columns = direction * wide..(direction + 1) * wide;
            let (u, c) = own.split_at(self.units * wide);
            cells.push(PackedCell {
                cell: self.cell,
                w: prepare(self.cpu, Matrix::new(w, input.outputs).columns(columns.clone())),
                b: b[columns].into(),
                u: prepare(self.cpu, Matrix::new(u, wide)),
                c: c.into(),
            });
        }
        cells
    }

    /// With no backward pass to come, `x W` is taken a step at a time too. So the gates stay in the
    /// cache, and are never written to memory.
    pub fn predict(&self, x: &[f32], cells: &[PackedCell]) -> Vec<f32> {
        let Self { cpu, inputs, units, directions, .. } = *self;
        let wide = self.cell.gates() * units;
        let mut y = vec![0.0; x.len() / inputs * self.outputs()];

        for (direction, cell) in cells.iter().enumerate() {
            let [mut read, mut states, mut gates, mut recurrent] =
                [inputs, units, wide, wide].map(|width| vec![0.0; self.sequences.len() * width]);
            for (step, count) in self.steps().iter().map(Range::len).enumerate() {
                let read = &mut read[..count * inputs];
                for (sequence, read) in read.chunks_mut(inputs).enumerate() {
                    let row = self.place(direction, step, sequence) / directions;
                    read.copy_from_slice(&x[row * inputs..][..inputs]);
                }

                let states = &mut states[..count * units];
                let recurrent = &mut recurrent[..count * wide];
                if step > 0 {
                    cpu.matmul_with(recurrent, states, &cell.u);
                }
                cell.advance(cpu, read, recurrent, &mut gates[..count * wide], states);

                for (sequence, state) in states.chunks(units).enumerate() {
                    let place = self.place(direction, step, sequence);
                    y[place * units..][..units].copy_from_slice(state);
                }
            }
        }
        y
    }

    /// The state at each row of `x`, in training.
    pub fn forward(&self, x: &[f32], weights: &[f32]) -> (Vec<f32>, Traces) {
        let (&Self { cpu, units, .. }, wide) = (self, self.cell.gates() * self.units);
        let ((input, rest), mut gates, mut traces) = (self.split(weights), Vec::new(), Vec::new());
        input.forward(cpu, x, &mut gates);
        let (rows, mut y) = (x.len() / self.inputs, vec![0.0; gates.len() / self.cell.gates()]);
        for (direction, own) in rest.chunks((units + 1) * wide).enumerate() {
            let (u, c) = own.split_at(units * wide);
            let u = cpu.prepare(Matrix::new(u, wide));
            let mut states = vec![0.0; self.sequences.len() * units];
            let previous = Vec::with_capacity(rows * units);
            let mut trace = Trace { previous, recurrent: vec![0.0; rows * wide] };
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
                    self.cell.advance(cpu, &mut gates[at * wide..][..wide], recurrent, c, state);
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
                    let h = &previous[row * units..];
                    match self.cell {
                        Cell::Elman => cpu.elman_step_backward(gates, recurrent, gradient),
                        Cell::Gru => cpu.gru_step_backward(gates, recurrent, h, gradient),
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
