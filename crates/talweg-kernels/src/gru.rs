//! The gates of a gated recurrent unit, for one sequence at one step.
//!
//! ```text
//! r = σ(i_r + u_r)    z = σ(i_z + u_z)    n = tanh(i_n + r ⊙ u_n)    h' = (1 - z) ⊙ h + z ⊙ n
//! ```
//!
//! `i = x W + b` and `u = h U + c` each hold their three parts side by side.

use pulp::Simd;

use crate::cpu::vectorize;
use crate::{Cpu, lanes};

impl Cpu {
    /// Turns `gates` from `i` into `[r, z, n]`, `recurrent` from `h U` into `u` in its last part, and
    /// `state` from `h` into `h'`.
    pub fn gru_step(self, gates: &mut [f32], recurrent: &mut [f32], c: &[f32], state: &mut [f32]) {
        let ((r_z, n), (u_r_z, u_n)) =
            (gates.split_at_mut(2 * state.len()), recurrent.split_at_mut(2 * state.len()));
        let (c_r_z, c_n) = c.split_at(2 * state.len());
        vectorize!(self, |simd| {
            open(simd, r_z, u_r_z, c_r_z);
            advance(simd, r_z, n, (u_n, c_n), state);
        });
    }

    /// Takes what [`Cpu::gru_step`] left, and `h`. Turns `gates` into the gradient of `i`, `recurrent`
    /// into that of `u`, and `gradient` from that of `h'` into the part of `h`'s that bypasses `U`.
    pub fn gru_step_backward(
        self,
        gates: &mut [f32],
        recurrent: &mut [f32],
        previous: &[f32],
        gradient: &mut [f32],
    ) {
        let (r_z, n) = gates.split_at_mut(2 * gradient.len());
        let (u_r_z, u_n) = recurrent.split_at_mut(2 * gradient.len());
        let (r, z) = r_z.split_at_mut(gradient.len());
        vectorize!(self, |_| retreat(r, z, n, u_n, previous, gradient));
        u_r_z.copy_from_slice(r_z);
    }
}

#[inline(always)]
fn open<S: Simd>(simd: S, gates: &mut [f32], recurrent: &[f32], bias: &[f32]) {
    for ((gate, u), c) in gates.iter_mut().zip(recurrent).zip(bias) {
        *gate = lanes::sigmoid(simd, *gate + u + c);
    }
}

#[inline(always)]
fn advance<S: Simd>(
    simd: S,
    r_z: &[f32],
    n: &mut [f32],
    (u, c): (&mut [f32], &[f32]),
    state: &mut [f32],
) {
    let (r, z) = r_z.split_at(state.len());
    for (((n, r), u), c) in n.iter_mut().zip(r).zip(u).zip(c) {
        *u += c;
        *n = lanes::tanh(simd, *n + r * *u);
    }
    for ((h, z), n) in state.iter_mut().zip(z).zip(n) {
        *h += z * (*n - *h);
    }
}

#[inline(always)]
fn retreat(r: &mut [f32], z: &mut [f32], n: &mut [f32], u: &mut [f32], h: &[f32], g: &mut [f32]) {
    for (((z, n), h), g) in z.iter_mut().zip(&mut *n).zip(h).zip(g) {
        (*z, *n, *g) =
            (*g * (*n - h) * *z * (1.0 - *z), *g * *z * (1.0 - *n * *n), *g * (1.0 - *z));
    }
    for ((r, u), n) in r.iter_mut().zip(u).zip(n) {
        (*r, *u) = (*n * *u * *r * (1.0 - *r), *n * *r);
    }
}
