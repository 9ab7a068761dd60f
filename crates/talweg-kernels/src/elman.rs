//! The cell of a simple recurrent network (Elman 1990), for one sequence at one step.
//!
//! ```text
//! h' = tanh(i + u)    i = x W + b    u = h U + c
//! ```

use crate::cpu::vectorize;
use crate::{Cpu, lanes};

impl Cpu {
    /// From `i` in `gates` and `h U` in `recurrent`, writes `h'` to both `gates` and `state`.
    pub fn elman_step(self, gates: &mut [f32], recurrent: &[f32], c: &[f32], state: &mut [f32]) {
        vectorize!(self, |simd| for ((gate, u), c) in gates.iter_mut().zip(recurrent).zip(c) {
            *gate = lanes::tanh(simd, *gate + u + c);
        });
        state.copy_from_slice(gates);
    }

    /// As [`Cpu::gru_step_backward`]. None of the gradient bypasses `U`.
    pub fn elman_step_backward(
        self,
        gates: &mut [f32],
        recurrent: &mut [f32],
        gradient: &mut [f32],
    ) {
        vectorize!(self, |_| for (h, g) in gates.iter_mut().zip(gradient) {
            (*h, *g) = (*g * (1.0 - *h * *h), 0.0);
        });
        recurrent.copy_from_slice(gates);
    }
}
