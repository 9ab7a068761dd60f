//! Optimisers. Each takes one gradient from every shard of a batch, and adds them in the order
//! given, so the result does not depend on which thread does what.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use talweg_kernels::{AdamStep, Cpu, RowStep};
use talweg_nn::RowGradients;
use talweg_nn::file::{FileError, ModelFile, ModelWriter};

/// Small enough that a piece's sum stays in the first-level cache.
const PIECE: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Optimizer {
    Adam,
    Adadelta,
    Adagrad,
}

/// An optimiser with its state, for one dense tensor.
#[derive(Clone)]
pub struct DenseOptimizer {
    kind: Optimizer,
    /// `[2, weights]`. Adam has the running means of the gradient, then of its square. Adadelta needs
    /// two numbers for each weight too, and AdaGrad one.
    pub(crate) moments: Vec<f32>,
    /// Adam's β₁ and β₂ to the power of the steps taken, which correct the means for starting at zero.
    decays: [f32; 2],
}

impl DenseOptimizer {
    pub fn new(kind: Optimizer, weights: usize) -> Self {
        Self { kind, moments: vec![0.0; 2 * weights], decays: [1.0; 2] }
    }

    /// Only Adam decays the weights.
    pub fn update(&mut self, cpu: Cpu, step: AdamStep, weights: &mut [f32], gradients: &[&[f32]]) {
        let (kind, decays) = (self.kind, self.count_step());

        let (means, squares) = self.moments.split_at_mut(weights.len());
        let moments = means.par_chunks_mut(PIECE).zip(squares.par_chunks_mut(PIECE));
        let pieces = weights.par_chunks_mut(PIECE).zip(moments).enumerate();
        pieces.for_each(|(index, (weights, moments))| {
            let total = &mut [0.0; PIECE][..weights.len()];
            for gradient in gradients {
                cpu.add(total, &gradient[index * PIECE..]);
            }
            match kind {
                Optimizer::Adam => cpu.adam((step, decays), weights, total, moments),
                Optimizer::Adadelta => cpu.adadelta(step.rate, weights, total, moments),
                Optimizer::Adagrad => cpu.adagrad(step.rate, weights, total, moments.0),
            }
        });
    }

    /// Returns the decays for the step that it counts.
    pub(crate) fn count_step(&mut self) -> [f32; 2] {
        if self.kind == Optimizer::Adam {
            self.decays = [self.decays[0] * AdamStep::BETA_1, self.decays[1] * AdamStep::BETA_2];
        }
        self.decays
    }

    /// Adds the state of `all` to a checkpoint.
    pub fn write_all<'a>(all: &'a [Self], prefix: &str, writer: &mut ModelWriter<'a>) {
        all.iter().enumerate().for_each(|(index, own)| own.write((prefix, index), writer));
    }

    pub fn read_all(all: &mut [Self], prefix: &str, file: &ModelFile) -> Result<(), FileError> {
        all.iter_mut().enumerate().try_for_each(|(index, own)| own.read((prefix, index), file))
    }

    pub(crate) fn write<'a>(
        &'a self,
        (prefix, index): (&str, usize),
        writer: &mut ModelWriter<'a>,
    ) {
        writer.floats(&format!("{prefix}moments.{index}"), &[self.moments.len()], &self.moments);
        writer.floats(&format!("{prefix}decays.{index}"), &[2], &self.decays);
    }

    pub(crate) fn read(
        &mut self,
        (prefix, index): (&str, usize),
        file: &ModelFile,
    ) -> Result<(), FileError> {
        let Self { moments, decays, .. } = self;
        *moments = file.floats(&format!("{prefix}moments.{index}"), &[moments.len()])?.to_vec();
        decays.copy_from_slice(&file.floats(&format!("{prefix}decays.{index}"), &[2])?);
        Ok(())
    }
}

/// Updates the rows of `table` that have a gradient, with their `sums`, and touches no others.
pub fn update_sparse_rows(
    cpu: Cpu,
    step: RowStep,
    (table, sums): (&mut [f32], &mut [f32]),
    gradients: &[&RowGradients],
) {
    let width = table.len() / sums.len();
    let parts = gradients.iter().map(|part| (&part.ids[..], &part.rows[..])).collect();
    RowRange { first_id: 0, width, table, sums, parts }.update(cpu, step);
}

/// Adjacent rows of a table, and each shard's ids and gradients among them.
struct RowRange<'a> {
    first_id: u32,
    width: usize,
    table: &'a mut [f32],
    sums: &'a mut [f32],
    parts: Vec<(&'a [u32], &'a [f32])>,
}

impl RowRange<'_> {
    const ROWS_WORTH_A_TASK: usize = 256;

    /// Halves the range by rows in use, since frequent words crowd the start of a table.
    fn update(self, cpu: Cpu, step: RowStep) {
        let Self { first_id, width, .. } = self;
        let longest = self.parts.iter().map(|part| part.0).max_by_key(|ids| ids.len());
        let Some(ids) = longest.filter(|ids| ids.len() > Self::ROWS_WORTH_A_TASK) else {
            return self.update_in_turn(cpu, step);
        };
        let middle = ids[ids.len() / 2];
        let (low_parts, high_parts) = (self.parts.iter())
            .map(|(ids, rows)| {
                let cut = ids.partition_point(|&id| id < middle);
                ((&ids[..cut], &rows[..cut * width]), (&ids[cut..], &rows[cut * width..]))
            })
            .unzip();
        let cut = (middle - first_id) as usize;
        let (table, high_table) = self.table.split_at_mut(cut * width);
        let (sums, high_sums) = self.sums.split_at_mut(cut);
        let low = RowRange { first_id, width, table, sums, parts: low_parts };
        let (table, sums) = (high_table, high_sums);
        let high = RowRange { first_id: middle, width, table, sums, parts: high_parts };
        rayon::join(|| low.update(cpu, step), || high.update(cpu, step));
    }

    fn update_in_turn(mut self, cpu: Cpu, step: RowStep) {
        let mut total = vec![0.0; self.width];
        while let Some(&id) = self.parts.iter().filter_map(|part| part.0.first()).min() {
            total.fill(0.0);
            for (ids, rows) in self.parts.iter_mut().filter(|part| part.0.first() == Some(&id)) {
                cpu.add(&mut total, rows);
                (*ids, *rows) = (&ids[1..], &rows[self.width..]);
            }
            let index = (id - self.first_id) as usize;
            let row = &mut self.table[index * self.width..][..self.width];
            cpu.update_rows(step, row, &total, &mut self.sums[index..=index]);
        }
    }
}
