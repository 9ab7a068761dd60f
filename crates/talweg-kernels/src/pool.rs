//! Reducing the rows of a sequence to one.

use crate::cpu::vectorize;
use crate::{Cpu, lanes};

impl Cpu {
    /// Each column's `highest` value in `rows`, and the first row that has it.
    pub fn column_max(self, rows: &[f32], highest: &mut [f32], winners: &mut [u32]) {
        highest.copy_from_slice(&rows[..highest.len()]);
        winners.fill(0);
        vectorize!(self, |_| {
            for (row, index) in rows.chunks_exact(highest.len()).zip(0..).skip(1) {
                for ((high, winner), &value) in highest.iter_mut().zip(&mut *winners).zip(row) {
                    (*high, *winner) =
                        if value > *high { (value, index) } else { (*high, *winner) };
                }
            }
        });
    }

    /// `total += scale · values`
    pub fn add_scaled(self, total: &mut [f32], scale: f32, values: &[f32]) {
        vectorize!(self, |simd| lanes::blend(simd, (1.0, total), (scale, values)));
    }

    pub fn dot(self, a: &[f32], b: &[f32]) -> f32 {
        vectorize!(self, |simd| lanes::dot(simd, a, b))
    }
}
