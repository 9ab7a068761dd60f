//! RMS normalisation. It has no gain, since the next layer's weights can hold one.
//!
//! ```text
//! y [width] = x / √(mean(x²) + ε)
//! ```

use super::{Call, Layer, LayerGradients};

pub(crate) struct RmsNorm {
    pub width: usize,
}

impl Layer for RmsNorm {
    fn outputs(&self) -> usize {
        self.width
    }

    fn forward(&self, call: Call, x: &[f32], y: &mut Vec<f32>) {
        x.clone_into(y);
        call.cpu.normalize(y, self.width, call.saved.get());
    }

    fn backward(&self, call: Call, x: &[f32], _: &[f32], gradients: LayerGradients) {
        // Each value of `y` counts here, even one that dropout has zeroed, so `y` is made again.
        let scales: &mut Vec<f32> = call.saved.get();
        let y = &mut *gradients.x;
        x.clone_into(y);
        call.cpu.normalize(y, self.width, scales);

        call.cpu.normalize_backward(y, scales, gradients.y);
        std::mem::swap(gradients.x, gradients.y);
    }

    fn normalizes(&self) -> bool {
        true
    }

    #[cfg(test)]
    fn twin(&self, _: &super::Contexts, x: &super::Tensor, _: &super::Tensor) -> super::TwinResult {
        talweg_nn::twin::normalize(x)
    }
}
