//! Joining hidden layers that lie side by side (Devlin, Quirk and Menezes 2015).
//!
//! ```text
//! y = h₁ ⊙ (1 + h₂) ⊙ (1 + h₃) ⊙ …
//! ```

use crate::Cpu;
use crate::cpu::vectorize;

impl Cpu {
    /// From `layers [n, count · width]` to `y [n, width]`.
    pub fn join_lateral(self, layers: &[f32], [count, width]: [usize; 2], y: &mut [f32]) {
        vectorize!(self, |_| {
            for (y, layers) in y.chunks_exact_mut(width).zip(layers.chunks_exact(count * width)) {
                y.copy_from_slice(&layers[..width]);
                for layer in layers.chunks_exact(width).skip(1) {
                    multiply(y, layer, 1.0);
                }
            }
        });
    }

    /// Writes the `gradient` at `layers`, from that at `y`.
    pub fn join_lateral_backward(
        self,
        (layers, y_gradient): (&[f32], &[f32]),
        [count, width]: [usize; 2],
        gradient: &mut [f32],
    ) {
        let rows = layers.chunks_exact(count * width).zip(y_gradient.chunks_exact(width));
        vectorize!(self, |_| {
            for (row, (layers, y_gradient)) in gradient.chunks_exact_mut(count * width).zip(rows) {
                for (own, gradient) in row.chunks_exact_mut(width).enumerate() {
                    gradient.copy_from_slice(y_gradient);
                    for (other, layer) in layers.chunks_exact(width).enumerate() {
                        if other != own {
                            multiply(gradient, layer, if other == 0 { 0.0 } else { 1.0 });
                        }
                    }
                }
            }
        });
    }
}

#[inline(always)]
fn multiply(values: &mut [f32], factors: &[f32], offset: f32) {
    for (value, factor) in values.iter_mut().zip(factors) {
        *value *= offset + factor;
    }
}
