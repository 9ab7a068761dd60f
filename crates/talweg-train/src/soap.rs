//! One-sided SOAP (Vyas et al. 2024): Adam in the eigenbasis of a layer's inputs.
//!
//! ```text
//! L ← running sum of G · Gᵀ        Q ← the eigenvectors of L        W ← W + Q · adam(Qᵀ · G)
//! ```
//!
//! A layer's inputs are strongly correlated. Adam scales each weight on its own, and so cannot speed
//! up along the directions in which they vary little. In this basis it can.

use nalgebra::DMatrix;
use rayon::prelude::*;
use talweg_kernels::{AdamStep, Cpu, Matrix};
use talweg_nn::file::{FileError, ModelFile, ModelWriter};

use crate::{DenseOptimizer, Optimizer};

/// A matrix with more rows than this takes plain Adam steps, since its basis would cost too much.
const MOST_ROWS: usize = 640;
/// So does one whose batch has fewer examples than this for each row.
const EXAMPLES_PER_ROW: usize = 3;
const ROWS_IN_A_TASK: usize = 48;
/// `L` takes in the gradient of one step in so many.
const STEPS_PER_SAMPLE: u64 = 4;
/// `Q` is renewed at each power of two up to this many steps, and then at its multiples.
const STEPS_PER_BASIS: u64 = 128;
/// The share of `L` that outlives a renewal.
const MEMORY: f32 = 0.5;

#[derive(Clone, Copy, Debug)]
pub struct SoapStep {
    pub adam: AdamStep,
    /// Counted from 1.
    pub number: u64,
    /// It must stay the same for an optimiser's whole life.
    pub batch_size: usize,
}

/// The optimiser of one tensor, which is matrices of one width laid one after another.
#[derive(Clone)]
pub struct Soap {
    /// Its moments are in the bases.
    adam: DenseOptimizer,
    columns: usize,
    /// Empty if a matrix is too tall.
    bases: Vec<Basis>,
    gradient: Vec<f32>,
}

#[derive(Clone)]
struct Basis {
    rows: usize,
    /// `[3, rows, rows]`: `L`, `Q` and `Qᵀ`.
    matrices: Vec<f32>,
}

impl Soap {
    /// For matrices with so many `rows`.
    pub fn new(rows: &[usize], columns: usize) -> Self {
        let weights = rows.iter().sum::<usize>() * columns;
        let bases = if rows.iter().all(|&rows| rows <= MOST_ROWS) { rows } else { &[] };
        let bases = bases.iter().map(|&rows| Basis::identity(rows)).collect();
        let adam = DenseOptimizer::new(Optimizer::Adam, weights);
        Self { adam, columns, bases, gradient: Vec::new() }
    }

    /// Runs on the current pool.
    pub fn update(
        &mut self,
        cpu: Cpu,
        SoapStep { adam: step, number, batch_size }: SoapStep,
        weights: &mut [f32],
        gradients: &[&[f32]],
    ) {
        let repays = |basis: &Basis| basis.rows * EXAMPLES_PER_ROW <= batch_size;
        if self.bases.is_empty() || !self.bases.iter().all(repays) {
            return self.adam.update(cpu, step, weights, gradients);
        }
        self.gradient.resize(weights.len(), 0.0);
        let (columns, decays) = (self.columns, self.adam.count_step());
        let (mut means, mut squares) = self.adam.moments.split_at_mut(weights.len());
        let (mut weights, mut gradient) = (weights, &mut self.gradient[..]);

        let (mut jobs, mut start) = (Vec::new(), 0);
        for basis in &mut self.bases {
            let size = basis.rows * columns;
            let parts = [&mut weights, &mut gradient, &mut means, &mut squares];
            let own = parts.map(|rest| rest.split_off_mut(..size).expect("the sizes add up"));
            jobs.push((basis, start, own));
            start += size;
        }
        jobs.into_par_iter().for_each(|(basis, start, [weights, gradient, means, squares])| {
            let pieces = gradient.par_chunks_mut(ROWS_IN_A_TASK * columns).enumerate();
            pieces.for_each(|(index, total)| {
                let start = start + index * ROWS_IN_A_TASK * columns;
                total.copy_from_slice(&gradients[0][start..][..total.len()]);
                gradients[1..].iter().for_each(|part| cpu.add(total, &part[start..]));
            });
            if number < STEPS_PER_SAMPLE || number.is_multiple_of(STEPS_PER_SAMPLE) {
                basis.observe(cpu, gradient);
            }
            if number.is_power_of_two() || number.is_multiple_of(STEPS_PER_BASIS) {
                basis.renew(cpu.in_f32(), [means, squares]);
            }
            basis.step(cpu, (step, decays), [weights, gradient, means, squares]);
        });
    }

