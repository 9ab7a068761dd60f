//! Joins hidden layers that lie side by side (Devlin, Quirk and Menezes 2015).
//!
//! ```text
//! y [units] = x₁ ⊙ (1 + x₂) ⊙ (1 + x₃) ⊙ …        for x [count · units]
//! ```

use super::{Call, Layer, LayerGradients};

pub(crate) struct Lateral {
    pub count: usize,
    pub units: usize,
}

impl Layer for Lateral {
    fn outputs(&self) -> usize {
        self.units
    }

    fn forward(&self, call: Call, x: &[f32], y: &mut Vec<f32>) {
        y.resize(x.len() / self.count, 0.0);
        call.cpu.join_lateral(x, [self.count, self.units], y);
    }

    fn backward(&self, call: Call, x: &[f32], _: &[f32], gradients: LayerGradients) {
        gradients.x.resize(x.len(), 0.0);
        call.cpu.join_lateral_backward((x, gradients.y), [self.count, self.units], gradients.x);
    }

    #[cfg(test)]
    fn twin(&self, _: &super::Contexts, x: &super::Tensor, _: &super::Tensor) -> super::TwinResult {
        let parts = x.chunk(self.count, 1)?;
        let mut y = parts[0].clone();
        for part in &parts[1..] {
            y = (y * (part + 1.0)?)?;
        }
        y.contiguous()
    }
}
