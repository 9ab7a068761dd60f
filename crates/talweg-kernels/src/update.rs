//! In-place optimiser steps.

use crate::cpu::vectorize;
use crate::{Cpu, lanes};

/// Moments that decay for ever would become denormal numbers, which are slow on some processors.
const NEGLIGIBLE: f32 = 1e-30;

/// One step of AdamW (Loshchilov and Hutter 2019).
#[derive(Clone, Copy, Debug)]
pub struct AdamStep {
    pub rate: f32,
    pub weight_decay: f32,
}

impl AdamStep {
    pub const BETA_1: f32 = 0.9;
    pub const BETA_2: f32 = 0.99;
    pub const EPSILON: f32 = 1e-6;
}

/// The constants of Adadelta (Zeiler 2012).
pub struct Adadelta;

impl Adadelta {
    pub const MEMORY: f32 = 0.95;
    pub const EPSILON: f32 = 1e-6;
}

/// One step for rows of a large table, which keep a single number each: a decaying sum of the
/// mean squares of their gradients.
///
/// `sum = memory · sum + mean(g²)`, then `row = (1 - shrink) · row - rate · g / √(sum + damping)`.
#[derive(Clone, Copy, Debug)]
pub struct RowStep {
    pub rate: f32,
    /// 1 gives AdaGrad, and less gives RMSProp.
    pub memory: f32,
    /// Keeps a row that has had only tiny gradients from taking full-sized steps.
    pub damping: f32,
    pub shrink: f32,
}

impl Cpu {
    /// `decays` are β₁ and β₂ to the power of the number of steps, this one included.
    pub fn adam(
        self,
        (step, decays): (AdamStep, [f32; 2]),
        weights: &mut [f32],
        gradient: &[f32],
        (means, squares): (&mut [f32], &mut [f32]),
    ) {
        let rate = step.rate / (1.0 - decays[0]);
        let square_scale = 1.0 / (1.0 - decays[1]);
        let kept = 1.0 - step.rate * step.weight_decay;
        vectorize!(self, |_| {
            let moments = means.iter_mut().zip(squares);
            for ((weight, &g), (mean, square)) in weights.iter_mut().zip(gradient).zip(moments) {
                let new_mean = AdamStep::BETA_1 * *mean + (1.0 - AdamStep::BETA_1) * g;
                *mean = if new_mean.abs() < NEGLIGIBLE { 0.0 } else { new_mean };
                *square =
                    AdamStep::BETA_2 * *square + (1.0 - AdamStep::BETA_2) * g * g + NEGLIGIBLE;
                let spread = (*square * square_scale).sqrt() + AdamStep::EPSILON;
                *weight = kept * *weight - rate * *mean / spread;
            }
        });
    }

    /// `squares` and `moves` are the running mean squares of the gradient and of the steps.
    pub fn adadelta(
        self,
        rate: f32,
        weights: &mut [f32],
        gradient: &[f32],
        (squares, moves): (&mut [f32], &mut [f32]),
    ) {
        let blend = |mean: f32, value: f32| {
            Adadelta::MEMORY * mean + (1.0 - Adadelta::MEMORY) * value * value + NEGLIGIBLE
        };
        vectorize!(self, |_| {
            let means = squares.iter_mut().zip(moves);
            for ((weight, &g), (square, moved)) in weights.iter_mut().zip(gradient).zip(means) {
                *square = blend(*square, g);
                let step =
                    g * ((*moved + Adadelta::EPSILON) / (*square + Adadelta::EPSILON)).sqrt();
                *moved = blend(*moved, step);
                *weight -= rate * step;
            }
        });
    }

    /// AdaGrad (Duchi et al. 2011). `squares` are the sums of the squared gradients.
    pub fn adagrad(self, rate: f32, weights: &mut [f32], gradient: &[f32], squares: &mut [f32]) {
        vectorize!(self, |_| {
            for ((weight, &g), square) in weights.iter_mut().zip(gradient).zip(squares) {
                *square += g * g + NEGLIGIBLE;
                *weight -= rate * g / (square.sqrt() + AdamStep::EPSILON);
            }
        });
    }

    /// Steps `rows [k, width]` against `gradients [k, width]`, with their `sums [k]`.
    pub fn update_rows(self, step: RowStep, rows: &mut [f32], gradients: &[f32], sums: &mut [f32]) {
        assert_eq!(rows.len(), gradients.len());
        let width = rows.len() / sums.len();
        let kept = 1.0 - step.shrink;
        vectorize!(self, |simd| {
            let rows = rows.chunks_exact_mut(width).zip(gradients.chunks_exact(width));
            for ((row, gradient), sum) in rows.zip(sums) {
                let square = lanes::dot(simd, gradient, gradient) / width as f32;
                *sum = step.memory * *sum + square + NEGLIGIBLE;
                let rate = step.rate / (*sum + step.damping).sqrt();
                lanes::blend(simd, (kept, row), (-rate, gradient));
            }
        });
    }
}