    /// Adds the state of `all` to a checkpoint.
    pub fn write_all<'a>(all: &'a [Self], prefix: &str, writer: &mut ModelWriter<'a>) {
        for (index, Self { adam, bases, .. }) in all.iter().enumerate() {
            adam.write((prefix, index), writer);
            for (part, Basis { rows, matrices }) in bases.iter().enumerate() {
                writer.floats(
                    &format!("{prefix}bases.{index}.{part}"),
                    &[3, *rows, *rows],
                    matrices,
                );
            }
        }
    }

    /// Moments that come with no basis are plain Adam's, which is that of the identity.
    pub fn read_all(all: &mut [Self], prefix: &str, file: &ModelFile) -> Result<(), FileError> {
        for (index, Self { adam, bases, .. }) in all.iter_mut().enumerate() {
            adam.read((prefix, index), file)?;
            for (part, Basis { rows, matrices }) in bases.iter_mut().enumerate() {
                let name = format!("{prefix}bases.{index}.{part}");
                if file.contains(&name) {
                    matrices.copy_from_slice(&file.floats(&name, &[3, *rows, *rows])?);
                }
            }
        }
        Ok(())
    }
}

impl Basis {
    fn identity(rows: usize) -> Self {
        let ones = DMatrix::<f32>::identity(rows, rows);
        Self {
            rows,
            matrices: [&vec![0.0; rows * rows], ones.as_slice(), ones.as_slice()].concat(),
        }
    }

    /// `L`, `Q` and `Qᵀ`
    fn parts(&mut self) -> [&mut [f32]; 3] {
        let (gram, rest) = self.matrices.split_at_mut(self.rows * self.rows);
        let (vectors, transposed) = rest.split_at_mut(gram.len());
        [gram, vectors, transposed]
    }

    fn observe(&mut self, cpu: Cpu, gradient: &[f32]) {
        let (rows, [gram, ..]) = (self.rows, self.parts());
        let columns = gradient.len() / rows;
        let packed = cpu.prepare(Matrix::new(gradient, columns).transpose());
        let parts = gradient.par_chunks(ROWS_IN_A_TASK * columns);
        gram.par_chunks_mut(ROWS_IN_A_TASK * rows).zip(parts).for_each(|(gram, part)| {
            let mut own = vec![0.0; gram.len()];
            cpu.matmul_with(&mut own, part, &packed);
            cpu.add(gram, &own);
        });
    }

    /// One round of orthogonal iteration, after which the moments are carried into the new basis.
    fn renew(&mut self, cpu: Cpu, [means, squares]: [&mut [f32]; 2]) {
        let (rows, [gram, vectors, transposed]) = (self.rows, self.parts());
        let product = |a: &[f32], b: &[f32]| {
            let mut out = vec![0.0; b.len()];
            cpu.matmul(&mut out, Matrix::new(a, rows), Matrix::new(b, b.len() / rows));
            out
        };

        // Directions that no gradient has had stay where they were.
        let trace: f32 = gram.iter().step_by(rows + 1).sum::<f32>() + 1e-20;
        let mut scaled: Vec<_> = gram.iter().map(|own| own / trace).collect();
        scaled.iter_mut().step_by(rows + 1).for_each(|own| *own += 1e-7);
        cpu.scale(gram, MEMORY);

        // nalgebra stores columns, so its slice of a matrix is our transpose.
        let new = DMatrix::from_vec(rows, rows, product(transposed, &scaled)).qr().q();
        let mut turn = product(new.as_slice(), vectors);
        means.copy_from_slice(&product(&turn, means));
        turn.iter_mut().for_each(|own| *own *= *own);
        squares.copy_from_slice(&product(&turn, squares));

        transposed.copy_from_slice(new.as_slice());
        vectors.copy_from_slice(new.transpose().as_slice());
    }

    /// It uses up the gradient.
    fn step(
        &mut self,
        cpu: Cpu,
        (step, decays): (AdamStep, [f32; 2]),
        [weights, gradient, means, squares]: [&mut [f32]; 4],
    ) {
        let (rows, [_, vectors, transposed]) = (self.rows, self.parts());
        let columns = weights.len() / rows;
        let [size, of_basis] = [columns, rows].map(|width| ROWS_IN_A_TASK * width);

        let packed = cpu.prepare(Matrix::new(gradient, columns));
        let moments = means.par_chunks_mut(size).zip(squares.par_chunks_mut(size));
        let tasks = gradient.par_chunks_mut(size).zip(transposed.par_chunks(of_basis));
        tasks.zip(moments).for_each(|((moves, basis), moments)| {
            let mut turned = vec![0.0; moves.len()];
            cpu.matmul_with(&mut turned, basis, &packed);
            moves.fill(0.0);
            cpu.adam((step, decays), moves, &turned, moments);
        });

        let packed = cpu.prepare(Matrix::new(gradient, columns));
        let tasks = weights.par_chunks_mut(size).zip(vectors.par_chunks(of_basis));
        tasks.zip(gradient.par_chunks_mut(size)).for_each(|((weights, basis), moves)| {
            cpu.matmul_with(moves, basis, &packed);
            cpu.scale(weights, 1.0 - step.rate * step.weight_decay);
            cpu.add(weights, moves);
        });
    }
}
